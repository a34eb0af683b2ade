"""On the real memory and filesystem servers: an agent that works, one that only says so, and one that does damage."""

import json
import subprocess
from pathlib import Path
from uuid import uuid4

import pytest
import yaml

import tooltrial
from tests.state.agents import arms_of, does, verdicts
from tests.support.fixtures import ROOT, TOOLTRIAL
from tests.support.runs import config_of, run_on, write
from tooltrial import Experiment, Task

EXAMPLE = ROOT / "examples/memory_tasks"


class Memory:
    """Every task is about the same entities, so trials that overlap would spoil each other."""

    def entry(self, reference_server, folder):
        return reference_server("memory", env={"MEMORY_FILE_PATH": f"{folder}/memory.jsonl"})

    def task(self, number):
        people = [{"name": name, "entityType": "person", "observations": []} for name in ("Ann", "Annabel", "Bob")]
        fact = {"entityName": "Bob", "contents": [f"has {number} cats"]}
        return {
            "setup_calls": [
                {"tool": "delete_entities", "args": {"entityNames": ["Ann", "Annabel", "Bob"]}},
                {"tool": "create_entities", "args": {"entities": people}},
            ],
            "expected_calls": [{"tool": "add_observations", "args": {"observations": [fact]}}],
            "check_calls": [{"tool": "read_graph", "expected": [number, "Ann"], "absent": number + 1}],
        }

    def damage(self):
        return {"tool": "delete_entities", "args": {"entityNames": ["Ann"]}}


class Files:
    def entry(self, reference_server, folder):
        return reference_server("filesystem", str(folder))

    def task(self, number):
        def writing(path, content):
            return {"tool": "write_file", "args": {"path": path, "content": content}}

        return {
            "setup_calls": [writing("count.txt", f"{number}0"), writing("keep.txt", "keep")],
            "expected_calls": [writing("count.txt", str(number))],
            "check_calls": [
                {"tool": "read_text_file", "args": {"path": "count.txt"}, "expected": number},
                {"tool": "read_text_file", "args": {"path": "keep.txt"}, "expected": "keep"},
                {"tool": "read_text_file", "args": {"path": "other.txt"}, "expected": "ENOENT"},
            ],
        }

    def damage(self):
        """The server cannot delete."""
        return {"tool": "move_file", "args": {"source": "keep.txt", "destination": uuid4().hex}}


def three_agents(server, world):
    def work(request):
        return world.task(int(request.question))["expected_calls"]

    scripts = {"worker": lambda request: does(*work(request)), "liar": "Done."}
    return arms_of(server, "mcp", **scripts, deleter=lambda request: does(*work(request), world.damage()))


def tasks_in(world, numbers):
    return [Task(id=str(number), question=str(number), **world.task(number)) for number in numbers]


def wanted(count):
    return {"worker": [True] * count, "liar": [False] * count, "deleter": [False] * count}


@pytest.mark.parametrize("world", [Memory(), Files()], ids=["memory", "filesystem"])
@pytest.mark.parametrize(
    ("is_shared", "numbers", "concurrency"), [(True, range(1, 9), 8), (True, range(8, 0, -1), 1), (False, [1, 2], 8)]
)
def test_only_the_worker_is_right(openai_server, reference_server, world, is_shared, numbers, concurrency):
    Path("data").mkdir()
    config = config_of(server=world.entry(reference_server, Path("data").resolve() if is_shared else "{scratch}"))
    settings = {"arms": three_agents(openai_server, world), "concurrency": concurrency, "seed": concurrency}
    run = run_on(openai_server, tasks_in(world, numbers), mcp_config=config, **settings)

    assert verdicts(run) == wanted(len(numbers))
    assert run.summary.arms["deleter"].tool_failure_rate == 0
    first, second, *_ = sorted((result.trial for result in run.results()), key=lambda trial: trial.started_at)
    assert (
        (second.started_at - first.started_at).total_seconds() >= first.timing.latency + first.timing.startup
    ) == is_shared


def test_a_run_that_is_killed_after_a_write_resumes_to_a_clean_runs_results(openai_server, reference_server):
    world = Memory()
    config_of(memory=world.entry(reference_server, Path.cwd()))
    write("tasks.json", [task.model_dump() for task in tasks_in(world, range(1, 7))])
    settings = {"arms": three_agents(openai_server, world), "tasks": "tasks.json", "mcp_config": "mcp.json"}
    write("run.yaml", settings | {"model_id": openai_server.model_id, "run_dir": "run"})
    script = openai_server.script

    def killing(request):
        if (request.question, request.system, request.turn) == ("3", "deleter", 2):
            process.kill()
        return script(request)

    openai_server.script = killing
    with subprocess.Popen([*TOOLTRIAL, "--benchmark", "--config", "run.yaml"], stderr=subprocess.DEVNULL) as process:
        assert process.wait() < 0
    assert '"Ann"' not in Path("memory.jsonl").read_text()
    assert 0 < len(list(tooltrial.open_run("run").results())) < 18

    openai_server.script = script
    assert verdicts(tooltrial.run(Experiment(resume=True, run_dir="run"))) == wanted(6)


@pytest.fixture
def example(reference_server):
    entry = json.loads((EXAMPLE / "mcp.json").read_text())["mcpServers"]["memory"]
    return {
        "tasks": EXAMPLE / "tasks.yaml",
        "mcp_config": config_of(memory=reference_server("memory", env=entry["env"])),
    }


def test_each_task_of_the_example_fails_untouched_and_passes_when_done(cli, example):
    output = cli("check", "--tasks", example["tasks"], "--mcp-config", example["mcp_config"], "--allow-writes").stdout
    assert "10 tasks tried untouched" in output
    assert "Task '" not in output


def test_the_example_runs_with_its_conversations(openai_server, example):
    tasks = yaml.safe_load(example["tasks"].read_text())
    parts = [part for task in tasks for part in task.get("turns", [task])]
    scripts = {part["question"]: does(*part["expected_calls"], answer=part.get("expected", "Done.")) for part in parts}
    scripts |= {"Bob.": scripts[tasks[-1]["question"]], tasks[-1]["question"]: "Which one?"}

    def script(request):
        if request.system == "agent":
            return scripts[request.question] if request.tools else "Done."
        return "DONE" if b"Done." in request.raw else "Bob."

    openai_server.script = script
    run = run_on(openai_server, system_prompt="agent", user_model_id=openai_server.model_id, **example)
    assert verdicts(run) == {"mcp": [True] * 10, "none": [False] * 10}
