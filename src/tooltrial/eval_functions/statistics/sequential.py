"""A test and an interval that stay valid however often one looks.

A gambler bets, task by task, that the mean difference is not m. If it is m the game is fair, and by Ville's inequality
the chance that the stake ever grows twentyfold is at most 5%. The stake is spread evenly over all constant bets:
Cover's universal portfolio (Orabona and Jun, arXiv:2110.14099). For m = 0 at one repeat, that is the beta-mixture test
on the disagreements. It asks only that each difference lies between -1 and 1, so means over repeats are as valid.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from tooltrial.eval_functions.statistics.intervals import ALPHA, Interval, boundary
from tooltrial.eval_functions.statistics.verdicts import Evidence, Reading

Floats = NDArray[np.float64]

_BETS = (np.arange(256) + 0.5) / 256
"""The share of the stake that goes on "more than m". Any fixed set of bets is valid; a finer one gains nothing."""
_ENOUGH = math.log(1 / ALPHA)
_ALMOST_ONE = 1 - 1e-9


class AnytimeTest:
    """Takes one difference a task, in random order. What it has once shown stays shown, so tasks that were still in
    flight when a run stopped do not take a verdict back."""

    def __init__(self, margin: float) -> None:
        self._margin = min(margin, _ALMOST_ONE)
        self._means = np.array([[0.0], [-self._margin], [self._margin]])
        self._stakes = np.zeros((3, len(_BETS)))
        self._seen: list[float] = []
        self._total = 0.0
        self._peaks = {True: (0.0, 0), False: (0.0, 0)}
        """The highest log stake against 0 and the tasks seen by then, for a positive and for a negative mean."""
        self._inside_at = 0

    def add(self, difference: float) -> None:
        self._seen.append(difference)
        self._total += difference
        self._stakes += _log_returns(difference, self._means)
        against_zero, *against_margins = _log_mean(self._stakes).tolist()
        if against_zero > self._peaks[self._total > 0][0]:
            self._peaks[self._total > 0] = (against_zero, len(self._seen))
        if not self._inside_at and abs(self.difference) < self._margin and min(against_margins) > _ENOUGH:
            self._inside_at = len(self._seen)

    @property
    def difference(self) -> float:
        return self._total / len(self._seen) if self._seen else 0.0

    @property
    def p_value(self) -> float:
        return math.exp(-self._peaks[self._total > 0][0])

    @property
    def inside_margin(self) -> bool:
        return self._inside_at > 0

    @property
    def reading(self) -> Reading:
        return Reading(self.difference, self.p_value, self.inside_margin)

    def evidence(self) -> Evidence:
        """The intervals of all times hold at once, so those of the telling moments narrow the latest."""
        moments = {len(self._seen), self._inside_at, self._peaks[self._total > 0][1]} - {0}
        lows, highs = zip(*(anytime_interval(self._seen[:moment]) for moment in moments), strict=True)
        return Evidence(
            self.difference, (min(max(lows), self.difference), max(min(highs), self.difference)), self.p_value
        )


def weigh_anytime(differences: Iterable[float]) -> Evidence:
    """The evidence at this moment alone, whatever rule chose the moment."""
    counts = Counter(differences)
    return Evidence(_mean(counts), _interval(counts), math.exp(-max(0.0, _log_stake(counts, 0.0))))


def anytime_interval(differences: Iterable[float]) -> Interval:
    return _interval(Counter(differences))


def anytime_rate_interval(rates: Iterable[float]) -> Interval:
    """For the mean of values from 0 to 1."""
    low, high = anytime_interval(2 * rate - 1 for rate in rates)
    return (low + 1) / 2, (high + 1) / 2


def _interval(counts: Mapping[float, int]) -> Interval:
    """The log stake is convex in m and at most 0 at the observed mean, so what is not rejected is an interval."""

    def plausible(mean: float) -> bool:
        return _log_stake(counts, max(-_ALMOST_ONE, min(_ALMOST_ONE, mean))) <= _ENOUGH

    return boundary(plausible, _mean(counts), -1.0), boundary(plausible, _mean(counts), 1.0)


def _mean(counts: Mapping[float, int]) -> float:
    return math.fsum(value * count for value, count in counts.items()) / sum(counts.values())


def _log_stake(counts: Mapping[float, int], mean: float) -> float:
    returns = _log_returns(np.array(list(counts))[:, None], mean)
    return float(_log_mean((np.array(list(counts.values()))[:, None] * returns).sum(axis=0)))


def _log_returns(difference: float | Floats, mean: float | Floats) -> Floats:
    returns: Floats = _BETS * ((1 + difference) / (1 + mean)) + (1 - _BETS) * ((1 - difference) / (1 - mean))
    return np.log(returns)


def _log_mean(logs: Floats) -> Floats:
    top = logs.max(axis=-1)  # by hand, since np.logaddexp.reduce takes several times as long
    mean: Floats = top + np.log(np.exp(logs - top[..., None]).sum(axis=-1) / len(_BETS))
    return mean
