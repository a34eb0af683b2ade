"""Gives each call a time limit, which a wait for its server to start does not run down."""

from collections.abc import Mapping

from tooltrial.backends.toolbox import Toolbox, Wrapper
from tooltrial.records.trial import ToolCall
from tooltrial.system.clock import Clock


class Deadline(Wrapper):
    def __init__(self, inner: Toolbox, seconds: float) -> None:
        super().__init__(inner)
        self._seconds = seconds

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        own_clock = Clock(clock)
        try:
            async with own_clock.limited(self._seconds):
                await self.inner.call(call, meta, own_clock)
        except TimeoutError:
            call.status, call.result = "timeout", timeout_text(self._seconds)


def timeout_text(seconds: float) -> str:
    return f"Error: the tool gave no result within {seconds:g} s."
