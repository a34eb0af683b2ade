"""Compares a call's arguments with the expected ones, as JSON values."""

import math
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

_ABSENT = object()
_FLOAT_NOISE = 1e-9


def compare_arguments(expected: dict[str, Any], given: dict[str, Any], schema: Schema) -> dict[str, bool]:
    """For each argument that matters, whether it is right. Leaving one out is the same as giving its default."""
    return _compare_members(expected, given, schema, schema)


def same_arguments(first: dict[str, Any], second: dict[str, Any], schema: Schema) -> bool:
    return all(compare_arguments(first, second, schema).values())


def _compare_members(expected: dict[str, Any], given: dict[str, Any], schema: Any, root: Schema) -> dict[str, bool]:
    properties = _keyword(schema, "properties", root)
    verdicts = {}
    for name in expected | given:
        member = properties.get(name) if isinstance(properties, dict) else None
        default = _keyword(member, "default", root)
        right = _same(expected.get(name, default), given.get(name, default), member, root)
        if name in expected or not right:  # spelling out a default earns nothing
            verdicts[name] = right
    return verdicts


def _same(expected: Any, given: Any, schema: Any, root: Schema) -> bool:
    if isinstance(expected, bool) or isinstance(given, bool):
        return expected is given
    if isinstance(expected, int | float) and isinstance(given, int | float):
        return _same_number(expected, given)
    if isinstance(expected, dict) and isinstance(given, dict):
        return all(_compare_members(expected, given, schema, root).values())
    if isinstance(expected, list) and isinstance(given, list):
        items = _keyword(schema, "items", root)
        return len(expected) == len(given) and all(
            _same(left, right, items, root) for left, right in zip(expected, given, strict=True)
        )
    return bool(expected == given)


def _same_number(expected: float, given: float) -> bool:
    if expected % 1 == 0 and given % 1 == 0:
        return expected == given
    try:
        return math.isclose(expected, given, rel_tol=_FLOAT_NOISE)
    except OverflowError:
        return False


def _keyword(schema: Any, name: str, root: Schema) -> Any:
    return next((part[name] for part in _parts(schema, root) if name in part), _ABSENT)


def _parts(schema: Any, root: Schema) -> Iterator[Schema]:
    """A schema, and those that it stands for through local references and alternatives."""
    pending, seen = [schema], set()
    while pending:
        part = pending.pop(0)
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        yield part
        pending.append(_referenced(part.get("$ref"), root))
        for combiner in ("allOf", "anyOf", "oneOf"):
            if isinstance(part.get(combiner), list):
                pending.extend(part[combiner])


def _referenced(reference: object, root: Schema) -> Any:
    if not isinstance(reference, str) or not reference.startswith("#"):
        return None
    target: Any = root
    for step in reference.split("/")[1:]:
        target = target.get(step) if isinstance(target, dict) else None
    return target
