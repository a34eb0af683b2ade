"""Scorers of an answer, and of a tool's result, against a task's `expected`."""

import re
from decimal import Decimal

from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.eval_functions.reading.thinking import without_thinking
from tooltrial.records.score import CORRECT_RESULT, Score
from tooltrial.records.task import Task
from tooltrial.records.trial import Trial

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


def match_answer(task: Task, answer: str) -> Score:
    """Whether the value that `answer` commits to is one that the task accepts. Never unscored."""
    text = without_thinking(answer).replace(",", "").casefold()
    last = next(reversed(_NUMBER.findall(text)), None)
    for label in (str(label).casefold() for label in task.accepted_answers):
        if not _NUMBER.fullmatch(label):
            right = bool(label) and label in text
        else:
            places = len(label.partition(".")[2])
            slack = Decimal(task.tolerance or 0) or (Decimal(10) ** -places / 2 if places else 0)
            right = last is not None and abs(Decimal(last) - Decimal(label)) <= slack
        if right:
            return Score(value=True, reason=f"The answer matches {label}.", extracted=last)
    return Score(value=False, reason=f"Expected {task.expected}.", extracted=last)


def has_answer_label(task: Task) -> bool:
    return bool(task.accepted_answers)


def _answer_match(task: Task, trial: Trial, context: ScoringContext) -> Score | None:
    return match_answer(task, trial.answer or "") if has_answer_label(task) else None


def _correct_result(task: Task, trial: Trial, context: ScoringContext) -> Score | None:
    if not context.has_tools or not has_answer_label(task) or task.expected_calls == []:
        return None
    right = any(match_answer(task, call.result).value for call in trial.calls if call.status == "ok")
    return Score(value=right, reason=f"{'A' if right else 'No'} call returned the expected value.")


answer_match = Scorer("answer_match", _answer_match, applies_to=has_answer_label)
correct_result = Scorer(CORRECT_RESULT, _correct_result, applies_to=has_answer_label)
