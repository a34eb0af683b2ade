"""Finds the object that `module:object` or `FILE.py:object` names."""

import importlib
import itertools
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from tooltrial.system.errors import InputError, describe
from tooltrial.system.names import did_you_mean

_load_numbers = itertools.count()


def load_object(target: str) -> Any:
    place, _, name = target.rpartition(":")
    if not place or not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"Name the agent as http(s)://URL, module:object or FILE.py:object, not '{target}'.")
    found: Any = _load(place)
    for part in name.split("."):
        if not hasattr(found, part):
            raise InputError(f"{place} has nothing named '{name}'.{did_you_mean(part, dir(found))}")
        found = getattr(found, part)
    return found


def _load(place: str) -> ModuleType:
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
        raise InputError(f"The agent in {place} failed to load: {describe(error)}") from None


def _run_file(path: Path) -> ModuleType:
    module = ModuleType(f"tooltrial_user_agent_{next(_load_numbers)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and type hints look their module up there
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
