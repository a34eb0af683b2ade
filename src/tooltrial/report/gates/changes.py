"""Gates on the change between two runs, or between two versions in one."""

import math
from collections.abc import Iterator, Sequence

from tooltrial.records.experiment import Experiment
from tooltrial.records.score import TOOL_SELECTION
from tooltrial.report import numbers
from tooltrial.report.changes.runs import RunChanges
from tooltrial.report.gates.thresholds import too_many_left_out
from tooltrial.report.sentences import metric_label, withheld
from tooltrial.report.summary.measures import ACCURACY
from tooltrial.report.summary.model import Comparison, GateResult, Summary
from tooltrial.system.errors import InputError


def check_change_gates(
    changes: RunChanges, *, fail_if_worse: bool = False, max_drop: float | None = None
) -> list[GateResult]:
    """For every arm but the control. `max_drop` is in points."""
    if max_drop is not None and not (math.isfinite(max_drop) and 0 <= max_drop <= 100):
        raise InputError("The largest drop that is allowed is a number of points, from 0 to 100.")
    info = changes.new.info
    gated = [arm for arm in changes.arms if info.arm(arm.name).arm.base_name != info.control]
    results = []
    for rule, limit in _rules(fail_if_worse, max_drop):
        if not gated:
            results.append(GateResult(name=rule, passed=False, message=f"{rule}: the runs share only the control."))
        for arm in gated:
            own = [found for found in changes.comparisons if found.arm == arm.pair.arm]
            unpaired = changes.all_tasks - arm.paired_tasks
            results += _check_arm(own, arm.name, rule, limit, unpaired, arm.tool_gone)
    return results


def check_version_gates(summary: Summary, experiment: Experiment) -> list[GateResult]:
    """Each later version against the first, or against `--baseline`."""
    pairs, results = [pair for pair in summary.pairs if pair.versions], []
    for rule, limit in _rules(bool(experiment.fail_if_worse), experiment.max_drop):
        if not pairs:
            results.append(GateResult(name=rule, passed=False, message=f"{rule}: the run compares no two versions."))
        for pair in pairs:
            own = [found for found in summary.comparisons if (found.arm, found.baseline) == (pair.arm, pair.baseline)]
            unfinished = max(summary.arms[arm].unfinished_tasks for arm in (pair.arm, pair.baseline))
            results += _check_arm(own, pair.arm, rule, limit, 0 if summary.decided_early else unfinished)
    return results


def _rules(fail_if_worse: bool, max_drop: float | None) -> Iterator[tuple[str, float | None]]:
    if fail_if_worse:
        yield "--fail-if-worse", None
    if max_drop is not None:
        yield f"--max-drop {numbers.plain(max_drop)}", max_drop


def _check_arm(
    own: Sequence[Comparison], arm: str, rule: str, limit: float | None, not_run: int, tool_gone: int = 0
) -> list[GateResult]:
    comparisons = _gated_metrics([found for found in own if found.verdict is not None])
    if not comparisons:
        name = f"{rule} on {arm}"
        return [GateResult(name=name, arm=arm, passed=False, message=f"{name}: no task has a score in both.")]
    results = []
    for comparison in comparisons:
        name = f"{rule} on {arm}.{comparison.metric}"
        passed, finding = _judge(comparison, limit)
        unpaired = not_run + tool_gone * (comparison.metric == TOOL_SELECTION)
        total = unpaired + comparison.left_out + comparison.pairs
        if doubt := too_many_left_out(unpaired + comparison.left_out, total, "tasks were left out"):
            passed, finding = False, doubt + withheld(comparison)
        results.append(GateResult(name=name, arm=arm, passed=passed, message=f"{name}: {finding}"))
    return results


def _gated_metrics(rates: Sequence[Comparison]) -> Sequence[Comparison]:
    """Accuracy; for tasks without answers, tool selection; for tasks without labels, every scorer."""
    for metric in (ACCURACY, TOOL_SELECTION):
        if leading := [comparison for comparison in rates if comparison.metric == metric]:
            return leading
    return rates


def _judge(comparison: Comparison, limit: float | None) -> tuple[bool, str]:
    if comparison.ci is None or comparison.p_adjusted is None:
        return False, "no task has a score in both."
    change = f"{metric_label(comparison.metric)} changed by {numbers.points(comparison.difference)} points"
    reach = f"the interval ({numbers.interval(comparison.ci, numbers.points)})"
    if comparison.withheld:
        return False, f"{change}.{withheld(comparison)}"
    if limit is not None:
        if comparison.ci_with_unknown and comparison.ci_with_unknown[0] < -limit / 100 <= comparison.ci[0]:
            lowest = numbers.points(comparison.ci_with_unknown[0])
            return False, f"{change}, but with what was lost, unscored or not run the interval could reach {lowest}."
        passed = comparison.ci[0] >= -limit / 100
        return passed, f"{change}, and {reach} {'rules' if passed else 'does not rule'} out a larger drop."
    if comparison.verdict == "worse":
        return False, f"{change}, a significant drop ({numbers.p_value(comparison.p_adjusted)})."
    caveat = f", though {reach} allows one" if comparison.verdict == "undecided" and comparison.ci[0] < 0 else ""
    return True, f"{change}, no significant drop{caveat}."
