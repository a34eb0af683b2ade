"""Scorers of an answer, and of a tool's result, against a task's `expected`."""

import json
from collections.abc import Iterator

from tooltrial.eval_functions.answers.matching import holds_expected, match_answer, show_expected
from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.eval_functions.sql.tables import TABLES_MATCH
from tooltrial.eval_functions.wording import shorten, show_call
from tooltrial.records.score import CORRECT_RESULT, Score
from tooltrial.records.task import Task
from tooltrial.records.trial import Trial

__all__ = ["answer_match", "correct_result", "has_answer_label", "match_answer"]


def has_answer_label(task: Task) -> bool:
    return bool(task.accepted_answers)


def _answer_match(task: Task, trial: Trial, context: ScoringContext) -> Score | None:
    return match_answer(task, trial.answer or "") if has_answer_label(task) else None


def _expects_a_result(task: Task) -> bool:
    return has_answer_label(task) and task.expected_calls != [] and task.tool != []


def _correct_result(task: Task, trial: Trial, context: ScoringContext) -> Score | None:
    is_to_decline = TABLES_MATCH in trial.evidence and task.sql is None
    if not context.has_tools or not _expects_a_result(task) or is_to_decline:
        return None
    succeeded = [call for call in trial.calls if call.status == "ok"]
    if not succeeded:
        return Score(value=False, reason="No call succeeded.")
    for call in reversed(succeeded):
        if holds_expected(task, "\n".join(_values(call.result))):
            reason = f"{show_call(call)} returned the expected value."
            return Score(value=True, reason=reason, extracted=shorten(call.result))
    reason = f"No call returned {show_expected(task)}."
    return Score(value=False, reason=reason, extracted=shorten(succeeded[-1].result))


def _values(result: str) -> Iterator[str]:
    """A result's text; for JSON, its values. A list of numbers is not any one of them."""
    try:
        pending = [json.loads(result, parse_int=_Number, parse_float=_Number)]
    except (ValueError, RecursionError):
        pending = [result]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending.extend(reversed(value.values()))
        elif isinstance(value, list):
            if len(value) == 1 or not all(isinstance(item, _Number) for item in value):
                pending.extend(reversed(value))
        elif value is not None:
            yield str(value)


class _Number(str):
    """A JSON number with its digits as they were written."""


answer_match = Scorer("answer_match", _answer_match, applies_to=has_answer_label)
correct_result = Scorer(CORRECT_RESULT, _correct_result, applies_to=_expects_a_result)
