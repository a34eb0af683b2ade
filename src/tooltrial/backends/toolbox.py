"""What an agent needs of its tools. Everything between it and a server is a toolbox around a toolbox."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall
from tooltrial.system.clock import Clock


class Toolbox(Protocol):
    tools: Sequence[ToolDefinition]

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        """Fill in the call's status, result and times. `meta` carries the trace context."""


class Wrapper:
    """Passes everything on; a subclass changes one thing."""

    def __init__(self, inner: Toolbox) -> None:
        self.inner = inner
        self.tools = inner.tools

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        await self.inner.call(call, meta, clock)
