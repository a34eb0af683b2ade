"""Tools on one, two or three numbers."""

import math
from fractions import Fraction
from typing import Literal

from tooltrial.servers.math.values import (
    MAX_DIGITS,
    WORKING,
    Integer,
    Number,
    Real,
    as_decimal,
    refuse_digits,
    square_root,
)

MAX_FACTORIAL = 1000
MAX_PLACES = 20
MAX_RADIANS = 1000


def add(a: Number, b: Number) -> Real:
    """Add two numbers: a plus b."""
    return a + b


def subtract(a: Number, b: Number) -> Real:
    """Subtract: a minus b."""
    return a - b


def multiply(a: Number, b: Number) -> Real:
    """Multiply: a times b."""
    return a * b


def divide(a: Number, b: Number) -> Real:
    """Divide a by b."""
    if b == 0:
        raise ValueError("cannot divide by zero")
    return a / b


def sqrt(x: Number) -> Real:
    """Square root of x."""
    if x < 0:
        raise ValueError("a negative number has no real square root")
    return square_root(x)


def power(base: Number, exponent: Number) -> Real:
    """Raise base to the power of exponent."""
    if base == 0:
        if exponent < 0:
            raise ValueError("zero has no negative power")
        return int(exponent == 0)
    if base < 0 and exponent.denominator != 1:
        raise ValueError("a negative base needs a whole exponent")
    refuse_digits(float(abs(as_decimal(exponent) * WORKING.log10(as_decimal(abs(base))))))
    written_digits = abs(exponent) * (max(abs(base.numerator), base.denominator).bit_length() - 1) // 4
    if exponent.denominator == 1 and written_digits <= MAX_DIGITS:
        return base**exponent.numerator
    return WORKING.power(as_decimal(base), as_decimal(exponent))


def log(x: Number, base: Number = Fraction(10), natural: bool = False) -> Real:
    """Logarithm of x."""
    if x <= 0:
        raise ValueError("x must be above zero")
    if natural and base != 10:
        raise ValueError("give base or natural, not both")
    if base <= 0 or base == 1:
        raise ValueError("base must be above zero, and not 1")
    return WORKING.divide(WORKING.ln(as_decimal(x)), 1 if natural else WORKING.ln(as_decimal(base)))


def trigonometry(
    function: Literal["sin", "cos", "tan"], angle: Number, unit: Literal["degrees", "radians"] = "degrees"
) -> Real:
    """Sine, cosine or tangent of an angle."""
    if unit == "radians" and abs(angle) > MAX_RADIANS:
        raise ValueError(f"an angle is limited to {MAX_RADIANS} radians")
    radians = float(angle) if unit == "radians" else math.radians(angle - 360 * round(angle / 360))
    # No float is exactly pi, so what should be zero comes out as the angle's rounding error.
    sin, cos = (0.0 if abs(x) < 1e-15 * abs(radians) else x for x in (math.sin(radians), math.cos(radians)))
    if function != "tan":
        return sin if function == "sin" else cos
    if cos == 0:
        raise ValueError("the tangent of this angle is undefined")
    return sin / cos


def percentage(percent: Number, of: Number) -> Real:
    """A percent of a number."""
    return percent * of / 100


def round_(x: Number, places: Integer = 0) -> Real:
    """Round x to some decimal places."""
    if abs(places) > MAX_PLACES:
        raise ValueError(f"places must be from -{MAX_PLACES} to {MAX_PLACES}")
    step = Fraction(10) ** -places
    size = math.floor(abs(x) / step + Fraction(1, 2)) * step
    return size if x >= 0 else -size


def factorial(n: Integer) -> Real:
    """Factorial: n!"""
    if not 0 <= n <= MAX_FACTORIAL:
        raise ValueError(f"n must be from 0 to {MAX_FACTORIAL}")
    return math.factorial(n)


def abs_(x: Number) -> Real:
    """Absolute value of x."""
    return abs(x)


def equation_solving(a: Number, b: Number, c: Number) -> list[Real]:
    """Solve a*x^2 + b*x + c = 0 for x."""
    if a == 0:
        if b == 0:
            raise ValueError("with a and b both zero there is no x to solve for")
        return [-c / b]
    discriminant = b * b - 4 * a * c
    if discriminant < 0:
        raise ValueError("the equation has no real solution")
    root = square_root(discriminant)
    if isinstance(root, Fraction):
        return [*sorted({(-b - root) / (2 * a), (-b + root) / (2 * a)})]
    # The schoolbook formula loses a small root to cancellation.
    q = -(b + Fraction(root) * (1 if b >= 0 else -1)) / 2
    return [*sorted([as_decimal(q / a), as_decimal(c / q)])]
