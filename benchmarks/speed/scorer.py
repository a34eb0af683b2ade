"""python -m benchmarks.speed.scorer [ROUNDS [CONCURRENCY [TURN_SECONDS]]]

How far a scorer that burns 50 ms of CPU a trial moves the reported times. Runs with and without it take turns.
"""

import asyncio
import sys
from pathlib import Path
from statistics import median

from benchmarks.speed.measure import measure, tooltrial_command
from tooltrial.runner.planning.plan import DEFAULT_CONCURRENCY

TRIALS = 160
BURNERS = Path(__file__).with_name("burners.py")
PARTS = [(part, quantile) for part in ("model", "transport") for quantile in ("p50", "p95")]


async def main(rounds: float = 5, concurrency: float = DEFAULT_CONCURRENCY, turn_seconds: float = 0.2) -> None:
    times: dict[str, list[dict]] = {"none": [], "burns": [], "burns_async": []}
    for _ in range(int(rounds)):
        for name, found in times.items():
            flags = [] if name == "none" else ["--metrics", f"{BURNERS}:{name}", "--fail-under", f"{name}=1"]
            run = await measure([*tooltrial_command(int(concurrency)), *flags], TRIALS, turn_seconds)
            found.append(run.summary["time"])
    print(f"| scorer | {' | '.join(f'{part} {quantile}, ms' for part, quantile in PARTS)} |\n|---|---|---|---|---|")
    for name, found in times.items():
        cells = (f"{1000 * median(run[part][quantile] for run in found):.1f}" for part, quantile in PARTS)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    asyncio.run(main(*map(float, sys.argv[1:])))
