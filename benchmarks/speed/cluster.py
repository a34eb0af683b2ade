"""python -m benchmarks.speed.cluster [TRIALS]

The CPU time that a Ray run's driver spends on a trial, beside that of a process that runs the whole trial.
"""

import asyncio
import sys

from benchmarks.speed.measure import measure, tooltrial_command

CONCURRENCY = 32


async def main(trials: int) -> None:
    alone = await measure(tooltrial_command(CONCURRENCY), trials, 0.0)
    driver = await measure([*tooltrial_command(CONCURRENCY), "--ray", "local"], trials, 0.0)
    print("| process | CPU ms per trial | most trials/s on a core | trials/s here |\n|---|---|---|---|")
    for name, run in (("without Ray", alone), ("the driver", driver)):
        cpu = run.cpu_ms_per_trial
        print(f"| {name} | {cpu:.1f} | {1000 / cpu:.0f} | {run.trials_per_second:.0f} |")


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 4096))
