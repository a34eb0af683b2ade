"""python -m benchmarks.speed [--rounds N] [--only NAME,...]

Installs each peer in an environment of its own, then runs all in turn and prints the medians. Linux only.
"""

import argparse
import asyncio
import subprocess
import sys
from pathlib import Path
from statistics import median

from benchmarks.speed.measure import measure, tooltrial_command
from tooltrial.system.paths import cache_dir

PEERS = Path(__file__).with_name("peers")
REQUIREMENTS = {
    "inspect": ["inspect-ai", "openai", "mcp"],
    "pydantic_evals": ["pydantic-evals", "pydantic-ai-slim[openai,mcp]"],
    "create_agent": ["langchain", "langchain-openai", "langchain-mcp-adapters>=0.3.2", "mcp<2"],
    "floor": ["aiohttp", "mcp<2"],
}
# The slower peers get fewer trials, or they would take most of the time.
TRIALS = {"inspect": 256, "pydantic_evals": 512}
DEFAULT_TRIALS = 1024
SCENARIOS = {"an instant model, 16 at once": (0.0, 16), "a 200 ms model, 128 at once": (0.2, 128)}


def python_of(peer: str) -> Path:
    folder = cache_dir("benchmark-peers", peer)
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run(
            [folder / "bin/pip", "install", "-q", "--disable-pip-version-check", *REQUIREMENTS[peer]], check=True
        )
        (folder / "installed").touch()
    return folder / "bin/python"


def command_of(name: str, concurrency: int) -> list[str]:
    if name == "tooltrial":
        return tooltrial_command(concurrency)
    return [str(python_of(name)), str(PEERS / f"run_{name}.py"), str(concurrency)]


async def main(names: list[str], rounds: int) -> None:
    for name in names:  # fills the file cache
        await measure(command_of(name, 4), 4, 0.0)
    for title, (delay, concurrency) in SCENARIOS.items():
        results = {name: [] for name in names}
        for _ in range(rounds):
            for name in names:
                results[name].append(
                    await measure(command_of(name, concurrency), TRIALS.get(name, DEFAULT_TRIALS), delay)
                )
        print(f"\nWith {title}:\n")
        print("| harness | trials/s | range | CPU ms per trial | first result |\n|---|---|---|---|---|")
        for name, runs in results.items():
            rates = [run.trials_per_second for run in runs]
            spread = f"{min(rates):.0f} to {max(rates):.0f}"
            cpu, first = median(run.cpu_ms_per_trial for run in runs), median(run.first_result_seconds for run in runs)
            print(
                f"| {name} | {median(rates):.0f} | {spread} | {cpu:.1f} | {first:.2f} s |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default=",".join([*REQUIREMENTS, "tooltrial"]))
    options = parser.parse_args()
    asyncio.run(main(options.only.split(","), options.rounds))
