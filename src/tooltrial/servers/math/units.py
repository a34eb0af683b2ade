"""Tools that convert units. Every factor is exact by definition."""

from fractions import Fraction
from typing import Literal

from tooltrial.servers.math.values import Number, Real

Unit = Literal[
    "centimeters", "meters", "kilometers", "inches", "feet", "miles",
    "grams", "kilograms", "ounces", "pounds",
    "liters", "gallons",
    "seconds", "minutes", "hours",
]  # fmt: skip
Scale = Literal["celsius", "fahrenheit", "kelvin"]

_UNITS: dict[Unit, tuple[str, Fraction]] = {
    "centimeters": ("length", Fraction("0.01")),
    "meters": ("length", Fraction(1)),
    "kilometers": ("length", Fraction(1000)),
    "inches": ("length", Fraction("0.0254")),
    "feet": ("length", Fraction("0.3048")),
    "miles": ("length", Fraction("1609.344")),
    "grams": ("weight", Fraction(1)),
    "kilograms": ("weight", Fraction(1000)),
    "ounces": ("weight", Fraction("28.349523125")),
    "pounds": ("weight", Fraction("453.59237")),
    "liters": ("volume", Fraction(1)),
    "gallons": ("volume", Fraction("3.785411784")),
    "seconds": ("time", Fraction(1)),
    "minutes": ("time", Fraction(60)),
    "hours": ("time", Fraction(3600)),
}
# Each scale's reading at absolute zero, and its degrees per kelvin.
_SCALES: dict[Scale, tuple[Fraction, Fraction]] = {
    "celsius": (Fraction("-273.15"), Fraction(1)),
    "fahrenheit": (Fraction("-459.67"), Fraction(9, 5)),
    "kelvin": (Fraction(0), Fraction(1)),
}


def conversion(value: Number, from_unit: Unit, to_unit: Unit) -> Real:
    """Convert a length, weight, volume or time to another unit."""
    (from_kind, from_size), (to_kind, to_size) = _UNITS[from_unit], _UNITS[to_unit]
    if from_kind != to_kind:
        raise ValueError(f"cannot convert a {from_kind} ({from_unit}) to a {to_kind} ({to_unit})")
    return value * from_size / to_size


def temperature_conversion(value: Number, from_unit: Scale, to_unit: Scale) -> Real:
    """Convert between Celsius, Fahrenheit and kelvin."""
    (from_zero, from_degrees), (to_zero, to_degrees) = _SCALES[from_unit], _SCALES[to_unit]
    if value < from_zero:
        raise ValueError("that is below absolute zero")
    return (value - from_zero) / from_degrees * to_degrees + to_zero
