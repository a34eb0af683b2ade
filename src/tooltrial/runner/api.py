"""The functions of the Python API."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tooltrial.records.experiment import Experiment
from tooltrial.records.run_folder import RunFolder
from tooltrial.runner.progress import Progress
from tooltrial.runner.run import Run
from tooltrial.runner.running.benchmark import run_benchmark

log = logging.getLogger("tooltrial")


class _Logged(Progress):
    def notice(self, text: str) -> None:
        log.info(text)

    def warning(self, text: str) -> None:
        log.warning(text)


async def arun(experiment: Experiment) -> Run:
    """Run an experiment. Raises InputError for bad settings, and RunError when the run cannot go on."""
    return await run_benchmark(experiment, _Logged())


def run(experiment: Experiment) -> Run:
    """`arun` for synchronous code; it also works in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_beside_running_loop(experiment)
    return asyncio.run(arun(experiment))


def open_run(path: Path | str) -> Run:
    """Open a run folder."""
    return Run(RunFolder(path))


def _run_beside_running_loop(experiment: Experiment) -> Run:
    loop = asyncio.new_event_loop()
    task = loop.create_task(arun(experiment))
    try:
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(loop.run_until_complete, task).result()
            finally:
                loop.call_soon_threadsafe(task.cancel)  # an interrupt must stop the spending too
    finally:
        loop.close()
