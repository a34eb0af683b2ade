"""What JSON and YAML values share: a limit on nesting, and numbers that remember how they were typed."""

import math
from decimal import Decimal
from typing import Any, Self

MAX_DEPTH = 100
MAX_DIGITS = 4000
TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep"


class TypedFloat(float):
    """A number such as 1.10, whose digits say more than a float can. `str` gives them back."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = str(text)
        return number

    def __str__(self) -> str:
        return self.text


def typed_float(text: str) -> float | str:
    """The number; text where no float can hold it, as with the commit id 12e45678."""
    number = float(text)
    if repr(number) == text:
        return number
    try:
        same_digits = Decimal(text).as_tuple() == Decimal(repr(number)).as_tuple()
    except ArithmeticError:
        return text
    if not math.isfinite(number):
        return text
    return number if same_digits else TypedFloat(text)


def typed_int(text: str) -> int | str:
    return int(text) if len(text) <= MAX_DIGITS else text


def plain(value: Any) -> Any:
    """A copy in which every number is an ordinary one."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return float(value) if isinstance(value, TypedFloat) else value


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    return True
