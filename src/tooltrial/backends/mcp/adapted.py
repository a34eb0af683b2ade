"""What the mcp and native backends share: tools made by langchain-mcp-adapters, and one handling of their results."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from mcp import ClientSession, McpError, types

from tooltrial.backends.base import Backend, ToolResult
from tooltrial.backends.mcp.output_schema import OutputSchema
from tooltrial.backends.mcp.results import flatten
from tooltrial.records.tools import ToolDefinition

if TYPE_CHECKING:
    from langchain_core.tools import StructuredTool
    from langchain_mcp_adapters.interceptors import MCPToolCallRequest

_NO_CONTENT = types.CallToolResult(content=[])


@dataclass
class _Exchange:
    """Travels as the adapter's `runtime`. As keyword arguments, names such as `config` and `runtime` would be lost."""

    args: dict[str, Any]
    meta: Mapping[str, str]
    result: types.CallToolResult = field(init=False)


class _AdaptedTool:
    def __init__(self, backend: "AdaptedBackend", tool: types.Tool) -> None:
        self._backend = backend
        self._tool = tool
        self._output_schema = OutputSchema(tool.outputSchema)

    @cached_property
    def _langchain_tool(self) -> "StructuredTool":
        from langchain_mcp_adapters.tools import convert_mcp_tool_to_langchain_tool

        session = cast(ClientSession, self._backend)  # never used: the interceptor sends the call
        tool = convert_mcp_tool_to_langchain_tool(session, self._tool, tool_interceptors=[self._intercept])
        return cast("StructuredTool", tool)

    async def call(self, args: dict[str, Any], meta: Mapping[str, str]) -> ToolResult:
        exchange = _Exchange(args, meta)
        assert self._langchain_tool.coroutine is not None
        try:
            await self._langchain_tool.coroutine(runtime=exchange)
        except McpError as error:
            return ToolResult(error.error.message, is_error=True)
        result = flatten(exchange.result)
        if not result.is_error and (mismatch := self._output_schema.mismatch(result.structured)):
            return ToolResult(mismatch, is_error=True, signals=result.signals)
        return result

    async def _intercept(self, request: "MCPToolCallRequest", handler: object) -> types.CallToolResult:
        """The adapter's own handler sends no `_meta`, drops the result's, and raises on audio."""
        exchange = cast(_Exchange, request.runtime)
        fields = {"name": request.name, "arguments": exchange.args, "_meta": dict(exchange.meta) or None}
        call = types.CallToolRequest(params=types.CallToolRequestParams.model_validate(fields))
        exchange.result = await self._backend.send_call(call)
        return _NO_CONTENT


class AdaptedBackend(Backend):
    _tools: dict[str, _AdaptedTool]

    @classmethod
    def preload(cls) -> None:
        import_module("langchain_mcp_adapters.tools")

    @abstractmethod
    async def fetch_tools(self) -> list[types.Tool]: ...

    @abstractmethod
    async def send_call(self, request: types.CallToolRequest) -> types.CallToolResult: ...

    async def list_tools(self) -> list[ToolDefinition]:
        tools = {tool.name: tool for tool in await self.fetch_tools()}
        self._tools = {name: _AdaptedTool(self, tool) for name, tool in tools.items()}
        return [
            ToolDefinition(
                name=tool.name,
                description=tool.description or "",
                input_schema=tool.inputSchema,
                output_schema=tool.outputSchema,
                annotations=tool.annotations.model_dump(exclude_none=True) if tool.annotations else {},
            )
            for tool in tools.values()
        ]

    async def call(self, name: str, args: dict[str, Any], meta: Mapping[str, str]) -> ToolResult:
        if name not in self._tools:
            return ToolResult(f"The server no longer offers '{name}'.", is_error=True)
        return await self._tools[name].call(args, meta)
