"""One registry of tools for every backend, so that arguments, results, errors and threads are handled alike."""

import json
import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from mcp import types
from mcp.server.fastmcp import FastMCP
from mcp.server.fastmcp.tools import Tool

from tooltrial.servers import user_tools
from tooltrial.servers.portable.connections import turns
from tooltrial.servers.portable.contents import Unfit, Warn
from tooltrial.servers.portable.functions import refuse_variadic
from tooltrial.servers.signals import (
    META_KEY,
    Build,
    Completer,
    Fatal,
    Outage,
    Signals,
    current_signals,
    report_queued,
    reporting,
)
from tooltrial.system.concurrency import in_thread
from tooltrial.system.errors import InputError
from tooltrial.system.tracing import open_tracer
from tooltrial.system.tracing.spans import NO_TRACER, Tracer

CallTool = Callable[[types.CallToolRequest], Awaitable[types.ServerResult]]


def load_registry(
    target: str,
    settings: Mapping[str, str],
    completer: Completer | None,
    objects: Sequence[Any] = (),
    warn: Warn = lambda text: None,
) -> FastMCP[Any]:
    """Build the server that `module:function`, a user's file or their objects describe."""
    try:
        with _root_logger_kept():
            if objects:
                server = user_tools.server_from_objects(objects, warn)
            elif target == user_tools.OF_OBJECTS:
                server = user_tools.build(settings, warn=warn)
            elif target.endswith(".py"):
                server = user_tools.server_from_file(Path(target), warn)
            else:
                build: Build = resolve_name(target)
                server = build(settings, reporting(completer) if completer else None)
        # FastMCP has no public way to reach the tools of a server that exists, or a call's `_meta`.
        for tool in server._tool_manager.list_tools() if isinstance(server, FastMCP) else ():
            refuse_variadic(tool.name, tool.fn)
            _host(tool, Path(target))
    except Unfit as error:
        raise InputError(str(error)) from None
    handlers = server._mcp_server.request_handlers
    call_tool: CallTool = partial(_call_with_signals, handlers[types.CallToolRequest])
    if (tracer := open_tracer()) is not NO_TRACER:
        call_tool = partial(_call_in_span, tracer, call_tool)
    handlers[types.CallToolRequest] = call_tool
    return server


@contextmanager
def _root_logger_kept() -> Iterator[None]:
    """FastMCP's constructor configures the root logger, unless that has a handler."""
    handler = logging.NullHandler()
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)


def _host(tool: Tool, source: Path) -> None:
    """Run a blocking tool in a thread, since FastMCP would run it on the event loop, and catch its signals."""
    function, is_async = tool.fn, tool.is_async

    def blocking(arguments: dict[str, Any]) -> Any:
        if source not in turns:
            return function(**arguments)
        asked = time.perf_counter()
        with turns[source]:
            report_queued(time.perf_counter() - asked)
            return function(**arguments)

    async def hosted(**arguments: Any) -> Any:
        try:
            return await (function(**arguments) if is_async else in_thread(partial(blocking, arguments)))
        except Outage as outage:
            current_signals.get().outage = str(outage)
            raise
        except Fatal as fatal:
            current_signals.get().fatal = str(fatal)
            raise
        except SystemExit as error:
            raise RuntimeError(f"SystemExit: {error}") from None

    tool.fn, tool.is_async = hosted, True


async def _call_with_signals(call_tool: CallTool, request: types.CallToolRequest) -> types.ServerResult:
    signals = Signals()
    token = current_signals.set(signals)
    started = time.perf_counter()
    try:
        reply = await call_tool(request)
    except SystemExit as error:  # in a tool that fastmcp runs
        text = types.TextContent(type="text", text=f"SystemExit: {error}")
        reply = types.ServerResult(types.CallToolResult(content=[text], isError=True))
    finally:
        current_signals.reset(token)
    if isinstance(reply.root, types.CallToolResult):
        _mend_surrogates(reply.root)
    signals.seconds = time.perf_counter() - started
    reply.root.meta = {**(reply.root.meta or {}), META_KEY: signals.model_dump(mode="json", exclude_defaults=True)}
    return reply


def _mend_surrogates(result: types.CallToolResult) -> None:
    """Half a surrogate pair could not be written to the client."""
    for block in result.content:
        if isinstance(block, types.TextContent) and not block.text.isascii():
            text, block.text = block.text, block.text.encode(errors="replace").decode()
            if text != block.text:
                structured = json.dumps(result.structuredContent, ensure_ascii=False, default=str)
                result.structuredContent = json.loads(structured.encode(errors="replace"))


async def _call_in_span(tracer: Tracer, call_tool: CallTool, request: types.CallToolRequest) -> types.ServerResult:
    """Continue the trace that the call's `_meta` names, under OpenTelemetry's MCP conventions."""
    name, meta = request.params.name, request.params.meta
    carrier = meta.model_dump() if meta else {}
    if "traceparent" not in carrier:
        return await call_tool(request)
    with tracer.span(f"tools/call {name}", "SERVER", carrier) as span:
        span.set({"mcp.method.name": "tools/call", "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name})
        reply = await call_tool(request)
        if isinstance(reply.root, types.CallToolResult) and reply.root.isError:
            span.fail("tool_error")
        return reply
