"""`tooltrial watch`: opens the run folder, the judge and the port, and runs until it is cancelled."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path

from tooltrial.models.prices import warm_prices
from tooltrial.online.pipeline import WATCHED_ARM, Pipeline
from tooltrial.online.receiver import TRACES_PATH, Receiver, listen
from tooltrial.online.settings import Scoring, WatchSettings
from tooltrial.online.spool import SPOOL_FILE, Spool
from tooltrial.records.run_folder import RUN_FILE, TASKS_FILE, RunFolder
from tooltrial.records.run_info import RunInfo
from tooltrial.records.run_writer import RunWriter
from tooltrial.report.changes.traffic import is_traffic
from tooltrial.report.numbers import counted
from tooltrial.runner.grading.judge import open_judge
from tooltrial.runner.planning.plan import DEFAULT_CONCURRENCY
from tooltrial.runner.progress import Progress
from tooltrial.runner.running.provenance import library_versions
from tooltrial.system.concurrency import gather_or_cancel
from tooltrial.system.errors import InputError

WATCHED_ENV = "production"


async def watch(settings: WatchSettings, progress: Progress) -> None:
    """Being cancelled is its usual end: it then stores what it can, and returns."""
    settings.check()
    scoring, asked = Scoring(settings), settings.experiment
    async with AsyncExitStack() as cleanup:
        listener = cleanup.enter_context(listen(settings.host, settings.port))
        judge, concurrency = None, asked.concurrency or DEFAULT_CONCURRENCY
        if asked.judge_model_id and scoring.judged.scorers:
            opening = open_judge(
                asked.judge_model_id, prices=asked.prices, concurrency=concurrency, warn=progress.warning
            )
            judge = await cleanup.enter_async_context(opening)
        writer = cleanup.enter_context(RunWriter(settings.run_dir))
        _start_or_continue(writer, scoring)
        spool = cleanup.enter_context(closing(_open_spool(settings.run_dir)))
        pipeline = Pipeline(settings, scoring, writer, spool, cleanup.enter_context(ThreadPoolExecutor(1)), progress)
        warm_prices("openai:gpt-4o")  # loads the price list
        receiver = Receiver(pipeline.accept, settings.token, pipeline.warn)
        serving = asyncio.create_task(receiver.serve(listener))
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        progress.notice(
            f"Listening at http://{host}:{listener.getsockname()[1]}{TRACES_PATH} and storing in {settings.run_dir}. "
            f"Metrics: {', '.join(scoring.names)}."
        )
        judges = [pipeline.judge_trials(judge) for _ in range(concurrency)] if judge else []
        try:
            with suppress(asyncio.CancelledError):
                await gather_or_cancel([pipeline.store_trials(), pipeline.send_alerts(), *judges])
        finally:
            receiver.stop()
            await serving
        await pipeline.store_the_rest()
        progress.notice(await _last_words(pipeline, settings.run_dir))


def _start_or_continue(writer: RunWriter, scoring: Scoring) -> None:
    info = RunInfo(
        env=WATCHED_ENV,
        experiment=scoring.experiment,
        arms=[WATCHED_ARM],
        scorers=scoring.names,
        versions=library_versions(),
    )
    if not (writer.path / RUN_FILE).exists():
        if (writer.path / TASKS_FILE).exists() and (writer.path / TASKS_FILE).stat().st_size:
            raise InputError(f"{writer.path} holds a {TASKS_FILE} that would be overwritten. Name another --run-dir.")
        writer.start(info, [])
        return
    folder = RunFolder(writer.path)
    if not is_traffic(folder):
        raise InputError(f"{writer.path} holds a run that `watch` did not write. Name another --run-dir.")
    info.created_at, info.scorers = folder.info.created_at, list(dict.fromkeys([*folder.info.scorers, *info.scorers]))
    writer.write_info(info)


def _open_spool(run_dir: Path) -> Spool:
    try:
        return Spool(run_dir)
    except sqlite3.Error as error:
        raise InputError(f"{run_dir / SPOOL_FILE} cannot be used: {error}.") from None


async def _last_words(pipeline: Pipeline, run_dir: Path) -> str:
    rootless, unjudged = await pipeline.unfinished()
    waiting = [
        f"{counted(count, noun)} {state}"
        for count, noun, state in ((rootless, "trace", "without a root span"), (unjudged, "trial", "for the judge"))
        if count
    ]
    left = f" Left for the next start: {' and '.join(waiting)}." if waiting else ""
    if pipeline.passed_over:
        left += f" Not stored: {counted(pipeline.passed_over, 'trace')} without an agent or model span."
    return f"Stored {counted(pipeline.stored, 'trial')}.{left} For the reports, run: tooltrial report {run_dir}"
