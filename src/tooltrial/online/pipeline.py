"""From acknowledged spans to stored trials and scores.

Each step writes its results before it marks its input as done, so a kill can repeat a step but never skip one.
"""

import asyncio
import hashlib
import math
import sqlite3
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, TypeVar

from tooltrial.eval_functions.base import Judge
from tooltrial.online import otlp
from tooltrial.online.alerts import Alerts
from tooltrial.online.assembly import NO_QUESTION, assemble
from tooltrial.online.settings import Scoring, WatchSettings
from tooltrial.online.spans import Span, Tree
from tooltrial.online.spool import Outcome, Spool, Trace
from tooltrial.records.arm import Arm, ArmInfo
from tooltrial.records.run_writer import RunWriter, as_line
from tooltrial.records.score import Score, ScoreSheet
from tooltrial.records.task import Task
from tooltrial.records.trial import LOST_ENDS, Trial
from tooltrial.report.numbers import counted
from tooltrial.runner.planning.arms import AGENT_ARM
from tooltrial.runner.progress import Progress
from tooltrial.system.errors import RunError, describe
from tooltrial.system.redaction import redact_message

T = TypeVar("T")
WATCHED_ARM = ArmInfo(arm=Arm(name=AGENT_ARM, agent="traced"))
MAX_DUE_TRACES = 5000
MAX_UNJUDGED = 10_000
BEHIND_SECONDS = 30.0
_BEHIND_TRIALS = 500
_ROOT_PATIENCE = 12
"""A trace without its root is waited for this many times as long as a whole one."""
_LATE_SECONDS, _LATE_ROOT_SECONDS = 15 * 60, 24 * 3600
_POLL_SECONDS = 0.1
_WARN_AGAIN_SECONDS = 60
_NO_AGENT = "their trace has no agent or model span, so it is no trial"


class Pipeline:
    def __init__(
        self,
        settings: WatchSettings,
        scoring: Scoring,
        writer: RunWriter,
        spool: Spool,
        spool_thread: Executor,
        progress: Progress,
    ) -> None:
        self._settings = settings
        self._scoring = scoring
        self._writer = writer
        self._spool = spool
        self._spool_thread = spool_thread
        self._progress = progress
        self._alerts = Alerts(scoring.thresholds, settings.window, settings.webhook, spool.alerts(), progress)
        self._warned_at: dict[str, float] = {}
        self._due = self._unjudged = self._last_taken = 0
        self._taking = asyncio.Lock()
        self._is_behind = False
        self.stored = self.passed_over = 0

    def warn(self, text: str, topic: str | None = None) -> None:
        """At most once a minute for each topic, which is the text unless given."""
        if time.monotonic() - self._warned_at.get(topic or text, -math.inf) >= _WARN_AGAIN_SECONDS:
            self._warned_at[topic or text] = time.monotonic()
            self._progress.warning(text)

    async def accept(self, body: bytes, media_type: str, encoding: str) -> Counter[str]:
        def store() -> Counter[str]:
            batch = otlp.read_request(body, media_type, encoding)
            invalid = Counter({"their ids or times are not valid": batch.invalid})
            refused = self._spool.add(batch.spans, self._settings.settle) + invalid
            return refused + Counter({_NO_AGENT: self._count_without_agent(batch.spans)})

        if self._due > MAX_DUE_TRACES:
            raise otlp.Refusal(503, "Traces are arriving faster than they are stored; the sender should retry.")
        try:
            return await self._spooled(store)
        except RunError as error:
            raise otlp.Refusal(503, str(error)) from None

    def _count_without_agent(self, spans: list[Span]) -> int:
        """A root is sent last, so with it we can tell the sender that its trace will be no trial."""
        ended = {span.trace_id for span in spans if not span.parent_id}
        ended -= {span.trace_id for span in spans if not span.parent_id and span.role in ("agent", "model")}
        held = {trace_id: self._spool.spans_of(trace_id) for trace_id in ended}
        idle = {trace_id for trace_id, known in held.items() if known and not _has_agent(Tree(known))}
        return sum(span.trace_id in idle for span in spans)

    async def store_trials(self) -> None:
        while True:
            had_work = await self._store_round(time.time())
            await self._spooled(self._spool.drop_expired, time.time())
            self._due = await self._spooled(self._spool.count_due, time.time())
            await self._watch_judge()
            await asyncio.sleep(0 if had_work else _POLL_SECONDS)

    async def store_the_rest(self) -> None:
        """At a stop. A trace without its root waits for the next start."""
        while await self._store_round(time.time() + self._settings.settle):
            pass

    async def judge_trials(self, judge: Judge) -> None:
        while True:
            async with self._taking:
                while (row := await self._spooled(self._spool.next_unjudged, self._last_taken)) is None:
                    await asyncio.sleep(_POLL_SECONDS)
                self._last_taken = number = row[0]
            task, trial = Task.model_validate_json(row[1]), Trial.model_validate_json(row[2])
            sheet = await self._scoring.judged.grade(task, trial, WATCHED_ARM, judge)
            for name, score in sheet.scores.items():
                if score.value is None and score.spends:
                    self.warn(f"The judge left {name} unscored. {score.reason}", "unscored")
            self._add_scores(sheet)
            await self._writer.sync()
            await self._spooled(self._spool.judged, number, self._alerts.saved())

    async def send_alerts(self) -> None:
        await self._alerts.deliver(lambda: self._spooled(self._spool.save_alerts, self._alerts.saved()))

    async def unfinished(self) -> tuple[int, int]:
        """The traces that wait for their root, and the trials that wait for the judge."""
        unjudged, _ = await self._spooled(self._spool.judge_backlog, time.time())
        return await self._spooled(self._spool.count_due, math.inf), unjudged

    async def _store_round(self, now: float) -> bool:
        traces = await self._spooled(self._spool.due, now)
        outcomes = []
        for trace in traces:
            outcomes.append(await self._store(trace, now))
            await asyncio.sleep(0)  # requests are answered in between
        if outcomes:
            await self._writer.sync()
            await self._spooled(self._spool.finish, outcomes, self._alerts.saved())
        return bool(outcomes)

    async def _store(self, trace: Trace, now: float) -> Outcome:
        tree = Tree(trace.spans)
        patience_ends = trace.last_span_at + _ROOT_PATIENCE * self._settings.settle
        if not tree.is_whole and now < patience_ends:
            return Outcome(trace, trace.trial_id, due_at=patience_ends)
        try:
            made = assemble(tree, self._scoring.experiment.prices, was_cut=bool(trace.size[1]))
        except Exception as error:  # it is on disk, so failing here would also fail every restart
            self.warn(f"The trace {trace.id} could not be read: {describe(error)}", "unreadable")
            made = _unreadable(trace, error)
        keep_until = now + (_LATE_SECONDS if tree.is_whole or made is None else _LATE_ROOT_SECONDS)
        if made is None:
            self.passed_over += 1
            self.warn(f"Spans were refused: {_NO_AGENT}.")
        if made is None or made[1].id == trace.trial_id:
            return Outcome(trace, trace.trial_id, keep_until=keep_until)
        task, trial = made
        self._writer.add_task(task)
        self._writer.add_trial(trial)
        self.stored += trace.trial_id is None
        if "text" in trial.unreported and self._scoring.judged.scorers:
            self.warn("Traces arrive without their messages, so they cannot be judged. Turn on content capture.")
        unjudged = await self._score(task, trial) if is_sampled(trace.id, self._settings.sample) else None
        return Outcome(trace, trial.id, keep_until=keep_until, unjudged=unjudged)

    async def _score(self, task: Task, trial: Trial) -> tuple[bytes, bytes] | None:
        """Returns the records, where they are to wait for the judge."""
        sheet = await self._scoring.quick.grade(task, trial, WATCHED_ARM, None)
        judged = [] if trial.end in LOST_ENDS else self._scoring.judged.scorers
        is_full = self._unjudged >= MAX_UNJUDGED
        if judged and is_full:
            skipped = Score(value=None, reason="The judge was too far behind; `tooltrial score` can add this.")
            sheet.scores |= {scorer.name: skipped for scorer in judged}
            self.warn(f"{MAX_UNJUDGED:,} trials wait for the judge, so new ones are left unscored.")
        self._add_scores(sheet)
        if not judged or is_full:
            return None
        self._unjudged += 1
        return as_line(task), as_line(trial)

    def _add_scores(self, sheet: ScoreSheet) -> None:
        if sheet.scores:
            self._writer.add_scores(sheet)
            self._alerts.add(sheet)

    async def _watch_judge(self) -> None:
        if not self._scoring.judged.scorers:
            return
        self._unjudged, seconds = await self._spooled(self._spool.judge_backlog, time.time())
        if seconds > BEHIND_SECONDS or self._unjudged > _BEHIND_TRIALS:
            self._is_behind = True
            self.warn(
                f"The judge is behind by {counted(self._unjudged, 'trial')} and {seconds:,.0f} s, and its alerts "
                "are as late. Lower --sample, or raise --concurrency.",
                "behind",
            )
        elif self._is_behind and not self._unjudged:
            self._is_behind = False
            self._warned_at.pop("behind", None)
            self._progress.notice("The judge has caught up.")

    async def _spooled(self, work: Callable[..., T], *args: Any) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._spool_thread, work, *args)
        except sqlite3.Error as error:
            raise RunError(f"Cannot write to {self._settings.run_dir}: {error}.") from None


def _has_agent(tree: Tree) -> bool:
    return bool(tree.outermost("agent", "model") or (tree.outermost("chain") and tree.outermost("tool")))


def _unreadable(trace: Trace, error: Exception) -> tuple[Task, Trial]:
    """It was acknowledged, so it is stored, as lost."""
    task = Task(id=trace.id, question=NO_QUESTION, metadata={"trace_id": trace.id})
    cause = redact_message(f"The trace could not be read: {describe(error)}")
    return task, Trial(id=trace.id, task_id=trace.id, arm=AGENT_ARM, model="", error=cause, trace_id=trace.id)


def is_sampled(trace_id: str, share: float) -> bool:
    """By a hash of the id: the same after a restart, and independent of the sender's own sampling."""
    return int.from_bytes(hashlib.sha256(trace_id.encode()).digest()[:6]) < share * 2**48
