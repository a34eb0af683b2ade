"""Hides the tools behind a search: those that it finds become callable."""

import time
from collections.abc import Iterable, Mapping, Sequence

from tooltrial.backends.retrieval.index import index_of
from tooltrial.backends.toolbox import Toolbox, Wrapper
from tooltrial.records.conditions import STEPS, Retriever
from tooltrial.records.messages import Message
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall
from tooltrial.system.clock import Clock
from tooltrial.system.concurrency import in_thread

SEARCH = ToolDefinition(
    name="search_tools",
    alias="search_tools",
    server=STEPS,
    description="Find tools for a job. You have more tools than you see: those that a search finds become callable.",
    input_schema={
        "type": "object",
        "properties": {"query": {"type": "string", "description": "What the tool should do, in a few words."}},
        "required": ["query"],
    },
    annotations={"readOnlyHint": True},
)
FOUND_AT_ONCE = 5
_MAX_FOUND = 100
"""The oldest give way, so that no request passes a provider's limit."""
_FOUND = "You can now call: "


class Searched(Wrapper):
    """`tools` holds all that its searches have found."""

    def __init__(self, inner: Toolbox, retriever: Retriever) -> None:
        self._retriever = retriever
        self._found: list[str] = []
        super().__init__(inner)

    def offered(self, tools: Sequence[ToolDefinition]) -> Sequence[ToolDefinition]:
        renamed = (one.model_copy(update={"alias": f"{one.alias}_"}) for one in tools if one.alias == SEARCH.alias)
        self._hidden = {tool.alias: tool for tool in (*tools, *renamed) if tool.alias != SEARCH.alias}
        return self._offer(self._found)

    def tools_after(self, messages: Sequence[Message]) -> list[ToolDefinition]:
        """By what these messages show as found, for a graph that serves many conversations."""
        results = [one.text for one in messages if one.role == "tool" and one.text.startswith(_FOUND)]
        return self._offer(name for text in results for name in text.removeprefix(_FOUND).split(", "))

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        if call.server == STEPS:
            await self._search(call)
        elif call.server:
            await self.inner.call(call, meta, clock)
        else:
            refuse_unoffered(call, call.alias in self._hidden, f"Find a tool with {SEARCH.alias} first.")

    async def _search(self, call: ToolCall) -> None:
        query, started = call.args.get("query"), time.perf_counter()
        if not isinstance(query, str) or not query.strip():
            call.status, call.result = "error", "Error: give a query, as text."
            return
        tools = list(self._hidden.values())
        places = await in_thread(lambda: index_of(tools, self._retriever).best(query, FOUND_AT_ONCE))
        names = [tools[place].alias for place in places]
        self._found = list(dict.fromkeys([*self._found, *names]))
        self.tools = self._offer(self._found)
        call.status, call.result = "ok", found_text(names) if names else "No tool was found. Try other words."
        call.seconds = call.server_seconds = time.perf_counter() - started

    def _offer(self, found: Iterable[str]) -> list[ToolDefinition]:
        return [SEARCH, *[self._hidden[name] for name in dict.fromkeys(found) if name in self._hidden][-_MAX_FOUND:]]


def tools_after(toolbox: Toolbox, messages: Sequence[Message]) -> Sequence[ToolDefinition]:
    """Those on offer in the conversation that has these messages."""
    return toolbox.tools_after(messages) if isinstance(toolbox, Searched) else toolbox.tools


def found_text(names: Iterable[str]) -> str:
    return _FOUND + ", ".join(names)


def refuse_unoffered(call: ToolCall, is_hidden: bool, advice: str) -> None:
    """A direct call of a hidden tool is a step that failed: as a call, its name would pass for the right choice."""
    call.status, call.result = "unknown_tool", f"Error: no tool named '{call.alias}' is on offer. {advice}"
    call.server = STEPS if is_hidden else ""
