"""How a coding agent's trials end, from event streams that the real programs printed, less their ids and chatter."""

import os
from pathlib import Path

import pytest

import tooltrial
from tests.support import stand_in_agent
from tests.support.runs import config_of, is_running, odd_server, tasks_of, trials_of, wait_until
from tooltrial.system.errors import InputError, RunError

MODELS = {"claude-code": "anthropic:claude-haiku-5-5", "codex": "openai:gpt-6.3-astra"}
ANSWERS = {"claude-code": "subagent", "codex": "command"}
WITHOUT_A_STATUS = {"refusal": "model_error", "full": "model_error", "cut 429": "outage"}
KEY = "sk-a-dummy-key-for-no-provider"


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    folder = stand_in_agent.install(tmp_path / "programs")
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    for provider in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{provider}_API_KEY", KEY)
    return folder


def run(agent, *questions, **settings):
    defaults = {"agent": agent, "model_id": MODELS[agent], "tasks": tasks_of(*questions), "run_dir": "run"}
    return tooltrial.run(tooltrial.Experiment(**defaults | settings))


def by_question(run):
    return {trial.messages[0].text: trial for trial in trials_of(run)}


@pytest.mark.parametrize(
    ("agent", "ends"),
    [
        ("claude-code", {"noise subagent": "answered", "turns": "step_limit", "500": "outage"} | WITHOUT_A_STATUS),
        ("codex", {"noise command": "answered"}),
    ],
)
def test_each_ending_is_told_from_the_others(agent, ends):
    ends = ends | {"429": "outage", "400": "model_error", "cut": "model_error", "crash": "harness_error"}
    trials = by_question(run(agent, *ends))
    assert {question: trial.end for question, trial in trials.items()} == ends
    assert "429" in trials["429"].error
    assert "bad thing" in trials["400"].error
    assert "status 1. panic, with the key ***" in trials["crash"].error
    assert trials["429"].usage is trials["crash"].usage is trials["crash"].cost_usd is None
    assert all(KEY not in path.read_text() for path in Path("run").iterdir())


@pytest.mark.parametrize("agent", MODELS)
def test_tokens_that_a_gateway_gives_as_zero_are_unknown_and_only_codex_is_said_to_read_anywhere(agent):
    (trial,) = trials_of(run(agent, "uncounted"))
    assert (trial.end, trial.usage, trial.cost_usd) == ("answered", None, None)
    assert ("can read any file" in Path("run/run.json").read_text()) == (agent == "codex")


def test_a_key_in_a_custom_header_is_not_stored(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: billing-team\nX-Gateway-Key: for-the-gateway")
    with pytest.raises(RunError, match="billing-team"):
        run("claude-code", "headers")
    assert "X-Gateway-Key: ***" in Path("run/trials.jsonl").read_text()


def test_a_context_that_results_keep_filling_is_wrong_however_often():
    trials = trials_of(run("claude-code", *["thrash"] * 3))
    assert [(trial.end, trial.usage_complete) for trial in trials] == [("model_error", True)] * 3


def test_a_subagent_s_tokens_count_once_and_the_last_result_is_the_answer():
    (trial,) = trials_of(run("claude-code", "subagent"))
    assert (trial.answer, trial.usage.input_tokens, trial.usage.output_tokens) == ("outer", 307, 63)
    assert (len(trial.turns), trial.usage_complete) == (4, True)
    assert [(call.tool, call.backend) for call in trial.calls] == [("Agent", "builtin")]


@pytest.mark.parametrize("agent", MODELS)
def test_a_refused_key_stops_the_run_before_the_program_gives_up(agent):
    with pytest.raises(RunError, match=r"401.* Check (ANTHROPIC|OPENAI)_API_KEY"):
        run(agent, "401 hang")


@pytest.mark.parametrize("agent", MODELS)
def test_an_agent_that_never_listed_the_tools_gives_no_verdict(agent):
    finished = run(agent, *[ANSWERS[agent]] * 3, mcp_config=config_of())
    mcp, none = finished.summary.arms["mcp"], finished.summary.arms["none"]
    assert (mcp.ends, mcp.trials_finding_tools, mcp.trials_using_tools) == ({"outage": 3}, 0, 0)
    assert (none.ends, none.trials_finding_tools, none.builtin_calls) == ({"answered": 3}, None, 3)
    assert all("never listed the tools" in trial.error for trial in trials_of(finished) if trial.arm == "mcp")
    assert {comparison.verdict for comparison in finished.summary.comparisons} <= {"undecided", None}


def test_a_server_that_cannot_start_stops_the_run():
    with pytest.raises(RunError, match="cannot find my settings"):
        run("claude-code", "subagent", mcp_config=config_of(odd=odd_server("dies")))


def test_a_hung_agent_is_lost_a_busy_one_is_wrong_and_nothing_outlives_either(programs):
    trials = by_question(run("codex", "hang", "spawn hang", "spawn pause crash", "detach crash", timeout=3))
    ends = {"hang": "outage", "spawn hang": "timeout", "spawn pause crash": "harness_error"}
    ends["detach crash"] = "harness_error"
    assert {question: trial.end for question, trial in trials.items()} == ends
    pids = (programs / "pids").read_text().split()
    assert len(pids) == 4
    wait_until(lambda: not any(map(is_running, pids)), "every process has ended")


def test_a_run_replays_without_the_program_and_resumes_only_on_its_version(programs):
    first = run("claude-code", "subagent", "429")
    (programs / "version").write_text("2.0")
    with pytest.raises(InputError, match=r"the agent's version was 1\.0 and is now 2\.0"):
        run("claude-code", "subagent", "429", resume=True)
    (programs / "claude").unlink()
    again = tooltrial.run(tooltrial.Experiment(replay="run", run_dir="again"))
    assert again.summary.arms["none"].total_tokens == first.summary.arms["none"].total_tokens == 370
    with pytest.raises(InputError, match="--live tools cannot replay the agent claude-code"):
        tooltrial.run(tooltrial.Experiment(replay="run", live="tools"))


def test_a_missing_or_broken_program_gives_the_command_that_installs_it(programs, monkeypatch):
    monkeypatch.setenv("PATH", str(programs))
    (programs / "claude").write_text("#!/bin/sh\necho native binary not installed >&2; exit 126")
    with pytest.raises(InputError, match=r"native binary not installed\n.*npm install -g @anthropic-ai/claude-code"):
        run("claude-code", "subagent")
    (programs / "codex").unlink()
    with pytest.raises(InputError, match=r"no program 'codex' on the PATH\. Install it: npm install -g @openai/codex"):
        run("codex", "command")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_id": "anthropic:claude-haiku-5-5"}, "cannot use the model anthropic:.* Give --model-id openai:ID"),
        ({"temperature": 0}, "temperature does not go with the agent codex"),
        ({"api": "responses"}, "api does not go with the agent codex"),
        ({"env": "math", "arms": "native"}, "reaches tools only over MCP"),
        ({"ray": "local"}, "Leave out --ray"),
        ({"model_id": "openai:unlisted", "max_cost": 1}, "--max-cost needs a price for openai:unlisted"),
        ({"agent": {"target": "codex", "output_path": "text"}}, "takes none of a deployed agent's settings"),
        ({"agent": None, "arms": {"none": {"builtin_tools": False}}}, "builtin_tools, which only a coding agent has"),
        (
            {"tasks": [{"id": "1", "question": "Why?", "expected": 1, "history": [{"role": "user", "content": "Hi"}]}]},
            "history",
        ),
    ],
)
def test_what_cannot_apply_is_refused_by_name(settings, message):
    experiment = {"agent": "codex", "model_id": MODELS["codex"], "tasks": tasks_of("command")} | settings
    with pytest.raises(InputError, match=message):
        tooltrial.run(tooltrial.Experiment(**experiment))
