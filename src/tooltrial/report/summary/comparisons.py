"""The one comparison function: for two arms of a run, and for one arm in two runs."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tooltrial.eval_functions.statistics.intervals import bounded_mean_interval, median_interval, percentile, student
from tooltrial.eval_functions.statistics.verdicts import Case, Decision, Evidence, decide, tasks_needed, weigh
from tooltrial.records.score import TOOL_SELECTION
from tooltrial.report.numbers import counted
from tooltrial.report.summary.measures import ACCURACY, AMOUNTS, LATENCY, TaskMeans, paired_part
from tooltrial.report.summary.model import Comparison
from tooltrial.report.summary.tallies import Units, floats, mean

NOT_RUN = TaskMeans({}, lost=True)
_UNKNOWN = "it could change with the {} that a fault, a missing score or the run's early end left unknown"


class Row(NamedTuple):
    """One metric on one task: both arms' means, and their difference in each `Case`. NaN is left out."""

    arm: float
    baseline: float
    seen: float
    worst: float
    best: float
    sure: float


def row_of(metric: str, arm: TaskMeans, baseline: TaskMeans) -> Row:
    (least, most), (their_least, their_most) = arm.span(metric), baseline.span(metric)
    ours, theirs = arm.values.get(metric), baseline.values.get(metric)
    if ours is None or theirs is None:
        ours = theirs = math.nan
    sure = math.nan if metric == ACCURACY and (arm.doubtful or baseline.doubtful) else ours - theirs
    return Row(ours, theirs, ours - theirs, least - their_most, most - their_least, sure)


class _Values:
    """One metric's rows, kept flat, since a large run has millions of them."""

    def __init__(self) -> None:
        self._rows = floats()
        self._clusters: list[str | None] = []
        self.left_out = self.left_out_arm = self.left_out_baseline = self.unknown = self.doubtful = 0

    def add(self, metric: str, arm: TaskMeans, baseline: TaskMeans, cluster: str | None) -> None:
        row = row_of(metric, arm, baseline)
        self._rows.extend(row)
        self._clusters.append(cluster)
        self.unknown += row.worst != row.best
        if not math.isnan(row.seen):
            self.doubtful += math.isnan(row.sure)
        elif arm is not NOT_RUN and baseline is not NOT_RUN:
            self.left_out += 1
            self.left_out_arm += arm.lost or arm.values.get(metric, 0) is None
            self.left_out_baseline += baseline.lost or baseline.values.get(metric, 0) is None

    def by_task(self, column: str) -> list[float]:
        return [value for value in self._column(column) if not math.isnan(value)]

    def by_unit(self, column: str) -> list[float]:
        if not any(self._clusters):
            return self.by_task(column)
        units = Units()
        for cluster, value in zip(self._clusters, self._column(column), strict=True):
            if not math.isnan(value):
                units.add(cluster, value)
        return units.means()

    def _column(self, name: str) -> Sequence[float]:
        return self._rows[Row._fields.index(name) :: len(Row._fields)]


class PairTally:
    def __init__(self, arm: str, baseline: str) -> None:
        self.arm, self.baseline = arm, baseline
        self.metrics: defaultdict[str, _Values] = defaultdict(_Values)
        self._gaps: list[tuple[TaskMeans, TaskMeans, str | None]] = []
        """Tasks that were lost or not run. They wait until it is known which metrics there are."""

    def add_task(self, arm: TaskMeans, baseline: TaskMeans, cluster: str | None = None) -> None:
        if arm.lost or baseline.lost:
            self._gaps.append((arm, baseline, cluster))
        for metric in arm.values:
            if metric in baseline.values:
                self.metrics[metric].add(metric, arm, baseline, cluster)

    def close(self) -> None:
        for metric, values in self.metrics.items():
            for arm, baseline, cluster in self._gaps:
                blind = [side is NOT_RUN or (side.lost and metric != ACCURACY) for side in (arm, baseline)]
                if any(blind) and (all(blind) or metric in arm.values or metric in baseline.values):
                    values.add(metric, arm, baseline, cluster)
        self._gaps.clear()


def compare(tallies: Sequence[PairTally], *, margin: float, timeout: float, anytime: bool = False) -> list[Comparison]:
    """Every metric of every pair, accuracy first. `margin` is a rate, not points."""
    for tally in tallies:
        tally.close()
    present = dict.fromkeys(metric for tally in tallies for metric in tally.metrics)
    leading = [metric for metric in (ACCURACY, TOOL_SELECTION) if metric in present]
    comparisons = []
    for metric in dict.fromkeys([*leading, *(metric for metric in present if metric not in AMOUNTS)]):
        comparisons += _rates(metric, [tally for tally in tallies if metric in tally.metrics], margin, anytime)
    for metric in AMOUNTS:
        comparisons += [_amount(metric, tally, timeout) for tally in tallies if tally.metrics[metric].by_task("seen")]
    return comparisons


def conclude(
    comparison: Comparison, cases: Mapping[Case, Evidence], decision: Decision, unknown: str, doubtful: str = ""
) -> None:
    """`unknown` and `doubtful` say how many results are so."""
    comparison.ci, comparison.p_value = cases["seen"].ci, cases["seen"].p_value
    comparison.verdict, comparison.p_adjusted = decision.verdict, decision.p_adjusted
    if "worst" in cases:
        comparison.ci_with_unknown = (cases["worst"].ci[0], cases["best"].ci[1])
    if decision.withheld_for == "unknown":
        comparison.withheld = _UNKNOWN.format(unknown)
    elif decision.withheld_for == "doubtful":
        comparison.withheld = (
            f"it does not hold without the {doubtful} with a doubtful grade; "
            "--answer-line, --judge-model-id or `tooltrial review RUN` would settle that"
        )


def _rates(metric: str, tallies: Sequence[PairTally], margin: float, anytime: bool) -> list[Comparison]:
    comparisons = [_means(metric, tally) for tally in tallies]
    tested = [(comparison, tally.metrics[metric]) for comparison, tally in zip(comparisons, tallies, strict=True)]
    tested = [(comparison, values) for comparison, values in tested if comparison.pairs]
    family = [_cases(metric, values, margin, anytime) for _, values in tested]
    decisions = decide([{case: found.reading(margin) for case, found in cases.items()} for cases in family])
    for comparison, tally in zip(comparisons, tallies, strict=True):
        comparison.verdict, comparison.anytime_valid = "undecided", anytime
        if not comparison.pairs:
            comparison.withheld = _UNKNOWN.format(counted(tally.metrics[metric].unknown, "task"))
    for (comparison, values), cases, decision in zip(tested, family, decisions, strict=True):
        conclude(comparison, cases, decision, counted(values.unknown, "task"), counted(values.doubtful, "task"))
        if comparison.verdict == "undecided" and not anytime and not comparison.withheld:
            units = values.by_unit("seen")
            comparison.tasks_needed = tasks_needed(units, margin, len(tested), comparison.pairs / len(units))
        _add_paired_counts(comparison, values.by_task("arm"), values.by_task("baseline"))
    return comparisons


def _cases(metric: str, values: _Values, margin: float, anytime: bool) -> dict[Case, Evidence]:
    wanted: dict[Case, int] = {"seen": 1, "worst": values.unknown, "best": values.unknown, "sure": values.doubtful}
    return {case: _evidence(metric, values.by_unit(case), margin, anytime) for case in wanted if wanted[case]}


def _evidence(metric: str, differences: Sequence[float], margin: float, anytime: bool) -> Evidence:
    if not differences:
        return Evidence(0.0, (-1.0, 1.0), 1.0)
    if not anytime:
        return weigh(differences)
    from tooltrial.eval_functions.statistics.sequential import AnytimeTest, weigh_anytime

    if metric != ACCURACY:
        return weigh_anytime(differences)
    test = AnytimeTest(margin)  # retraces the steps by which the run stopped
    for difference in differences:
        test.add(difference)
    return test.evidence()


def _add_paired_counts(comparison: Comparison, arm: Sequence[float], baseline: Sequence[float]) -> None:
    def count(total: float) -> int | float:
        return round(total) if math.isclose(total, round(total), abs_tol=1e-9) else total

    both, parts = math.fsum(map(min, arm, baseline)), Counter(map(paired_part, arm, baseline))
    comparison.both = count(both)
    comparison.only_arm = count(math.fsum(arm) - both)
    comparison.only_baseline = count(math.fsum(baseline) - both)
    comparison.neither = count(comparison.pairs - math.fsum(map(max, arm, baseline)))
    comparison.whole_tasks = {part: parts[part] for part in ("both", "only_arm", "only_baseline", "level", "neither")}


def _amount(metric: str, tally: PairTally, timeout: float) -> Comparison:
    comparison, ordered = _means(metric, tally), sorted(tally.metrics[metric].by_unit("seen"))
    if metric == LATENCY:
        comparison.median, comparison.median_ci = percentile(ordered, 0.5), median_interval(ordered)
    comparison.ci = bounded_mean_interval(ordered, timeout) if metric == LATENCY else student(ordered)
    return comparison


def _means(metric: str, tally: PairTally) -> Comparison:
    values = tally.metrics[metric]
    pairs, differences = len(values.by_task("seen")), values.by_unit("seen")
    return Comparison(
        metric=metric,
        arm=tally.arm,
        baseline=tally.baseline,
        pairs=pairs,
        clusters=len(differences) if len(differences) < pairs else None,
        left_out=values.left_out,
        left_out_arm=values.left_out_arm,
        left_out_baseline=values.left_out_baseline,
        arm_mean=mean(values.by_unit("arm")),
        baseline_mean=mean(values.by_unit("baseline")),
        difference=mean(differences),
    )
