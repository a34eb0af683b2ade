"""Short ways to set up a run and look at its trials."""

import json
import sys
import textwrap
import time
from pathlib import Path

import tooltrial
from tests.support.scripts import say, steps

ODD_SERVER = str(Path(__file__).with_name("odd_server.py"))


def tasks_of(*questions, **labels):
    labels = labels or {"expected": 42}
    return [tooltrial.Task(id=str(number), question=text, **labels) for number, text in enumerate(questions, 1)]


def run_on(server, tasks, **settings):
    return tooltrial.run(tooltrial.Experiment(**{"model_id": server.model_id, "tasks": tasks, **settings}))


def trials_of(run):
    return [result.trial for result in run.results()]


def then_repeats(*replies):
    """A script that makes these turns, and then answers with the last result."""
    return steps(*replies, lambda request: say(request.tool_results[-1]))


def write(name, content):
    path = Path(name).resolve()
    path.write_text(textwrap.dedent(content) if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def odd_server(*args, **entry):
    environment = {"LOG": str(Path("server.log").resolve()), **entry.pop("env", {})}
    return {"command": sys.executable, "args": ["-S", ODD_SERVER, *args], "env": environment, **entry}


def config_of(**servers):
    return write("mcp.json", {"mcpServers": servers or {"odd": odd_server()}})


def lines_of(path):
    text = Path(path).read_text(encoding="utf-8") if Path(path).exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def assert_no_server_is_left():
    pids = {entry["pid"] for entry in lines_of("server.log")}
    assert pids
    deadline = time.monotonic() + 20
    while (left := list(filter(is_running, pids))) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not left
