"""Turns a user's Python file, or a list of their functions and LangChain tools, into a FastMCP server."""

import inspect
import json
import logging
import sys
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, cast

from mcp.server.fastmcp import FastMCP
from mcp.server.fastmcp.tools import Tool
from mcp.server.fastmcp.utilities.func_metadata import ArgModelBase, FuncMetadata
from pydantic import ConfigDict, ValidationError

from tooltrial.servers.portable.connections import sharing_connections, warn_of_connection
from tooltrial.servers.portable.contents import Warn, name_of, server_in, tools_in
from tooltrial.servers.portable.functions import Function, as_function, converting
from tooltrial.system.user_modules import load_module, load_object

OF_OBJECTS = "tooltrial.servers.user_tools:build"
_OWN_ENVIRONMENT = "Name its interpreter with --python, or its command in a file for --mcp-config."


def server_from_file(path: Path, warn: Warn) -> FastMCP[Any]:
    """The file's server, else one made of its tools. Each call runs the file anew.

    A server of the fastmcp package passes for a FastMCP: it is built on the same low-level server.
    """
    with sharing_connections(path):
        module = load_module(str(path), "tools", _OWN_ENVIRONMENT)
    server = server_in(module, path, warn)
    warn_of_connection(path, server, warn)
    if server is None:
        return _server_of(path.stem, tools_in(module, path, warn), warn)
    if isinstance(server, FastMCP):
        _keep_strings(server)
    else:
        logging.getLogger("fastmcp").setLevel(logging.CRITICAL)  # it draws a traceback for each error of a tool
    _extend_lifespan(server, path)
    return cast(FastMCP[Any], server)


def server_from_objects(tools: Sequence[Any], warn: Warn) -> FastMCP[Any]:
    return _server_of("tools", ((name_of(tool), tool) for tool in tools), warn)


def build(settings: Mapping[str, str], complete: object = None, warn: Warn = lambda text: None) -> FastMCP[Any]:
    """Tools by `module:name`, with the folders that hold their modules."""
    sys.path += [folder for folder in json.loads(settings["folders"]) if folder not in sys.path]
    return server_from_objects([load_object(target, "tools") for target in json.loads(settings["objects"])], warn)


def _server_of(title: str, named: Iterable[tuple[str, Any]], warn: Warn) -> FastMCP[Any]:
    tools = []
    for name, tool in named:
        with converting(name, title):
            tools.append(_as_tool(as_function(name, tool, warn)))
    server: FastMCP[Any] = FastMCP(title, tools=tools, log_level="WARNING")
    _keep_strings(server)
    return server


class _AnyArguments(ArgModelBase):
    """A LangChain tool checks its own arguments."""

    model_config = ConfigDict(extra="allow")

    def model_dump_one_level(self) -> dict[str, Any]:
        return {"arguments": self.model_extra}


def _as_tool(function: Function) -> Tool:
    if function.schema is None:
        return Tool.from_function(
            function.run, function.name, description=function.description, structured_output=False
        )
    return Tool(
        fn=function.run,
        name=function.name,
        title=None,
        description=function.description or "",
        parameters=function.schema,
        fn_metadata=FuncMetadata(arg_model=_AnyArguments),
        is_async=inspect.iscoroutinefunction(function.run),
        context_kwarg=None,
        annotations=None,
    )


class _StringsKept(FuncMetadata):
    def pre_parse_json(self, data: dict[str, Any]) -> dict[str, Any]:
        """The SDK reads a string as JSON for every type but a bare `str`. Do so only where a string is refused."""
        parsed = super().pre_parse_json(data)
        if parsed != data:
            try:
                self.arg_model.model_validate(data)
            except ValidationError as error:
                refused = {key for finding in error.errors() for key in finding["loc"][:1]}
                return {key: parsed[key] if key in refused else value for key, value in data.items()}
        return data


def _keep_strings(server: FastMCP[Any]) -> None:
    for tool in server._tool_manager.list_tools():
        tool.fn_metadata = _StringsKept(**dict(tool.fn_metadata))


def _extend_lifespan(server: Any, path: Path) -> None:
    """Make the low-level lifespan the whole of the start-up. fastmcp enters its own in `run`, which we do not call."""
    inner = server._mcp_server.lifespan

    @asynccontextmanager
    async def lifespan(low_level: Any) -> AsyncIterator[Any]:
        async with AsyncExitStack() as cleanup:
            if hasattr(server, "_lifespan_manager"):
                await cleanup.enter_async_context(server._lifespan_manager())
            with sharing_connections(path):
                state = await cleanup.enter_async_context(inner(low_level))
            yield state

    server._mcp_server.lifespan = lifespan
