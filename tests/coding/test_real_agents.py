"""Claude Code and Codex themselves, on a scripted model. They start only where there is nothing but loopback."""

import csv
import json
import os
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

import tooltrial
from tests.support.coding_models import ClaudeCodeModel, CodexModel
from tests.support.fixtures import TOOLTRIAL
from tests.support.runs import config_of, is_running, lines_of, tasks_of, trials_of, wait_until, write
from tests.support.scripts import Tokens, by_question, call, calls, http_error, play, say, steps
from tooltrial.system.errors import RunError


@dataclass
class Agent:
    name: str
    model: ClaudeCodeModel | CodexModel
    version: str
    shell: str
    """What the records call its tool for commands."""

    def command(self, line):
        return call("Bash", command=line) if self.name == "claude-code" else call("exec_command", cmd=line)

    def run(self, *questions, **settings):
        defaults = {"agent": self.name, "model_id": self.model.model_id, "tasks": tasks_of(*questions)}
        return tooltrial.run(tooltrial.Experiment(**defaults | settings))

    def arguments(self, *questions):
        write("tasks.json", [{"question": question, "expected": 42, "tool": "echo"} for question in questions])
        given = {"agent": self.name, "model-id": self.model.model_id, "mcp-config": config_of(), "tasks": "tasks.json"}
        return ["--benchmark", "--run-dir=run", *(f"--{name}={value}" for name, value in given.items())]


@pytest.fixture(params=["claude-code", "codex"])
def agent(request, coding_programs, monkeypatch):
    model, version, shell = {
        "claude-code": (ClaudeCodeModel, "2.1.358", "Bash"),
        "codex": (CodexModel, "0.177.3", "command_execution"),
    }[request.param]
    with model() as server:
        for name, value in {**server.env, "CLAUDE_CODE_MAX_RETRIES": "1"}.items():
            monkeypatch.setenv(name, value)
        yield Agent(request.param, server, version, shell)


def offspring_of(pid):
    """Their command lines, without our reaper, which ends only once we have."""
    found = {}
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            found[child.pid] = child.cmdline()
    return {pid: words for pid, words in found.items() if "reaper.py" not in str(words)}


def answers_from_its_last_result(request):
    return say("Answer: 42" if "42" in request.tool_results[-1] else "Answer: none", usage=Tokens(7, 3, 900))


def test_a_task_is_solved_through_the_server_and_one_without_and_the_records_match_both_ends(agent, cli, tmp_path):
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md", "CLAUDE.md", "AGENTS.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("My own memory.")
    search = [call("ToolSearch", query="select:mcp__odd__echo,mcp__odd__env")] * (agent.name == "claude-code")
    looks_up = [*search, call("mcp__odd__echo", text="42").but(usage=Tokens(11, 5, 300)), answers_from_its_last_result]
    agent.model.script = by_question(
        {"Ask the server": steps(*looks_up), "/cost": steps(agent.command("echo 42"), answers_from_its_last_result)}
    )
    shown = cli(*agent.arguments("Ask the server.", "/cost"), env={"HOME": str(tmp_path)}).stdout

    rows = {(row["arm"], row["id"]): row for row in csv.DictReader(Path("run/results.csv").read_text().splitlines())}
    columns = ("correct_ans", "used_tool", "tool_calls", "builtin_calls", "found_tools")
    assert [rows["mcp", "1"][name] for name in columns] == ["True", "echo", "1", "0", "True"]
    assert [rows["mcp", "2"][name] for name in columns] == ["True", agent.shell, "1", "1", "True"]
    assert [rows["none", "2"][name] for name in columns] == ["True", agent.shell, "1", "1", ""]
    assert rows["none", "1"]["correct_ans"] == "False"
    lines = [" ".join(line.split()) for line in shown.splitlines()]
    assert any(line.startswith("Found the tools 100.0% (2 of 2)") for line in lines)
    assert any(line.startswith("Used the tools 50.0% (1 of 2)") for line in lines)

    trials = trials_of(tooltrial.open_run("run"))
    served = [line["params"] for line in lines_of("server.log") if line.get("method") == "tools/call"]
    recorded = [(one.tool, one.args) for trial in trials for one in trial.calls if one.server]
    assert recorded == [(params["name"], params["arguments"]) for params in served] == [("echo", {"text": "42"})]
    billed = [Tokens(*play(agent.model.script, request).usage) for request in agent.model.requests]
    booked = [turn.usage for trial in trials for turn in trial.turns]
    assert sorted((one.input_tokens, one.output_tokens, one.cache_read_tokens) for one in booked) == sorted(
        (one.input + one.cache_read, one.output, one.cache_read) for one in billed
    )
    assert all(trial.cost_complete and trial.cost_usd > 0 for trial in trials)
    assert all(agent.version in arm["agent_version"] for arm in json.loads(Path("run/run.json").read_text())["arms"])
    assert all(agent.model.model_id.partition(":")[2] in trial.evidence["program"]["command"] for trial in trials)
    assert all(b"followed by the answer alone" in request.raw for request in agent.model.requests)
    assert not any(b"My own memory" in request.raw for request in agent.model.requests)
    assert not any(agent.model.key in path.read_text() for path in Path("run").iterdir())


def test_faults_and_limits_end_only_their_own_trial(agent):
    agent.model.script = by_question(
        {
            "Be throttled": http_error(429),
            "Kill the server": steps(call("mcp__odd__exit"), say("42")),
            "Go on forever": call("mcp__odd__echo", text="again"),
            "Use both": steps(calls(call("mcp__odd__env"), agent.command("echo hello")), say("42")),
        }
    )
    questions = ["Be throttled", "Kill the server", "Go on forever", "Use both"]
    arms = {"mcp": {"builtin_tools": False, "reasoning_effort": "high"}}
    throttled, killer, looping, both = sorted(
        trials_of(agent.run(*questions, mcp_config=config_of(), arms=arms, fresh_servers=True, recursions=4)),
        key=lambda trial: trial.task_id,
    )
    assert (throttled.end, killer.end, looping.end, both.end) == ("outage", "server_error", "step_limit", "answered")
    assert "the disk caught fire" in killer.error
    assert sum("Kill the server" in request.question for request in agent.model.requests) == 1
    assert [one.status for one in looping.calls[:2]] == ["ok", "ok"]
    assert [one.tool for one in both.calls if one.status == "ok"] == ["env"]
    sent = [request for request in agent.model.requests if "Use both" in request.question][-1]
    assert b'"effort":"high"' in sent.raw
    assert any("cwd" in result for result in sent.tool_results)
    assert agent.model.key not in "".join(sent.tool_results)


def test_a_refused_key_stops_the_run(agent):
    agent.model.script = http_error(401)
    with pytest.raises(RunError, match=r"401.*API_KEY"):
        agent.run("Hello?", run_dir="run")
    assert not lines_of("run/trials.jsonl")


def test_a_model_that_never_answers_and_a_used_up_budget_give_no_verdict(agent):
    agent.model.script = say("42", delay=60)
    with pytest.raises(RunError, match=r"Every trial was lost.*unanswered"):
        agent.run("Hello?", timeout=1)
    agent.model.script = agent.command("echo again").but(usage=Tokens(1000, 0), delay=0.2)
    prices = {agent.model.model_id: {"input": 1000, "output": 0}}
    with pytest.raises(RunError, match=r"Every trial was lost.*--max-cost 1\.5"):
        agent.run("Go on forever", max_cost=1.5, prices=prices, run_dir="run")
    assert 2 <= tooltrial.open_run("run").summary.spend.total.cost_usd <= 4
    assert not [words for words in offspring_of(os.getpid()).values() if agent.name.partition("-")[0] in str(words)]


def test_ctrl_c_leaves_no_process_no_folder_and_no_trial(agent, tmp_path):
    agent.model.script = steps(agent.command("echo start; sleep 19"), say("42", delay=60))
    (scratch := tmp_path / "scratch").mkdir()
    command = [*TOOLTRIAL, *agent.arguments("Wait."), "--arms=mcp"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env={**os.environ, "TMPDIR": str(scratch)}) as process:
        family = {}

        def is_sleeping():
            assert process.poll() is None
            family.update(offspring_of(process.pid))
            return ["sleep", "19"] in family.values()

        wait_until(is_sleeping, "the agent's command runs")
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert not list(filter(is_running, family))
    assert not lines_of("run/trials.jsonl")
    assert not list(scratch.iterdir())
