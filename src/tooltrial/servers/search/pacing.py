"""A rate limit that holds across processes, since each arm of a run has a server of its own."""

import asyncio
import fcntl
import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from tooltrial.servers.signals import report_queued
from tooltrial.system.paths import cache_dir

MAX_PAUSE_SECONDS = 120.0


class Pacer:
    """Pacers of one account share a file that holds the earliest time for the next request."""

    def __init__(self, account: str, rate: float) -> None:
        self._file = cache_dir("search", "pacing") / hashlib.sha256(account.encode()).hexdigest()[:16]
        self._interval = 1 / rate
        self._first_in_line = asyncio.Lock()

    async def wait_for_turn(self) -> None:
        with counted_as_queued():
            async with self._first_in_line:
                while wait := self._take_turn():
                    await asyncio.sleep(wait)

    def pause(self, seconds: float) -> None:
        """Hold back every request of the account."""
        with self._locked() as file:
            _set_wait(file, max(self._wait(file), min(seconds, MAX_PAUSE_SECONDS)))

    def _take_turn(self) -> float:
        """Zero when the turn is ours, else how long until the next."""
        with self._locked() as file:
            if not (wait := self._wait(file)):
                _set_wait(file, self._interval)
            return wait

    def _wait(self, file: TextIO) -> float:
        try:
            wait = float(file.read()) - time.time()
        except ValueError:
            return 0.0
        # A longer wait than any that we write means that the clock was set back.
        return wait if 0 < wait <= max(MAX_PAUSE_SECONDS, self._interval) else 0.0

    @contextmanager
    def _locked(self) -> Iterator[TextIO]:
        with self._file.open("a+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            yield file


def _set_wait(file: TextIO, seconds: float) -> None:
    file.truncate(0)
    file.write(str(time.time() + seconds))


@contextmanager
def counted_as_queued() -> Iterator[None]:
    started = time.perf_counter()
    try:
        yield
    finally:
        report_queued(time.perf_counter() - started)
