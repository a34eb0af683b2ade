"""From paired differences of a rate to a verdict, which is withheld where it rests on what is not known."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple

from tooltrial.eval_functions.statistics.intervals import ALPHA, Interval, Z, boundary, difference_interval, worth_of
from tooltrial.eval_functions.statistics.significance import holm, sign_flip

Verdict = Literal["better", "worse", "equivalent", "undecided"]

Case = Literal["seen", "worst", "best", "sure"]
"""The tasks as they were seen; with every unknown result against the arm, and for it; without doubtful grades."""

_POWER = 0.8


class Reading(NamedTuple):
    side: float
    """Its sign says on which side of 0 the interval lies."""
    p_value: float
    inside_margin: bool


@dataclass(frozen=True)
class Evidence:
    difference: float
    ci: Interval
    p_value: float

    def reading(self, margin: float) -> Reading:
        return Reading((self.ci[0] > 0) - (self.ci[1] < 0), self.p_value, is_inside(self.ci, margin))


class Decision(NamedTuple):
    verdict: Verdict
    p_adjusted: float
    withheld_for: Literal["unknown", "doubtful"] | None


def weigh(differences: Sequence[float]) -> Evidence:
    """For a number of tasks that was fixed beforehand. Each difference is one unit's, from -1 to 1."""
    return Evidence(math.fsum(differences) / len(differences), difference_interval(differences), sign_flip(differences))


def verdict(side: float, p_adjusted: float, *, inside_margin: bool) -> Verdict:
    if p_adjusted < ALPHA and side:
        return "better" if side > 0 else "worse"
    return "equivalent" if inside_margin else "undecided"


def decide(family: Sequence[Mapping[Case, Reading]]) -> list[Decision]:
    """For comparisons that share Holm's correction. A case that is absent is the same as the one seen."""
    p_values = [cases["seen"].p_value for cases in family]
    return [_decide(cases, [*p_values[:place], *p_values[place + 1 :]]) for place, cases in enumerate(family)]


def _decide(cases: Mapping[Case, Reading], other_p_values: Sequence[float]) -> Decision:
    adjusted = {case: holm([found.p_value, *other_p_values])[0] for case, found in cases.items()}
    verdicts = {
        case: verdict(found.side, adjusted[case], inside_margin=found.inside_margin) for case, found in cases.items()
    }
    seen, extremes = verdicts["seen"], [case for case in cases if case in ("worst", "best")]
    if seen == "equivalent":
        holds = all(cases[case].inside_margin for case in extremes)
    elif seen == "undecided":
        holds = all(verdicts[case] not in ("better", "worse") for case in extremes)
    else:
        holds = all(verdicts[case] == seen for case in extremes)
    if not holds:
        return Decision("undecided", adjusted["seen"], "unknown")
    if seen in ("better", "worse") and verdicts.get("sure", seen) != seen:
        return Decision("undecided", adjusted["seen"], "doubtful")
    return Decision(seen, adjusted["seen"], None)


def is_inside(interval: Interval, margin: float) -> bool:
    return -margin < interval[0] and interval[1] < margin


def tasks_needed(differences: Sequence[float], margin: float, comparisons: int = 1, unit_size: float = 1) -> int | None:
    """About how many tasks in all would give a verdict four times in five, if they were like these.

    The nearer of two goals: to show the difference (Connor, Biometrics 43, 1987, with a continuity correction),
    or to show that it lies inside the margin. None where neither can be reached.
    """
    tasks = len(differences)
    size = abs(math.fsum(differences)) / tasks
    goals = []
    if size > 1e-9:
        square = math.fsum(difference**2 for difference in differences) / tasks
        goals.append(units_to_show(size, square, square / math.fsum(map(abs, differences)) * tasks, comparisons))
    if (room := margin - size) > 1e-9:
        variance = math.fsum(map(abs, differences)) / tasks - size**2
        all_or_nothing = max(variance / _small_enough_error(size, margin) ** 2, Z**2 * (1 - room) / room)
        goals.append(all_or_nothing / worth_of(differences))
    return _two_digits_up(max(min(goals), tasks + 1) * unit_size) if goals else None


def units_to_show(size: float, square: float, step: float = 1, comparisons: int = 1) -> float:
    """To show a mean difference of `size`, where `square` is the mean square and `step` a typical single one."""
    z = NormalDist().inv_cdf(1 - ALPHA / (2 * comparisons))
    spread = z * math.sqrt(square) + NormalDist().inv_cdf(_POWER) * math.sqrt(max(0.0, square - size**2))
    return (spread / size) ** 2 + 2 * step / size


def _small_enough_error(size: float, margin: float) -> float:
    """The standard error at which both ends of the interval usually lie inside the margin."""

    def usually_inside(error: float) -> bool:
        return sum(NormalDist().cdf(room / error - Z) for room in (margin - size, margin + size)) - 1 >= _POWER

    return boundary(usually_inside, 0.0, margin)


def _two_digits_up(number: float) -> int:
    step: int = 10 ** max(0, math.floor(math.log10(number)) - 1)
    return math.ceil(number / step) * step
