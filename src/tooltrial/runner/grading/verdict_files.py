"""Reads a file of answers that people have judged."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tooltrial.envs.task_files import Row, read_rows
from tooltrial.envs.task_files.labels import READERS, from_cell
from tooltrial.records.run_folder import RunFolder
from tooltrial.records.score import CORRECT_ANS
from tooltrial.records.task import Task
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line

HALVES = ("tune", "test")

_QUESTION = ("question", "prompt", "input")
_GOLD = ("gold", "expected", "reference")
_PREDICTION = ("model answer", "prediction", "response", "output")
_VERDICT = ("verdict", "acceptable?", "acceptable", "human", "correct", "label")
_VERDICTS = dict.fromkeys(("yes", "y", "true", "1", "correct", "right", "pass"), True) | dict.fromkeys(
    ("no", "n", "false", "0", "incorrect", "wrong", "fail"), False
)


@dataclass(frozen=True)
class JudgedAnswer:
    task: Task
    """Its id is the row's number."""
    answer: str
    verdict: bool

    @property
    def question_key(self) -> str:
        return _key(self.task.question)

    @property
    def half(self) -> str:
        """By a hash of the question, so that its answers stay together however the file grows."""
        return HALVES[hashlib.sha256(self.question_key.encode(errors="replace")).digest()[0] % 2]


def read_judged_answers(path: Path, gold_path: Path | None = None) -> list[JudgedAnswer]:
    """From a file, or from the decisions that `review` stored in a run folder."""
    if path.is_dir():
        return _reviewed_answers(path, gold_path)
    golds = _read_golds(gold_path) if gold_path else None
    answers = [_judged_answer(row, golds) for row in read_rows(path)]
    if not answers:
        raise InputError(f"{path} has no rows.")
    return answers


def _reviewed_answers(path: Path, gold_path: Path | None) -> list[JudgedAnswer]:
    if gold_path:
        raise InputError("--gold is for a file of verdicts; a run has its own golds.")
    answers = {
        (result.task.id, result.trial.answer): JudgedAnswer(result.task, result.trial.answer or "", bool(score.value))
        for result in RunFolder(path).results()
        if (score := result.scores.get(CORRECT_ANS)) and score.reviewed
    }
    if not answers:
        raise InputError(f"{path} holds no decisions yet: run `tooltrial review` on it.")
    return list(answers.values())


def _key(question: str) -> str:
    return " ".join(question.casefold().split())


def _read_golds(path: Path) -> dict[str, list[Any]]:
    golds: dict[str, list[Any]] = {}
    for row in read_rows(path):
        golds.setdefault(_key(_question(row)), []).extend(_labels(row, (*_GOLD, "answer", "answers")))
    return golds


def _judged_answer(row: Row, golds: dict[str, list[Any]] | None) -> JudgedAnswer:
    question = _question(row)
    # Beside a column such as `prediction`, `answer` is the gold.
    has_prediction = _has(row, _PREDICTION)
    if not has_prediction and not _has(row, ("answer",)):
        raise _missing(row, "answer", ("answer", *_PREDICTION))
    answer = row.get(*_PREDICTION) if has_prediction else row.get("answer")
    if isinstance(answer, list | dict):
        raise row.error("the answer must be text, not a list or an object.")
    labels = (
        _labels(row, (*_GOLD, "answer") if has_prediction else _GOLD) if golds is None else golds.get(_key(question))
    )
    if not labels:
        raise row.error(f"the file given with --gold lacks the question '{one_line(question)}'.")
    task = Task(id=str(row.number), question=question, expected=labels)
    return JudgedAnswer(task, "" if answer is None else str(answer), _verdict(row))


def _has(row: Row, names: tuple[str, ...]) -> bool:
    return Row(dict.fromkeys(row.names, True), row.place, row.number).get(*names) is not None


def _missing(row: Row, what: str, names: tuple[str, ...], hint: str = "") -> InputError:
    return row.error(f"there is no {what}. It goes under one of: {', '.join(names)}.{hint}")


def _question(row: Row) -> str:
    question = row.get(*_QUESTION)
    if question is None or not str(question).strip():
        raise _missing(row, "question", _QUESTION)
    return str(question)


def _labels(row: Row, names: tuple[str, ...]) -> list[Any]:
    gold = row.get(*names)
    if gold is None or gold == []:
        raise _missing(row, "gold", names, " Or join golds from another file with --gold FILE.")
    try:
        labels = READERS["expected"](from_cell("expected", gold) if row.columns else gold)
    except ValueError as error:
        raise row.error(f"the gold {error}.") from None
    return labels if isinstance(labels, list) else [labels]


def _verdict(row: Row) -> bool:
    written = row.get(*_VERDICT)
    if written is None:
        raise _missing(row, "verdict", _VERDICT)
    verdict = _VERDICTS.get(str(written).strip().casefold().removesuffix(".0"))
    if verdict is None:
        raise row.error(f"the verdict '{one_line(str(written))}' is none of: {', '.join(_VERDICTS)}.")
    return verdict
