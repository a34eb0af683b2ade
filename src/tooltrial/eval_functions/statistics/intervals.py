"""95% intervals for a rate, for a paired difference of rates, and for a mean."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)

Interval = tuple[float, float]


def wilson(rate: float, tasks: int) -> Interval:
    """Wilson's score interval (JASA 22, 1927). It errs wide where a task's value is a mean and not just 0 or 1."""
    shrink = 1 + Z**2 / tasks
    centre = (rate + Z**2 / (2 * tasks)) / shrink
    half = Z * math.sqrt(rate * (1 - rate) / tasks + Z**2 / (4 * tasks**2)) / shrink
    return (0.0 if rate == 0 else max(0.0, centre - half), 1.0 if rate == 1 else min(1.0, centre + half))


def tango(gains: float, losses: float, tasks: int) -> Interval:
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
