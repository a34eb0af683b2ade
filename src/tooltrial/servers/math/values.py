"""How numbers enter and leave a tool. A Fraction or an int is exact; a Decimal or a float is an approximation."""

import math
from contextlib import suppress
from decimal import ROUND_HALF_UP, Context, Decimal, Inexact
from fractions import Fraction
from typing import Annotated

from pydantic import Field, PlainValidator, WithJsonSchema

MAX_DIGITS = 4000
"""Just under what Python's JSON readers accept in one integer."""
MAX_ITEMS = 10_000
SHOWN_DIGITS = 12
_LEAST_DECIMALS = 6
_EXACT_DIGITS = 30
_TOO_LARGE = 10**MAX_DIGITS

WORKING = Context(prec=40)
Real = int | Fraction | Decimal | float


def refuse_digits(digits: float) -> None:
    if digits > MAX_DIGITS:
        raise ValueError(f"numbers are limited to {MAX_DIGITS} digits")


def bounded(value: Fraction | int) -> Fraction:
    if abs(value) >= _TOO_LARGE:
        refuse_digits(math.inf)
    return Fraction(value)


def _read_number(value: object) -> Fraction:
    """The number as it was written, so that 0.1 is one tenth. Models often put one in quotes."""
    if isinstance(value, str):
        refuse_digits(len(value))
        with suppress(ValueError):
            value = int(value) if value.strip().lstrip("+-").isdigit() else float(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("must be a plain number, such as 12 or -3.5")
    if isinstance(value, int):
        return bounded(value)
    if not math.isfinite(value):
        raise ValueError("must be a finite number")
    return Fraction(repr(value))


def _read_integer(value: object) -> int:
    number = _read_number(value)
    if number.denominator != 1:
        raise ValueError("must be a whole number")
    return number.numerator


Number = Annotated[Fraction, PlainValidator(_read_number), WithJsonSchema({"type": "number"})]
Integer = Annotated[int, PlainValidator(_read_integer), WithJsonSchema({"type": "integer"})]
Numbers = Annotated[list[Number], Field(min_length=1, max_length=MAX_ITEMS, fail_fast=True)]
Integers = Annotated[list[Integer], Field(min_length=1, max_length=MAX_ITEMS, fail_fast=True)]


def as_decimal(value: Fraction, context: Context = WORKING) -> Decimal:
    return context.divide(Decimal(value.numerator), Decimal(value.denominator))


def square_root(value: Fraction) -> Fraction | Decimal:
    root = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
    return root if root * root == value else WORKING.sqrt(as_decimal(value))


def show(value: Real) -> str:
    """Integers and short decimals in full; anything else to 12 significant digits or more."""
    if isinstance(value, int | Fraction):
        return _show_exact(bounded(value))
    if not Decimal(value).is_finite():
        raise OverflowError
    return _rounded(Decimal(value), SHOWN_DIGITS)


def _show_exact(value: Fraction) -> str:
    if value.denominator == 1:
        return str(value.numerator)
    context = Context(prec=_EXACT_DIGITS)
    decimal = as_decimal(value, context)
    if not context.flags[Inexact]:
        return _rounded(decimal, _EXACT_DIGITS)
    digits = max(SHOWN_DIGITS, decimal.adjusted() + 1 + _LEAST_DECIMALS)
    return _rounded(as_decimal(value), min(digits, _EXACT_DIGITS))


def _rounded(value: Decimal, digits: int) -> str:
    """With an exponent only where plain digits would be many, or would claim a precision that is not there."""
    if not value:
        return "0"
    value = Context(prec=digits, rounding=ROUND_HALF_UP).normalize(value)
    return format(value, "f" if -SHOWN_DIGITS <= value.adjusted() < digits else "e")
