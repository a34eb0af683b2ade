"""The HTTP transports. At an error status the SDK ends the whole session; here only that request fails."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import httpx
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from tooltrial.backends.base import CallRefused, ToolResult
from tooltrial.backends.mcp.stdio import Streams
from tooltrial.models.failures import retry_after
from tooltrial.records.tools import ServerSpec
from tooltrial.servers.signals import Signals
from tooltrial.system.redaction import redact_message
from tooltrial.system.terminal import one_line


@asynccontextmanager
async def over_http(spec: ServerSpec, fail: Callable[[int, Exception], None]) -> AsyncIterator[Streams]:
    """`fail` is told the id of each request that got an error status."""

    async def divert(response: httpx.Response) -> None:
        if response.is_error and response.request.method == "POST":
            await response.aread()
            sent = json.loads(response.request.content)
            if "method" in sent and "id" in sent:
                refusal = httpx.Response(
                    response.status_code,
                    headers={"retry-after": response.headers.get("retry-after", "")},
                    text=response.text,
                )
                fail(sent["id"], httpx.HTTPStatusError("", request=response.request, response=refusal))
            response.status_code = httpx.codes.ACCEPTED

    assert spec.url is not None
    # Our own deadlines apply: a quiet stream is no failure, and a wait for a connection would pass for latency.
    limits = httpx.Limits(max_connections=None)
    client = httpx.AsyncClient(headers=spec.headers, timeout=None, limits=limits, event_hooks={"response": [divert]})
    if spec.transport == "sse":
        async with sse_client(spec.url, httpx_client_factory=lambda *_, **__: client) as streams:
            yield streams
    else:
        async with client, streamable_http_client(spec.url, http_client=client) as (incoming, outgoing, _):
            yield incoming, outgoing


def outcome_of(response: httpx.Response) -> ToolResult | CallRefused:
    """What an error status means for a call. One is sent again only if the server says that it did not take it."""
    status, pause = response.status_code, retry_after(response.headers)
    said = f"answered HTTP {status}. {one_line(redact_message(response.text), 300)}".strip()
    if status == 401:
        return ToolResult("", signals=Signals(fatal=f"it {said} Its credentials have expired, or were withdrawn."))
    if status == 404 or (status == 400 and "session" in said.lower()):
        return CallRefused(said, "turned_away", 2, 0.0, ends_session=True)
    if status == 429:
        return CallRefused(said, "outage", 7, pause)
    if status in (403, 503):
        return CallRefused(said, "turned_away", 3 if status == 503 else 0, pause)
    if status in (502, 504):  # a gateway's word, which does not say what the server did
        return CallRefused(said, "in_flight")
    return ToolResult(f"The server {said}", is_error=True)
