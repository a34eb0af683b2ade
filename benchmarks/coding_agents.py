"""What tooltrial adds to a coding agent's trial: its wall time, less the time for which the program's process lived.

    tests/support/isolated .venv/bin/python -m benchmarks.coding_agents [TRIALS]

Each trial makes one MCP call on a scripted model, and the trials run one at a time. The proxy works while the program
lives, so our process's CPU time, which includes the proxy and the scripted model, is shown too.
"""

import os
import sys
import tempfile
import time
from contextlib import asynccontextmanager, chdir
from unittest.mock import patch

import tooltrial
from tests.support.coding_models import ClaudeCodeModel, CodexModel
from tests.support.fixtures import is_isolated, link_coding_programs
from tests.support.runs import config_of, tasks_of
from tests.support.scripts import call, say, steps
from tooltrial.agents.coding import base


def measure(agent, model, trials):
    """Seconds a trial: in all, in the program, and of our CPU. From the first trial's program to the last's."""
    starts, lives, running = [], [], base.running

    @asynccontextmanager
    async def timed(*args):
        async with running(*args) as program:
            starts.append((time.perf_counter(), time.process_time()))
            yield program
            lives.append(time.perf_counter() - starts[-1][0])

    script = steps(call("mcp__odd__echo", text="42"), say("42"))
    with (
        model(script, record=False) as server,
        patch.dict(os.environ, server.env),
        patch.object(base, "running", timed),
    ):
        tasks = tasks_of(*["What does the server say?"] * (trials + 1))
        settings = {"agent": agent, "model_id": server.model_id, "mcp_config": config_of(), "arms": "mcp"}
        summary = tooltrial.run(tooltrial.Experiment(tasks=tasks, concurrency=1, **settings)).summary.arms["mcp"]
    assert summary.right == summary.trials_using_tools == trials + 1
    (wall_from, cpu_from), (wall_to, cpu_to) = starts[1], starts[-1]  # the first start asks for the version
    return (wall_to - wall_from) / trials, sum(lives[1:-1]) / trials, (cpu_to - cpu_from) / trials


def main(trials=10):
    if not is_isolated():
        sys.exit("These programs reach out by themselves. Run this through tests/support/isolated.")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["PATH"] = f"{link_coding_programs(folder)}{os.pathsep}{os.environ['PATH']}"
        for agent, model in (("claude-code", ClaudeCodeModel), ("codex", CodexModel)):
            wall, program, cpu = measure(agent, model, int(trials))
            print(f"{agent}: program {program:.3f} s, tooltrial {wall - program:.3f} s, our CPU {cpu:.3f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
