"""Which of the things in a user's file are its tools."""

import inspect
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

Warn = Callable[[str], None]
_USUAL_NAMES = ("mcp", "server", "app")


class Unfit(Exception):
    """The file, or a tool in it, cannot be served. The message says why."""


def is_a(value: object, library: str, *classes: str) -> bool:
    """An `isinstance` that imports nothing, and wakes no lazy object."""
    return any(
        kind.__name__ in classes and str(kind.__module__).partition(".")[0] == library for kind in type(value).__mro__
    )


def is_langchain_tool(value: object) -> bool:
    return hasattr(type(value), "tool_call_schema")


def name_of(tool: Any) -> str:
    return str(tool.name if is_langchain_tool(tool) else getattr(tool, "__name__", ""))


def server_in(module: ModuleType, path: Path, warn: Warn) -> Any:
    """The file's server, on the official SDK or on the fastmcp package. None if it has none."""
    named = {
        name: value
        for name, value in vars(module).items()
        if is_a(value, "mcp", "FastMCP", "MCPServer") or is_a(value, "fastmcp", "FastMCP")
    }
    if not named:
        if any(type(value).__name__ in ("FastMCP", "MCPServer", "Server") for value in vars(module).values()):
            raise Unfit(f"{path} holds a server that --tools cannot run. Name its command in a file for --mcp-config.")
        return None
    chosen = next((name for name in _USUAL_NAMES if name in named), next(iter(named)))
    others = [name for name, value in named.items() if value is not named[chosen]]
    if others and chosen not in _USUAL_NAMES:
        raise Unfit(f"{path} holds several servers: {', '.join(named)}. Name the one to serve 'mcp'.")
    if others := others + [name for name, value in vars(module).items() if is_langchain_tool(value)]:
        warn(f"{path.name} offers its server '{chosen}'. Left out, unless that serves them: {', '.join(others)}.")
    return named[chosen]


def tools_in(module: ModuleType, path: Path, warn: Warn) -> list[tuple[str, Any]]:
    """The functions and LangChain tools to offer, each with its name."""
    public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
    own = {name: value for name, value in public.items() if _is_function(value) and value.__module__ == module.__name__}
    # By its class's name, a tool of another framework: it cannot be offered, but is named.
    seen = own | {name: value for name, value in public.items() if _is_tool_object(value)}
    exported = {name: value for name, value in vars(module).items() if name in (vars(module).get("__all__") or ())}
    exported_tools = {
        name: value for name, value in exported.items() if _is_function(value) or is_langchain_tool(value)
    }
    langchain = {name: value for name, value in public.items() if is_langchain_tool(value)}
    if listed := _list_in(exported if exported_tools else public):
        what, items = f"its list {listed}", public.get(listed, ())
        offered = [(_listed_name(item, public), item) for item in items if _can_be_listed(item)]
        seen |= {f"{listed}[{at}]": item for at, item in enumerate(items) if not _can_be_listed(item)}
    elif exported:
        what, offered = "what its __all__ names", list(exported_tools.items())
    elif not own or any(_is_written_in(module, tool) for tool in langchain.values()):
        what, offered = "its LangChain tools", list(langchain.items())
    else:
        what, offered = "its public functions", list(own.items())
    # A LangChain tool has a name of its own, and may be bound to two variables.
    named = {(name_of(tool) if is_langchain_tool(tool) else name, id(tool)): tool for name, tool in offered}
    used = {id(part) for tool in named.values() for part in (tool, function_of(tool))}
    left_out = ", ".join(name for name, value in seen.items() if id(value) not in used)
    if not named:
        hint = f" Left out: {left_out}." if left_out else ""
        raise Unfit(f"{path} has neither a FastMCP server nor a public function or LangChain tool.{hint}")
    name, count = Counter(name for name, _ in named).most_common(1)[0]
    if count > 1:
        raise Unfit(f"{count} of the tools in {path} are named '{name}'.")
    if left_out:
        warn(f"{path.name} offers {what}. Left out: {left_out}.")
    return [(name, tool) for (name, _), tool in named.items()]


def function_of(tool: Any) -> Any:
    """The user's code behind a tool."""
    if not is_langchain_tool(tool):
        return tool
    return getattr(tool, "coroutine", None) or getattr(tool, "func", None) or tool._run


def _list_in(values: Mapping[str, Any]) -> str | None:
    """`TOOLS`, unless it is data. `tools` is so common a name that it takes a LangChain tool to count."""
    for name, marks_it in (("TOOLS", _can_be_listed), ("tools", is_langchain_tool)):
        if isinstance(items := values.get(name), list | tuple) and any(map(marks_it, items)):
            return name
    return None


def _listed_name(tool: Any, public: Mapping[str, Any]) -> str:
    """A function made by a lambda, or by a decorator without `wraps`, goes by its variable."""
    variables = [name for name, value in public.items() if value is tool]
    return variables[0] if variables and name_of(tool) not in variables else name_of(tool)


def _can_be_listed(value: Any) -> bool:
    return is_langchain_tool(value) or _is_function(value) or inspect.ismethod(value)


def _is_function(value: Any) -> bool:
    return callable(value) and inspect.isfunction(inspect.unwrap(value))


def _is_tool_object(value: Any) -> bool:
    return is_langchain_tool(value) or type(value).__name__.endswith("Tool")


def _is_written_in(module: ModuleType, tool: Any) -> bool:
    return getattr(function_of(tool), "__module__", None) == module.__name__
