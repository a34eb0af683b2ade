"""Lets a call that may write run to its end, though its caller has stopped waiting."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from tooltrial.backends.toolbox import Toolbox, Wrapper
from tooltrial.records.trial import ToolCall
from tooltrial.system.clock import Clock


class Finishing(Wrapper):
    """A cancelled call gets no reply, so nobody could tell when its write had landed."""

    def __init__(self, inner: Toolbox) -> None:
        super().__init__(inner)
        self._is_on = False
        self._running: dict[asyncio.Task[None], str] = {}

    @contextmanager
    def switched_on(self) -> Iterator[None]:
        """For a caller that has the servers to itself."""
        self._is_on = True
        try:
            yield
        finally:
            self._is_on = False
            for task in self._running:
                task.cancel()

    async def finish(self, seconds: float) -> list[str]:
        """Wait for the calls that were left running. Those that take longer are cancelled, and their tools named."""
        if self._running:
            await asyncio.wait(self._running, timeout=seconds)
        late = {task: tool for task, tool in self._running.items() if task.cancel()}
        await asyncio.gather(*late, return_exceptions=True)
        return list(late.values())

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        if not self._is_on or not call.may_write(self.tools):
            return await self.inner.call(call, meta, clock)
        own, started = call.model_copy(), time.perf_counter()  # a late result must not reach the record
        task = asyncio.create_task(self.inner.call(own, meta, clock))
        self._running[task] = call.tool
        task.add_done_callback(self._running.pop)
        try:
            await asyncio.shield(task)
        finally:
            for name, value in own:
                setattr(call, name, value)
            if call.sent_at and call.seconds is None:
                call.seconds = time.perf_counter() - started
