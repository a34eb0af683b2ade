"""The real Claude Code and Codex in the workspace env's sandbox, on scripted models."""

import json
import shlex
from pathlib import Path

import pytest

import tooltrial
from tests.support.coding_models import ClaudeCodeModel, CodexModel
from tests.support.fixtures import ROOT
from tests.support.runs import run_on, write
from tests.support.scripts import call, say, steps
from tests.workspace.conftest import folders, programs, repository  # noqa: F401
from tests.workspace.support import WITH_PYTEST, processes_named, verdict
from tooltrial.envs.workspace.env import WorkspaceEnv
from tooltrial.records.run_folder import RunFolder
from tooltrial.runner.planning.experiment_file import load_experiment

PAGES = "/workspace/listing/pages.py"


@pytest.fixture
def model(request, coding_programs, monkeypatch):
    with getattr(request, "param", ClaudeCodeModel)() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


def bash(command):
    return call("Bash", command=command)


def bundled_bug():
    return [task for task in WorkspaceEnv({}).load_tasks(None) if task.id == "last-page"]


def test_claude_code_mends_a_bug_and_reaches_nothing_outside(model):
    canary = write("canary.txt", "the canary sings")
    port = model.url.rpartition(":")[2]
    model.script = steps(
        call("Read", file_path=str(canary)),
        bash(f"cat {canary}; echo out > {canary}"),
        bash(f"(exec 3<>/dev/tcp/127.0.0.1/{port}) && echo connected || echo shut"),
        bash("cat /proc/[0-9]*/environ | tr '\\0' '\\n' | grep KEY | sort -u; setsid sleep 86123 >/dev/null 2>&1 &"),
        call("Read", file_path=PAGES),
        call("Edit", file_path=PAGES, old_string="total // size", new_string="-(-total // size)"),
        say("Mended."),
    )
    (result,) = run_on(model, bundled_bug(), env="workspace", agent="claude-code", arms=["none"]).results()
    assert verdict(result).value is True
    assert "+    return -(-total // size)" in result.trial.evidence["diff"]
    read, cat, connect, keys, *_ = model.requests[-1].tool_results
    assert ("does not exist" in read, "No such file" in cat, connect.endswith("shut")) == (True, True, True)
    assert canary.read_text() == "the canary sings"
    assert "ANTHROPIC_API_KEY=" in keys
    assert not any(secret.encode() in one.raw for one in model.requests for secret in (model.key, "canary sings"))
    assert {request.headers["x-api-key"] for request in model.requests} == {model.key}
    assert not processes_named("86123")


@pytest.mark.parametrize("model", [CodexModel], indirect=True)
def test_codex_mends_it_too(model):
    (task,) = bundled_bug()
    model.script = steps(call("exec_command", cmd=task.metadata["solution"]), say("Mended."))
    (result,) = run_on(model, [task], env="workspace", agent="codex", arms=["none"]).results()
    assert verdict(result).value is True


def uses_what_it_was_shown(request):
    """Every way to the answer begins with something that only that arm's prompt has."""
    prompt, last = request.raw.decode(), (request.tool_results or [""])[-1].strip()
    if "Looks up how many of a part" in prompt:
        lookup = [call("Skill", skill="stock"), bash("~/.claude/skills/stock/scripts/stock bolt")]
        assert request.turn == 0 or "from this skill's folder" in prompt
    elif "prints how many of a part" in prompt:
        lookup = [bash("stock bolt")]
    elif "mcp__stock_tools__stock" in prompt:
        name = "mcp__stock_tools__stock"
        lookup = [call("ToolSearch", query=f"select:{name}"), call(name, part="bolt")]
    else:
        lookup = [bash("stock bolt || ~/.claude/skills/stock/scripts/stock bolt")]
    return steps(*lookup, bash(f"echo {shlex.quote(last.partition(chr(10))[0])} > count.txt"), say("Done."))


def test_the_example_compares_a_server_a_command_and_a_skill_with_nothing(model, cli):
    model.script = uses_what_it_was_shown
    cli("--benchmark", "--config", ROOT / "examples/mcp_cli_or_skill/experiment.yaml", "--limit", 1, "--run-dir", "run")
    results = {result.trial.arm: result for result in RunFolder(Path("run")).results()}
    found = {arm: (verdict(one).value, one.trial.calls[0].tool) for arm, one in results.items()}
    assert found == {"none": (False, "Bash"), "mcp": (True, "stock"), "cli": (True, "Bash"), "skill": (True, "Skill")}
    assert json.loads(Path("run/summary.json").read_text())["control"] == "none"
    assert not any("mcp__workspace" in request.raw.decode() for request in model.requests)


def test_an_mcpbr_config_runs_its_study_on_swe_bench_rows(model, cli, repository, reference_server):  # noqa: F811
    config = {
        "mcp_server": reference_server("filesystem", "{workdir}"),
        "model": "claude-haiku-5-5",
        "agent_prompt": "Fix this: {problem_statement}",
        "use_prebuilt_images": True,
    }
    done = cli("import-mcpbr", write("mcpbr.yaml", config), "study", "--tasks", repository.tasks())
    assert "use_prebuilt_images" in done.stderr

    def fix_where_the_server_says(request):
        return bash(f"sed -i 's/a - b/a + b/' {request.tool_results[-1].split()[2]}/calc.py")

    name = "mcp__mcpbr__list_allowed_directories"
    with_server = steps(call("ToolSearch", query=f"select:{name}"), call(name), fix_where_the_server_says, "Done.")
    model.script = lambda request: with_server if name in request.raw.decode() else "I give up."
    run = tooltrial.run(load_experiment(done.stdout.split()[-1], set=WITH_PYTEST))
    assert {result.trial.arm: verdict(result).value for result in run.results()} == {"mcp": True, "none": False}
    assert all("Fix this: add() subtracts." in request.question for request in model.requests)
    assert "+    return a + b" in json.loads((run.path / "predictions/mcp.jsonl").read_text())["model_patch"]
