"""What an agent needs of its tools. Everything between it and a server is a toolbox around a toolbox."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall
from tooltrial.system.clock import Clock


class Toolbox(Protocol):
    tools: Sequence[ToolDefinition]
    """The same object for as long as they are the same."""
    instructions: str

    async def refresh(self, clock: Clock) -> None:
        """Bring `tools` up to date, before a turn of the model."""

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        """Fill in the call's status, result and times. `meta` carries the trace context."""


class Wrapper:
    """Passes everything on; a subclass changes one thing."""

    def __init__(self, inner: Toolbox) -> None:
        self.inner = inner
        self.instructions = inner.instructions
        self._inner_tools, self.tools = inner.tools, self.offered(inner.tools)

    def offered(self, tools: Sequence[ToolDefinition]) -> Sequence[ToolDefinition]:
        return tools

    async def refresh(self, clock: Clock) -> None:
        await self.inner.refresh(clock)
        if (tools := self.inner.tools) is not self._inner_tools:
            self._inner_tools, self.tools = tools, self.offered(tools)

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        await self.inner.call(call, meta, clock)
