"""Adds chosen trials of a run to a task file, for a person to label."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tooltrial.envs.task_files import append_tasks
from tooltrial.online.assembly import NO_QUESTION
from tooltrial.records.run_folder import RUN_FILE, SCORES_FILE, TASKS_FILE, TRIALS_FILE, Result, RunFolder
from tooltrial.records.score import CORRECT_ANS
from tooltrial.records.task import Task
from tooltrial.records.trial import LOST_ENDS
from tooltrial.report.gates.thresholds import gates_of
from tooltrial.report.outputs import CSV_FILE, SUMMARY_FILE
from tooltrial.system.errors import InputError, did_you_mean
from tooltrial.system.redaction import redact, remember_environment
from tooltrial.system.terminal import one_line

DEFAULT_THRESHOLD = 0.75
_RUN_FILES = (RUN_FILE, TASKS_FILE, TRIALS_FILE, SCORES_FILE, CSV_FILE, SUMMARY_FILE)


@dataclass(frozen=True)
class Choice:
    """Trials that meet any of these. With none given: the failures."""

    under: Mapping[str, float] = field(default_factory=dict)
    ids: Sequence[str] = ()
    everything: bool = False


class Promoted(NamedTuple):
    added: int
    repeated: int
    without_question: int


def promote(run_dir: Path, target: Path, choice: Choice) -> Promoted:
    remember_environment()
    folder = RunFolder(run_dir)
    if target.resolve().parent == run_dir.resolve() and target.name in _RUN_FILES:
        raise InputError(f"{target} is one of the run's own files. Name a task file of yours.")
    _check(choice, folder)
    chosen = list(_chosen(folder, choice))
    tasks = [task for task in chosen if task.question != NO_QUESTION]
    added = append_tasks(target, tasks)
    return Promoted(added, len(tasks) - added, len(chosen) - len(tasks))


def _check(choice: Choice, folder: RunFolder) -> None:
    known = [CORRECT_ANS, *folder.info.scorers]
    for metric, limit in choice.under.items():
        if metric not in known:
            raise InputError(f"The run has no metric '{metric}'.{did_you_mean(metric, known)}")
        if not 0 < limit <= 1:
            raise InputError(f"The limit of {metric} must be over 0 and at most 1, as its scores are.")
    for task_id in choice.ids:
        if task_id not in folder.tasks:
            raise InputError(f"The run has no task or trace with the id '{task_id}'.")


def _chosen(folder: RunFolder, choice: Choice) -> Iterator[Task]:
    wants_failures = not (choice.under or choice.ids or choice.everything)
    thresholds = dict.fromkeys(folder.info.scorers, DEFAULT_THRESHOLD)
    thresholds |= {gate.metric: gate.limit for gate in gates_of(folder.info.experiment) if gate.is_floor}
    for result in folder.results():
        if folder.info.arm(result.trial.arm).arm.base_name == folder.info.control and not choice.ids:
            continue
        why = _failure(result, thresholds) if wants_failures else _low_score(result, choice.under)
        if why or choice.everything or result.task.id in choice.ids:
            yield _to_label(result, why)


def _failure(result: Result, thresholds: Mapping[str, float]) -> str | None:
    trial = result.trial
    if trial.end != "answered":
        return None if trial.end in LOST_ENDS else f"It ended as {trial.end}. {trial.error or ''}"
    return _low_score(result, {CORRECT_ANS: 1.0} if CORRECT_ANS in result.scores else thresholds)


def _low_score(result: Result, limits: Mapping[str, float]) -> str | None:
    for metric, score in result.scores.items():
        if metric in limits and score.value is not None and score.value < limits[metric]:
            return f"{metric} was {score.value:.2g}. {score.reason}"
    return None


def _to_label(result: Result, why: str | None) -> Task:
    """The agent's answer is a note for the person, never a label. Labels that the task already has are kept."""
    trial = result.trial
    notes = {"trace_id": trial.trace_id, "agent_answer": trial.answer, "promoted_because": why}
    kept = {name: short for name, text in notes.items() if (short := one_line(redact(text or ""), 2000))}
    return result.task.model_copy(update={"metadata": result.task.metadata | kept})
