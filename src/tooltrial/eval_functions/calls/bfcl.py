"""Grades the first turn's calls as the Berkeley Function Calling Leaderboard does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tooltrial.eval_functions.base import Scorer, ScoringContext
from tooltrial.eval_functions.calls.bfcl_values import OPTIONAL, value_fault
from tooltrial.eval_functions.calls.scorers import called_nothing
from tooltrial.eval_functions.wording import as_json, shorten, show_calls
from tooltrial.records.score import Score
from tooltrial.records.task import Task
from tooltrial.records.trial import ToolCall, Trial

FUNCTIONS = "function"
GROUND_TRUTH = "ground_truth"
"""Keys of a task's metadata, named and shaped as in BFCL's files. An empty ground truth means: call nothing."""


@dataclass(frozen=True)
class GoldCall:
    name: str
    accepted: Mapping[str, Sequence[Any]]
    schema: Mapping[str, Any]

    @property
    def needed(self) -> list[str]:
        by_gold = [name for name, values in self.accepted.items() if OPTIONAL not in values]
        return [*self.schema.get("required", []), *by_gold]

    def allows(self, name: str) -> bool:
        return name in self.schema.get("properties", {}) and name in self.accepted

    def fault(self, args: Mapping[str, Any]) -> str | None:
        """Why these arguments are wrong, or None."""
        for name in self.needed:
            if name not in args:
                return f"{name} is missing"
        for name, value in args.items():
            if not self.allows(name):
                return f"{shorten(name)} is not expected"
            if fault := value_fault(value, self.schema["properties"][name], self.accepted[name]):
                return f"{name}={shorten(as_json(value))} {fault}; accepted: {shorten(as_json(self.accepted[name]))}"
        return None


def gold_calls(task: Task) -> list[GoldCall]:
    schemas = {function["name"]: function["parameters"] for function in task.metadata[FUNCTIONS]}
    return [
        GoldCall(name, accepted, schemas[name])
        for call in task.metadata[GROUND_TRUTH]
        for name, accepted in call.items()
    ]


def _first_fault(golds: Sequence[GoldCall], calls: Sequence[ToolCall]) -> str | None:
    if len(calls) != len(golds):
        return f"It made {len(calls)} call{'' if len(calls) == 1 else 's'}; expected {len(golds)}."
    for call in calls:
        if call.malformed is not None:
            return f"The arguments of {shorten(call.tool)} are malformed."
        if call.status == "unknown_tool":
            return f"No tool was offered under the name {shorten(call.tool)}."
    unused = list(calls)
    for gold in golds:
        faults = {index: gold.fault(call.args) for index, call in enumerate(unused) if call.tool == gold.name}
        if not faults:
            return f"A call of {gold.name} is missing."
        # The first that fits, as on the leaderboard, even where another pairing would have passed.
        fitting = next((index for index, fault in faults.items() if fault is None), None)
        if fitting is None:
            return f"In {gold.name}, {next(iter(faults.values()))}."
        del unused[fitting]
    return None


def _is_bfcl(task: Task) -> bool:
    return FUNCTIONS in task.metadata and GROUND_TRUTH in task.metadata


def _grade(task: Task, trial: Trial, context: ScoringContext) -> Score | None:
    if not _is_bfcl(task):
        return None
    golds = gold_calls(task)
    if not golds:
        return called_nothing(trial)
    calls = [call for call in trial.calls if call.turn == 0]
    fault = _first_fault(golds, calls) if trial.end == "answered" else f"The trial ended as {trial.end}."
    return Score(value=fault is None, reason=fault or "Every call is right.", extracted=show_calls(calls) or None)


bfcl_match = Scorer("bfcl_match", _grade, applies_to=_is_bfcl)
