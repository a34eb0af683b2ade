"""The native backend: the same registry as over MCP, called in process."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any, cast

from mcp import types
from mcp.server.lowlevel.server import request_ctx
from mcp.shared.context import RequestContext

from tooltrial.backends.base import ToolResult
from tooltrial.backends.mcp.owner import OwnedContext
from tooltrial.backends.mcp.results import McpShapedBackend, signals_of, text_of
from tooltrial.records.tools import ServerInfo
from tooltrial.servers.registry import load_registry
from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import InputError


class _SilentSession:
    """Stands in for the client when a tool logs or reports progress through its Context."""

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("send_"):
            raise AttributeError(f"{name} needs an MCP client, and this tool was called natively")
        return lambda *args, **kwargs: asyncio.sleep(0)


class NativeBackend(McpShapedBackend):
    _lifespan: OwnedContext[Any] | None = None

    async def open(self) -> ServerInfo:
        spec = self.spec
        if spec.registry is None:
            raise InputError(f"The server '{spec.name}' is no Python file of tools, so it cannot be called natively.")
        registry = spec.registry
        self._server = await in_thread(lambda: load_registry(registry, spec.settings, self.completer, spec.objects))
        low_level = self._server._mcp_server
        self._lifespan = OwnedContext(low_level.lifespan(low_level))
        self._context: RequestContext[Any, Any, Any] = RequestContext(
            request_id=0, meta=None, session=_SilentSession(), lifespan_context=await self._lifespan.enter()
        )
        return ServerInfo(name=spec.name, reported_name=self._server.name, version=low_level.version)

    async def fetch_tools(self) -> list[types.Tool]:
        return await self._server.list_tools()

    async def send_call(self, tool: types.Tool, args: dict[str, Any], meta: Mapping[str, str]) -> ToolResult:
        # A copy, as over the wire: a tool that changes its arguments must not change the trace.
        request = types.CallToolRequest(params=types.CallToolRequestParams(name=tool.name, arguments=deepcopy(args)))
        token = request_ctx.set(self._context)
        try:
            reply = await self._server._mcp_server.request_handlers[types.CallToolRequest](request)
        finally:
            request_ctx.reset(token)
        result = cast(types.CallToolResult, reply.root)
        return ToolResult(text_of(result), result.isError, result.structuredContent, signals_of(result))

    async def close(self) -> None:
        if self._lifespan is not None:
            with suppress(Exception):
                await self._lifespan.leave()
