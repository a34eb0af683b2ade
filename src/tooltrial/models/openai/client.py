"""A ChatOpenAI that makes one attempt, and whose cost for a request does not grow with the number in flight."""

from urllib.request import getproxies

import httpx2
import openai
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from tooltrial.models.base import ModelSettings
from tooltrial.models.openai.endpoint import Endpoint
from tooltrial.system.errors import InputError, describe
from tooltrial.system.redaction import redact_message

_CONNECT_SECONDS = 10.0


def create_chat(model: str, settings: ModelSettings, endpoint: Endpoint) -> ChatOpenAI:
    try:
        return ChatOpenAI(
            model=model,
            base_url=endpoint.url,
            api_key=SecretStr(endpoint.key),
            temperature=settings.temperature,
            max_completion_tokens=settings.max_output_tokens,
            timeout=httpx2.Timeout(settings.timeout, connect=min(settings.timeout, _CONNECT_SECONDS)),
            max_retries=0,
            openai_proxy=None,
            http_async_client=_create_http_client(),
            client=object(),  # in place of the blocking client, which is slow to build and never used
        )
    except (ValueError, OSError, ImportError, httpx2.InvalidURL) as error:
        raise InputError(
            redact_message(f"Check the endpoint, proxy and certificate settings: {describe(error)}")
        ) from None


def _create_http_client() -> httpx2.AsyncClient:
    """No limit on connections: the run limits its trials, and a wait here would pass for the model's latency."""
    if getproxies().keys() & {"http", "https", "all"}:  # httpx reads these variables only for its own transport
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
        return openai.DefaultAsyncHttpxClient(limits=limits)
    return openai.DefaultAsyncHttpxClient(transport=_ConnectionStack())


class _ConnectionStack(httpx2.AsyncBaseTransport):
    """Pools of one connection each. A shared pool looks at every connection twice for each request."""

    def __init__(self) -> None:
        self._tls = httpx2.create_ssl_context()
        self._all: list[httpx2.AsyncHTTPTransport] = []
        self._idle: list[httpx2.AsyncHTTPTransport] = []

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        pool = self._idle.pop() if self._idle else self._new_pool()
        try:
            response = await pool.handle_async_request(request)
            try:
                body = b"".join([chunk async for chunk in response.aiter_raw()])
            finally:
                await response.aclose()
        finally:
            self._idle.append(pool)
        return httpx2.Response(response.status_code, headers=response.headers, stream=httpx2.ByteStream(body))

    async def aclose(self) -> None:
        for pool in self._all:
            await pool.aclose()

    def _new_pool(self) -> httpx2.AsyncHTTPTransport:
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=1)
        self._all.append(httpx2.AsyncHTTPTransport(verify=self._tls, limits=limits))
        return self._all[-1]
