"""The protocol's odd endings, the relay, and an arm's files, on a small agent of our own."""

import sys
from pathlib import Path

import pytest

from tests.support.anthropic_server import AnthropicServer
from tests.support.fixtures import ROOT
from tests.support.runs import config_of, run_on, tasks_of, trials_of, write
from tests.support.scripts import http_error, in_order, say
from tests.workspace.conftest import programs  # noqa: F401
from tooltrial.system.errors import InputError, TooltrialError

AGENT = f"acp:{Path(sys.executable).resolve()} -S {ROOT}/tests/support/acp_agent.py {{model}}"
IN_SANDBOX = {"env": "workspace", "agent": AGENT, "set": {"readable": str(ROOT / "tests/support"), "memory_mb": 128}}


def played(server, *questions, **settings):
    run = run_on(server, tasks_of(*questions), **{"agent": AGENT, **settings})
    return {trial.messages[0].text: trial for trial in trials_of(run)}


def test_each_ending_is_told_apart_and_the_relay_passes_only_replies(openai_server):
    ends = {
        "ask": "answered",
        "probe": "answered",
        "use ToolSearch Plan": "answered",
        "loop": "step_limit",
        "stop max_turn_requests": "step_limit",
        "stop refusal": "model_error",
        "stop cancelled": "harness_error",
        "crash": "harness_error",
        "unasked": "harness_error",
    }
    trials = played(openai_server, *ends, recursions=5)
    assert {question: trial.end for question, trial in trials.items()} == ends
    assert (trials["ask"].answer, len(trials["loop"].turns)) == ("42", 3)
    assert [call.id for call in trials["use ToolSearch Plan"].calls] == ["Plan"]
    assert "It broke." in trials["crash"].error
    *statuses, key = trials["probe"].answer.split()
    assert (statuses, openai_server.refusals) == (["404", "401"], [])
    assert key != openai_server.key
    assert {request.headers["authorization"] for request in openai_server.requests} == {f"Bearer {openai_server.key}"}
    assert sum(len(trial.turns) for trial in trials.values()) == len(openai_server.requests)


def test_tokens_are_read_from_each_api_after_a_retry(openai_server, monkeypatch):
    openai_server.script = in_order(http_error(429, retry_after=0), say("42", usage=(100, 20, 50)))
    for trial in played(openai_server, "ask chat", "ask responses").values():
        assert [tuple(dict(turn.usage).values()) for turn in trial.turns] == [(150, 20, 50, 0)]
    with AnthropicServer(say("42", usage=(100, 20, 50, 7))) as anthropic:
        for name, value in anthropic.env.items():
            monkeypatch.setenv(name, value)
        (trial,) = played(anthropic, "ask messages").values()
    assert tuple(dict(trial.usage).values()) == (157, 20, 50, 7)


def test_tokens_that_the_provider_leaves_out_are_unknown(openai_server):
    openai_server.script = say("42", usage=None)
    (trial,) = played(openai_server, "ask").values()
    assert (trial.end, len(trial.turns), trial.usage, trial.cost_usd) == ("answered", 1, None, None)


def test_outside_the_sandbox_only_the_servers_tools_are_permitted(openai_server):
    tools = write("calc.py", 'def add(a: int) -> int:\n    """Adds."""\n    return a\n')
    answers = {"other add(a:1)": "allow_once", "execute add(a:1)": "reject_once", "other address": "reject_once"}
    trials = played(openai_server, *(f"permit {call}" for call in answers), tools=tools, arms=["mcp"])
    said = {question.removeprefix("permit "): trial.messages[-1].text for question, trial in trials.items()}
    assert said == answers


def test_an_arms_files_are_taken_back_and_the_sandbox_keeps_its_limits(openai_server):
    files = {"AGENTS.md": write("ours.md", "ours\n"), "new/deep/": "ours.md", "~/.notes": "ours.md"}
    check = 'test "$(echo $(ls -A; cat AGENTS.md seen))" = "AGENTS.md seen theirs ours ours ours"'
    questions = ("run cat AGENTS.md new/deep/ours.md ~/.notes > seen; true", "grow")
    tasks = tasks_of(*questions, check=check, metadata={"files": {"AGENTS.md": "theirs\n"}})
    settings = {**IN_SANDBOX, "arms": {"none": {"files": files}}, "run_dir": "run"}
    results = {result.task.id: result for result in run_on(openai_server, tasks, **settings).results()}
    assert results["1"].scores["correct_ans"].value is True, results["1"].trial
    assert results["1"].trial.evidence["diff"].count("diff --git") == 1
    assert (results["2"].trial.end, "128 MB" in results["2"].trial.error) == ("step_limit", True)
    write("ours.md", "changed\n")
    with pytest.raises(InputError, match="the agent or backend of the arm 'none' changed"):
        run_on(openai_server, tasks, **settings, resume=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"agent": "acp:"}, "Write a whole command"),
        ({"agent": "acp:true"}, "does not speak the Agent Client Protocol"),
        ({"agent": f"{AGENT} --no-http", "env": "math"}, "takes no MCP server over HTTP"),
        ({"arms": {"none": {"builtin_tools": False}}}, "cannot turn them off"),
        ({"arms": {"none": {"path": "."}}}, "only in --env workspace"),
        ({"arms": {"none": {"path": "absent"}}, "env": "workspace"}, "must be a folder of programs"),
        ({"arms": {"none": {"files": {"../x": "mcp.json"}}}}, "must be a path in the folder"),
        ({"arms": {"none": {"files": {"x": "absent"}}}}, "Cannot read"),
        ({"arms": {"none": {"files": {"x": "mcp.json"}}}, "agent": None}, "only a coding agent has"),
        ({"arms": {"none": {"files": {"~/.gemini/settings.json": "mcp.json"}}}}, "own settings go there"),
        ({"env": "workspace", "set": {"wrapper": "env"}}, "cannot run in a wrapper"),
    ],
)
def test_what_cannot_work_is_refused(openai_server, settings, message):
    config_of()
    with pytest.raises(TooltrialError, match=message):
        played(openai_server, "ask", **settings)
    assert not openai_server.requests
