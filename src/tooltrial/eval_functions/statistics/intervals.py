"""95% intervals for a rate, for a paired difference of rates, for a mean and for a median."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)

Interval = tuple[float, float]

_UNSEEN_SPREAD = 0.25
"""Added to a sum of squares, since few tasks may hide one that flips outright. benchmarks/coverage.py chose it."""


def rate_interval(totals: Sequence[float], sizes: Sequence[float]) -> Interval:
    """Wilson's, at the effective sample size. Each unit has `size` scores from 0 to 1, which add up to its `total`."""
    rate, squares = min(1.0, math.fsum(totals) / sum(sizes)), sum(size**2 for size in sizes)
    units = sum(sizes) ** 2 / squares
    spread = math.fsum((total - rate * size) ** 2 for total, size in zip(totals, sizes, strict=True)) / squares
    return wilson(rate, units * _worth(units * spread, units * rate * (1 - rate)))


def difference_interval(differences: Sequence[float]) -> Interval:
    """Tango's, at the effective sample size. Each difference is one unit's, from -1 to 1."""
    worth = worth_of(differences)
    gains, losses = (math.fsum(max(0.0, sign * difference) for difference in differences) for sign in (1, -1))
    return tango(gains * worth, losses * worth, len(differences) * worth)


def worth_of(differences: Sequence[float]) -> float:
    """How many differences of -1, 0 or 1 say as much as one of these."""
    centre = math.fsum(differences) ** 2 / len(differences)
    return _worth(math.fsum(value**2 for value in differences) - centre, math.fsum(map(abs, differences)) - centre)


def _worth(spread: float, all_or_nothing_spread: float) -> float:
    return (all_or_nothing_spread + _UNSEEN_SPREAD) / (spread + _UNSEEN_SPREAD)


def wilson(rate: float, tasks: float) -> Interval:
    """Wilson's score interval (JASA 22, 1927)."""
    shrink = 1 + Z**2 / tasks
    centre = (rate + Z**2 / (2 * tasks)) / shrink
    half = Z * math.sqrt(rate * (1 - rate) / tasks + Z**2 / (4 * tasks**2)) / shrink
    return (0.0 if rate == 0 else max(0.0, centre - half), 1.0 if rate == 1 else min(1.0, centre + half))


def tango(gains: float, losses: float, tasks: float) -> Interval:
    """Tango's score interval for a paired difference (Statistics in Medicine 17, 1998).

    `gains` and `losses` are the sums of the positive and of the negative differences, both without their sign.
    """

    def plausible(difference: float) -> bool:
        linear = -gains - losses + (2 * tasks - gains + losses) * difference
        constant = -losses * difference * (1 - difference)
        loss_rate = (math.sqrt(max(0.0, linear**2 - 8 * tasks * constant)) - linear) / (4 * tasks)
        variance = tasks * (2 * loss_rate + difference * (1 - difference))
        return (gains - losses - tasks * difference) ** 2 <= Z**2 * variance

    observed = (gains - losses) / tasks
    return boundary(plausible, observed, -1.0), boundary(plausible, observed, 1.0)


def student(values: Sequence[float]) -> Interval | None:
    """Student's interval for a mean; None for fewer than two values."""
    count = len(values)
    if count < 2:
        return None
    mean = math.fsum(values) / count
    variance = math.fsum((value - mean) ** 2 for value in values) / (count - 1)
    half = _student_quantile(count - 1) * math.sqrt(variance / count)
    return mean - half, mean + half


def bounded_mean_interval(differences: Sequence[float], limit: float) -> Interval:
    """For a mean with a long tail: it allows for differences as large as `limit` that the sample did not meet."""
    limit = max(limit, *map(abs, differences))
    low, high = difference_interval([difference / limit for difference in differences])
    return low * limit, high * limit


def median_interval(ordered: Sequence[float]) -> Interval | None:
    """Between two order statistics, so it holds for any distribution. None for fewer than six values."""
    if len(ordered) < 6:
        return None
    reach = Z * math.sqrt(len(ordered)) / (2 * (len(ordered) - 1))
    return percentile(ordered, 0.5 - reach), percentile(ordered, 0.5 + reach)


def percentile(ordered: Sequence[float], share: float) -> float:
    """Of sorted values, interpolating between neighbours as numpy does."""
    below, fraction = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return low + (high - low) * fraction


def boundary(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """By bisection, the point between `inside` and `outside` where `holds` stops being true."""
    for _ in range(42):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return outside


def _student_quantile(degrees: int) -> float:
    """Abramowitz and Stegun 26.7.3 to 26.7.5, which spare every run the import of SciPy."""
    if degrees > 200:
        return Z + (Z**3 + Z) / (4 * degrees) + (5 * Z**5 + 16 * Z**3 + 3 * Z) / (96 * degrees**2)

    def central_mass(angle: float) -> float:
        odd = degrees % 2
        series, term = 0.0, math.cos(angle) if odd else 1.0
        for power in range(odd, degrees - 1, 2):
            series += term
            term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
        return (angle + math.sin(angle) * series) * 2 / math.pi if odd else math.sin(angle) * series

    return math.sqrt(degrees) * math.tan(boundary(lambda angle: central_mass(angle) < 1 - ALPHA, 0.0, math.pi / 2))
