"""Finds the object that `module:object` or `FILE.py:object` names."""

from typing import Any

from tooltrial.system.errors import InputError, did_you_mean
from tooltrial.system.user_modules import load_module


def load_object(target: str) -> Any:
    place, _, name = target.rpartition(":")
    if not place or not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"Name the agent as http(s)://URL, module:object or FILE.py:object, not '{target}'.")
    found: Any = load_module(place, "agent")
    for part in name.split("."):
        if not hasattr(found, part):
            raise InputError(f"{place} has nothing named '{name}'.{did_you_mean(part, dir(found))}")
        found = getattr(found, part)
    return found
