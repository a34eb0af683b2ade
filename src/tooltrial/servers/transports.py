"""Serves a registry over stdio, streamable HTTP or SSE."""

import os
import socket
import sys
from typing import Any, Literal, TextIO

import anyio
from mcp.server.fastmcp import FastMCP
from mcp.server.stdio import stdio_server

from tooltrial.system.errors import InputError

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def claim_stdout() -> TextIO:
    """Keep stdout for the protocol: whatever a tool prints goes to stderr from here on."""
    sys.stdout.flush()
    protocol = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(2, 1)
    return protocol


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
        server.settings.transport_security = None  # it would accept only loopback names in the Host header
        print(f"Warning: anyone who can reach {host} can call these tools; there is no login.", file=sys.stderr)
    if transport == "http":
        app, path = server.streamable_http_app(), server.settings.streamable_http_path
    else:
        app, path = server.sse_app(), server.settings.sse_path
    address = f"[{host}]" if ":" in host else host
    print(f"Serving at http://{address}:{listener.getsockname()[1]}{path}", file=sys.stderr, flush=True)
    await uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)).serve([listener])
