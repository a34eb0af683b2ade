"""Two runs, paired by task and arm."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tooltrial.records.arm import ArmInfo
from tooltrial.records.run_folder import RunFolder
from tooltrial.records.task import Task
from tooltrial.report import numbers, sentences
from tooltrial.report.changes.tools import tool_changes
from tooltrial.report.summary.comparisons import PairTally, compare
from tooltrial.report.summary.measures import TaskMeans, by_task, task_means
from tooltrial.report.summary.model import Comparison, Pair
from tooltrial.report.summary.pairs import setting_differences, settings_of, setup_differences
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line

_MAX_LISTED = 20
_LIMITS = ("recursions", "timeout", "tool_timeout", "repeats", "concurrency", "judge_model_id")


@dataclass
class ArmChanges:
    name: str
    pair: Pair
    paired_tasks: int = 0
    """Those with a trial in both runs."""
    broken: list[Task] = field(default_factory=list)
    fixed: list[Task] = field(default_factory=list)
    """With repeats: the tasks whose share of right trials fell, and those where it rose."""

    def task_lists(self) -> Iterator[tuple[str, list[str]]]:
        for title, tasks in (("Broken", self.broken), ("Fixed", self.fixed)):
            lines = [f"{one_line(task.id, 60)}: {one_line(task.question, 70)}" for task in tasks[:_MAX_LISTED]]
            if rest := tasks[_MAX_LISTED:]:
                lines.append(f"and {sentences.some([one_line(task.id, 60) for task in rest], limit=_MAX_LISTED)}")
            if tasks:
                yield f"{title} ({numbers.count(len(tasks))}):", lines


@dataclass
class RunChanges:
    old: RunFolder
    new: RunFolder
    margin: float
    arms: list[ArmChanges]
    comparisons: list[Comparison]
    shared_tasks: int
    edited_tasks: int
    """With one id, but another question or label."""

    @property
    def all_tasks(self) -> int:
        return len(self.old.tasks.keys() | self.new.tasks.keys())

    def headline(self) -> str:
        return (
            f"{self.old.path} (old) against {self.new.path} (new): {numbers.counted(self.shared_tasks, 'task')} in both"
        )

    def findings(self, arm: ArmChanges) -> tuple[Comparison | None, list[str]]:
        lead, lines = sentences.findings(arm.pair, self.comparisons, self.margin)
        if not (arm.pair.differences or arm.pair.tool_changes):
            lines.append("The model, the prompt and the tool definitions are the same.")
        if not_run := self.shared_tasks - arm.paired_tasks:
            lines.append(f"Left out as not run in both: {numbers.counted(not_run, 'task')}.")
        return lead, lines

    def arm_text(self, arm: ArmChanges) -> str:
        lists = [line for title, tasks in arm.task_lists() for line in [title, *(f"  {task}" for task in tasks)]]
        return "\n".join([*self.findings(arm)[1], *lists])

    def notes(self) -> Iterator[str]:
        for run, other, word in ((self.old, self.new, "old"), (self.new, self.old, "new")):
            if tasks := len(run.tasks.keys() - other.tasks.keys()):
                yield f"Left out: {numbers.counted(tasks, 'task')} that only the {word} run has."
            if arms := [name for name in _arm_names(run) if name not in _arm_names(other)]:
                yield f"Not compared, since only the {word} run has it: {', '.join(arms)}."
        if self.edited_tasks:
            yield f"Left out: {numbers.counted(self.edited_tasks, 'task')} whose question or label changed."
        before, after = self.old.info.experiment, self.new.info.experiment
        for name in _LIMITS:
            if (was := getattr(before, name)) != (now := getattr(after, name)):
                yield f"--{name.replace('_', '-')} changed from {was or 'its default'} to {now or 'its default'}."


def compare_runs(old: RunFolder, new: RunFolder) -> RunChanges:
    arms = {name: _arm_changes(name, old, new) for name in _arm_names(new) if name in _arm_names(old)}
    if not arms:
        names = " and ".join(f"{run.path} has {', '.join(_arm_names(run))}" for run in (old, new))
        raise InputError(f"The runs share no arm: {names}.")
    same_id = old.tasks.keys() & new.tasks.keys()
    shared = {
        task_id for task_id in same_id if _what_is_asked(old.tasks[task_id]) == _what_is_asked(new.tasks[task_id])
    }
    if not shared:
        raise InputError(f"{old.path} and {new.path} share no task with the same id, question and labels.")

    before = {(task.id, arm): means for task, arm, means in _task_means(old) if task.id in shared and arm in arms}
    tallies = {name: PairTally(arm.pair.arm, arm.pair.baseline) for name, arm in arms.items()}
    for task, arm, means in _task_means(new):
        if (old_means := before.get((task.id, arm))) is not None:
            tallies[arm].add_task(means, old_means)
            _note_task(arms[arm], task, old_means.accuracy, means.accuracy)

    margin = new.info.experiment.margin / 100
    anytime = old.info.experiment.until_decided or new.info.experiment.until_decided
    comparisons = compare(list(tallies.values()), margin=margin, anytime=anytime)
    return RunChanges(old, new, margin, list(arms.values()), comparisons, len(shared), len(same_id - shared))


def _arm_names(run: RunFolder) -> list[str]:
    return [info.arm.name for info in run.info.arms]


def _what_is_asked(task: Task) -> tuple[object, ...]:
    return task.question, task.expected, task.tolerance, task.tool, task.expected_calls, task.sql, task.check


def _task_means(run: RunFolder) -> Iterator[tuple[Task, str, TaskMeans]]:
    for results in by_task(run.results()):
        for arm, of_arm in results.items():
            yield of_arm[0].task, arm, task_means(of_arm)


def _note_task(arm: ArmChanges, task: Task, was: float | None, now: float | None) -> None:
    arm.paired_tasks += 1
    if was is not None and now is not None and was != now:
        (arm.fixed if now > was else arm.broken).append(task)


def _arm_changes(name: str, old: RunFolder, new: RunFolder) -> ArmChanges:
    before, after = old.info.arm(name), new.info.arm(name)
    differences = [*setup_differences(before, after), *_server_differences(before, after)]
    differences += setting_differences(
        settings_of(before.arm, old.info.experiment), settings_of(after.arm, new.info.experiment)
    )
    for server in (spec.name for spec in after.arm.servers):
        hashes = {run.info.file_hashes.get(server) for run in (old, new)}
        if len(hashes - {None}) > 1:
            differences.append(f"the code of {server}")
    changes = tool_changes(before.tools, after.tools)
    return ArmChanges(
        name, Pair(arm=f"new {name}", baseline=f"old {name}", differences=differences, tool_changes=changes)
    )


def _server_differences(before: ArmInfo, after: ArmInfo) -> Sequence[str]:
    found = []
    if before.arm.backend != after.arm.backend:
        found.append(f"backend ({before.arm.backend} to {after.arm.backend})")
    if before.arm.servers != after.arm.servers:
        found.append("the servers' paths or settings")
    versions = {server.name: server.version for server in before.servers}
    for server in after.servers:
        if versions.get(server.name, server.version) != server.version:
            found.append(f"the version of {server.name} ({versions[server.name]} to {server.version})")
    return found
