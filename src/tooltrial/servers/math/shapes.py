"""Tools on shapes and points."""

import inspect
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Literal

from tooltrial.servers.math.values import WORKING, Number, Numbers, Real, as_decimal, square_root

_PI = Decimal("3.141592653589793238462643383279502884197")
Formulas = dict[str, Callable[..., Real]]


def _pi_times(value: Fraction) -> Decimal:
    return WORKING.multiply(_PI, as_decimal(value))


_AREAS: Formulas = {
    "square": lambda side: side**2,
    "rectangle": lambda length, width: length * width,
    "triangle": lambda base, height: base * height / 2,
}
_PERIMETERS: Formulas = {
    "square": lambda side: 4 * side,
    "rectangle": lambda length, width: 2 * (length + width),
    "polygon": lambda sides: sum(sides),
}
_VOLUMES: Formulas = {
    "cube": lambda side: side**3,
    "box": lambda length, width, height: length * width * height,
    "sphere": lambda radius: _pi_times(4 * radius**3 / 3),
    "cylinder": lambda radius, height: _pi_times(radius**2 * height),
    "cone": lambda radius, height: _pi_times(radius**2 * height / 3),
}
_SURFACES: Formulas = {
    "cube": lambda side: 6 * side**2,
    "box": lambda length, width, height: 2 * (length * width + length * height + width * height),
    "sphere": lambda radius: _pi_times(4 * radius**2),
    "cylinder": lambda radius, height: _pi_times(2 * radius * (radius + height)),
    "cone": lambda radius, height: _pi_times(radius * (radius + Fraction(square_root(radius**2 + height**2)))),
}
Solid = Literal["cube", "box", "sphere", "cylinder", "cone"]


def _refuse_negative(*lengths: Fraction | None) -> None:
    if any(length is not None and length < 0 for length in lengths):
        raise ValueError("a length cannot be negative")


def _measure(formulas: Formulas, shape: str, **sizes: Fraction | list[Fraction] | None) -> Real:
    """A formula's parameters name the sizes that its shape needs."""
    needed = {name: sizes[name] for name in inspect.signature(formulas[shape]).parameters}
    for size in needed.values():
        if size is None:
            raise ValueError(f"a {shape} needs {' and '.join(needed)}")
        _refuse_negative(*size if isinstance(size, list) else [size])
    return formulas[shape](**needed)


def geometry(measure: Literal["area", "circumference"], radius: Number) -> Real:
    """Only for a circle: its area or circumference."""
    _refuse_negative(radius)
    return _pi_times(radius**2 if measure == "area" else 2 * radius)


def area(
    shape: Literal["square", "rectangle", "triangle"],
    side: Number | None = None,
    length: Number | None = None,
    width: Number | None = None,
    base: Number | None = None,
    height: Number | None = None,
) -> Real:
    """Area of a flat shape. A triangle takes base and height."""
    return _measure(_AREAS, shape, side=side, length=length, width=width, base=base, height=height)


def perimeter(
    shape: Literal["square", "rectangle", "polygon"],
    side: Number | None = None,
    length: Number | None = None,
    width: Number | None = None,
    sides: Numbers | None = None,
) -> Real:
    """Perimeter of a flat shape. A rectangle takes length and width."""
    return _measure(_PERIMETERS, shape, side=side, length=length, width=width, sides=sides)


def volume(
    shape: Solid,
    side: Number | None = None,
    radius: Number | None = None,
    length: Number | None = None,
    width: Number | None = None,
    height: Number | None = None,
) -> Real:
    """Volume of a solid. A box takes length, width and height."""
    return _measure(_VOLUMES, shape, side=side, radius=radius, length=length, width=width, height=height)


def surface_area(
    shape: Solid,
    side: Number | None = None,
    radius: Number | None = None,
    length: Number | None = None,
    width: Number | None = None,
    height: Number | None = None,
) -> Real:
    """Surface area of a solid."""
    return _measure(_SURFACES, shape, side=side, radius=radius, length=length, width=width, height=height)


def slope(x1: Number, y1: Number, x2: Number, y2: Number) -> Real:
    """Slope of the line through two points."""
    if x1 == x2:
        raise ValueError("the slope is undefined where x1 equals x2")
    return (y2 - y1) / (x2 - x1)


def distance(x1: Number, y1: Number, x2: Number, y2: Number) -> Real:
    """Distance between two points."""
    return square_root((x2 - x1) ** 2 + (y2 - y1) ** 2)


def pythagorean(a: Number, b: Number | None = None, hypotenuse: Number | None = None) -> Real:
    """Missing side of a right triangle with legs a and b."""
    _refuse_negative(a, b, hypotenuse)
    if b is not None and hypotenuse is None:
        return square_root(a**2 + b**2)
    if b is not None or hypotenuse is None:
        raise ValueError("give a, and either b or hypotenuse")
    if hypotenuse <= a:
        raise ValueError("the hypotenuse must be longer than a leg")
    return square_root(hypotenuse**2 - a**2)
