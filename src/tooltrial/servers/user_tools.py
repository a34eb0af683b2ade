"""Turns a user's Python file, or a list of their functions and LangChain tools, into a FastMCP server."""

import inspect
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mcp.server.fastmcp import FastMCP
from mcp.server.fastmcp.tools import Tool
from mcp.server.fastmcp.utilities.func_metadata import ArgModelBase, FuncMetadata
from pydantic import ConfigDict

from tooltrial.system.errors import InputError, describe
from tooltrial.system.user_modules import load_module, load_object

_OWN_ENVIRONMENT = "To run it in an environment of its own, name its command in a file for --mcp-config."


def server_from_file(path: Path) -> FastMCP[Any]:
    """The file's FastMCP server, else one made of its public functions. Each call runs the file anew."""
    module = load_module(str(path), "tools", _OWN_ENVIRONMENT)
    servers = list({id(value): value for value in vars(module).values() if isinstance(value, FastMCP)}.values())
    if len(servers) > 1:
        raise InputError(f"{path} holds {len(servers)} FastMCP servers; --tools needs a file with one.")
    if servers:
        return servers[0]
    for value in vars(module).values():
        if type(value).__name__ in ("FastMCP", "MCPServer", "Server"):
            raise InputError(f"{path} holds a server that is not mcp.server.fastmcp's FastMCP. {_OWN_ENVIRONMENT}")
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
    return _server_of(path.stem, functions.items())


def server_from_objects(tools: Sequence[Any]) -> FastMCP[Any]:
    return _server_of("tools", ((name_of(tool), tool) for tool in tools))


def build(settings: Mapping[str, str], complete: object = None) -> FastMCP[Any]:
    """Tools by `module:name`, with the folders that hold their modules."""
    sys.path += [folder for folder in json.loads(settings["folders"]) if folder not in sys.path]
    return server_from_objects([load_object(target, "tools") for target in json.loads(settings["objects"])])


def name_of(tool: Any) -> str:
    return str(tool.name if _is_langchain_tool(tool) else getattr(tool, "__name__", ""))


def _is_langchain_tool(tool: object) -> bool:
    return hasattr(tool, "tool_call_schema") and not inspect.isclass(tool)


def _server_of(title: str, named: Iterable[tuple[str, Any]]) -> FastMCP[Any]:
    tools = []
    for name, tool in named:
        try:
            if _is_langchain_tool(tool):
                tools.append(_from_langchain(tool))
            else:
                tools.append(Tool.from_function(tool, name, description=inspect.getdoc(tool), structured_output=False))
        except Exception as error:
            raise InputError(f"{name}() in {title} cannot be a tool: {describe(error).splitlines()[0]}") from None
    return FastMCP(title, tools=tools, log_level="WARNING")


class _AnyArguments(ArgModelBase):
    """A LangChain tool checks its own arguments."""

    model_config = ConfigDict(extra="allow")

    def model_dump_one_level(self) -> dict[str, Any]:
        return {"arguments": self.model_extra}


def _from_langchain(tool: Any) -> Tool:
    async def run(arguments: dict[str, Any]) -> Any:
        call = {"type": "tool_call", "id": "call", "name": tool.name, "args": arguments}
        message = await tool.ainvoke(call, {"callbacks": []})  # the agent has told them of this call
        if message.status == "error":
            raise RuntimeError(message.text)
        return str(message.text) or message.content

    schema = tool.tool_call_schema
    parameters = schema if isinstance(schema, dict) else schema.model_json_schema()
    return Tool(
        fn=run,
        name=tool.name,
        title=None,
        description=tool.description,
        parameters={key: value for key, value in parameters.items() if key != "description"},
        fn_metadata=FuncMetadata(arg_model=_AnyArguments),
        is_async=True,
        context_kwarg=None,
        annotations=None,
    )
