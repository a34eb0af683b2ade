"""Tools on a list of numbers."""

import math
from fractions import Fraction
from statistics import mean, multimode, pvariance, variance
from statistics import median as middle
from typing import Literal

from tooltrial.servers.math.values import Integer, Integers, Numbers, Real, bounded, square_root


def gcd(numbers: Integers) -> Real:
    """Greatest common divisor."""
    return math.gcd(*numbers)


def lcm(numbers: Integers) -> Real:
    """Least common multiple."""
    multiple = 1
    for number in numbers:
        multiple = int(bounded(math.lcm(multiple, number)))
    return multiple


def summation(numbers: Numbers | None = None, start: Integer | None = None, end: Integer | None = None) -> Real:
    """Sum of a list of numbers, or of all integers from start to end."""
    if numbers is not None and start is None and end is None:
        return sum(numbers)
    if numbers is not None or start is None or end is None:
        raise ValueError("give either numbers, or start and end")
    if end < start:
        raise ValueError("end must not be below start")
    return Fraction((start + end) * (end - start + 1), 2)


def max_(numbers: Numbers) -> Real:
    """Maximum: the largest number."""
    return max(numbers)


def min_(numbers: Numbers) -> Real:
    """Minimum: the smallest number."""
    return min(numbers)


def average(numbers: Numbers) -> Real:
    """Average: the mean."""
    return mean(numbers)


def median(numbers: Numbers) -> Real:
    """Median: the middle value."""
    return middle(numbers)


def mode(numbers: Numbers) -> list[Real]:
    """Mode of a list: the value that occurs most often."""
    return [*sorted(multimode(numbers))]


def statistics(measure: Literal["stdev", "variance", "range"], numbers: Numbers, sample: bool = False) -> Real:
    """Standard deviation, variance or range."""
    if measure == "range":
        return max(numbers) - min(numbers)
    if sample and len(numbers) < 2:
        raise ValueError("a sample needs at least two numbers")
    spread = variance(numbers) if sample else pvariance(numbers)
    return spread if measure == "variance" else square_root(spread)
