"""Loads a user's module, or runs their `FILE.py` afresh as one."""

import importlib
import itertools
import sys
from pathlib import Path
from types import ModuleType

from tooltrial.system.errors import InputError, describe

_load_numbers = itertools.count()


def load_module(place: str, holding: str) -> ModuleType:
    """`holding` names what the user keeps there, for the error message."""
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
        raise InputError(f"The {holding} in {place} failed to load: {describe(error)}") from None


def _run_file(path: Path) -> ModuleType:
    module = ModuleType(f"tooltrial_user_module_{next(_load_numbers)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and type hints look their module up there
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
