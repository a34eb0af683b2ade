"""The benchmark from the command line, from a YAML file and from Python."""

import asyncio
import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

import tooltrial
from tests.support.runs import run_on, tasks_of, then_repeats, write
from tests.support.scripts import call, say
from tooltrial import Experiment, InputError

FIRST_COLUMNS = (
    "id,question,used_tool,tool_ground_truth,tool_selection_accuracy,args,result,expected,correct_ans,latency,"
    "input_tokens,output_tokens,total_tokens,error,arm,model,repeat,end,answer,correct_result,cost_usd"
)


def test_the_published_tasks_run_on_three_arms(cli, provider, shared_data):
    provider.script = lambda request: then_repeats(call("divide", a=12, b=5)) if request.tools else say("No idea.")
    tasks = shared_data / "mcp-bench/tasks.json"
    done = cli("--benchmark", "--model-id", provider.model_id, "--tasks", tasks, "--output", "out/r.csv", "-v")
    assert done.stderr.startswith("Running 22 tasks x 3 arms (native, mcp, none) = 66 trials with ")
    assert "[1 mcp] divide(a=12, b=5) -> 2.4" in done.stderr
    assert "mcp against none is undecided" in done.stdout
    text = Path("out/r.csv").read_text(encoding="utf-8-sig")
    assert text.startswith(FIRST_COLUMNS)
    rows = list(csv.DictReader(text.splitlines()))
    assert [(row["arm"], row["correct_ans"], row["tool_selection_accuracy"]) for row in rows[:3]] == [
        ("native", "True", "True"),
        ("mcp", "True", "True"),
        ("none", "False", ""),
    ]
    assert Path("out/benchmark_summary.txt").read_text().count("Total Tasks: 22") == 3
    (folder,) = Path("runs").iterdir()
    stored = json.loads((folder / "run.json").read_text())
    assert (stored["arms"][1]["servers"][0]["protocol"], len(stored["arms"][1]["tools"])) == ("2025-11-25", 32)
    assert "langgraph" in stored["versions"]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "tooltrial", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "--benchmark" in done.stdout
    assert "click" in imported
    assert not imported & {"langchain_core", "langgraph", "pandas", "openai", "boto3", "mcp", "numpy", "pydantic"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--benchmark", "--model-id", "mystery"], "bedrock:ID, openai:ID"),
        (["--benchmark", "--repeats", 0], "repeats must be at least 1"),
        (["--benchmark", "--set", "x"], "KEY=VALUE"),
        (["--tasks", "t.json"], "--tasks goes with --benchmark"),
    ],
)
def test_bad_flags_exit_with_status_2(cli, flags, message):
    assert message in cli(*flags, status=2).stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": "maths"}, "Did you mean 'math'"),
        ({"arms": "mpc"}, "Did you mean 'mcp'"),
        ({"baseline": "nope"}, "no arm of this run"),
        ({"tasks": "missing.json"}, "missing.json"),
        ({"tasks": tasks_of("q", tool="ad"), "arms": "native"}, "'ad' names no tool. Did you mean 'add'"),
        ({"tasks": tasks_of("a") * 2}, "2 tasks have the id '1'"),
        ({"tasks": tasks_of("q", check="true")}, "only --env workspace"),
        ({"metrics": "mcp_use"}, "needs a judge"),
        ({"fail_under": {"acuracy": 0.9}}, "Did you mean 'accuracy'"),
        ({"resume": True}, "needs the run's folder"),
        ({"output": "."}, "is a folder"),
    ],
)
def test_bad_settings_are_refused_before_any_request(openai_server, settings, message):
    with pytest.raises(InputError, match=message):
        run_on(openai_server, **{"tasks": tasks_of("q"), **settings})
    assert not openai_server.requests
    assert not Path("runs").exists()


def test_a_yaml_experiment_has_named_arms_and_flags_win(cli, openai_server):
    Path("study").mkdir()
    write("study/tasks.csv", "question,expected\nq,42\n")
    experiment = """
        model_id: ${MODEL}
        tasks: tasks.csv
        repeats: 5
        baseline: all
        arms:
          all: {like: native}
          few: {like: native, only_tools: [add], system_prompt: Be brief., model_id: gpt-4o}
          none:
    """
    flags = ["--config", write("study/e.yaml", experiment), "--repeats", 1, "--arms", "all,few"]
    done = cli("--benchmark", *flags, "--fail-under", "accuracy=1", env={"MODEL": "gpt-4o-mini"})
    assert "few against all" in done.stdout
    seen = {
        request.body["model"]: (len(request.tools), request.system == "Be brief.") for request in openai_server.requests
    }
    assert (len(openai_server.requests), seen) == (2, {"gpt-4o-mini": (32, False), "gpt-4o": (1, True)})


def test_a_mistyped_key_in_an_experiment_gets_a_hint():
    with pytest.raises(InputError, match=r"unknown setting 'repeat'\. Did you mean 'repeats'"):
        tooltrial.load_experiment(write("e.yaml", "repeat: 2"))


def test_the_python_api_is_sync_or_async_and_works_inside_a_running_loop(openai_server):
    experiment = Experiment(model_id="gpt-4o-mini", tasks=tasks_of("a", "b"), arms=["native"])

    async def as_in_a_notebook():
        return [await tooltrial.arun(experiment), tooltrial.run(experiment)]

    for run in asyncio.run(as_in_a_notebook()):
        assert tooltrial.open_run(run.path).to_pandas()["correct_ans"].tolist() == [True, True]
        run.assert_at_least("accuracy", 1)
        with pytest.raises(AssertionError, match="total_tokens"):
            run.assert_at_most("total_tokens", 1)


def test_a_dry_run_estimates_and_calls_no_model(cli, openai_server):
    flags = ["--model-id", "openai:mine", "--model-id", "openai:unpriced", "--price", "openai:mine=1000000,0"]
    out = cli("--benchmark", "--dry-run", "--limit", 5, "--repeats", 2, "--arms", "native,none", *flags).stdout
    assert "= 40 trials" in out
    rows = {
        cells[0]: cells[1:] for cells in map(str.split, out.replace(",", "").splitlines()) if "@" in "".join(cells[:1])
    }
    trials, input_tokens, _, cost = rows["native@openai:mine"]
    assert (trials, float(cost.lstrip("$"))) == ("10", int(input_tokens))
    assert int(input_tokens) > 10 * int(rows["none@openai:mine"][1])
    assert rows["none@openai:unpriced"][3] == "-"
    assert not openai_server.requests
    assert not Path("runs").exists()


def test_every_public_name_resolves():
    assert [getattr(tooltrial, name).__name__ for name in tooltrial.__all__] == tooltrial.__all__
