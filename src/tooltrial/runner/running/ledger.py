"""Takes each finished trial: stores it, counts it, and says whether the run may go on."""

from collections.abc import Iterator

from tooltrial.records.run_folder import Result, RunFolder
from tooltrial.records.run_info import RunInfo
from tooltrial.records.run_writer import RunWriter
from tooltrial.records.score import ScoreSheet
from tooltrial.records.trial import LOST_ENDS, Trial, TrialKey
from tooltrial.report.summary.stopping import Stopping
from tooltrial.runner.planning.plan import Plan
from tooltrial.runner.progress import Progress
from tooltrial.runner.running.limits import Limits


class Ledger:
    def __init__(self, plan: Plan, info: RunInfo, writer: RunWriter, progress: Progress) -> None:
        self.limits = Limits(plan.experiment)
        self.unstarted = False
        """Whether a limit or a verdict left trials that never ran."""
        self._plan = plan
        self._writer = writer
        self._progress = progress
        self._stopping = Stopping(info) if plan.experiment.until_decided else None
        self._undecided_tasks = list(reversed(plan.tasks))
        self._waiting: dict[str, list[Result]] = {}

    @property
    def is_decided(self) -> bool:
        return self._stopping is not None and self._stopping.decided

    def recall(self, folder: RunFolder) -> None:
        """Count what the run had spent and found before it was resumed."""
        for trial in folder.attempts():
            self.limits.add_spends(trial.spends)
        for sheet in folder.score_sheets():
            self.limits.add_sheet(sheet)
        if self._stopping is not None:
            for result in folder.results():
                if result.trial.end not in LOST_ENDS:
                    self._weigh(result)

    def while_allowed(self, keys: Iterator[TrialKey]) -> Iterator[TrialKey]:
        for key in keys:
            if self.limits.reason or self.is_decided:
                self.unstarted = True
                return
            yield key

    def add_trial(self, trial: Trial) -> None:
        """Before grading, which can be slow or fail: the trial is already paid for."""
        self._writer.add_trial(trial)
        self.limits.add_trial(trial)

    async def add_scores(self, trial: Trial, sheet: ScoreSheet) -> None:
        self._writer.add_scores(sheet)
        self.limits.add_sheet(sheet)
        await self._writer.sync()
        result = Result(self._plan.tasks[trial.task_id], trial, sheet.scores)
        self._progress.finished(result)
        self._weigh(result)

    def _weigh(self, result: Result) -> None:
        """Tasks reach the stopping rule whole and in their planned order, since quick ones are no fair sample."""
        if self._stopping is None:
            return
        self._waiting.setdefault(result.task.id, []).append(result)
        whole = len(self._plan.arms) * self._plan.experiment.repeats
        while self._undecided_tasks and len(self._waiting.get(self._undecided_tasks[-1], ())) >= whole:
            self._stopping.add(self._waiting.pop(self._undecided_tasks.pop()))
