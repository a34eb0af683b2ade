"""The paired sign-flip test, and Holm's correction."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

_FINEST_GRID = 1000
_MAX_EXACT_STEPS = 50_000_000


def sign_flip(differences: Iterable[float]) -> float:
    """The two-sided p of Fisher's paired randomisation test, counted and not sampled.

    Where every difference is -1, 0 or 1, this is McNemar's exact test.
    """
    steps = _as_whole_steps(differences)
    sizes = [abs(step) for step in steps]
    smaller_side = (sum(sizes) - abs(sum(steps))) // 2
    if 2 * smaller_side == sum(sizes):
        return 1.0
    if max(sizes) == 1:
        tail = _binomial_tail(smaller_side, len(sizes))
    elif len(sizes) * smaller_side <= _MAX_EXACT_STEPS:
        tail = _counted_tail(smaller_side, sizes)
    else:  # hundreds of terms at least, where the normal curve is close
        tail = math.erfc((abs(sum(steps)) - 1) / math.sqrt(2 * sum(size**2 for size in sizes))) / 2
    return min(1.0, 2 * tail)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values (Scandinavian Journal of Statistics 6, 1979), in the order given."""
    adjusted, floor = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = floor
    return adjusted


def _as_whole_steps(differences: Iterable[float]) -> list[int]:
    """The differences as multiples of their common step, without the zeros.

    Those with no common step are rounded to a fine grid. Rounding ignores the sign, so the test stays valid.
    """
    nonzero = [difference for difference in differences if abs(difference) > 1e-12]
    if not nonzero:
        return []
    largest = max(map(abs, nonzero))
    grid = 1
    for size in {abs(difference) for difference in nonzero}:
        grid = math.lcm(grid, Fraction(size / largest).limit_denominator(2 * _FINEST_GRID).denominator)
        if grid > _FINEST_GRID:
            grid = _FINEST_GRID
            break
    return [step for difference in nonzero if (step := round(difference / largest * grid))]


def _binomial_tail(heads: int, flips: int) -> float:
    log_all = math.lgamma(flips + 1) - flips * math.log(2)
    return math.fsum(math.exp(log_all - math.lgamma(k + 1) - math.lgamma(flips - k + 1)) for k in range(heads + 1))


def _counted_tail(limit: int, sizes: Sequence[int]) -> float:
    """The chance that a random subset of `sizes` sums to at most `limit`."""
    import numpy as np

    chances = np.zeros(limit + 1)
    chances[0] = 1.0
    for size in sizes:
        if size <= limit:
            chances[size:] += chances[:-size].copy()
        chances /= 2
    return float(chances.sum())
