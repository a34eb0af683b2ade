"""Whether one argument is among its accepted values, by the rules of the Berkeley Function Calling Leaderboard.

The rules are kept as they are, odd corners too, so that scores can be set beside the leaderboard's.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

OPTIONAL = ""
"""Among the accepted values, this lets a parameter or a key be left out."""

TYPES: dict[str, type] = {
    "string": str,
    "any": str,
    "integer": int,
    "float": float,
    "boolean": bool,
    "array": list,
    "tuple": list,
    "dict": dict,
}
_LOOSE = str.maketrans("'", '"', " ,./-_*^")


def value_fault(value: Any, schema: Mapping[str, Any], accepted: Sequence[Any]) -> str | None:
    """What is wrong with the argument, or None."""
    declared = TYPES[schema["type"]]
    item_type = TYPES[schema["items"]["type"]] if declared is list and "items" in schema else None
    if declared is float and type(value) is int:
        with suppress(OverflowError):
            value = float(value)
    if not _has_type(value, declared, accepted):
        return f"is not of the type {schema['type']}"
    if item_type and type(value) is list and not _items_have_type(value, item_type, accepted):
        return f"has an item that is not of the type {schema['items']['type']}"
    if _gold_type(accepted) not in (declared, None):  # such as a variable's name in place of a list
        right = value in accepted
    else:
        right = any(_equals(value, option, item_type) for option in accepted)
    return None if right else "has the wrong value"


def _gold_type(accepted: Sequence[Any]) -> type | None:
    return next((type(option) for option in accepted if option != OPTIONAL), None)


def _has_type(value: Any, declared: type, accepted: Sequence[Any]) -> bool:
    return type(value) in (declared, _gold_type(accepted))


def _items_have_type(items: list[Any], declared: type, accepted: Sequence[Any]) -> bool:
    gold_lists = [option if isinstance(option, list) else [] for option in accepted]
    return any(all(_has_type(item, declared, gold_items) for item in items) for gold_items in gold_lists)


def _equals(value: Any, option: Any, item_type: type | None) -> bool:
    if isinstance(value, dict):
        return _dict_equals(value, option)
    if not isinstance(value, list):
        return _scalar_equals(value, option)
    items = [] if option == OPTIONAL else option
    if not isinstance(items, list) or len(items) != len(value):
        return False
    return all(map(_dict_equals if item_type is dict else _scalar_equals, value, items))


def _dict_equals(value: Any, option: Any) -> bool:
    """Each key of the gold has its own list of accepted values."""
    if not isinstance(value, dict) or not isinstance(option, dict) or not value.keys() <= option.keys():
        return False
    for key, listed in option.items():
        accepted = listed if isinstance(listed, list) else [listed]
        if not (any(_scalar_equals(value[key], one) for one in accepted) if key in value else OPTIONAL in accepted):
            return False
    return True


def _scalar_equals(value: Any, option: Any) -> bool:
    """Strings are compared loosely; whatever lies deeper is compared as it is."""
    if isinstance(value, str) and isinstance(option, str):
        return value.translate(_LOOSE).lower() == option.translate(_LOOSE).lower()
    return bool(value == option)
