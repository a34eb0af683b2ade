"""The calls around a trial, as steps of its trace."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tooltrial.eval_functions.state.scorers import are_as_made, why_unmet
from tooltrial.eval_functions.wording import as_json
from tooltrial.records.state import StateEvidence
from tooltrial.records.task import Task
from tooltrial.records.trial import Trial


class StateStep(NamedTuple):
    title: str
    figures: list[str]
    facts: dict[str, Any]
    is_unmet: bool = False


def setup_steps(trial: Trial) -> Iterator[StateStep]:
    for made in StateEvidence.of(trial.evidence).setup:
        yield StateStep(f"Set-up: {made.tool}", ["hidden from the model"], {"arguments": as_json(made.args)})


def check_steps(task: Task, trial: Trial) -> Iterator[StateStep]:
    seen = StateEvidence.of(trial.evidence).checks
    for check, made in zip(task.check_calls or (), seen, strict=True) if are_as_made(task.check_calls, seen) else ():
        why = why_unmet(check, made)
        facts = {
            "reason": why and f"It {why}.",
            "arguments": as_json(made.args),
            "expected": check.expected or None,
            "absent": check.absent or None,
            "result": made.result,
        }
        yield StateStep(f"Check: {made.tool}", ["not met" if why else "met"], facts, is_unmet=bool(why))
