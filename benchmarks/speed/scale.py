"""python -m benchmarks.speed.scale [TRIALS ...]

How true tooltrial's reported latency is, and how its time and memory grow, reports included.
"""

import asyncio
import sys

from benchmarks.speed.measure import measure, tooltrial_command
from tooltrial.runner.planning.plan import DEFAULT_CONCURRENCY

TURN_SECONDS = 0.2


async def main(sizes: list[int]) -> None:
    arm = (await measure(tooltrial_command(DEFAULT_CONCURRENCY), 200, TURN_SECONDS)).summary
    truth = 2 * TURN_SECONDS
    for name, seconds in (("model time", arm["time"]["model"]["p50"]), ("latency", arm["latency_p50"])):
        print(f"Two turns of 200 ms: median {name} {1000 * seconds:.0f} ms, {seconds / truth - 1:+.1%}")
    print("\n| trials | seconds | trials/s | peak memory |\n|---|---|---|---|")
    for size in sizes:
        run = await measure(tooltrial_command(16), size, 0.0)
        rate = run.trials_per_second
        print(f"| {size:,} | {size / rate:.0f} | {rate:.0f} | {run.peak_megabytes:.0f} MB |", flush=True)


if __name__ == "__main__":
    asyncio.run(main([int(size) for size in sys.argv[1:]] or [10_000, 100_000]))
