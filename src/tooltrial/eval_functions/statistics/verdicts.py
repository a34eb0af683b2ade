"""From paired differences of a rate to a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

from tooltrial.eval_functions.statistics.intervals import ALPHA, Interval, Z, boundary, tango
from tooltrial.eval_functions.statistics.significance import sign_flip

Verdict = Literal["better", "worse", "equivalent", "undecided"]

_POWER = 0.8


@dataclass(frozen=True)
class Evidence:
    difference: float
    ci: Interval
    p_value: float


def weigh(differences: Sequence[float]) -> Evidence:
    """For a number of tasks that was fixed beforehand. Each difference is one task's, from -1 to 1."""
    gains = math.fsum(difference for difference in differences if difference > 0)
    losses = -math.fsum(difference for difference in differences if difference < 0)
    tasks = len(differences)
    return Evidence((gains - losses) / tasks, tango(gains, losses, tasks), sign_flip(differences))


def verdict(difference: float, p_adjusted: float, *, inside_margin: bool) -> Verdict:
    if p_adjusted < ALPHA:
        return "better" if difference > 0 else "worse"
    return "equivalent" if inside_margin else "undecided"


def is_inside(interval: Interval, margin: float) -> bool:
    return -margin < interval[0] and interval[1] < margin


def tasks_needed(differences: Sequence[float], margin: float, comparisons: int = 1) -> int | None:
    """About how many tasks in all would give a verdict four times in five, if they were like these.

    The nearer of two goals: to show the difference (Connor, Biometrics 43, 1987, with a continuity correction),
    or to show that it lies inside the margin. None where neither can be reached.
    """
    tasks = len(differences)
    size = abs(math.fsum(differences)) / tasks
    goals = []
    if size > 1e-9:
        square = math.fsum(difference**2 for difference in differences) / tasks
        z = NormalDist().inv_cdf(1 - ALPHA / (2 * comparisons))
        spread = z * math.sqrt(square) + NormalDist().inv_cdf(_POWER) * math.sqrt(max(0.0, square - size**2))
        goals.append((spread / size) ** 2 + 2 * square / math.fsum(map(abs, differences)) * tasks / size)
    if (room := margin - size) > 1e-9:
        variance = math.fsum(map(abs, differences)) / tasks - size**2
        goals.append(max(variance / _small_enough_error(size, margin) ** 2, Z**2 * (1 - room) / room))
    return _two_digits_up(max(min(goals), tasks + 1)) if goals else None


def _small_enough_error(size: float, margin: float) -> float:
    """The standard error at which both ends of the interval usually lie inside the margin."""

    def usually_inside(error: float) -> bool:
        return sum(NormalDist().cdf(room / error - Z) for room in (margin - size, margin + size)) - 1 >= _POWER

    return boundary(usually_inside, 0.0, margin)


def _two_digits_up(number: float) -> int:
    step: int = 10 ** max(0, math.floor(math.log10(number)) - 1)
    return math.ceil(number / step) * step
