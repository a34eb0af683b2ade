"""A server on loopback for one trial's program."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, NoReturn

from aiohttp import web

_MAX_REQUEST_BYTES = 64 * 2**20

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Listener:
    """What a handler raises, other than an HTTP status, ends the trial."""

    def __init__(self) -> None:
        self.ports: list[int] = []
        self._failures: asyncio.Queue[Exception] = asyncio.Queue()
        self._handlers: set[asyncio.Task[Any]] = set()

    @asynccontextmanager
    async def listening(self, route: str, handle: Handler) -> AsyncIterator[None]:
        app = web.Application(client_max_size=_MAX_REQUEST_BYTES)
        app.router.add_post(route, self._guarded(handle))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.ports = [runner.addresses[0][1]]
            yield
        finally:
            for handler in self._handlers:
                handler.cancel()
            await runner.cleanup()

    async def failure(self) -> NoReturn:
        """Waits for a request that ends the trial."""
        raise await self._failures.get()

    def _guarded(self, handle: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            handler = asyncio.current_task()
            assert handler is not None
            self._handlers.add(handler)
            try:
                return await handle(request)
            except web.HTTPException:
                raise
            except Exception as error:
                self._failures.put_nowait(error)
                # An answer would let the program spend another request before it is ended.
                return await asyncio.Future[web.StreamResponse]()
            finally:
                self._handlers.discard(handler)

        return guarded
