"""Earlier messages, and one session for each conversation."""

import sys
from collections import defaultdict

import pytest

import tooltrial
from tests.deployed.loopback import Loopback
from tests.deployed.support import results_of
from tests.support.runs import write

SAID = [{"role": "user", "content": "2"}, {"role": "assistant", "content": "Noted."}]
ONE_CALL = {"expected_calls": [{"tool": "add"}]}
TALK = {"turns": [{"question": "10", "expected": 10, **ONE_CALL}, {"question": "5", "expected": 15, **ONE_CALL}]}
FOLLOW_UP = {"history": SAID, "turns": [{"question": "10", "expected": 12}, {"question": "5", "expected": 17}]}
AGENTS = """
    from collections import defaultdict
    from typing import TypedDict
    from langchain_core.messages import AIMessage, ToolMessage
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph

    totals = defaultdict(int)

    def reply(total):
        return {"output": total, "tools_called": [{"name": "add", "arguments": {}, "output": total}]}

    def by_session(question, session_id):
        totals[session_id] += int(question)
        return reply(totals[session_id])

    async def by_history(question, history=()):
        return reply(int(question) + sum(int(one["content"]) for one in history if one["role"] == "user"))

    def forgetful(question):
        return question

    def add_up(state):
        total = str(sum(int(one.text) for one in state["messages"] if one.type == "human"))
        call = {"id": "same", "name": "add", "args": {}}
        work = [AIMessage("", tool_calls=[call]), ToolMessage(total, tool_call_id="same")]
        return {"messages": [*work, AIMessage(total)]}

    class Replaced(TypedDict):
        messages: list

    class Plain(TypedDict):
        input: str

    def one_node(state):
        return StateGraph(state).add_node("only", add_up, input_schema=state).add_edge(START, "only")

    graph, replacing, plain = map(one_node, (MessagesState, Replaced, Plain))
    with_memory = graph.compile(checkpointer=InMemorySaver())
"""


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def assert_all_right(results):
    assert results
    for result in results:
        assert result.scores["correct_ans"].value is True, (result.trial.arm, result.trial.error, result.scores)
        assert [exchange.calls for exchange in result.trial.exchanges] == [1, 1], result.trial.arm


def test_functions_and_graphs_go_on_and_no_turn_gets_an_earlier_ones_calls():
    file = write("mine.py", AGENTS)
    arms = {name: {"agent": f"{file}:{name}"} for name in ("by_history", "graph", "replacing", "with_memory")}
    assert_all_right(results_of(None, TALK, FOLLOW_UP, arms=arms, repeats=2, run_dir="run"))
    assert_all_right(list(tooltrial.run(tooltrial.Experiment(replay="run")).results()))
    assert_all_right(results_of(f"{file}:by_session", TALK, repeats=2))


def reply(total):
    return {"output": total, "tools_called": [{"name": "add", "arguments": {}, "output": total}]}


def test_a_service_gets_the_earlier_messages_where_its_request_puts_them():
    def answer(received):
        body = received.json
        messages = body.get("all") or [*body["history"], {"role": "user", "content": body["input"]}]
        return reply(sum(int(one["content"]) for one in messages if one["role"] == "user"))

    spliced = [{"role": "system", "content": "Add."}, "{history}", {"role": "user", "content": "{question}"}]
    with Loopback(answer) as service:
        requests = {"default": None, "whole": {"all": "{messages}"}, "spliced": {"all": spliced}}
        arms = {name: {"agent": {"target": service.url, "request": body}} for name, body in requests.items()}
        assert_all_right(results_of(None, TALK, FOLLOW_UP, arms=arms))
    assert len({one.json["session_id"] for one in service.received if "input" in one.json}) == 2


def test_no_two_conversations_share_a_session_or_a_cookie():
    totals = defaultdict(int)

    def answer(received):
        session = received.json.get("id") or received.headers["x-thread"]
        if received.headers.get("cookie") != (f"seen={session}" if totals[session] else None):
            return 500, b"wrong cookie"
        totals[session] += int(received.json["q"])
        return 200, reply(totals[session]), {"Set-Cookie": f"seen={session}"}

    with Loopback(answer) as service:
        agents = {
            "body": {"request": {"q": "{question}", "id": "{session}"}},
            "task-id": {"request": {"q": "{question}", "id": "{id}"}},
            "header": {"request": {"q": "{question}"}, "headers": {"X-Thread": "{session}"}},
        }
        arms = {name: {"agent": {"target": service.url, **agent}} for name, agent in agents.items()}
        assert_all_right(results_of(None, TALK, arms=arms, repeats=2))
    assert list(totals.values()) == [15] * 6


def test_a_simulated_user_talks_to_a_deployed_agent(openai_server):
    openai_server.script = lambda request: "DONE" if "User: 5" in request.question else "5"
    task = {"question": "10", "expected": 15, "user": "Wants to add 5."}
    agent = f"{write('mine.py', AGENTS)}:with_memory"
    assert_all_right(results_of(agent, task, user_model_id=openai_server.model_id))


@pytest.mark.parametrize(
    ("name", "task", "cause"),
    [
        ("forgetful", TALK, "its 'turns': its function has no parameter 'history' or 'session_id'"),
        ("by_session", FOLLOW_UP, "its 'history': its function has no parameter 'history' after"),
        ("plain", TALK, "its 'turns': its graph is not sent 'messages', has no checkpointer"),
    ],
)
def test_an_agent_that_would_forget_is_refused(name, task, cause):
    with pytest.raises(tooltrial.InputError, match=f"Task '1': the agent of the arm 'agent' cannot be given {cause}"):
        results_of(f"{write('mine.py', AGENTS)}:{name}", task)


def test_a_request_without_a_place_for_the_conversation_is_refused():
    with Loopback() as service, pytest.raises(tooltrial.InputError, match=r'its request has no "\{session\}"'):
        results_of({"target": service.url, "request": {"q": "{question}"}}, TALK)
    assert service.received == []
