"""The agent's graph and tools, as LangGraph's users expect them, on both backends."""

import json
import runpy

import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler, get_usage_metadata_callback
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_mcp_adapters import tools as adapters
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.graph import START, MessagesState, StateGraph

import tooltrial
from tests.library.conftest import chat_model
from tests.support.fixtures import ROOT
from tests.support.runs import then_repeats
from tests.support.scripts import call, calls, http_error, in_order, malformed, say, steps

pytestmark = pytest.mark.anyio
ASKED = {"messages": [("user", "19 times 23?")]}


class Seen(BaseCallbackHandler):
    def __init__(self):
        self.events = []

    def on_chat_model_start(self, serialized, messages, metadata, **_):
        self.events.append(("asked", messages[0][-1].text, metadata["ls_provider"], metadata["ls_model_name"]))

    def on_llm_end(self, response, **_):
        self.events.append(("replied", response.generations[0][0].message.usage_metadata["total_tokens"]))

    def on_llm_error(self, error, **_):
        self.events.append(("failed", str(error)))

    def on_tool_start(self, serialized, input_str, inputs, **_):
        self.events.append(("called", serialized["name"], inputs))

    def on_tool_end(self, output, **_):
        self.events.append(("result", output.text))


ONE_CALL = [
    ("asked", "19 times 23?", "openai", "gpt-4o-mini"),
    ("replied", 120),
    ("called", "multiply", {"a": 19, "b": 23}),
    ("result", "437"),
    ("asked", "437", "openai", "gpt-4o-mini"),
    ("replied", 120),
]


async def test_ask_gives_the_text_the_calls_and_the_usage(agent, server, backend):
    reply = await agent.ask("19 times 23?")
    assert (reply.text, reply.usage.total_tokens, reply.cost_usd > 0) == ("437", 240, True)
    assert [(one.tool, one.args, one.result, one.backend) for one in reply.calls] == [
        ("multiply", {"a": 19, "b": 23}, "437", backend)
    ]


async def test_the_state_is_messages(agent, server):
    asked, chose, result, answer = (await agent.graph.ainvoke(ASKED))["messages"]
    assert [message.type for message in (asked, chose, result, answer)] == ["human", "ai", "tool", "ai"]
    assert (chose.tool_calls[0]["args"], chose.usage_metadata["input_tokens"]) == ({"a": 19, "b": 23}, 100)
    assert (result.name, result.tool_call_id, answer.text) == ("multiply", chose.tool_calls[0]["id"], "437")


async def test_updates_come_step_by_step(agent, server):
    updates = [update async for update in agent.graph.astream(ASKED, stream_mode="updates")]
    assert [node for update in updates for node in update] == ["model", "tools", "model"]
    assert not any(request.body["stream"] for request in server.requests)


async def test_tokens_are_streamed(agent, server):
    server.script = steps(call("multiply", a=19, b=23), say("It is 437."))
    stream = [part async for part in agent.graph.astream(ASKED, stream_mode=["messages", "values"])]
    texts = [data[0].text for mode, data in stream if mode == "messages" and data[0].text]
    assert texts == ["437", "It ", "is ", "437."]
    answer = stream[-1][1]["messages"][-1]
    assert (answer.text, answer.usage_metadata["total_tokens"]) == ("It is 437.", 120)


async def test_callbacks_see_each_turn_and_call_and_change_no_request(agent, server):
    seen = Seen()
    await agent.graph.ainvoke(ASKED)
    with get_usage_metadata_callback() as usage:
        await agent.graph.ainvoke(ASKED, {"callbacks": [seen]})
    assert seen.events == ONE_CALL
    assert usage.usage_metadata["gpt-4o-mini"]["total_tokens"] == 240
    assert [request.raw for request in server.requests[:2]] == [request.raw for request in server.requests[2:]]


async def test_a_failure_reaches_the_callbacks_and_the_caller(agent, server):
    server.script, seen = http_error(400, "Not that."), Seen()
    with pytest.raises(tooltrial.NoAnswer, match="Not that") as caught:
        await agent.ask("q", {"callbacks": [seen]})
    assert (caught.value.end, seen.events[-1]) == ("model_error", ("failed", str(caught.value)))


async def test_a_loop_ends_at_the_recursion_limit(agent, server):
    server.script = call("add", a=1, b=1)
    with pytest.raises(GraphRecursionError):
        await agent.graph.ainvoke(ASKED)
    assert len(server.requests) == 15


async def test_it_is_a_node_of_another_graph(agent, server):
    class State(MessagesState):
        shouted: str

    outer = StateGraph(State)
    outer.add_node("agent", agent.graph)
    outer.add_node("shout", lambda state: {"shouted": state["messages"][-1].text + "!"})
    outer.add_edge(START, "agent").add_edge("agent", "shout")
    seen = Seen()
    state = await outer.compile(checkpointer=InMemorySaver()).ainvoke(
        ASKED, {"callbacks": [seen], "configurable": {"thread_id": "1"}}
    )
    assert (state["shouted"], len(state["messages"]), seen.events) == ("437!", 4, ONE_CALL)


async def test_system_messages_and_images_reach_the_model(agent, server):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    server.script = "A cat."
    await agent.graph.ainvoke({"messages": [("system", "Be kind."), HumanMessage([image])]})
    assert server.requests[0].system.endswith("\n\nBe kind.")
    assert server.requests[0].body["messages"][-1]["content"] == [image]


async def test_the_tools_work_in_create_agent(agent, server):
    server.script = then_repeats(calls(call("divide", a=1, b=0), call("multiply", a=19, b=23)))
    state = await create_agent(chat_model(), agent.tools).ainvoke(ASKED)
    assert [(one.status, one.text[:5]) for one in state["messages"][2:4]] == [("error", "Error"), ("success", "437")]
    assert len(server.requests[0].tools) == 32


async def test_over_mcp_the_result_is_the_one_that_the_adapters_give(agent, backend, monkeypatch):
    monkeypatch.setattr(adapters, "create_text_block", lambda text: {"type": "text", "text": f"adapted {text}"})
    multiply = next(tool for tool in agent.tools if tool.name == "multiply")
    assert await multiply.ainvoke({"a": 6, "b": 7}) == {"mcp": "adapted 42", "native": "42"}[backend]


async def test_blocking_its_own_loop_is_refused(agent):
    with pytest.raises(tooltrial.InputError, match="async form"):
        agent.graph.invoke(ASKED)


async def test_threads_and_an_interrupt_before_tools(server, backend):
    options = {"checkpointer": InMemorySaver(), "interrupt_before": ["tools"], "few_shot": "none"}
    first, second, third = ({"configurable": {"thread_id": name}} for name in "abc")
    async with tooltrial.open_agent("gpt-4o-mini", backend=backend, **options) as agent:
        waiting = (await agent.graph.ainvoke(ASKED, first))["messages"][-1]
        assert (await agent.graph.aget_state(first)).next == ("tools",)
        waiting.tool_calls[0]["args"]["b"] = 2
        await agent.graph.aupdate_state(first, {"messages": [waiting]})
        assert (await agent.graph.ainvoke(None, first))["messages"][-1].text == "38"

        assert [one.status for one in (await agent.ask("other", second)).calls] == ["unfinished"]
        resumed = await agent.ask(None, second)
        assert (resumed.text, [one.status for one in resumed.calls]) == ("437", ["ok"])

        await agent.ask("refused", third)
        refusal = ToolMessage("No.", tool_call_id=waiting.tool_calls[0]["id"])
        await agent.graph.aupdate_state(third, {"messages": [refusal]}, as_node="tools")
        assert (await agent.ask(None, third)).text == "No."

        server.script = "Yes."
        await agent.ask("Sure?", first)
    assert server.requests[-1].user_messages == ["19 times 23?", "Sure?"]
    with pytest.raises(tooltrial.RunError, match="closed"):
        await agent.tools[0].ainvoke({"a": 1, "b": 2})
    with pytest.raises(tooltrial.RunError, match="closed"):
        await agent.ask("More?")


async def test_a_checkpoint_changes_no_request(server):
    server.script = then_repeats(calls(malformed("add", "{"), call("add", a=1, b=2), reasoning="Hm."))
    async with tooltrial.open_agent("gpt-4o-mini", backend="native") as agent:
        await agent.ask("q")
    options = {"checkpointer": InMemorySaver(), "interrupt_before": ["tools"]}
    async with tooltrial.open_agent("gpt-4o-mini", backend="native", **options) as agent:
        for question in ("q", None):
            await agent.ask(question, {"configurable": {"thread_id": "1"}})
    assert server.requests[1].raw == server.requests[3].raw
    assert b"Hm." in server.requests[3].raw


async def test_a_stream_is_retried_and_bedrock_streams_too(bedrock_server):
    bedrock_server.script = in_order(http_error(429, retry_after=0), call("multiply", a=19, b=23), "It is 437.")
    async with tooltrial.open_agent(bedrock_server.model_id, backend="native") as agent:
        texts = [message.text async for message, _ in agent.graph.astream(ASKED, stream_mode="messages")]
        assert list(filter(None, texts)) == ["437", "It ", "is ", "437."]
        seen = Seen()
        await agent.ask("q", {"callbacks": [seen]})
    assert seen.events == [("asked", "q", "amazon_bedrock", "us.amazon.nova-lite-v1:0"), ("replied", 120)]


def test_without_async(server, backend):
    with tooltrial.open_agent("gpt-4o-mini", backend=backend) as agent:
        seen = Seen()
        assert agent.ask("19 times 23?").text == "437"
        assert agent.graph.invoke(ASKED, {"callbacks": [seen]})["messages"][-1].text == "437"
        assert seen.events == ONE_CALL
        assert [message.text for message, _ in agent.graph.stream(ASKED, stream_mode="messages")].count("437") == 2
        state = create_agent(chat_model(), agent.tools).invoke(ASKED)
        assert state["messages"][-1].text == "437"


async def test_the_graph_that_langgraph_json_names_runs_on_another_loop(server, monkeypatch):
    monkeypatch.setenv("MODEL_ID", "gpt-4o-mini")
    folder = ROOT / "examples/agent"
    file, name = json.loads((folder / "langgraph.json").read_text())["graphs"]["agent"].split(":")
    example = runpy.run_path(str(folder / file))
    with example["_open"]:
        assert (await example[name].ainvoke(ASKED))["messages"][-1].text == "437"
