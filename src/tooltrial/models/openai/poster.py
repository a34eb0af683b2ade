"""Posts ready JSON with the URL and headers that the SDK would use, over aiohttp.

The SDK's own sending costs a third of a trial's CPU time, and more as connections grow in number.
tests/models/test_short_cut.py holds these requests equal to the SDK's.
"""

import json
from urllib.request import getproxies

import aiohttp
import httpx2
import openai
from openai._models import FinalRequestOptions

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_IDLE_SECONDS = 5.0
_MAX_HEADER_BYTES = 2**16


def encode(data: object) -> bytes:
    return _ENCODER.encode(data).encode(errors="replace")


class Poster:
    """Raises the SDK's errors, and leaves proxies, redirects and a password in the URL to it."""

    def __init__(self, client: openai.AsyncOpenAI) -> None:
        self._client = client
        self._templates: dict[str, tuple[httpx2.Request, dict[str, str]]] = {}
        is_direct = not (getproxies().keys() & {"http", "https", "all"} or client.base_url.userinfo)
        self._session = _create_session(httpx2.Timeout(client.timeout)) if is_direct else None

    async def post(self, path: str, content: bytes) -> bytes:
        if self._session is not None:
            response = await self._send(self._session, path, content)
            if response.is_success:
                return response.content
            if not response.is_redirect:
                raise self._client._make_status_error_from_response(response)
        return await self._client.post(path, content=content, cast_to=bytes)

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    async def _send(self, session: aiohttp.ClientSession, path: str, content: bytes) -> httpx2.Response:
        request, headers = self._template(path)
        try:
            async with session.post(str(request.url), data=content, headers=headers, allow_redirects=False) as reply:
                # httpx decompresses, since its Accept-Encoding was sent.
                return httpx2.Response(
                    reply.status, headers=reply.raw_headers, content=await reply.read(), request=request
                )
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, httpx2.DecodingError, OSError) as error:
            raise openai.APIConnectionError(request=request) from error

    def _template(self, path: str) -> tuple[httpx2.Request, dict[str, str]]:
        if path not in self._templates:
            request = self._client._build_request(FinalRequestOptions(method="post", url=path, content=b"{}"))
            headers = {name: value for name, value in request.headers.items() if name != "content-length"}
            self._templates[path] = request, headers
        return self._templates[path]


def _create_session(timeout: httpx2.Timeout) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=httpx2.create_ssl_context(), keepalive_timeout=_IDLE_SECONDS),
        timeout=aiohttp.ClientTimeout(connect=timeout.connect, sock_read=timeout.read),
        auto_decompress=False,
        max_field_size=_MAX_HEADER_BYTES,
    )
