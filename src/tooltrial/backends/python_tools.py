"""A user's tools in Python, as the server that holds them."""

import inspect
import json
import os
import shutil
import subprocess
import sys
import traceback
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from tooltrial.records.tools import ServerSpec
from tooltrial.servers import portable
from tooltrial.servers.portable.contents import name_of
from tooltrial.system.errors import InputError
from tooltrial.system.redaction import redact_message

_REGISTRY = "tooltrial.servers.user_tools:build"
_PORTABLE_CHILD = str(Path(portable.__file__).with_name("__main__.py"))
_IMPORT_SECONDS = 60


def server_for(tools: Path | str | Sequence[Any], python: Path | str | None = None) -> ServerSpec:
    """A list runs on any backend if another process can import all of it, and else only natively."""
    if isinstance(tools, Path | str):
        path = Path(tools).resolve()
        if path.suffix != ".py" or not path.is_file():
            raise InputError(f"--tools needs a Python file, and {tools} is none.")
        return ServerSpec(name=path.stem, registry=str(path), python=_interpreter_for(path, python))
    if python:
        raise InputError("python runs a file of tools, and tools is a list of objects. Give the file's path.")
    for tool in tools:
        if name_of(tool) in ("", "<lambda>") or inspect.isclass(tool) or inspect.ismodule(tool):
            raise InputError(f"tools takes functions with a name, and LangChain tools. {tool!r:.80} is neither.")
    name, count = Counter(map(name_of, tools)).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} of the tools are named '{name}'.")
    homes = dict(filter(None, map(_home_of, tools)))
    if len(homes) < len(tools):
        return ServerSpec(name="tools", registry=_REGISTRY, objects=list(tools))
    settings = {"objects": json.dumps(list(homes)), "folders": json.dumps(sorted(set(homes.values())))}
    return ServerSpec(name="tools", registry=_REGISTRY, settings=settings)


def command_for(spec: ServerSpec) -> list[str]:
    """What serves a registry over stdio."""
    return [spec.python, _PORTABLE_CHILD] if spec.python else [sys.executable, "-P", "-m", "tooltrial.servers"]


def import_failure(path: Path) -> str:
    """Why our interpreter cannot import the file; empty if it can."""
    return _import_failure(path, path.stat().st_mtime_ns)


@cache
def _import_failure(path: Path, modified: int) -> str:
    """Tried in a process of its own, since a file that fails half-way leaves its modules behind."""
    command, quiet = [sys.executable, _PORTABLE_CHILD, str(path)], subprocess.DEVNULL
    try:
        tried = subprocess.run(command, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet, timeout=_IMPORT_SECONDS)
    except subprocess.TimeoutExpired:
        return ""  # the server's start reports that
    return redact_message(tried.stdout.decode(errors="replace").strip().partition("\n")[0])


def _interpreter_for(path: Path, named: Path | str | None) -> str | None:
    """None stands for ours."""
    python = _found(named) if named else _of_project(path)
    if python is None or _is_ours(python) or not (named or import_failure(path)):
        return None
    return str(python)


def _found(named: Path | str) -> Path:
    """Links are not followed: a venv's python is one, and what it leads to has none of the venv's packages."""
    path = Path(named).expanduser().absolute()
    if found := shutil.which(path / "bin" / "python") or shutil.which(path) or shutil.which(named):
        return Path(found).absolute()
    raise InputError(f"--python needs a Python interpreter, or a virtual environment's folder, and {named} is neither.")


def _of_project(path: Path) -> Path | None:
    """The nearest .venv at or above the file, within its repository. Another user's, as in /tmp, is not run."""
    for folder in path.parents:
        python = folder / ".venv" / "bin" / "python"
        if os.access(python, os.X_OK) and (folder / ".venv").stat().st_uid in (os.getuid(), path.stat().st_uid):
            return python
        if (folder / ".git").exists():
            break
    return None


def _is_ours(python: Path) -> bool:
    return python.parent.samefile(Path(sys.executable).parent) and python.samefile(sys.executable)


def _home_of(tool: Any) -> tuple[str, str] | None:
    """Its `module:name`, and the folder to import that from.

    A script, or a module that is opening the agent as it loads, is no home: each import would start another server.
    """
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool
    module = sys.modules.get(getattr(function, "__module__", ""))
    if module is None or not getattr(module, "__file__", None):
        return None
    name = next((name for name, value in vars(module).items() if value is tool), None)
    path, parts = Path(str(module.__file__)).absolute().with_suffix(""), tuple(module.__name__.split("."))
    path = path.parent if path.name == "__init__" else path
    is_loading = any(
        frame.f_code.co_name == "<module>" and f"{module.__name__}.".startswith(f"{frame.f_globals.get('__name__')}.")
        for frame, _ in traceback.walk_stack(None)
    )
    if name is None or is_loading or path.parts[-len(parts) :] != parts or parts == ("__main__",):
        return None
    return f"{module.__name__}:{name}", str(path.parents[len(parts) - 1])
