"""Stands between a coding agent and its model, so that the program holds a key that is good for one trial alone."""

import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import cache

import httpx
from aiohttp import web

from tooltrial.agents.coding.listener import Listener
from tooltrial.models.endpoint import NO_KEY, Endpoint
from tooltrial.system.redaction import MASK

GENERATION = re.compile(
    r"(/v1)?/(messages|responses|chat/completions)|/v1\w*/models/(?P<model>[\w.-]+):(streamG|g)enerateContent"
)
_AROUND_GENERATION = re.compile(r"(/v1)?/(messages/count_tokens|responses/compact)|/v1\w*/models/[\w.-]+:countTokens")
_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")
_OF_ONE_HOP = (
    *("host", "connection", "keep-alive", "transfer-encoding"),
    *("content-length", "accept-encoding", "content-encoding"),
)
_CONNECT_SECONDS = 30

_certificates = cache(httpx.create_ssl_context)


class Relay(Listener):
    """Only requests for a reply pass: the key also opens the account's files and batches."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__()
        self._endpoint, self._token = endpoint, secrets.token_hex(16)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[Endpoint]:
        """Yields the endpoint for the program."""
        client = httpx.AsyncClient(verify=_certificates(), timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS))
        async with client as self._client, self.listening("/{path:.*}", self._handle):
            yield replace(self._endpoint, url=f"http://127.0.0.1:{self.ports[0]}", key=self._token)

    async def send(self, request: web.Request) -> httpx.Response:
        """The provider's reply, yet unread unless it is a refusal."""
        headers = {
            name: value.replace(self._token, self._endpoint.key) if name.lower() in _KEY_HEADERS else value
            for name, value in request.headers.items()
            if name.lower() not in _OF_ONE_HOP
        }
        url, body = self._endpoint.url + request.path_qs, await request.read()
        try:
            reply = await self._client.send(
                self._client.build_request("POST", url, headers=headers, content=body), stream=True
            )
            if reply.is_success:
                return reply
            said = await reply.aread()
        except httpx.HTTPError as error:
            return httpx.Response(502, text=f"The model's endpoint cannot be reached ({type(error).__name__}).")
        if self._endpoint.key != NO_KEY:  # gateways quote it
            said = said.replace(self._endpoint.key.encode(), MASK.encode())
        return httpx.Response(reply.status_code, headers=_passed_back(reply), content=said)

    def chunks(self, request: web.Request, reply: httpx.Response) -> AsyncIterator[bytes]:
        return reply.aiter_bytes()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        if not any(self._token in request.headers.get(name, "") for name in _KEY_HEADERS):
            raise web.HTTPUnauthorized(text="This is not the key that the agent was given.")
        if not (GENERATION.fullmatch(request.path) or _AROUND_GENERATION.fullmatch(request.path)):
            raise web.HTTPNotFound(text="Only requests for a model's reply are passed on.")
        response = web.StreamResponse()
        with suppress(ConnectionError):  # the program gave up
            reply = await self.send(request)
            response = web.StreamResponse(status=reply.status_code, headers=_passed_back(reply))
            try:
                await response.prepare(request)
                async for chunk in self.chunks(request, reply):
                    await response.write(chunk)
            except httpx.HTTPError:  # a reply that broke off must not look whole
                if request.transport:
                    request.transport.abort()
            finally:
                await reply.aclose()
        return response


def _passed_back(reply: httpx.Response) -> dict[str, str]:
    return {name: value for name, value in reply.headers.items() if name not in _OF_ONE_HOP}
