"""Turns a user's Python file into a FastMCP server."""

import importlib.util
import inspect
import itertools
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from mcp.server.fastmcp import FastMCP

from tooltrial.system.errors import InputError, describe

_OWN_ENVIRONMENT = "To run it in an environment of its own, name its command in a file for --mcp-config."
_load_numbers = itertools.count()


def server_from_file(path: Path) -> FastMCP[Any]:
    """The file's FastMCP server, else one made of its public functions. Each call runs the file anew."""
    module = _run_file(path)
    servers = list({id(value): value for value in vars(module).values() if isinstance(value, FastMCP)}.values())
    if len(servers) > 1:
        raise InputError(f"{path} holds {len(servers)} FastMCP servers; --tools needs a file with one.")
    if servers:
        return servers[0]
    for value in vars(module).values():
        if type(value).__name__ in ("FastMCP", "MCPServer", "Server"):
            raise InputError(f"{path} holds a server that is not mcp.server.fastmcp's FastMCP. {_OWN_ENVIRONMENT}")
    return _server_of_functions(path, module)


def _run_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"tooltrial_user_tools_{next(_load_numbers)}", path)
    if spec is None or not path.is_file():
        raise InputError(f"There is no Python file at {path}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        # Compiled here because a cached .pyc can outlive an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except ImportError as error:
        raise InputError(f"{path} needs something that is not installed here ({error}). {_OWN_ENVIRONMENT}") from None
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{place} failed to load: {describe(error)}") from None
    return module


def _server_of_functions(path: Path, module: ModuleType) -> FastMCP[Any]:
    exported = getattr(module, "__all__", None)
    functions = {
        name: value
        for name, value in vars(module).items()
        if callable(value)
        and inspect.isfunction(inspect.unwrap(value))
        and (name in exported if exported else not name.startswith("_") and value.__module__ == module.__name__)
    }
    if not functions:
        raise InputError(f"{path} has neither a FastMCP server nor a public function.")
    server: FastMCP[Any] = FastMCP(path.stem, log_level="WARNING")
    for name, function in functions.items():
        try:
            server.add_tool(function, name=name, description=inspect.getdoc(function), structured_output=False)
        except Exception as error:
            raise InputError(f"{name}() in {path} cannot be a tool: {describe(error).splitlines()[0]}") from None
    return server
