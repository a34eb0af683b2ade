"""What searches, distractors and injected faults did to each arm."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from tooltrial.eval_functions.statistics.intervals import student
from tooltrial.records.arm import ArmInfo
from tooltrial.records.exchanges import exchanges_of
from tooltrial.records.run_folder import Result
from tooltrial.records.run_info import RunInfo
from tooltrial.records.score import CORRECT_ANS, TOOL_SELECTION
from tooltrial.report.summary import measures
from tooltrial.report.summary.model import CurvePoint, FaultCounts, SearchCounts
from tooltrial.report.summary.tallies import Units, floats, mean, ratio


def fault_outcome(result: Result) -> str | None:
    """`recovered`, `gave_up` or `misled`; None where no fault was met, or the trial has no verdict."""
    task, trial = result.task, result.trial
    if not any(call.fault for call in trial.calls) or (right := measures.is_right(result)) is None:
        return None
    if right:
        return "recovered"
    from tooltrial.eval_functions.answers.giving_up import gives_up  # its patterns are slow to compile

    if trial.end == "answered" and task.turns and (turn := result.scores[CORRECT_ANS].failed_turn):
        task, trial = task.turn_tasks[turn - 1], exchanges_of(trial)[turn - 1]
    return "gave_up" if gives_up(task, trial.answer or "") else "misled"


def search_outcome(result: Result, arm: ArmInfo) -> str | None:
    """What became of the labelled tool by the first call; None where the task has no such tool."""
    trial, score = result.trial, result.scores.get(TOOL_SELECTION)
    wanted = measures.expected_tool(result) if arm.arm.conditions.retriever else None
    if wanted is None or score is None or score.value is None:
        return None
    if score.value:
        return "chosen"
    turns = trial.turns[: trial.calls[0].turn + 1] if trial.calls else trial.turns
    if any(tool.is_named(label) for turn in turns for tool in turn.tools or () for label in wanted.split("|")):
        return "not_chosen"
    has_searched = any(step.status == "ok" and step.turn < len(turns) - 1 for step in trial.steps)
    return "never_found" if has_searched else "never_searched"


class ConditionsTally:
    def __init__(self, info: RunInfo) -> None:
        self._arms = {one.arm.name: one for one in info.arms}
        self._curves: defaultdict[str, list[ArmInfo]] = defaultdict(list)
        for one in (one for one in info.arms if one.arm.backend):
            line = one.arm.listed_name + "+faults" * bool(one.arm.conditions.faults)
            self._curves[line + one.arm.name.removeprefix(one.arm.base_name)].append(one)
        self._tokens = {one.arm.name: Units() for line in self._curves.values() if len(line) > 1 for one in line}
        self._counts: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
        self._extra_tokens = {name: floats() for name in self._arms}

    def add_task(self, results: Mapping[str, Sequence[Result]]) -> None:
        for name, of_arm in results.items():
            for result in of_arm if self._arms[name].arm.conditions or name in self._tokens else ():
                self._add(name, result, results)

    def _add(self, name: str, result: Result, results: Mapping[str, Sequence[Result]]) -> None:
        info, trial, outcome = self._arms[name], result.trial, fault_outcome(result)
        self._counts[name].update([outcome, search_outcome(result, info)])
        self._counts[name].update(steps=len(trial.steps), failed=sum(map(measures.call_failed, trial.steps)))
        if (tokens := _tokens(result)) is None:
            return
        if name in self._tokens and measures.is_valid(result):
            self._tokens[name].add(result.task.cluster or f" {result.task.id}", tokens)
        for twin in results.get(info.arm.healthy_twin, ()) if outcome else ():
            if twin.trial.repeat == trial.repeat and (usual := _tokens(twin)) is not None:
                self._extra_tokens[name].append(tokens - usual)

    def figures(self, name: str, trials: int) -> dict[str, Any]:
        """For the arm's summary."""
        conditions, counts = self._arms[name].arm.conditions, self._counts[name]
        figures: dict[str, Any] = {}
        if conditions.strategy:
            figures["steps_per_task"] = ratio(counts["steps"], trials)
            figures["step_failure_rate"] = ratio(counts["failed"], counts["steps"])
        if conditions.retriever:
            figures["search"] = SearchCounts(**{outcome: counts[outcome] for outcome in SearchCounts.model_fields})
        if conditions.faults:
            ends = {outcome: counts[outcome] for outcome in ("recovered", "gave_up", "misled")}
            figures["faults"] = FaultCounts(met=sum(ends.values()), **ends)
            figures |= {f"{outcome}_share": ratio(size, sum(ends.values())) for outcome, size in ends.items()}
            figures["fault_extra_tokens"] = mean(self._extra_tokens[name])
        return figures

    def curves(self) -> dict[str, list[CurvePoint]]:
        return {name: list(map(self._point, line)) for name, line in self._curves.items() if len(line) > 1}

    def _point(self, info: ArmInfo) -> CurvePoint:
        means, distractors = self._tokens[info.arm.name].means(), info.arm.conditions.distractors
        bounds = student(means)
        return CurvePoint(
            arm=info.arm.name,
            distractors=distractors,
            tools=len(info.tools) or None,
            tokens=mean(means),
            tokens_ci=bounds and (max(0.0, bounds[0]), bounds[1]),
        )


def _tokens(result: Result) -> int | None:
    return measures.tokens_of(result.trial) if result.trial.usage_complete and not measures.is_lost(result) else None
