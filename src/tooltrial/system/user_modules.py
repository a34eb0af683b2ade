"""Loads a user's module, or runs their `FILE.py` afresh as one."""

import importlib
import itertools
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from tooltrial.system.errors import InputError, describe, did_you_mean

_load_numbers = itertools.count()


def load_module(place: str, holding: str, if_missing: str = "") -> ModuleType:
    """`holding` names what the user keeps there, and `if_missing` what to do when an import fails."""
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise InputError(f"There is no Python file at {place}.")
    folder = str(Path(place).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that a file of the user's shadows no library of ours
    importlib.invalidate_caches()
    try:
        return _run_file(Path(place).resolve()) if is_file else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        file = str(Path(place).resolve())
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        where = f"{place}, line {lines[-1]}" if lines else place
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


def _run_file(path: Path) -> ModuleType:
    module = ModuleType(f"tooltrial_user_module_{next(_load_numbers)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and type hints look their module up there
    # Compiled here because a cached .pyc can outlive an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
