"""Grades an answer by a task's `assertions`, together with its `expected` if it has one."""

import csv
import re

from tooltrial.eval_functions.answers.matching import layout_of, match_answer
from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.eval_functions.wording import shorten
from tooltrial.records.messages import without_thinking
from tooltrial.records.score import Score
from tooltrial.records.task import EXACT_LIST, Task
from tooltrial.records.trial import Trial


def _grade(task: Task, trial: Trial, context: ScoringContext) -> Score:
    answer = without_thinking(trial.answer or "").strip()
    if not answer:  # it would meet every not-
        return Score(value=False, reason="The answer is empty.")
    verdict = None
    for assertion in task.assertions or ():
        kind, _, value = (part.strip() for part in assertion.partition(":"))
        if kind == EXACT_LIST:
            verdict = _match_list(task, value, answer)
        elif _holds(kind.removeprefix("not-"), value, answer) == kind.startswith("not-"):
            return Score(value=False, reason=f"The answer fails '{shorten(assertion)}'.")
    if verdict is None and task.accepted_answers:
        verdict = match_answer(task, answer)
    return verdict or Score(value=True, reason="The answer meets every assertion.")


def _holds(kind: str, value: str, answer: str) -> bool:
    before, _, line = f"\n{answer}".rpartition("\nAnswer: ")  # our prompt asks for that word, not the task's author
    answer = f"{before}\n{line}".strip()
    if kind == "starts-with":
        return answer.startswith(value) or line.startswith(value)
    if kind.startswith("i"):
        value, answer = value.lower(), answer.lower()
    if not kind.endswith(("-any", "-all")):
        return value in answer
    items = (item.strip() for line in csv.reader(value.splitlines(), skipinitialspace=True) for item in line)
    return (any if kind.endswith("-any") else all)(item in answer for item in items if item)


def _match_list(task: Task, label: str, answer: str) -> Score:
    """The same items in the same order, and no others. In prose, a comma may belong to the sentence."""
    layout = layout_of(answer)
    said = " ".join(layout.marked or [*layout.prose, *layout.results][-1:])
    wanted, given = _items(label), _items(said)
    is_right = len(given) == len(wanted) and all(
        item == other or match_answer(Task(id=task.id, question="?", expected=item), other).value
        for item, other in zip(wanted, given, strict=True)
    )
    return Score(
        value=is_right,
        reason=f"The answer gives {shorten(said)}; expected the list {shorten(label)}.",
        extracted=shorten(said),
        read_from="line" if layout.has_line else "prose",
        doubtful=not (is_right or layout.has_line) and all(item.casefold() in answer.casefold() for item in wanted),
    )


def _items(text: str) -> list[str]:
    items = (item.strip() for item in re.split(r"[,;•]|\band\b", text))
    return [item.removesuffix(".") or item for item in items if item and not item.endswith(":")]


assertions = Scorer("assertions", _grade, applies_to=lambda task: bool(task.assertions))
