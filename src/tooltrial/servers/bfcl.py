"""Offers the functions of one BFCL task. BFCL grades the calls alone, so there is nothing behind them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from mcp.server.fastmcp import FastMCP
from mcp.server.fastmcp.exceptions import ToolError
from mcp.types import ContentBlock, TextContent, Tool, ToolAnnotations

from tooltrial.servers.signals import Complete

_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}


def json_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    """BFCL's schema with JSON Schema's names for its types, and nothing else changed."""
    converted = {**schema, "type": _JSON_TYPES.get(schema["type"], schema["type"])}
    if "properties" in schema:
        converted["properties"] = {name: json_schema(inner) for name, inner in schema["properties"].items()}
    if "items" in schema:
        converted["items"] = json_schema(schema["items"])
    return converted


class _FunctionServer(FastMCP[Any]):
    def __init__(self, functions: Sequence[Mapping[str, Any]]) -> None:
        super().__init__("bfcl", log_level="WARNING")
        self._offered = [
            Tool(
                name=function["name"],
                description=function.get("description", ""),
                inputSchema=json_schema(function["parameters"]),
                annotations=ToolAnnotations(readOnlyHint=True, openWorldHint=False),
            )
            for function in functions
        ]

    async def list_tools(self) -> list[Tool]:
        return self._offered

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> Sequence[ContentBlock]:
        if all(tool.name != name for tool in self._offered):
            raise ToolError(f"Unknown tool: {name}")
        return [TextContent(type="text", text=json.dumps({"received": arguments}, ensure_ascii=False))]


def build(settings: Mapping[str, str], complete: Complete | None = None) -> FastMCP[Any]:
    return _FunctionServer(json.loads(settings["functions"]))
