"""Continues the trace that a call's `_meta` names, under OpenTelemetry's MCP conventions."""

from typing import Any

from mcp import types
from mcp.server.fastmcp import FastMCP

from tooltrial.system.tracing import open_tracer
from tooltrial.system.tracing.spans import NO_TRACER


def continue_traces(server: FastMCP[Any]) -> None:
    tracer = open_tracer()
    if tracer is NO_TRACER:
        return
    handlers = server._mcp_server.request_handlers
    call_tool = handlers[types.CallToolRequest]

    async def call_in_span(request: types.CallToolRequest) -> types.ServerResult:
        name, meta = request.params.name, request.params.meta
        carrier = meta.model_dump() if meta else {}
        if "traceparent" not in carrier:
            return await call_tool(request)
        with tracer.span(f"tools/call {name}", "SERVER", carrier) as span:
            span.set(
                {"mcp.method.name": "tools/call", "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
            )
            reply = await call_tool(request)
            if isinstance(reply.root, types.CallToolResult) and reply.root.isError:
                span.fail("tool_error")
            return reply

    handlers[types.CallToolRequest] = call_in_span
