"""Runs one harness as a process, and measures it from the model's side, the same way for all."""

import asyncio
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import tooltrial
from benchmarks.speed.model import ScriptedModel

SERVER = [sys.executable, "-m", "tooltrial", "serve", "math"]
QUIET = {"AWS_EC2_METADATA_DISABLED": "true", "LANGSMITH_TRACING": "false", "DO_NOT_TRACK": "1", "NO_COLOR": "1"}


@dataclass(frozen=True)
class Measurement:
    trials_per_second: float
    """From the first request until the process has exited, so writing logs and reports counts."""
    cpu_ms_per_trial: float
    first_result_seconds: float
    """From the launch until the model has given its first final answer."""
    peak_megabytes: float
    summary: dict | None


def tooltrial_command(concurrency: int) -> list[str]:
    compileall.compile_dir(Path(tooltrial.__file__).parent, quiet=1)  # as pip does for the peers
    flags = ["--tasks", "tasks.json", "--mcp-config", "mcp.json", "--arms", "mcp", "--model-id", "gpt-4o-mini"]
    return [
        sys.executable,
        "-m",
        "tooltrial",
        "--benchmark",
        *flags,
        "--run-dir",
        "run",
        f"--concurrency={concurrency}",
    ]


async def measure(command: list[str], trials: int, delay: float) -> Measurement:
    """A peer reads tasks.json and mcp.json from its folder, and prints how many answers it graded right."""
    cpu_seconds: list[float] = []
    model = ScriptedModel(delay, on_first_request=lambda: cpu_seconds.append(_cpu_seconds(process.pid)))
    model.on_answer = lambda: cpu_seconds.append(_cpu_seconds(process.pid)) if model.answers == trials else None
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tasks = [{"id": str(n), "question": f"What is {n} plus {n + 7}?", "expected": 2 * n + 7} for n in range(trials)]
        (folder / "tasks.json").write_text(json.dumps(tasks))
        (folder / "mcp.json").write_text(
            json.dumps({"mcpServers": {"math": {"command": SERVER[0], "args": SERVER[1:]}}})
        )
        environment = {**os.environ, **QUIET, **await model.start()}
        with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
            launched = time.perf_counter()
            process = subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=err)
            _, status, usage = await asyncio.to_thread(os.wait4, process.pid, 0)
            ended = time.perf_counter()
        model.stop()
        if status:
            raise SystemExit(f"{command} failed:\n{(folder / 'err').read_text()[-3000:]}")
        summary_file = folder / "run/summary.json"
        summary = json.loads(summary_file.read_text())["arms"]["mcp"] if summary_file.exists() else None
        right = summary["right"] if summary else int((folder / "out").read_text().split()[-1])
    if (right, model.answers, model.tools_offered) != (trials, trials, 32):
        raise SystemExit(f"{command}: {right} right of {model.answers} answers, with {model.tools_offered} tools.")
    return Measurement(
        trials_per_second=trials / (ended - model.first_request_at),
        cpu_ms_per_trial=1000 * (cpu_seconds[1] - cpu_seconds[0]) / trials,
        first_result_seconds=model.first_answer_at - launched,
        peak_megabytes=usage.ru_maxrss / 1024,
        summary=summary,
    )


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
