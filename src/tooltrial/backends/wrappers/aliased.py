"""Names for the model: legal on every provider, and unique in an arm."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from tooltrial.backends.toolbox import Wrapper
from tooltrial.records.messages import CallRequest
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall
from tooltrial.system.clock import Clock
from tooltrial.system.errors import did_you_mean
from tooltrial.system.redaction import clip

_MAX_LENGTH = 64
_ILLEGAL = re.compile(r"[^a-zA-Z0-9_-]")


class Aliased(Wrapper):
    """Also answers the calls that fit no tool, which are never sent."""

    def offered(self, tools: Sequence[ToolDefinition]) -> Sequence[ToolDefinition]:
        return with_aliases(tools)

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        if call.malformed is not None:
            call.status = "malformed"
            call.result = f"Error: the call's arguments are not a valid JSON object: {clip(call.malformed, 500)}"
        elif not call.server:
            hint = did_you_mean(call.alias, (tool.alias for tool in self.tools))
            call.status, call.result = "unknown_tool", f"Error: there is no tool named '{call.alias}'.{hint}"
        else:
            await self.inner.call(call, meta, clock)


def call_for(request: CallRequest, tools: Sequence[ToolDefinition], backend: str) -> ToolCall:
    """What the model wrote, with the real names behind its alias."""
    tool = next((tool for tool in tools if tool.alias == request.name), None)
    return ToolCall(
        id=request.id,
        tool=tool.name if tool else request.name,
        server=tool.server if tool else "",
        alias=request.name,
        backend=backend,
        args=request.args,
        malformed=request.malformed,
    )


def with_aliases(tools: Sequence[ToolDefinition]) -> list[ToolDefinition]:
    """A tool keeps its name where it can. Else it gets its server's name in front and, failing that, a hash behind."""
    name_counts = Counter(tool.name for tool in tools)
    wishes = [
        _ILLEGAL.sub("_", tool.name if name_counts[tool.name] == 1 else f"{tool.server}_{tool.name}") for tool in tools
    ]
    wish_counts = Counter(wishes)
    aliased = []
    for tool, wish in zip(tools, wishes, strict=True):
        is_own_name = wish == tool.name
        is_granted = (is_own_name or wish_counts[wish] == 1) and 0 < len(wish) <= _MAX_LENGTH
        aliased.append(tool.model_copy(update={"alias": wish if is_granted else _with_hash(wish, tool)}))
    return aliased


def _with_hash(wish: str, tool: ToolDefinition) -> str:
    digest = hashlib.sha256(json.dumps([tool.server, tool.name]).encode()).hexdigest()[:8]
    return f"{wish[: _MAX_LENGTH - len(digest) - 1]}_{digest}"
