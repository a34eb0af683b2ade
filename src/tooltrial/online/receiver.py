"""The OTLP/HTTP endpoint. It answers 200 only once a request's spans are on disk."""

import asyncio
import hmac
import socket
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from tooltrial.online import otlp
from tooltrial.online.otlp import Refusal
from tooltrial.system.errors import InputError

TRACES_PATH = "/v1/traces"
_MAX_HELD_BYTES = 4 * otlp.MAX_REQUEST_BYTES
_MAX_CONNECTIONS = 512
_BODY_SECONDS = 30

Accept = Callable[[bytes, str, str], Awaitable[Counter[str]]]
"""Stores a body, given its media type and encoding, and counts the spans that were refused by the reason."""


class Receiver:
    def __init__(self, accept: Accept, token: str | None, warn: Callable[[str], None]) -> None:
        self._accept = accept
        self._token = token
        self._warn = warn
        self._held_bytes = 0
        routes = [
            Route(TRACES_PATH, self._export, methods=["POST"]),
            Route("/health", lambda _: PlainTextResponse("ok")),
        ]
        config = uvicorn.Config(
            Starlette(routes=routes),
            log_config=None,
            lifespan="off",
            ws="none",
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_keep_alive=75,  # well over an exporter's interval, so that no request meets a closing connection
            timeout_graceful_shutdown=3,
        )
        self._server = _Server(config)

    async def serve(self, listener: socket.socket) -> None:
        await self._server.serve([listener])

    def stop(self) -> None:
        self._server.should_exit = True

    async def _export(self, request: Request) -> Response:
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        try:
            refused = await self._take(request, media_type)
        except Refusal as refusal:
            self._warn(f"A request was refused with HTTP {refusal.status}. {refusal}")
            headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}.get(refusal.status)
            media_type = otlp.PROTOBUF if media_type == otlp.PROTOBUF else otlp.JSON
            return Response(otlp.status_message(media_type, str(refusal)), refusal.status, headers, media_type)
        for reason in refused:
            self._warn(f"Spans were refused: {reason}.")
        return Response(otlp.acknowledgement(media_type, refused.total(), "; ".join(refused)), media_type=media_type)

    async def _take(self, request: Request, media_type: str) -> Counter[str]:
        self._check_sender(request)
        encoding = request.headers.get("content-encoding", "").strip().lower()
        if media_type not in (otlp.PROTOBUF, otlp.JSON) or encoding not in otlp.ENCODINGS:
            raise Refusal(415, f"Send {otlp.PROTOBUF} or {otlp.JSON}, plain or with gzip or deflate.")
        if int(request.headers.get("content-length", 0)) > otlp.MAX_REQUEST_BYTES:
            raise otlp.too_large()
        body = bytearray()
        try:
            await self._read(request, body)
            return await self._accept(bytes(body), media_type, encoding)
        finally:
            self._held_bytes -= len(body)

    async def _read(self, request: Request, body: bytearray) -> None:
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    self._held_bytes += len(chunk)
                    if len(body) > otlp.MAX_REQUEST_BYTES:
                        raise otlp.too_large()
                    if self._held_bytes > _MAX_HELD_BYTES:
                        raise Refusal(503, "Too many large requests are waiting; the sender should retry.")
        except (TimeoutError, ClientDisconnect):
            raise Refusal(408, "The body did not arrive whole.") from None

    def _check_sender(self, request: Request) -> None:
        if self._token is None:
            if "origin" in request.headers:  # any page in a browser on this machine can reach loopback
                raise Refusal(403, "A web page may send traces only with a token.")
            return
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode("latin-1"), self._token.strip().encode())
        if scheme.lower() != "bearer" or not matches:
            raise Refusal(401, "Send the token as 'Authorization: Bearer TOKEN'.")


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The command handles signals, since there is work left once the server has stopped."""
        yield


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply's body waits 40 ms for an ACK
    return listener
