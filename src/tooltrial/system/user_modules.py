"""Loads a user's module, or runs their `FILE.py` afresh as one."""

import importlib
from pathlib import Path
from types import ModuleType
from typing import Any

from tooltrial.system.errors import InputError, describe, did_you_mean
from tooltrial.system.python_files import place_of, run_file, search_last


def load_module(place: str, holding: str, if_missing: str = "") -> ModuleType:
    """`holding` names what the user keeps there, and `if_missing` what to do when an import fails."""
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise InputError(f"There is no Python file at {place}.")
    try:
        if is_file:
            return run_file(Path(place).resolve())
        search_last(Path.cwd())
        return importlib.import_module(place)
    except (Exception, SystemExit) as error:
        where = place_of(error, place)
        hint = f" {if_missing}" if isinstance(error, ImportError) else ""
        raise InputError(f"The {holding} in {where} failed to load: {describe(error)}{hint}".rstrip()) from None


def load_object(target: str, holding: str) -> Any:
    """What `module:object` or `FILE.py:object` names."""
    place, _, name = target.rpartition(":")
    found: Any = load_module(place, holding)
    for part in name.split("."):
        if not hasattr(found, part):
            raise InputError(f"{place} has nothing named '{name}'.{did_you_mean(part, dir(found))}")
        found = getattr(found, part)
    return found
