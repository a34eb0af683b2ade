"""A run loses nothing, however it ends."""

import csv
import json
import os
import random
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import tooltrial
from tests.support.fixtures import TOOLTRIAL
from tests.support.runs import (
    assert_no_server_is_left,
    config_of,
    lines_of,
    odd_server,
    run_on,
    tasks_of,
    then_repeats,
    trials_of,
    wait_until,
    write,
)
from tests.support.scripts import by_question, call, http_error, say
from tooltrial import Experiment, InputError
from tooltrial.records.run_writer import RunWriter


def start(server, *flags, **options):
    command = [*TOOLTRIAL, "--benchmark", "--model-id", server.model_id, "--tasks", "tasks.json", "--run-dir", "run"]
    command += ["--mcp-config", "mcp.json", *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def write_tasks(count):
    config_of()
    return write("tasks.json", [{"id": n, "question": str(n), "expected": n - n % 2} for n in range(count)])


def echoing(request):
    return then_repeats(call("echo", text=request.question)) if request.tools else say("0")


def resumed(**settings):
    return tooltrial.run(Experiment(resume=True, run_dir="run", **settings))


def results_without_times(run_dir):
    with Path(run_dir, "results.csv").open(encoding="utf-8-sig") as file:
        keys = ("id", "arm", "repeat", "end", "answer", "correct_ans", "total_tokens", "args", "result")
        return [[row[key] for key in keys] for row in csv.DictReader(file)]


def test_a_run_killed_at_random_points_equals_an_unbroken_one(openai_server):
    tasks, chance = write_tasks(60), random.Random(1)
    for _ in range(4):
        kill_at = len(openai_server.requests) + chance.randint(5, 35)

        def script(request, kill_at=kill_at):
            if len(openai_server.requests) >= kill_at:
                process.kill()  # noqa: B023
            return echoing(request)

        openai_server.script = script
        process = start(openai_server, "--resume")
        process.communicate()
        assert process.returncode == -signal.SIGKILL
    assert_no_server_is_left()
    assert 0 < len(lines_of("run/trials.jsonl")) < 120
    openai_server.script = echoing
    resumed()
    stored = [(trial["task_id"], trial["arm"]) for trial in lines_of("run/trials.jsonl")]
    assert len(stored) == len(set(stored)) == 120
    run_on(openai_server, tasks, mcp_config="mcp.json", run_dir="unbroken")
    assert results_without_times("run") == results_without_times("unbroken")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_busy_server_and_keeps_the_finished_trials(openai_server, number):
    write_tasks(3)
    openai_server.script = by_question({"0": then_repeats(call("spawn")), "1": call("freeze")})
    process = start(openai_server, "--arms", "mcp", "--concurrency", "1")
    wait_until(lambda: Path("server.log").exists() and "freeze" in Path("server.log").read_text(), "the server is busy")
    process.send_signal(number)
    stdout, stderr = process.communicate()
    assert_no_server_is_left()
    assert len(lines_of("run/trials.jsonl")) == 1
    if number != signal.SIGKILL:
        assert process.returncode == 130
        assert "Traceback" not in stderr
        assert "--resume --run-dir run" in stderr
        assert "Unfinished: 1 of 3" in stdout
        assert len(results_without_times("run")) == 1


def test_a_full_disk_stops_the_run_and_resume_finishes_it(openai_server):
    write_tasks(40)
    openai_server.script = echoing
    process = start(openai_server, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000)))
    _, stderr = process.communicate()
    assert process.returncode == 3
    assert "Cannot write to run" in stderr
    assert "--resume" in stderr
    assert "Traceback" not in stderr
    assert len(trials_of(resumed())) == len(lines_of("run/trials.jsonl")) == 80


def test_torn_lines_and_outages_are_made_up_and_nothing_else(openai_server, caplog):
    openai_server.script = by_question({"a": http_error(503, retry_after=0)})
    run_on(openai_server, tasks_of("a", "b", "c", "d"), arms=["none"], concurrency=1, run_dir="run")
    os.truncate("run/trials.jsonl", Path("run/trials.jsonl").stat().st_size - 20)
    scores = Path("run/scores.jsonl")
    scores.write_text("".join(scores.read_text().splitlines(keepends=True)[:2]) + '{"trial_id": "to')
    openai_server.script, asked = "42", len(openai_server.requests)
    with caplog.at_level("INFO", "tooltrial"):
        run = resumed()
    assert [request.question for request in openai_server.requests[asked:]] == ["a", "d"]
    assert run.summary.arms["none"].right == 4
    assert "kept 2 trials that ran" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tasks": tasks_of("other")}, r"the tasks differ \('1' changed\)"),
        ({"model_id": "gpt-4o"}, "the model was openai:gpt-4o-mini and is now openai:gpt-4o"),
        ({"system_prompt": "Be brief."}, "the system prompt changed"),
        ({"temperature": 0.5}, "sampling parameters"),
        ({"skip_tools": "g"}, r"the tool definitions changed \(g\)"),
        ({"arms": ["native", "none"]}, "the arms were native and are now native, none"),
        ({"recursions": 9}, "--recursions was 30 and is now 9"),
        ({}, r"the --tools file mine\.py changed"),
    ],
)
def test_resume_refuses_a_change_and_names_it(openai_server, change, message):
    tools = write("mine.py", "def f(): return 1\ndef g(): return 1")
    run_on(openai_server, tasks_of("q"), tools=tools, arms=["native"], run_dir="run")
    before = Path("run/run.json").read_text()
    if not change:
        write("mine.py", "def f(): return 2\ndef g(): return 1")
    with pytest.raises(InputError, match=message):
        resumed(**change)
    assert Path("run/run.json").read_text() == before


def test_resume_warns_of_a_changed_server_for_good_and_not_of_a_new_key(cli, openai_server):
    def server(mode="normal", key="first-key-1", region="east"):
        return config_of(shop=odd_server(mode, env={"API_TOKEN": key, "DB": f"app:{key}@tcp(h)/db", "REGION": region}))

    run_on(openai_server, tasks_of("q"), mcp_config=server(), arms=["mcp"], run_dir="run")
    server(key="second-key-2")
    assert not [warning for warning in resumed().summary.warnings if "bottleneck" not in warning]
    server("other", region="west")
    assert "The server 'shop'" in cli("--resume", "--run-dir", "run").stderr
    write("version", "2.0")
    resumed()
    first, second = [warning for warning in resumed().summary.warnings if "bottleneck" not in warning]
    assert "resumed: its arguments, env." in first
    assert "its version (1.2 to 2.0)" in second


def test_a_run_that_stored_its_whole_config_resumes_and_compares(cli, openai_server):
    run_on(openai_server, tasks_of("q"), mcp_config=config_of(odd=odd_server(env={"KEY": "k"})), run_dir="run")
    info = json.loads(Path("run/run.json").read_text())
    for arm in info["arms"]:
        arm["arm"]["servers"] = [{"name": "odd", **odd_server(env={"KEY": "***"})} for _ in arm["arm"]["servers"]]
    write("run/run.json", info)
    shutil.copytree("run", "old")
    assert not [warning for warning in resumed().summary.warnings if "bottleneck" not in warning]
    assert "servers' paths" not in cli("compare", "old", "run").stdout
    config_of(odd=odd_server("other"))
    assert "its arguments." in tooltrial.run(Experiment(resume=True, run_dir="old")).summary.warnings[0]
    assert "servers' paths" in cli("compare", "old", "run").stdout


def test_a_used_or_busy_folder_is_refused(openai_server):
    run_on(openai_server, tasks_of("q"), arms=["none"], run_dir="run")
    with pytest.raises(InputError, match="already holds a run"):
        run_on(openai_server, tasks_of("q"), arms=["none"], run_dir="run")
    with RunWriter("run"), pytest.raises(InputError, match="Another process is writing"):
        resumed()


def test_a_users_task_file_is_not_overwritten_by_a_run_in_its_folder(openai_server):
    tasks = write("tasks.jsonl", '{"question": "q", "expected": 1}\n')
    with pytest.raises(InputError, match="would overwrite"):
        run_on(openai_server, tasks, arms=["none"], run_dir=".")
    assert tasks.read_text() == '{"question": "q", "expected": 1}\n'
