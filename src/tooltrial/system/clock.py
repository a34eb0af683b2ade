"""A trial's stopwatch. Time in our own queue is nobody's latency, and does not run down the time limit."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext


class Clock:
    """A wait on a clock that times one step stops the `whole`'s clock too."""

    def __init__(self, whole: "Clock | None" = None) -> None:
        self.queued = 0.0
        self.whole: Clock = whole or self
        self._started = time.perf_counter()
        self._limit: tuple[asyncio.Timeout, float] | None = None
        self._waiters = 0

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._started - self.queued

    @property
    def has_run_out(self) -> bool:
        return self._limit is not None and self._limit[0].expired()

    @asynccontextmanager
    async def limited(self, seconds: float) -> AsyncIterator[asyncio.Timeout]:
        """Start the stopwatch; raises TimeoutError once it shows `seconds`."""
        self._started = time.perf_counter()
        async with asyncio.timeout(seconds) as timeout:
            self._limit = (timeout, seconds)
            try:
                yield timeout
            finally:
                self._limit = None

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Stop the stopwatch. Waits that overlap count once."""
        if not self._waiters:
            self._wait_started = time.perf_counter()
        self._waiters += 1
        self._reschedule()
        try:
            with nullcontext() if self.whole is self else self.whole.waiting():
                yield
        finally:
            self._waiters -= 1
            if not self._waiters:
                self.credit(time.perf_counter() - self._wait_started)

    async def sleep(self, seconds: float) -> None:
        with self.waiting():
            await asyncio.sleep(seconds)

    def credit(self, seconds: float) -> None:
        """Take a wait that has already happened off the stopwatch."""
        self.queued += seconds
        self._reschedule()

    def _reschedule(self) -> None:
        if self._limit is not None and not self._limit[0].expired():
            timeout, seconds = self._limit
            timeout.reschedule(None if self._waiters else asyncio.get_running_loop().time() + seconds - self.elapsed)
