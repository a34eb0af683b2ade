"""Tools on a list of numbers."""

import math
from fractions import Fraction
from statistics import mean, multimode, pvariance, variance
from statistics import median as middle
from typing import Literal

from tooltrial.servers.math.toolbox import tool
from tooltrial.servers.math.values import Integer, Integers, Numbers, Real, bounded, square_root


@tool
def gcd(numbers: Integers) -> Real:
    """Greatest common divisor."""
    return math.gcd(*numbers)


@tool
def lcm(numbers: Integers) -> Real:
    """Least common multiple."""
    multiple = 1
    for number in numbers:
        multiple = int(bounded(math.lcm(multiple, number)))
    return multiple


@tool
def summation(numbers: Numbers | None = None, start: Integer | None = None, end: Integer | None = None) -> Real:
    """Sum of a list of numbers, or of all integers from start to end."""
    if numbers is not None and start is None and end is None:
        return sum(numbers)
    if numbers is not None or start is None or end is None:
        raise ValueError("give either numbers, or start and end")
    if end < start:
        raise ValueError("end must not be below start")
    return Fraction((start + end) * (end - start + 1), 2)


@tool
def max_(numbers: Numbers) -> Real:
    """Maximum: the largest number."""
    return max(numbers)


@tool
def min_(numbers: Numbers) -> Real:
    """Minimum: the smallest number."""
    return min(numbers)


@tool
def average(numbers: Numbers) -> Real:
    """Average: the mean."""
    return mean(numbers)


@tool
def median(numbers: Numbers) -> Real:
    """Median: the middle value."""
    return middle(numbers)


@tool
def mode(numbers: Numbers) -> list[Real]:
    """Mode of a list: the value that occurs most often."""
    return [*sorted(multimode(numbers))]


@tool
def statistics(measure: Literal["stdev", "variance", "range"], numbers: Numbers, sample: bool = False) -> Real:
    """Standard deviation, variance or range."""
    if measure == "range":
        return max(numbers) - min(numbers)
    if sample and len(numbers) < 2:
        raise ValueError("a sample needs at least two numbers")
    spread = variance(numbers) if sample else pvariance(numbers)
    return spread if measure == "variance" else square_root(spread)
