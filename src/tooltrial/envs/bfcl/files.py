"""Reads a BFCL question file, and the answers beside it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn, TypeVar

from pydantic import BaseModel, Field, ValidationError, field_validator

from tooltrial.eval_functions.calls.bfcl import FUNCTIONS, GROUND_TRUTH
from tooltrial.eval_functions.calls.bfcl_values import TYPES
from tooltrial.records.task import Task
from tooltrial.system.errors import InputError, describe_invalid
from tooltrial.system.text_files import read_text

ANSWERS_FOLDER = "possible_answer"
_OTHER_RULES = re.compile(r"java|multi_turn|memory|web_search|(?<!ir)relevance")


class _Schema(BaseModel):
    type: str
    properties: dict[str, "_Schema"] = Field(default_factory=dict)
    required: list[str] = Field(default_factory=list)
    items: "_Schema" = Field(default=None)  # type: ignore[assignment]  # may be absent, but not null

    @field_validator("type")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in TYPES:
            raise ValueError(f"must be one of {', '.join(TYPES)}")
        return name


class _Function(BaseModel):
    name: str = Field(min_length=1)
    description: str = ""
    parameters: _Schema


class _Message(BaseModel):
    role: Literal["system", "user"]
    content: str = Field(min_length=1)


class _Question(BaseModel):
    id: str = Field(min_length=1)
    question: list[Annotated[list[_Message], Field(min_length=1)]] = Field(min_length=1, max_length=1)
    function: list[_Function]


class _Answer(BaseModel):
    id: str
    ground_truth: list[Annotated[dict[str, dict[str, list[Any]]], Field(min_length=1, max_length=1)]]


Row = TypeVar("Row", bound=BaseModel)


def read_bfcl(path: Path) -> list[Task]:
    answers_path = path.parent / ANSWERS_FOLDER / path.name
    questions = [(place, row, _question(place, row)) for place, row in _rows(path)]
    if not questions:
        raise InputError(f"{path} has no tasks.")
    _refuse_repeats([question.id for _, _, question in questions], f"{path} has the id")
    answers = _read_answers(answers_path) if answers_path.exists() else None
    tasks = []
    for place, row, question in questions:
        if "irrelevance" in question.id:
            gold = []
        elif answers is None:
            raise InputError(f"The answers to {path} are missing: BFCL keeps them in {answers_path}.")
        elif question.id not in answers:
            raise InputError(f"{answers_path} has no answer to '{question.id}'.")
        else:
            gold = answers[question.id]
        tasks.append(_task(place, question, row["function"], gold))
    return tasks


def _task(place: str, question: _Question, functions: list[Any], gold: list[dict[str, Any]]) -> Task:
    offered = [function.name for function in question.function]
    _refuse_repeats(offered, f"{place} offers the function")
    called = list(dict.fromkeys(name for call in gold for name in call))
    for name in called:
        if name not in offered:
            raise InputError(f"{place}: the answer calls '{name}', which the task does not offer.")
    return Task(
        id=question.id,
        # An arm has one system prompt for all tasks, so a task's own leads its question.
        question="\n\n".join(message.content for message in question.question[0]),
        tool=called[0] if len(called) == 1 else called or None,
        expected_calls=None if called else [],
        group=_category(question.id) or None,
        metadata={FUNCTIONS: functions, GROUND_TRUTH: gold},
    )


def _category(task_id: str) -> str:
    return task_id.rstrip("0123456789-").removesuffix("_")


def _question(place: str, row: dict[str, Any]) -> _Question:
    if GROUND_TRUTH in row and "question" not in row:
        raise InputError(f"{place} is an answer. Name the file of the same name above {ANSWERS_FOLDER}/.")
    if _OTHER_RULES.search(category := _category(str(row.get("id")))):
        raise InputError(f"{place}: BFCL grades '{category}' by other rules. Only single-turn Python tasks run here.")
    return _checked(_Question, place, row)


def _read_answers(path: Path) -> dict[str, list[dict[str, Any]]]:
    answers = [_checked(_Answer, place, row) for place, row in _rows(path)]
    _refuse_repeats([answer.id for answer in answers], f"{path} has the id")
    return {answer.id: answer.ground_truth for answer in answers}


def _refuse_repeats(names: list[str], subject: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{subject} '{name}' {count} times.")


def _checked(kind: type[Row], place: str, row: dict[str, Any]) -> Row:
    try:
        return kind.model_validate(row)
    except ValidationError as error:
        raise InputError(f"{place} is not in BFCL's format: {describe_invalid(error, kind)}") from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is no number")


def _rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Read as plain JSON, since the grading tells 5 from 5.0 and from "5"."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            row = json.loads(line, parse_constant=_refuse_constant)
        except (ValueError, RecursionError) as error:
            cause = f"at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
            raise InputError(f"{place} is not JSON ({cause}). A BFCL file has one object on each line.") from None
        if not isinstance(row, dict):
            raise InputError(f"{place} is no JSON object. A BFCL file has one on each line.")
        yield place, row
