"""Tasks, trials and a small repository with a bug, its tests and its later fix."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil

import tooltrial
from tests.support.runs import run_on
from tests.support.scripts import call, say, steps
from tooltrial.envs.workspace.env import WorkspaceEnv

WITH_PYTEST = {"readable": sys.prefix}
BUGGY = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return 2 * a\n"
FIX = call("edit_file", path="calc.py", old="a - b", new="a + b")


def task(id="t", check="test -e done", **metadata):
    return tooltrial.Task(id=id, question=f"<{id}>", check=check, metadata=metadata)


def shell(command):
    return call("run_command", command=command)


def does(*calls):
    return steps(*calls, say("Done."))


def results_of(server, tasks, **settings):
    settings = {"env": "workspace", "arms": ["native"], **settings}
    return list(run_on(server, tasks, **settings).results())


def play(server, one_task, *calls, **settings):
    server.script = does(*calls)
    (result,) = results_of(server, [one_task], **settings)
    return result


def verdict(result):
    return result.scores["correct_ans"]


async def findings_of(tasks, **settings):
    env = WorkspaceEnv(settings)
    async with env.open(tasks):
        return await env.check_tasks(tasks)


def processes_named(word):
    return [found for found in psutil.process_iter(["cmdline"]) if (found.info["cmdline"] or [])[-1:] == [word]]


def git(folder, *args, input=None):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(
        ["git", *identity, *args], cwd=folder, input=input, env={"PATH": os.environ["PATH"]}, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


@dataclass
class Repository:
    path: Path
    base: str
    fix: str
    row: dict
    """In SWE-bench's format."""

    def tasks(self, *changes):
        rows = [self.row | change for change in changes or [{}]]
        path = self.path.with_name("rows.jsonl")
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path


def make_repository(path):
    def commit(message, files):
        for name, text in files.items():
            (path / name).write_text(text)
        git(path, "add", "--all")
        git(path, "commit", "--quiet", "-m", message)
        return git(path, "rev-parse", "HEAD").strip()

    (path / "tests").mkdir(parents=True)
    git(path, "init", "--quiet")
    unlisted = "from calc import add\n\n\ndef test_unlisted():\n    assert False\n"
    commit("Start", {"pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n", ".gitignore": "*.log\n"})
    git(path, "tag", "v1")
    old_test = "from calc import double\n\n\ndef test_double():\n    assert double(2) == 4\n"
    base = commit("Add sums", {"calc.py": BUGGY, "tests/test_add.py": unlisted, "tests/test_double.py": old_test})
    new_test = f"{unlisted}\n\ndef test_add():\n    assert add(1, 2) == 3\n"
    fix = commit("The later fix", {"calc.py": BUGGY.replace("a - b", "a + b"), "tests/test_add.py": new_test})
    git(path, "tag", "-a", "v2", "-m", "With the later fix")
    row = {
        "repo": path.name,
        "instance_id": "calc-1",
        "base_commit": base,
        "patch": git(path, "diff", base, fix, "calc.py"),
        "test_patch": git(path, "diff", base, fix, "tests"),
        "problem_statement": "add() subtracts.",
        "hints_text": "",
        "created_at": "2024-01-01T00:00:00Z",
        "version": "1.0",
        "FAIL_TO_PASS": '["tests/test_add.py::test_add"]',
        "PASS_TO_PASS": ["tests/test_double.py::test_double"],
        "environment_setup_commit": base,
    }
    return Repository(path, base, fix, row)
