import sys
from pathlib import Path
from textwrap import dedent

import pytest

import tooltrial
from tests.deployed.support import EXAMPLE, SHOP_SCRIPT, failed_trial_of, results_of, trial_of
from tests.support.scripts import call, calls, http_error, malformed, say, steps

SHOP = f"{EXAMPLE}/shop_agent.py:graph"
GRAPH = """
    import threading
    from typing import TypedDict
    from langchain_core.tools import tool
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph

    def one_node(state, node):
        return StateGraph(state).add_node("only", node).add_edge(START, "only")
"""


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def written(*code):
    Path("mine.py").write_text("".join(map(dedent, code)))
    return "mine.py:agent"


def test_a_module_in_the_current_folder_that_returns_only_text():
    Path("my_plain_agent.py").write_text("def agent(question):\n    return f'{question} 42'\n")
    trial = trial_of("my_plain_agent:agent")
    assert (trial.answer, trial.unreported) == ("6 * 7? 42", ["calls"])


def test_an_async_function_that_returns_a_dataclass():
    agent = written("""
        from dataclasses import dataclass

        @dataclass
        class Reply:
            output: str
            tools_called: list

        async def agent(question):
            return Reply("42", [{"name": "multiply", "arguments": {"by": (6, 7)}, "output": {42}}])
    """)
    (made,) = trial_of(agent).calls
    assert (made.tool, made.args, made.result) == ("multiply", {"by": [6, 7]}, "[42]")


@pytest.mark.parametrize(
    "agent",
    ["agent = meet", "agent = one_node(MessagesState, lambda state: {'messages': [('ai', meet(''))]})"],
    ids=["function", "graph"],
)
def test_blocking_agents_all_run_at_once(agent):
    meeting = """
        everyone = threading.Barrier(40)
        def meet(question):
            everyone.wait(100)
            return "42"
    """
    results = results_of(written(GRAPH, meeting, agent), "6 * 7?", repeats=40, concurrency=40)
    assert [result.trial.answer for result in results] == ["42"] * 40


@pytest.mark.parametrize(
    ("body", "end", "reason"),
    [
        ("raise KeyError('cart')", "server_error", "KeyError: 'cart'"),
        ("raise SystemExit(1)", "server_error", "SystemExit"),
        ("raise type('RateLimitError', (Exception,), {})()", "outage", "RateLimitError"),
        ("return None", "server_error", "wrong shape"),
        ("__import__('threading').Event().wait(30)", "timeout", "No answer"),
    ],
)
def test_failures_are_classified(body, end, reason):
    trial = failed_trial_of(written(f"def agent(question):\n    {body}"), timeout=0.2 if end == "timeout" else 100)
    assert trial.end == end and reason in trial.error


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("mine.py", "module:object"),
        ("absent.py:agent", "no Python file"),
        ("absent_module:agent", "failed to load"),
        ("mine.py:agnet", "Did you mean 'agent'"),
        ("mine.py:agent", "function that takes the question"),
    ],
)
def test_a_bad_target_is_refused(target, reason):
    written("def agent(): ...")
    with pytest.raises(tooltrial.InputError, match=reason):
        results_of(target)


def test_a_graph_s_calls_tokens_and_cost_are_recorded(openai_server):
    openai_server.script = SHOP_SCRIPT
    prices = {"gpt-6-luna": tooltrial.Price(input=1000, output=0)}
    right, wrong = (result.trial for result in results_of(SHOP, "How many kettles?", "And mugs?", prices=prices))
    assert (right.answer, right.unreported) == ("The answer is 14.", [])
    assert [(c.tool, c.args, c.status, c.result, c.turn) for c in right.calls] == [
        ("units_in_stock", {"product": "kettle"}, "ok", "14", 0)
    ]
    assert (right.usage.input_tokens, right.usage.output_tokens, right.cost_usd) == (200, 40, pytest.approx(0.2))
    assert [(c.tool, c.status) for c in wrong.calls] == [("order_status", "error")]


def test_a_graph_s_parallel_unknown_and_malformed_calls(openai_server):
    asked = calls(call("order_status", order_id=1001), call("refund"), malformed("order_status", '{"order_id":'))
    openai_server.script = steps(asked, say("42"))
    assert [(c.tool, c.status) for c in trial_of(SHOP).calls] == [
        ("order_status", "ok"),
        ("refund", "error"),
        ("order_status", "malformed"),
    ]


def test_a_graph_that_loops_keeps_its_calls_and_tokens(openai_server):
    openai_server.script = call("order_status", order_id=1001)
    trial = trial_of(SHOP, recursions=4)
    assert (trial.end, trial.answer, len(trial.calls), trial.usage.input_tokens) == ("step_limit", None, 2, 200)


def test_a_graph_whose_key_is_refused_stops_the_run(openai_server):
    openai_server.script = http_error(401)
    with pytest.raises(tooltrial.RunError, match="401"):
        results_of(SHOP)


def test_a_graph_with_a_checkpointer_starts_each_trial_afresh():
    code = """
        count = lambda state: {"messages": [("ai", str(len(state["messages"])))]}
        agent = one_node(MessagesState, count).compile(checkpointer=InMemorySaver())
    """
    assert [r.trial.answer for r in results_of(written(GRAPH, code), "a?", repeats=2, concurrency=1)] == ["1", "1"]


def test_a_graph_with_a_state_of_its_own():
    code = """
        class State(TypedDict):
            ticket: str
            reply: str

        @tool
        def count(text: str) -> int:
            "Counts letters."
            return len(text)

        agent = one_node(State, lambda state: {"reply": str(count.invoke({"text": state["ticket"]}))})
    """
    target = written(GRAPH, code)
    with pytest.raises(tooltrial.InputError, match="Set the agent's request"):
        results_of(target)
    trial = trial_of(tooltrial.AgentSpec(target=target, request={"ticket": "{question}"}, output_path="reply"), "four")
    assert (trial.answer, trial.unreported) == ("4", [])
    assert [(c.tool, c.args, c.result) for c in trial.calls] == [("count", {"text": "four"}, "4")]
