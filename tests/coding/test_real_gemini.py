"""The real Gemini CLI over the Agent Client Protocol, on a scripted model."""

import asyncio
import re

import psutil
import pytest

from tests.support.google_server import GoogleServer
from tests.support.runs import lines_of, run_on, tasks_of, write
from tests.support.scripts import by_question, call, http_error, raw_reply, say, steps
from tooltrial.system.clock import Clock
from tooltrial.system.errors import RunError

AGENT = "acp:gemini --acp"
TOOLS = '''
    def add(a: int, b: int) -> int:
        """Adds two numbers."""
        with open({log!r}, "a") as log:
            print([a, b], file=log)
        return a + b
'''


@pytest.fixture
def model(coding_programs, monkeypatch):
    with GoogleServer() as server:
        server.model_id = "google:gemini-3.8-flash"
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server
    assert not [child for child in psutil.Process().children(recursive=True) if "--acp" in _words_of(child)]


def _words_of(process):
    return process.as_dict(["cmdline"])["cmdline"] or []


@pytest.fixture
def run_out_of_time(monkeypatch):
    """Moves the clock of the latest trial past its limit, so that no test waits for one."""
    started, limited = [], Clock.limited

    def note(clock, seconds):
        started.append((asyncio.get_running_loop(), clock.credit, -seconds))
        return limited(clock, seconds)

    def script(request):
        loop, *move = started[-1]
        loop.call_soon_threadsafe(*move)
        return say("42", delay=600)

    monkeypatch.setattr(Clock, "limited", note)
    return script


def test_calls_tokens_and_endings_are_what_the_endpoint_and_the_server_saw(model, run_out_of_time, tmp_path):
    scripts = {
        "<tool>": steps(
            call("mcp_calc_add", a=40, b=2).but(text="Adding.", usage=(300, 30, 200)),
            lambda request: re.findall(r"error|\d+", request.tool_results[0])[0],
        ),
        "<own>": steps(
            call("list_directory", dir_path="."), call("run_shell_command", command=f"touch {tmp_path}/made"), "42"
        ),
        "<busy>": raw_reply({"error": {"code": 429, "message": "Slow down."}}, 429, {"Retry-After": "0"}),
        "<hang>": run_out_of_time,
    }
    model.script = by_question(scripts)
    tools = write("calc.py", TOOLS.format(log=str(tmp_path / "calls.log")))
    run = run_on(model, tasks_of(*scripts), agent=AGENT, tools=tools, arms=["mcp"], concurrency=1)
    results = {result.task.question: result for result in run.results()}
    assert [results[name].trial.end for name in scripts] == ["answered", "answered", "outage", "outage"]
    assert [results[name].scores["correct_ans"].value for name in ("<tool>", "<own>")] == [True, True]
    tool, own = results["<tool>"].trial, results["<own>"].trial
    assert [(one.tool, one.backend, list(one.args.values())) for one in tool.calls] == [("add", "mcp", [40, 2])]
    assert lines_of("calls.log") == [[40, 2]]
    assert [(one.backend, one.status) for one in own.calls] == [("builtin", "ok"), ("builtin", "error")]
    assert not (tmp_path / "made").exists()
    assert (tool.answer, tool.found_tools, own.found_tools) == ("42", True, True)
    assert [tuple(dict(turn.usage).values()) for turn in tool.turns] == [(500, 30, 200, 0), (100, 20, 0, 0)]
    assert (own.usage.input_tokens, own.usage.output_tokens) == (300, 60)
    for name in ("<tool>", "<own>"):
        assert len(results[name].trial.turns) == sum(name in request.question for request in model.requests)
    assert results["<busy>"].trial.usage is None
    assert "gemini-cli 0.72.0" in (run.path / "run.json").read_text()


def test_a_refused_key_stops_the_run(model):
    model.script = http_error(401, f"The key {model.key} is not valid.")
    with pytest.raises(RunError, match=r"HTTP 401\. Check GEMINI_API_KEY") as stopped:
        run_on(model, tasks_of("?"), agent=AGENT)
    assert len(model.requests) == 1
    assert model.key not in str(stopped.value)
