"""Gates on one run. A gate passes only on a figure that is known and whole."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from tooltrial.records.arm import Arm
from tooltrial.records.experiment import Experiment
from tooltrial.records.score import CORRECT_ANS, TOOL_SELECTION
from tooltrial.report import numbers
from tooltrial.report.summary.measures import ACCURACY, scorer_metric
from tooltrial.report.summary.model import ArmSummary, GateResult, Summary
from tooltrial.system.errors import InputError, did_you_mean

MAX_LEFT_OUT = 0.05

_ARM_METRICS = [
    name for name, field in ArmSummary.model_fields.items() if field.annotation in (int, int | None, float | None)
]
_ACCURACIES = (ACCURACY, "valid_accuracy", "pass_at_k", "pass_hat_k")
_SHARES = ("step_failure_rate", "recovered_share", "gave_up_share", "misled_share")
_RATES = (*_ACCURACIES, *_SHARES, TOOL_SELECTION, "tool_failure_rate", "tool_definition_share", "doubtful_share")
_TOKEN_TOTALS = ("total_input_tokens", "total_output_tokens", "total_inner_tokens", "total_tokens")
_COSTS = ("cost_usd", "cost_per_task", "cost_per_right_answer")


@dataclass(frozen=True)
class Gate:
    target: str
    """`METRIC`, or `ARM.METRIC`."""
    limit: float
    is_floor: bool

    @property
    def metric(self) -> str:
        metric = self.target.rpartition(".")[2]
        return ACCURACY if metric == CORRECT_ANS else metric

    def arms(self, base_names: Mapping[str, str], control: str | None) -> list[str]:
        """An arm's base name stands for that arm on every model."""
        wanted = self.target.rpartition(".")[0]
        return [name for name, base in base_names.items() if (wanted in (name, base) if wanted else base != control)]

    def allows(self, value: float) -> bool:
        return math.isclose(value, self.limit, rel_tol=1e-12) or (value > self.limit) == self.is_floor

    def name(self, target: str) -> str:
        return f"{target} {'>=' if self.is_floor else '<='} {numbers.plain(self.limit)}"


def gates_of(experiment: Experiment) -> list[Gate]:
    thresholds = [
        (_scorer_name(scorer), least)
        for collection in experiment.metrics
        for scorer, least in experiment.collections.get(collection, {}).items()
        if least is not None
    ]
    floors = [Gate(target, limit, True) for target, limit in [*experiment.fail_under.items(), *thresholds]]
    return [*dict.fromkeys(floors), *(Gate(target, limit, False) for target, limit in experiment.fail_over.items())]


def validate_gates(
    experiment: Experiment, arms: Iterable[Arm | str], scorers: Sequence[str], control: str | None = None
) -> None:
    """Refuse, before anything is spent, a gate that could never pass or never fail."""
    whole = [Arm(name=arm) if isinstance(arm, str) else arm for arm in arms]
    base_names = {arm.name: arm.base_name for arm in whole}
    versions = {arm.base_name for arm in whole if arm.is_version}
    are_compared = len(versions) > 1 and (experiment.baseline or "").partition("@")[0] in ("", *versions)
    if (experiment.fail_if_worse or experiment.max_drop is not None) and not are_compared:
        raise InputError(
            "--fail-if-worse and --max-drop need two versions, as in --mcp-config old=FILE --mcp-config new=FILE, and "
            "no other --baseline. For two runs, use `tooltrial compare OLD NEW`."
        )
    for gate in gates_of(experiment):
        if problem := _problem(gate, base_names, scorers, control):
            raise InputError(f"The gate {gate.name(gate.target)} cannot be used: {problem}")
        if gate.metric in ("pass_at_k", "pass_hat_k") and experiment.repeats == 1:
            raise InputError(f"The gate {gate.name(gate.target)} needs --repeats 2 or more.")


def check_gates(summary: Summary, experiment: Experiment) -> list[GateResult]:
    return [result for gate in gates_of(experiment) for result in check_gate(summary, gate)]


def check_gate(summary: Summary, gate: Gate) -> Iterator[GateResult]:
    """One result for each arm that the gate names."""
    base_names = {name: arm.base_name for name, arm in summary.arms.items()}
    if problem := _problem(gate, base_names, summary.scorers, summary.control):
        yield GateResult(name=gate.name(gate.target), passed=False, message=f"{gate.name(gate.target)}: {problem}")
        return
    for arm in gate.arms(base_names, summary.control):
        name = gate.name(f"{arm}.{gate.metric}")
        passed, finding = _judge(gate, summary, summary.arms[arm])
        yield GateResult(name=name, arm=arm, passed=passed, message=f"{name}: {finding}")


def too_many_left_out(left_out: int, total: int, what: str) -> str | None:
    if left_out <= MAX_LEFT_OUT * total + 1e-9:
        return None
    return f"{numbers.count(left_out)} of {numbers.count(total)} {what}; no gate passes over {MAX_LEFT_OUT:.0%}."


def _scorer_name(entry: str) -> str:
    """A user's scorer is named after its function."""
    return entry.rpartition(".py:")[2]


def _scorer_metrics(scorers: Sequence[str]) -> Mapping[str, str]:
    """Each scorer by the name that a gate uses for it, which is never that of one of the arm's own figures."""
    own = set(_ARM_METRICS) - {TOOL_SELECTION}
    return {f"score_{name}" if name in own else scorer_metric(name): name for name in scorers if name != CORRECT_ANS}


def _problem(gate: Gate, arms: Mapping[str, str], scorers: Sequence[str], control: str | None) -> str | None:
    by_scorer = _scorer_metrics(scorers)
    known = list(dict.fromkeys([*_ARM_METRICS, *by_scorer]))
    if gate.metric not in known:
        hint = did_you_mean(gate.metric, [name for name in known if gate.metric in name] or known)
        return f"this run has no metric '{gate.metric}'.{hint} Known: {', '.join(known)}."
    if not gate.arms(arms, control):
        if wanted := gate.target.rpartition(".")[0]:
            return f"this run has no arm '{wanted}'.{did_you_mean(wanted, arms)} Its arms: {', '.join(arms)}."
        return f"the only arm is the control, which a gate must name: {control}.{gate.metric}."
    if not math.isfinite(gate.limit):
        return "its value is no finite number."
    if (gate.metric in _RATES or gate.metric in by_scorer) and not 0 <= gate.limit <= 1:
        return f"{gate.metric} runs from 0 to 1, so 90% is 0.9."
    return None


def _judge(gate: Gate, summary: Summary, arm: ArmSummary) -> tuple[bool, str]:
    scorer = _scorer_metrics(list(arm.scores)).get(gate.metric)
    value: float | None = getattr(arm, gate.metric) if gate.metric in _ARM_METRICS else None
    if scorer is not None:
        value = arm.scores[scorer].mean
    doubt = _left_out(summary, arm) or _holes(gate.metric, arm, scorer)
    if value is None:
        return False, doubt or "it is empty for this arm, and an empty metric never passes."
    within = gate.allows(value)
    doubt = doubt or _could_turn(gate, summary, arm, scorer, value)
    found = f"it is {numbers.beside(value, gate.limit)}"
    if gate.metric == ACCURACY:
        found += f" ({numbers.count(arm.right)} of {numbers.count(arm.graded_trials)})"
    return within and not doubt, f"{found}, {'but' if within else 'and'} {doubt}" if doubt else f"{found}."


def _left_out(summary: Summary, arm: ArmSummary) -> str | None:
    tasks = arm.tasks if summary.decided_early or summary.planned_trials is None else summary.tasks
    unfinished = 0 if summary.decided_early else arm.unfinished_tasks
    if not arm.trials:
        return "no trial has run."
    left_out = min(tasks, arm.left_out_tasks + unfinished)
    return too_many_left_out(left_out, tasks, "tasks were left out as lost, unscored or not run")


def _could_turn(gate: Gate, summary: Summary, arm: ArmSummary, scorer: str | None, value: float) -> str | None:
    """Whether a rate could lie on the other side of the limit, once its unknown trials are known."""
    due = 0 if summary.decided_early or summary.planned_trials is None else summary.tasks * summary.repeats
    rate = arm.scores[scorer] if scorer else None
    unknown = arm.lost + (rate.unscored if rate else arm.unscored)
    if rate is not None:
        counted, outside = rate.trials, 0 if scorer == TOOL_SELECTION else unknown
    elif gate.metric in (ACCURACY, "valid_accuracy"):
        counted, outside = (arm.graded_trials, 0) if gate.metric == ACCURACY else (arm.valid_trials, unknown)
    else:
        return None
    not_run = max(0, due - arm.trials)
    ends = [(value * counted + right) / (counted + outside + not_run) for right in (0, unknown + not_run)]
    if gate.allows(ends[0]) == gate.allows(min(1.0, ends[1])):
        return None
    return f"{numbers.counted(unknown + not_run, 'lost, unscored or missing trial')} could change the outcome."


def _holes(metric: str, arm: ArmSummary, scorer: str | None) -> str | None:
    if metric in _TOKEN_TOTALS and not arm.tokens_complete:
        return "some requests reported no usage, so the total is not known."
    if metric in _COSTS and not arm.cost_complete:
        return "some requests have no known usage or price, so the cost is not known."
    if metric in _ACCURACIES:
        return too_many_left_out(arm.unscored, arm.graded_trials, "graded trials were left out as unscored")
    if scorer is not None:
        rate = arm.scores[scorer]
        total = rate.trials if scorer == TOOL_SELECTION else rate.trials + rate.unscored
        return too_many_left_out(rate.unscored, total, "trials were left out as unscored")
    return None
