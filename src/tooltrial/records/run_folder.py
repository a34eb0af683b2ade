"""Reads a run folder, finished or not."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, TypeVar

from pydantic import BaseModel, ValidationError

from tooltrial.records.run_info import FORMAT, RunInfo
from tooltrial.records.score import Score, ScoreSheet
from tooltrial.records.task import Task
from tooltrial.records.trial import Trial, TrialKey
from tooltrial.system.errors import InputError, describe_invalid

RUN_FILE = "run.json"
TASKS_FILE = "tasks.jsonl"
TRIALS_FILE = "trials.jsonl"
SCORES_FILE = "scores.jsonl"

Record = TypeVar("Record", bound=BaseModel)


@dataclass(frozen=True)
class Result:
    """The trial that counts for its key, with its latest scores."""

    task: Task
    trial: Trial
    scores: dict[str, Score]


class _TrialHead(BaseModel):
    task_id: str
    arm: str
    repeat: int = 0


class _SheetHead(BaseModel):
    trial_id: str


class RunFolder:
    """Trials are streamed, so that a large run is never in memory whole."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.info = _read_info(self.path)

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return {task.id: task for _, task in _records(self.path / TASKS_FILE, Task)}

    def attempts(self) -> Iterator[Trial]:
        """Every stored trial in the order written, superseded ones too: all of them count toward spend."""
        return (trial for _, trial in _records(self.path / TRIALS_FILE, Trial))

    def score_sheets(self) -> Iterator[ScoreSheet]:
        """Every grading in the order written, superseded ones too."""
        return (sheet for _, sheet in _records(self.path / SCORES_FILE, ScoreSheet))

    def results(self) -> Iterator[Result]:
        """The last trial of each key, ordered by task, arm and repeat."""
        trial_offsets = {
            TrialKey(head.task_id, head.arm, head.repeat): offset
            for offset, head in _records(self.path / TRIALS_FILE, _TrialHead)
        }
        if not trial_offsets:
            return
        sheet_offsets: dict[str, list[int]] = {}
        for offset, head in _records(self.path / SCORES_FILE, _SheetHead):
            sheet_offsets.setdefault(head.trial_id, []).append(offset)
        with (self.path / TRIALS_FILE).open("rb") as trials, (self.path / SCORES_FILE).open("rb") as sheets:
            for key in self._in_order(list(trial_offsets)):
                trial = _record_at(trials, trial_offsets[key], Trial)
                scores: dict[str, Score] = {}
                for offset in sheet_offsets.get(trial.id, ()):
                    for name, score in _record_at(sheets, offset, ScoreSheet).scores.items():
                        if score.reviewed or name not in scores or not scores[name].reviewed:
                            scores[name] = score
                yield Result(self.tasks[key.task_id], trial, scores)

    def _in_order(self, keys: list[TrialKey]) -> list[TrialKey]:
        if any(key.task_id not in self.tasks for key in keys):  # a run that is still growing
            del self.tasks
        task_rank = {task_id: rank for rank, task_id in enumerate(self.tasks)}
        arm_rank = {info.arm.name: rank for rank, info in enumerate(self.info.arms)}
        try:
            return sorted(keys, key=lambda key: (task_rank[key.task_id], arm_rank[key.arm], key.repeat))
        except KeyError as error:
            raise InputError(f"{self.path / TRIALS_FILE} names {error}, which is no task or arm of this run.") from None


def _read_info(folder: Path) -> RunInfo:
    path = folder / RUN_FILE
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder: it has no {RUN_FILE}.")
    try:
        data = json.loads(path.read_bytes())
        if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
            raise InputError(f"{path} has format {data['format']}; this tooltrial reads up to {FORMAT}. Upgrade it.")
        info = RunInfo.model_validate(data)
        if "answer_line" not in info.experiment.model_fields_set:  # it ran before there was one, and goes on without
            info.experiment.answer_line = False
        return info
    except ValidationError as error:
        raise InputError(f"{path} is damaged: {describe_invalid(error, RunInfo)}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise InputError(f"{path} cannot be read: it is not valid JSON.") from None


def _records(path: Path, kind: type[Record]) -> Iterator[tuple[int, Record]]:
    """Each whole line with its offset. A last line without its newline was torn, and was never counted."""
    if not path.is_file():
        raise InputError(f"{path} is missing from the run folder.")
    with path.open("rb") as file:
        offset = 0
        for number, line in enumerate(file, start=1):
            if line.endswith(b"\n") and line.strip():
                yield offset, _parse(line, kind, f"{path}, line {number}")
            offset += len(line)


def _record_at(file: BinaryIO, offset: int, kind: type[Record]) -> Record:
    file.seek(offset)
    return _parse(file.readline(), kind, f"{file.name}, byte {offset}")


def _parse(line: bytes, kind: type[Record], place: str) -> Record:
    try:
        return kind.model_validate_json(line)
    except ValidationError as error:
        raise InputError(f"{place} is damaged: {describe_invalid(error, kind)}") from None
