"""The same wrappers in `open_agent` and the REPL, and the limits on code."""

import asyncio
import json
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

import tooltrial
from tests.support.runs import config_of, odd_server, then_repeats
from tests.support.scripts import call, steps

pytestmark = pytest.mark.anyio


def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b


def zip_code(city: str) -> str:
    """The postcode of a city."""
    return "D-10115"


def round(x: float) -> dict:
    """Round down."""
    return {"rounded": int(x)}


def opened(server, **settings):
    return tooltrial.open_agent(server.model_id, tools=[add, zip_code, round], **settings)


async def test_code_gives_back_only_its_output_or_ends_as_an_error_within_its_limits(openai_server):
    Path("private.txt").write_text("hidden")
    outcomes = {
        "sums = [add(n, b=10) for n in range(3)]\nprint(len(sums))\n{'last': sums[-1]}": '3\n{"last": 12}',
        "f = add\n[zip_code('Berlin'), round_(2.9)['rounded'], f(4)]": '["D-10115", 2, 5]',
        "try:\n    add('x')\nexcept RuntimeError:\n    print('caught')": "caught",
        "while True: pass": "TimeoutError",
        "x = []\nwhile True: x.append('a' * 10**7)": "MemoryError",
        "open('private.txt').read()": "PermissionError",
        "import os": "ImportError",
        "from socket import socket": "ImportError",
        "while True: add(1)": "stopped after 100 calls",
        "while True: print('a' * 10**5)": "MemoryError",
        "x = ['a' * 999]\nfor _ in range(60): x = [x, x]\nx": "cannot leave the code",
        "add(1, 2, 3)": "takes 2 arguments",
        "subtract(1, 2)": "NameError",
        "1 +": "SyntaxError",
    }
    openai_server.script = then_repeats(lambda request: call("run_code", code=request.question))
    async with opened(openai_server, strategy="code", tool_timeout=1) as agent:
        answers = [await agent.ask(code) for code in outcomes]
    assert [answer.text for answer in answers[:3]] == list(outcomes.values())[:3]
    for answer, expected in list(zip(answers, outcomes.values(), strict=True))[3:]:
        assert answer.steps[0].status == "error" and expected in answer.text, answer.text[:500]
    assert [(made.tool, made.args, made.result) for made in answers[0].calls] == [
        ("add", {"a": n, "b": 10}, str(n + 10)) for n in range(3)
    ]
    assert len(answers[8].calls) == 100
    described = openai_server.requests[0].body["tools"][0]["function"]["description"]
    assert 'def add(a: int, b: int = 1) -> Any:\n    """Add two numbers."""' in described


async def test_code_cannot_catch_the_death_of_its_server(openai_server):
    code = "try:\n    exit()\nexcept Exception:\n    print('fine')"
    openai_server.script = then_repeats(call("run_code", code=code))
    async with tooltrial.open_agent(
        openai_server.model_id, mcp_config=config_of(odd=odd_server()), backend="code"
    ) as agent:
        with pytest.raises(tooltrial.NoAnswer) as ended:
            await agent.ask("Go.")
    assert ended.value.end == "server_error"


async def test_each_conversation_has_only_the_tools_that_it_found(openai_server):
    openai_server.script = steps(
        lambda request: call("search_tools", query=request.question), lambda request: json.dumps(request.tools)
    )
    async with opened(openai_server, backend="tool_search", retriever="bm25", checkpointer=InMemorySaver()) as agent:
        threads = [{"configurable": {"thread_id": name}} for name in "abc"]
        first = await asyncio.gather(agent.ask("postcode", threads[0]), agent.ask("adding", threads[1]))
        later = await agent.ask("rounding", threads[0])
        state = await agent.graph.ainvoke({"messages": [("user", "nothing AND (like it")]}, threads[2])
    found = [json.loads(text)[1:] for text in (*(one.text for one in (*first, later)), state["messages"][-1].content)]
    assert found == [["zip_code"], ["add"], ["zip_code", "round"], []]


def test_the_repl_takes_a_strategy_distractors_and_faults(openai_server, cli):
    openai_server.script = then_repeats(call("search_tools", query="square root"), call("sqrt", x=81))
    options = ["--arms", "tool_search", "--retriever", "bm25", "--distractors", "10", "--faults", "rate_limit:1"]
    done = cli("--model-id", openai_server.model_id, *options, input="Root of 81?\n/tools\n/clear\n/tools\nquit\n")
    assert "tool_search+10+faults arm" in done.stderr
    assert "<- sqrt: Error: rate limit" in done.stdout
    assert (done.stdout.count("\nsearch_tools(query)"), done.stdout.count("\nsqrt(x)")) == (2, 1)
    examples = [
        one["function"]["name"]
        for sent in openai_server.requests[0].body["messages"]
        for one in sent.get("tool_calls", ())
    ]
    assert examples[:3] == ["search_tools", "subtract", "divide"]
