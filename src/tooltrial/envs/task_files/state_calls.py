"""A task's `setup_calls` and `check_calls`."""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from tooltrial.envs.task_files.field_names import folded
from tooltrial.envs.task_files.labels import json_in
from tooltrial.records.state import CheckCall, SetupCall
from tooltrial.system.errors import describe_invalid
from tooltrial.system.text_files.values import plain

_FIELDS = {"setupcalls": ("setup_calls", SetupCall), "checkcalls": ("check_calls", CheckCall)}
_KEYS = {"name": "tool", "arguments": "args"}


def take_state_calls(fields: dict[str, Any], others: dict[str, Any]) -> None:
    """Moves them into the fields where they have the shape. Files had such columns before they were fields."""
    for name in [name for name in others if folded(name) in _FIELDS]:
        field, kind = _FIELDS[folded(name)]
        if field not in fields:
            with suppress(ValueError):
                fields[field] = _calls(others[name], kind) or None
                del others[name]


def why_not_calls(name: str, value: Any) -> str | None:
    """Why metadata under one of the two names did not become the field; None for any other name."""
    if folded(name) not in _FIELDS:
        return None
    try:
        _calls(value, _FIELDS[folded(name)][1])
    except ValueError as error:
        return str(error)
    return "it is given as metadata"


def _calls(value: Any, kind: type[SetupCall]) -> list[SetupCall]:
    if isinstance(value, str):
        value = json_in(value) if value.strip() else None
    calls = []
    for number, given in enumerate([] if value is None else value if isinstance(value, list) else [value], 1):
        try:
            calls.append(kind.model_validate(_fields_of(given)))
        except ValidationError as error:
            raise ValueError(f"in call {number}, {describe_invalid(error, kind)}") from None
    return calls


def _fields_of(given: Any) -> Any:
    if not isinstance(given, dict):
        raise ValueError('it must be a list of calls such as {"tool": "add", "args": {"a": 1}}')
    call = {_KEYS.get(folded(key), folded(key)): value for key, value in given.items()}
    if len(call) < len(given):
        raise ValueError("a call has one key under two names")
    args = call.get("args")
    return plain(call | {"args": json_in(args) if isinstance(args, str) else {} if args is None else args})
