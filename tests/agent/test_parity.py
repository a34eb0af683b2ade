"""The native and mcp arms differ in nothing that the model can see."""

from collections import Counter

import pytest

from tests.support.runs import run_on, tasks_of, then_repeats, trials_of, write
from tests.support.scripts import by_question, call, calls, malformed
from tooltrial import InputError

BOTH = ["native", "mcp"]
TOOLS = '''
    import os, sys, threading
    from typing import Annotated
    from pydantic import Field

    print("loading")
    _count = 0
    _meeting = threading.Barrier(3)

    def bump() -> str:
        global _count
        _count += 1
        return f"{_count} {os.getpid()}"

    def echo(config: str, run_manager: str, runtime: str, self: str) -> str:
        return config + run_manager + runtime + self

    def total(xs: Annotated[list[int], Field(description="The terms.")], note: str | None = None) -> dict:
        """Adds numbers.

        Indented further.
        """
        print("adding")
        xs.append(0)
        return {"sum": sum(xs), "note": note}

    def nothing() -> None: ...

    def no_items() -> list[int]:
        return []

    def two_items() -> list[str]:
        return ["a", "b"]

    def leave() -> str:
        sys.exit(3)

    def meet() -> str:
        _meeting.wait(60)
        return "met"

    async def later(text: str) -> str:
        return text
'''


def assert_each_request_came_once_per_arm(server):
    assert set(Counter(request.raw for request in server.requests).values()) == {2}


def test_requests_are_byte_identical_with_the_math_tools(provider):
    provider.script = by_question(
        {
            "chain": then_repeats(call("divide", a=1, b=0), call("divide", a=1, b=2)),
            "parallel": then_repeats(calls(call("sqrt", x=2), call("max", numbers="[1, 2]"))),
            "wrong": then_repeats(call("add", a="one"), call("ad", a=1, b=1), malformed("add", '{"a": 2, "b":')),
        }
    )
    run = run_on(provider, tasks_of("chain", "parallel", "wrong"), arms=BOTH)
    assert len(provider.requests) == 2 * (3 + 2 + 4)
    assert_each_request_came_once_per_arm(provider)
    hashes = {
        arm: [turn.request_hash for trial in trials_of(run) if trial.arm == arm for turn in trial.turns] for arm in BOTH
    }
    assert hashes["native"] == hashes["mcp"]
    assert len(set(hashes["mcp"])) == 9
    assert run.summary.pairs[0].identical_requests


def test_a_users_functions_behave_alike_in_both_arms(openai_server):
    turns = {
        "echo": call("echo", config="a", run_manager="b", runtime="c", self="d"),
        "total": call("total", xs=[1, 2], note="null"),
        "nothing": call("nothing"),
        "no_items": call("no_items"),
        "two_items": call("two_items"),
        "leave": call("leave"),
        "meet": calls(call("meet"), call("meet"), call("meet")),
        "later": call("later", text="é\u2028"),
    }
    openai_server.script = by_question({name: then_repeats(turn) for name, turn in turns.items()})
    run = run_on(openai_server, tasks_of(*turns), tools=write("mine.py", TOOLS), arms=BOTH, tool_timeout=90)
    assert_each_request_came_once_per_arm(openai_server)
    first_calls = {trial.calls[0].tool: trial.calls[0] for trial in trials_of(run) if trial.arm == "native"}
    assert first_calls["total"].args["xs"] == [1, 2]
    assert {name: one.result for name, one in first_calls.items()} == {
        "echo": "abcd",
        "total": '{\n  "sum": 3,\n  "note": "null"\n}',
        "nothing": "(no output)",
        "no_items": "(no output)",
        "two_items": "a\nb",
        "leave": "Error executing tool leave: SystemExit: 3",
        "meet": "met",
        "later": "é\u2028",
    }
    assert len(openai_server.requests[0].tools) == 9


def test_one_session_lasts_and_its_start_is_timed_apart(openai_server):
    openai_server.script = then_repeats(call("bump"), call("bump"))
    run = run_on(openai_server, tasks_of("q"), tools=write("mine.py", TOOLS), arms=BOTH)
    pids = set()
    for trial in trials_of(run):
        (one, pid), (two, same_pid) = (one.result.split() for one in trial.calls)
        assert (one, two, pid) == ("1", "2", same_pid)
        pids.add(pid)
        timing = trial.timing
        assert timing.startup == 0
        assert timing.model + timing.tool + timing.transport + timing.harness == pytest.approx(timing.latency)
    assert len(pids) == 2
    assert run.summary.arms["mcp"].startup_seconds > 0


def test_a_fastmcp_server_with_a_lifespan_and_a_context_runs_in_both_arms(openai_server):
    source = """
        from contextlib import asynccontextmanager
        from mcp.server.fastmcp import Context, FastMCP

        @asynccontextmanager
        async def lifespan(server):
            yield {"answer": 42}

        server = FastMCP("mine", lifespan=lifespan)

        def helper(): ...

        @server.tool()
        async def answer(context: Context) -> int:
            await context.info("thinking")
            return context.request_context.lifespan_context["answer"]

        if __name__ == "__main__":
            server.run()
    """
    openai_server.script = then_repeats(call("answer"))
    run = run_on(openai_server, tasks_of("q"), tools=write("mine.py", source), arms=BOTH)
    assert [arm.accuracy for arm in run.summary.arms.values()] == [1, 1]
    assert openai_server.requests[0].tools == ["answer"]


@pytest.mark.parametrize(
    ("source", "arm", "message"),
    [
        ("from mcp.server.mcpserver import MCPServer", "native", "--mcp-config"),
        ("from mcp.server.mcpserver import MCPServer", "mcp", "--mcp-config"),
        ("class FastMCP: ...\nserver = FastMCP()", "native", "--mcp-config"),
        ("def f(**kwargs): ...", "native", r"takes '\*\*kwargs'"),
        ("x = 1", "native", "neither a FastMCP server nor a public function"),
        ("\n1 / 0", "native", "line 2 failed to load: ZeroDivisionError"),
        ("def f(:", "native", "SyntaxError"),
    ],
)
def test_a_file_that_cannot_serve_is_refused_with_the_cause(openai_server, source, arm, message):
    with pytest.raises(InputError, match=message):
        run_on(openai_server, tasks_of("q"), tools=write("mine.py", source), arms=[arm])
    assert not openai_server.requests
