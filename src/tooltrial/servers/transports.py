"""Serves a registry over stdio, streamable HTTP or SSE."""

import socket
import sys
from typing import Any, Literal, TextIO

import anyio
from mcp.server.fastmcp import FastMCP
from mcp.server.stdio import stdio_server

from tooltrial.system.errors import InputError

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


async def serve_stdio(server: FastMCP[Any], protocol: TextIO) -> None:
    low_level = server._mcp_server
    async with stdio_server(stdout=anyio.wrap_file(protocol)) as (incoming, outgoing):
        await low_level.run(incoming, outgoing, low_level.create_initialization_options())


async def serve_http(server: FastMCP[Any], transport: Literal["http", "sse"], host: str, port: int) -> None:
    import uvicorn

    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
    if host not in _LOOPBACK:
        print(f"Warning: anyone who can reach {host} can call these tools; there is no login.", file=sys.stderr)
    app, path = _app_of(server, transport, host)
    address = f"[{host}]" if ":" in host else host
    print(f"Serving at http://{address}:{listener.getsockname()[1]}{path}", file=sys.stderr, flush=True)
    await uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)).serve([listener])


def _app_of(server: Any, transport: Literal["http", "sse"], host: str) -> tuple[Any, str]:
    if not isinstance(server, FastMCP):  # the fastmcp package's, which checks the Host header only if it is asked to
        app = server.http_app(transport=transport, host_origin_protection="auto")
        return app, app.state.path
    if host not in _LOOPBACK:
        server.settings.transport_security = None  # it would accept only loopback names in the Host header
    if transport == "http":
        return server.streamable_http_app(), server.settings.streamable_http_path
    return server.sse_app(), server.settings.sse_path
