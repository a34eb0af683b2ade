"""Chat models, lists of tools and dicts, in place of ids and files."""

import os
import sys
from importlib import import_module
from pathlib import Path

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

import tooltrial
from tests.library import shop_tools
from tests.library.conftest import chat_model
from tests.library.test_graph import ASKED, ONE_CALL, Seen
from tests.support.runs import odd_server, run_on, tasks_of, then_repeats, trials_of, write
from tests.support.scripts import by_question, call, http_error, say
from tooltrial import Experiment, InputError, RunError

pytestmark = pytest.mark.anyio
IMPORTABLE = [shop_tools.stock, shop_tools.price, shop_tools.pid, shop_tools.echo]


async def test_a_chat_model_is_seen_once_and_streams(server, backend):
    async with tooltrial.open_agent(model=chat_model(), backend=backend) as agent:
        seen = Seen()
        reply = await agent.ask("19 times 23?", {"callbacks": [seen]})
        assert (reply.text, reply.cost_usd, seen.events) == ("437", pytest.approx(54e-6), ONE_CALL)
        server.script = "It is 437."
        texts = [message.text async for message, _ in agent.graph.astream(ASKED, stream_mode="messages")]
    assert list(filter(None, texts)) == ["It ", "is ", "437."]


async def test_a_chat_model_without_tool_calling():
    chat = GenericFakeChatModel(messages=iter([AIMessage("Hello.")]))
    async with tooltrial.open_agent(model=chat, tools=[]) as agent:
        reply = await agent.ask("Hi")
    assert (reply.text, reply.usage, agent.tools) == ("Hello.", None, [])
    with pytest.raises(InputError, match="cannot call tools"):
        await tooltrial.open_agent(model=chat, backend="native").__aenter__()


async def test_listed_tools_run_on_both_backends(server, backend):
    async with tooltrial.open_agent("gpt-4o-mini", tools=IMPORTABLE, backend=backend) as agent:
        stock, price, pid, echo = agent.tools
        assert (await stock.ainvoke({"item": "kettle"}), await price.ainvoke({"item": "a", "count": 2})) == (
            "42",
            "5.0",
        )
        assert (await pid.ainvoke({}) == str(os.getpid())) == (backend == "native")
        assert await echo.ainvoke({"config": "a", "runtime": "b", "self": "c", "run_manager": "d"}) == "abcd"
        assert "item" in await price.ainvoke({})
        server.script, seen = then_repeats(call("price", item="a")), Seen()
        await agent.ask("q", {"callbacks": [seen]})
    assert [event for event in seen.events if event[0] == "called"] == [("called", "price", {"item": "a"})]
    assert (price.description, price.args_schema["required"]) == ("What some items cost.", ["item"])


async def test_a_closure_runs_natively_beside_a_config(server, caplog):
    counted = []

    @tool
    async def count(word: str) -> int:
        """Counts calls."""
        counted.append(word)
        return len(counted)

    server.script = then_repeats(call("count", word="one"), call("echo", text="two"))
    config = {"mcpServers": {"odd": odd_server(cwd=Path.cwd())}}
    async with tooltrial.open_agent("gpt-4o-mini", tools=[count], mcp_config=config) as agent:
        assert ([one.result for one in (await agent.ask("q")).calls], counted) == (["1", "two"], ["one"])
    assert "run only natively" in caplog.text


async def test_an_agent_inside_a_tool_is_not_recorded_as_the_outer_ones(server):
    server.script = by_question({"outer": then_repeats(call("delegate"))}, default="inner answer")
    async with tooltrial.open_agent("gpt-4o-mini", backend="none") as inner:

        async def delegate() -> str:
            return (await inner.graph.ainvoke({"messages": [("user", "inner")]}))["messages"][-1].text

        async with tooltrial.open_agent("gpt-4o-mini", tools=[delegate], backend="native") as outer:
            reply = await outer.ask("outer")
    assert (reply.text, reply.usage.total_tokens) == ("inner answer", 240)


def test_an_experiment_takes_the_same_objects(server):
    server.script = lambda request: then_repeats(call("stock", item="kettle")) if request.tools else "0"
    objects = {"model": chat_model(temperature=0.5), "tools": IMPORTABLE}
    run = tooltrial.run(Experiment(tasks=tasks_of("q"), run_dir="run", **objects))
    assert {name: arm.accuracy for name, arm in run.summary.arms.items()} == {"native": 1, "mcp": 1, "none": 0}
    assert run.summary.pairs[0].identical_requests
    assert "sk-loopback" not in Path("run/run.json").read_text()
    with pytest.raises(InputError, match="'model' held a Python object"):
        tooltrial.run(Experiment(resume=True, run_dir="run"))
    assert len(trials_of(tooltrial.run(Experiment(resume=True, run_dir="run", **objects)))) == 3
    assert tooltrial.run(Experiment(replay="run")).summary.arms["mcp"].accuracy == 1
    assert len(server.requests) == 5


def test_a_run_says_when_its_tools_run_only_natively(server):
    def stock() -> int:
        return 42

    server.script = lambda request: then_repeats(call("stock")) if request.tools else "0"
    run = run_on(server, tasks_of("q"), tools=[stock])
    assert (list(run.summary.arms), run.summary.arms["native"].accuracy) == (["native", "none"], 1)
    assert "run only natively" in Path(run.path, "benchmark_summary.txt").read_text()
    with pytest.raises(InputError, match="choose the native arm"):
        run_on(server, tasks_of("q"), tools=[stock], arms=["mcp", "none"])


def test_a_config_as_a_dict_is_not_stored(server):
    server.script = then_repeats(call("echo", text="42"))
    run = run_on(server, tasks_of("q"), mcp_config={"mcpServers": {"odd": odd_server()}}, arms=["mcp"])
    assert run.summary.arms["mcp"].accuracy == 1
    assert "mcpServers" not in Path(run.path, "run.json").read_text()


def test_a_chat_models_failures_are_classed(server):
    server.script = by_question(
        {"bad": http_error(400), "down": http_error(503, retry_after=0), "long": say("42", cut_off=True)}
    )
    chat = chat_model(max_retries=0)
    run = tooltrial.run(Experiment(model=chat, tasks=tasks_of("bad", "down", "long", "fine"), arms=["none"]))
    assert [trial.end for trial in trials_of(run)] == ["model_error", "outage", "model_error", "answered"]
    server.script = http_error(401, "No such key.")
    with pytest.raises(RunError, match="No such key"):
        tooltrial.run(Experiment(model=chat_model(), tasks=tasks_of("q"), arms=["none"]))


def test_an_attribute_error_of_ours_is_no_outage(bedrock_server, monkeypatch):
    monkeypatch.setattr("langchain_aws.ChatBedrockConverse.invoke", lambda *_, **__: sys.no_such_name)
    with pytest.raises(RunError, match="AttributeError"):
        run_on(bedrock_server, tasks_of("q"), arms=["none"], run_dir="run")
    assert [trial.end for trial in trials_of(tooltrial.open_run("run"))] == ["harness_error"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "gpt-4o-mini"}, "An id goes in model_id"),
        ({"model": GenericFakeChatModel(messages=iter([])), "temperature": 1}, "temperature does not go with model"),
        ({"tools": [lambda: 1]}, "functions with a name"),
        ({"tools": ["stock"]}, "'stock' is neither"),
        ({"tools": shop_tools.stock}, "a list of functions"),
        ({"tools": [shop_tools.stock] * 2}, "2 of the tools are named 'stock'"),
        ({"mcp_config": {"mcpServers": {"a": {}}}}, "server 'a': it needs 'command' or 'url'"),
        ({"mcp_config": ["a"]}, "a path or a dict"),
        ({"backend": "mpc"}, "Did you mean 'mcp'"),
        ({"timeuot": 3}, "Did you mean 'timeout'"),
        ({"interrupt_before": ["tool"], "checkpointer": True}, "not 'tool'"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        tooltrial.open_agent(**arguments)


def test_a_module_that_opens_an_agent_as_it_loads_is_not_imported_again(server, monkeypatch, caplog):
    source = """
        import os, tooltrial
        def pid() -> int:
            return os.getpid()
        assert os.getpid() == PID
        with tooltrial.open_agent("gpt-4o-mini", tools=[pid]) as agent:
            ran_in = agent.tools[0].invoke({})
    """
    monkeypatch.syspath_prepend(write("opens_at_import.py", source.replace("PID", str(os.getpid()))).parent)
    assert import_module("opens_at_import").ran_in == str(os.getpid())
    assert "run only natively" in caplog.text


async def test_reference_servers_from_a_dict(server, reference_server):
    config = {"mcpServers": {"files": reference_server("filesystem", "{scratch}", cwd="{scratch}")}}
    server.script = then_repeats(
        call("write_file", path="a.txt", content="hello"), call("read_text_file", path="a.txt")
    )
    async with tooltrial.open_agent("gpt-4o-mini", mcp_config=config) as agent:
        assert (await agent.ask("q")).text == "hello"
