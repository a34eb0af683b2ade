"""Offers further tools, which no server stands behind, and shuffles the order of all."""

import hashlib
from collections.abc import Mapping, Sequence

from tooltrial.backends.toolbox import Toolbox, Wrapper
from tooltrial.records.conditions import DISTRACTORS, Conditions
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall
from tooltrial.system.clock import Clock
from tooltrial.system.errors import InputError


class Distracted(Wrapper):
    """For one seed, a smaller set is part of every larger one, in the same order."""

    def __init__(self, inner: Toolbox, conditions: Conditions) -> None:
        self._conditions = conditions
        super().__init__(inner)
        if (found := len(self.tools) - len(inner.tools)) < conditions.distractors:
            source = f"{conditions.source} has" if conditions.source else "the other bundled envs have"
            raise InputError(
                f"--distractors {conditions.distractors} is too many: {source} only {found} tools that the arm lacks. "
                "Ask for fewer, or name a file with more in --distractors-from."
            )

    def offered(self, tools: Sequence[ToolDefinition]) -> Sequence[ToolDefinition]:
        # A namesake would rename the real tool, and would pass for it with a task's label.
        taken = {tool.name for tool in tools}
        others = self._shuffled([tool for tool in self._conditions.pool if tool.name not in taken], "set")
        return self._shuffled([*tools, *others[: self._conditions.distractors]], "order")

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        if call.server == DISTRACTORS:
            call.status, call.result = "error", "Error: this tool cannot be used for this task."
        else:
            await self.inner.call(call, meta, clock)

    def _shuffled(self, tools: Sequence[ToolDefinition], purpose: str) -> list[ToolDefinition]:
        def place(tool: ToolDefinition) -> bytes:
            return hashlib.sha256(f"{self._conditions.seed} {purpose} {tool.name}".encode(errors="replace")).digest()

        return sorted(tools, key=place)
