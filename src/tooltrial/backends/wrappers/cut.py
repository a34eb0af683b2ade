"""Cuts a result that is too long for any model, with a mark that the model sees."""

from collections.abc import Mapping

from tooltrial.backends.toolbox import Wrapper
from tooltrial.records.trial import ToolCall
from tooltrial.system.clock import Clock
from tooltrial.system.redaction import clip

MAX_RESULT_CHARACTERS = 500_000


class Cut(Wrapper):
    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        await self.inner.call(call, meta, clock)
        call.result = cut(call.result)


def cut(text: str) -> str:
    if len(text) <= MAX_RESULT_CHARACTERS:
        return text
    return f"{clip(text, MAX_RESULT_CHARACTERS)}\n[cut: the result had {len(text):,} characters]"
