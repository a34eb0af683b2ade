"""A run's progress on stderr: a live bar in a terminal, else a line now and then."""

import gc
import time
from collections import Counter
from pathlib import Path

from rich import progress as bars
from rich.table import Column

from tooltrial.cli.display import Notices, call_text, result_text, say
from tooltrial.records.run_folder import Result
from tooltrial.records.score import CORRECT_ANS
from tooltrial.records.trial import ToolCall, Trial
from tooltrial.report.numbers import counted
from tooltrial.runner.planning.plan import Plan
from tooltrial.runner.run import Run
from tooltrial.system.redaction import redact
from tooltrial.system.terminal import one_line

_SECONDS_BETWEEN_LINES = 15


def plan_sentence(plan: Plan) -> str:
    repeats = f" x {plan.experiment.repeats} repeats" if plan.experiment.repeats > 1 else ""
    models = f" with {', '.join(plan.models)}" if plan.models else ""
    return (
        f"{counted(len(plan.tasks), 'task')} x {counted(len(plan.arms), 'arm')} ({', '.join(plan.arms)}){repeats}"
        f" = {counted(plan.trials, 'trial')}{models}, {plan.concurrency} at a time"
    )


class LiveProgress(Notices):
    def __init__(self, *, verbose: bool) -> None:
        super().__init__()
        self.run: Run | None = None
        self.folder: Path | None = None
        self._verbose = verbose
        self._done: Counter[str] = Counter()
        self._right: Counter[str] = Counter()
        self._failed = 0
        self._last_line_at = time.monotonic()
        self._bar = bars.Progress(
            bars.SpinnerColumn(),
            bars.BarColumn(bar_width=20),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=False)),
            console=self.console,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=not self.console.is_terminal,
        )

    def planned(self, plan: Plan) -> None:
        self._arms = list(plan.arms)
        self.notice(f"{'Replaying' if plan.experiment.replay else 'Running'} {plan_sentence(plan)}.")

    def started(self, trials: int) -> None:
        gc.freeze()  # the command owns its process, so it can keep the collector's pauses out of the trials' latency
        self._total = trials
        self._task = self._bar.add_task("", total=trials)
        if self.console.is_terminal:
            self._bar.start()

    def call(self, trial: Trial, call: ToolCall) -> None:
        if self._verbose and call.status != "unfinished":
            say(self.console, f"[{_name(trial)}] {call_text(call)} -> {result_text(call)}", "dim")

    def finished(self, result: Result) -> None:
        trial, score = result.trial, result.scores.get(CORRECT_ANS)
        self._done[trial.arm] += 1
        self._right[trial.arm] += bool(score and score.value)
        self._failed += trial.end != "answered"
        if self._verbose:
            verdict = "" if score is None or score.value is None else ", right" if score.value else ", wrong"
            say(
                self.console,
                f"[{_name(trial)}] {trial.end}{verdict}: {one_line(redact(trial.error or trial.answer or ''))}",
            )
        if self.console.is_terminal:
            self._bar.update(self._task, advance=1, description=self._tally())
        elif time.monotonic() - self._last_line_at >= _SECONDS_BETWEEN_LINES:
            self._last_line_at = time.monotonic()
            self.notice(f"{self._done.total():,} of {self._total:,} trials; {self._tally()}")

    def ended(self, run: Run | None, folder: Path | None) -> None:
        self.run, self.folder = run, folder
        self.close()

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def _tally(self) -> str:
        right = ", ".join(f"{arm} {self._right[arm]}/{self._done[arm]}" for arm in self._arms)
        return f"right: {right}" + (f"; {self._failed} without an answer" if self._failed else "")


def _name(trial: Trial) -> str:
    return f"{one_line(trial.task_id, 40)} {trial.arm}"
