"""Posts ready JSON with the URL and headers that the SDK would use, over aiohttp.

The SDK's own sending costs a third of a trial's CPU time, and more as connections grow in number.
tests/models/test_stock_paths.py holds these requests equal to the SDK's.
"""

from urllib.request import getproxies

import aiohttp
import httpx2
import openai

_IDLE_SECONDS = 5.0
_MAX_HEADER_BYTES = 2**16


class Poster:
    """Raises the SDK's connection error, and leaves proxies, redirects and a password in the URL to it."""

    def __init__(self, client: openai.AsyncOpenAI, http: httpx2.AsyncClient) -> None:
        self._client = client
        timeout = httpx2.Timeout(client.timeout)
        stated = {"x-stainless-retry-count": "0", "x-stainless-read-timeout": str(timeout.read)}
        stated |= {name: value for name, value in client.default_headers.items() if isinstance(value, str)}
        self._template = http.build_request("POST", client.base_url, headers=client.auth_headers | stated)
        self._headers = {name: value for name, value in self._template.headers.items() if name != "content-length"}
        is_direct = not (getproxies().keys() & {"http", "https", "all"} or client.base_url.userinfo)
        self._session = _create_session(timeout) if is_direct else None

    async def post(self, path: str, content: bytes) -> httpx2.Response:
        if self._session is not None and not (response := await self._send(self._session, path, content)).is_redirect:
            return response
        try:
            return await self._client.post(path, content=content, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            return error.response

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    async def _send(self, session: aiohttp.ClientSession, path: str, content: bytes) -> httpx2.Response:
        url = f"{self._client.base_url}{path}"
        try:
            async with session.post(url, data=content, headers=self._headers, allow_redirects=False) as reply:
                # httpx decompresses, since its Accept-Encoding was sent.
                return httpx2.Response(reply.status, headers=reply.raw_headers, content=await reply.read())
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, httpx2.DecodingError, OSError) as error:
            raise openai.APIConnectionError(request=self._template) from error


def _create_session(timeout: httpx2.Timeout) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=httpx2.create_ssl_context(), keepalive_timeout=_IDLE_SECONDS),
        timeout=aiohttp.ClientTimeout(connect=timeout.connect, sock_read=timeout.read),
        auto_decompress=False,
        max_field_size=_MAX_HEADER_BYTES,
    )
