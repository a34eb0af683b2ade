"""Sees to it that every request over HTTP gets an answer that the SDK can read, or fails."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing

import httpx
from httpx_sse import EventSource, ServerSentEvent
from mcp import McpError, types
from mcp.client.streamable_http import DEFAULT_RECONNECTION_DELAY_MS, MAX_RECONNECTION_ATTEMPTS

from tooltrial.backends.mcp.replies import CUT_OFF, broken_reply, error_reply, mend, read_message
from tooltrial.records.tools import ServerSpec
from tooltrial.system.errors import describe
from tooltrial.system.terminal import one_line

RESUME_SECONDS = 3.0
"""For a server to take up a stream again, beyond the pauses that it asked for."""


class ReplyMender:
    """A response hook of httpx. `fail` is told the id of each request whose reply broke off."""

    def __init__(self, spec: ServerSpec, fail: Callable[[int, Exception], None]) -> None:
        self._posts_are_answered = spec.transport != "sse"
        self._fail = fail
        self._interrupted: dict[str, tuple[int, asyncio.TimerHandle]] = {}

    async def __call__(self, response: httpx.Response) -> None:
        if not response.is_success or response.status_code == httpx.codes.ACCEPTED:
            return
        request_id = self._request_behind(response.request)
        is_stream = response.headers.get("content-type", "").startswith("text/event-stream")
        if request_id is None and not is_stream:
            return
        original = httpx.Response(
            response.status_code, headers=response.headers, stream=response.stream, request=response.request
        )
        response.headers.pop("content-encoding", None)
        if is_stream:
            response.stream = _Body(self._events(original, request_id), original)
        else:
            response.headers["content-type"] = "application/json"
            response.stream = _Body(_whole(original, request_id), original)

    def _request_behind(self, request: httpx.Request) -> int | None:
        if resumed := self._interrupted.pop(request.headers.get("last-event-id", ""), None):
            resumed[1].cancel()
            return resumed[0]
        if not (self._posts_are_answered and request.headers.get("content-type") == "application/json"):
            return None
        sent = json.loads(request.read() or "{}")
        return sent.get("id") if "method" in sent else None

    async def _events(self, response: httpx.Response, request_id: int | None) -> AsyncGenerator[bytes, None]:
        """The SDK stops reading at a request's result, so a stream that ends here had none."""
        last_id, pause = response.request.headers.get("last-event-id", ""), DEFAULT_RECONNECTION_DELAY_MS
        cause = ""
        try:
            async with aclosing(EventSource(response).aiter_sse()) as events:
                async for event in events:
                    data = _readable(event.data, request_id) if event.event == "message" else event.data
                    if event.data and (data is None or event.event == "error"):
                        cause = f" It had sent: {one_line(event.data, 200)}"
                    last_id, pause = event.id or last_id, event.retry or pause
                    yield _written(event, data or "")
        except httpx.RequestError as error:
            if request_id is None:
                raise
            cause = cause or f" The connection broke: {describe(error)}."
        if request_id is None:
            return
        message = f"ended its event stream before the result.{cause}"
        failure = McpError(types.ErrorData(code=CUT_OFF, message=message))
        if not last_id:
            self._fail(request_id, failure)
            return
        # The SDK asks for the rest of a stream whose events have ids, and gives up without a word.
        patience = MAX_RECONNECTION_ATTEMPTS * pause / 1000 + RESUME_SECONDS
        timer = asyncio.get_running_loop().call_later(patience, self._fail, request_id, failure)
        self._interrupted[last_id] = request_id, timer


async def _whole(response: httpx.Response, request_id: int | None) -> AsyncGenerator[bytes, None]:
    try:
        text = (await response.aread()).decode("utf-8-sig", errors="replace")
    except httpx.RequestError as error:
        yield error_reply(CUT_OFF, f"broke off its reply: {describe(error)}.", request_id).encode()
        return
    reply = _readable(text, request_id)
    if reply is None:  # such as a proxy's page, so perhaps not the server's doing
        said = one_line(text, 200) or "(nothing)"
        reply = error_reply(CUT_OFF, f"sent something that is no MCP reply: {said}", request_id)
    yield reply.encode()


def _readable(text: str, request_id: int | None) -> str | None:
    """Whatever reply comes back on a request's own connection is meant for that request."""
    mended = text
    if (message := read_message(text)) is None:
        message = read_message(mended := mend(text, request_id) or "")
    if message is None:
        return None
    match message.root:
        case _ if request_id is None:
            pass
        case types.JSONRPCError(id=given, error=refusal) if str(given) != str(request_id):
            return error_reply(refusal.code, refusal.message, request_id)
        case types.JSONRPCResponse(id=given) if str(given) != str(request_id):
            return broken_reply("has the id of another request", text, request_id)
    return mended


def _written(event: ServerSentEvent, data: str) -> bytes:
    fields = [("event", event.event), ("id", event.id), ("retry", event.retry)]
    lines = [f"{name}: {value}\n" for name, value in fields if value not in (None, "")]
    return "".join([*lines, *(f"data: {line}\n" for line in data.split("\n")), "\n"]).encode()


class _Body(httpx.AsyncByteStream):
    def __init__(self, chunks: AsyncGenerator[bytes, None], original: httpx.Response) -> None:
        self._chunks, self._original = chunks, original

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._chunks

    async def aclose(self) -> None:
        try:
            await self._chunks.aclose()
        finally:
            await self._original.aclose()
