"""The one comparison function: for two arms of a run, and for one arm in two runs."""

import math
from collections import defaultdict
from collections.abc import Sequence

from tooltrial.eval_functions.statistics.intervals import student
from tooltrial.eval_functions.statistics.significance import holm
from tooltrial.eval_functions.statistics.verdicts import Evidence, is_inside, tasks_needed, verdict, weigh
from tooltrial.records.score import TOOL_SELECTION
from tooltrial.report.summary.measures import ACCURACY, AMOUNTS, TaskMeans
from tooltrial.report.summary.model import Comparison
from tooltrial.report.summary.tallies import floats, mean


class _Values:
    """One metric's task means in both arms."""

    def __init__(self) -> None:
        self.arm, self.baseline = floats(), floats()
        self.left_out = self.left_out_arm = self.left_out_baseline = 0

    def add(self, arm: float | None, baseline: float | None) -> None:
        if arm is None or baseline is None:
            self.left_out += 1
            self.left_out_arm += arm is None
            self.left_out_baseline += baseline is None
        else:
            self.arm.append(arm)
            self.baseline.append(baseline)

    def differences(self) -> list[float]:
        return [arm - baseline for arm, baseline in zip(self.arm, self.baseline, strict=True)]


class PairTally:
    def __init__(self, arm: str, baseline: str) -> None:
        self.arm, self.baseline = arm, baseline
        self.metrics: defaultdict[str, _Values] = defaultdict(_Values)
        self.lost = _Values()
        """Lost tasks are left out of every metric. Accuracy counts its own, since it knows which tasks it has."""

    def add_task(self, arm: TaskMeans, baseline: TaskMeans) -> None:
        if arm.lost or baseline.lost:
            self.lost.add(None if arm.lost else 0.0, None if baseline.lost else 0.0)
        for metric, value in arm.values.items():
            if metric in baseline.values:
                self.metrics[metric].add(value, baseline.values[metric])


def compare(tallies: Sequence[PairTally], *, margin: float, anytime: bool = False) -> list[Comparison]:
    """Every metric of every pair, accuracy first. `margin` is a rate, not points."""
    present = dict.fromkeys(metric for tally in tallies for metric in tally.metrics)
    leading = [metric for metric in (ACCURACY, TOOL_SELECTION) if metric in present]
    comparisons = []
    for metric in dict.fromkeys([*leading, *(metric for metric in present if metric not in AMOUNTS)]):
        comparisons += _rates(metric, [tally for tally in tallies if metric in tally.metrics], margin, anytime)
    for metric in AMOUNTS:
        comparisons += [_amount(metric, tally) for tally in tallies if tally.metrics[metric].arm]
    return comparisons


def _rates(metric: str, tallies: Sequence[PairTally], margin: float, anytime: bool) -> list[Comparison]:
    comparisons = [_means(metric, tally) for tally in tallies]
    tested = [(comparison, tally.metrics[metric]) for comparison, tally in zip(comparisons, tallies, strict=True)]
    tested = [(comparison, values) for comparison, values in tested if comparison.pairs]
    evidence = [_evidence(metric, values.differences(), margin, anytime) for _, values in tested]
    adjusted = holm([found.p_value for found in evidence])
    for comparison in comparisons:
        comparison.verdict, comparison.anytime_valid = "undecided", anytime
    for (comparison, values), found, p_adjusted in zip(tested, evidence, adjusted, strict=True):
        comparison.ci, comparison.p_value, comparison.p_adjusted = found.ci, found.p_value, p_adjusted
        comparison.verdict = verdict(found.difference, p_adjusted, inside_margin=is_inside(found.ci, margin))
        if comparison.verdict == "undecided" and not anytime:
            comparison.tasks_needed = tasks_needed(values.differences(), margin, len(tested))
        _add_paired_counts(comparison, values)
    return comparisons


def _evidence(metric: str, differences: Sequence[float], margin: float, anytime: bool) -> Evidence:
    if not anytime:
        return weigh(differences)
    from tooltrial.eval_functions.statistics.sequential import AnytimeTest, weigh_anytime

    if metric != ACCURACY:
        return weigh_anytime(differences)
    test = AnytimeTest(margin)  # retraces the steps by which the run stopped
    for difference in differences:
        test.add(difference)
    return test.evidence()


def _add_paired_counts(comparison: Comparison, values: _Values) -> None:
    def count(total: float) -> int | float:
        return round(total) if math.isclose(total, round(total), abs_tol=1e-9) else total

    both = math.fsum(map(min, values.arm, values.baseline))
    comparison.both = count(both)
    comparison.only_arm = count(math.fsum(values.arm) - both)
    comparison.only_baseline = count(math.fsum(values.baseline) - both)
    comparison.neither = count(comparison.pairs - math.fsum(map(max, values.arm, values.baseline)))


def _amount(metric: str, tally: PairTally) -> Comparison:
    comparison = _means(metric, tally)
    comparison.ci = student(tally.metrics[metric].differences())
    return comparison


def _means(metric: str, tally: PairTally) -> Comparison:
    values = tally.metrics[metric]
    lost = _Values() if metric == ACCURACY else tally.lost
    return Comparison(
        metric=metric,
        arm=tally.arm,
        baseline=tally.baseline,
        pairs=len(values.arm),
        left_out=values.left_out + lost.left_out,
        left_out_arm=values.left_out_arm + lost.left_out_arm,
        left_out_baseline=values.left_out_baseline + lost.left_out_baseline,
        arm_mean=mean(values.arm),
        baseline_mean=mean(values.baseline),
        difference=mean(values.differences()),
    )
