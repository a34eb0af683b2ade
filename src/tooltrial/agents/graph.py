"""The ReAct graph: a model and tools take turns, and the state is their messages."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, Protocol

from langchain_core.messages import SystemMessage
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langgraph.graph import END, START, MessagesState, StateGraph

from tooltrial.agents.langchain_tools import call_observed
from tooltrial.backends.toolbox import Toolbox
from tooltrial.backends.wrappers.aliased import call_for
from tooltrial.backends.wrappers.searched import Searched, tools_after
from tooltrial.models.base import Prefix
from tooltrial.models.gateway import ModelAccess
from tooltrial.models.langchain.callbacks import ask_observed
from tooltrial.models.langchain.messages import from_langchain, to_langchain
from tooltrial.records.arm import Arm
from tooltrial.records.messages import CallRequest, Message
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import CALL_ENDS, NoAnswer, ToolCall, Turn
from tooltrial.system.clock import Clock
from tooltrial.system.concurrency import gather_or_cancel, on_loop, wait_on_loop

MAX_CALLS_PER_TURN = 128


class Dialect(Protocol):
    """How requests begin, how calls are read from the last reply, and how their results go back."""

    def prefix(self, tools: Sequence[ToolDefinition], instructions: str) -> Prefix: ...

    def calls_in(self, reply: Message, position: int) -> Sequence[CallRequest]: ...

    def messages_for(self, calls: Sequence[ToolCall]) -> list[Message]: ...


class Watcher(Protocol):
    """Told of each step. The graph runs without one."""

    clock: Clock
    tools: Sequence[ToolDefinition]
    """Those of its last turn."""

    def offered(self, tools: Sequence[ToolDefinition], turn: Turn) -> None: ...

    def turn(self, prefix: Prefix, messages: Sequence[Message], turn: Turn) -> AbstractContextManager[None]: ...

    def said(self, messages: Sequence[Message]) -> None: ...

    def chose(self, calls: Sequence[ToolCall]) -> None: ...

    def call(self, call: ToolCall) -> AbstractContextManager[dict[str, str]]:
        """Yields the call's `_meta`."""


class ReactGraph:
    """`compiled` may be run from any thread or event loop; its steps run on the loop that holds its connections."""

    def __init__(self, arm: Arm, dialect: Dialect, model: ModelAccess, toolbox: Toolbox, **options: Any) -> None:
        self._arm, self._dialect, self._model, self._toolbox = arm, dialect, model, toolbox
        self._tools, self._prefix = toolbox.tools, dialect.prefix(toolbox.tools, toolbox.instructions)
        # Its own, since a config is inherited by any graph that a tool runs.
        self._watcher_key = f"__watcher_{id(self)}"
        graph = StateGraph(MessagesState)
        graph.add_node("model", _Step(self._think))
        graph.add_node("tools", _Step(self._act))
        graph.add_edge(START, "model")
        graph.add_conditional_edges("model", _Step(self._next), ["tools", END])
        graph.add_edge("tools", END if arm.first_turn_only else "model")
        self.compiled = graph.compile(name="agent", **options)

    def watched_by(self, watcher: Watcher, config: RunnableConfig) -> RunnableConfig:
        return {**config, "configurable": {**config.get("configurable", {}), self._watcher_key: watcher}}

    def calls_in(self, reply: Message, position: int, tools: Sequence[ToolDefinition] = ()) -> list[ToolCall]:
        requests = self._dialect.calls_in(reply, position) if reply.role == "assistant" else []
        if len(requests) > MAX_CALLS_PER_TURN:
            raise NoAnswer("model_error", f"{len(requests)} calls in one turn; the limit is {MAX_CALLS_PER_TURN}.")
        return [call_for(request, tools, self._arm.backend or "") for request in requests]

    async def _think(self, state: MessagesState, config: RunnableConfig) -> Any:
        watcher: Watcher | None = config["configurable"].get(self._watcher_key)
        clock, toolbox = watcher.clock if watcher else Clock(), self._toolbox
        await toolbox.refresh(clock)
        messages = _conversation(state)
        if (tools := tools_after(toolbox, messages)) is not self._tools:
            self._tools, self._prefix = tools, self._dialect.prefix(tools, toolbox.instructions)
        prefix, turn = self._prefix, Turn(model=self._arm.model)
        if watcher:
            watcher.offered(tools, turn)
        if added := [str(message.text) for message in state["messages"] if isinstance(message, SystemMessage)]:
            prefix = replace(prefix, system="\n\n".join([prefix.system, *added]).lstrip(), cache={})
        if not messages:
            raise ValueError("The agent needs a message to answer.")
        with watcher.turn(prefix, messages, turn) if watcher else nullcontext():
            reply = await ask_observed(self._model, prefix, messages, turn, clock, config)
            if watcher:
                watcher.said([reply])
        return {"messages": [to_langchain(reply, turn.usage)]}

    async def _next(self, state: MessagesState, config: RunnableConfig) -> str:
        """An edge, and no Command of the node's, so that it is asked again when a person edits the reply."""
        return "tools" if self.calls_in(from_langchain(state["messages"][-1]), len(state["messages"])) else END

    async def _act(self, state: MessagesState, config: RunnableConfig) -> Any:
        watcher: Watcher | None = config["configurable"].get(self._watcher_key)
        clock = watcher.clock if watcher else Clock()
        # The tools that the model saw, which another trial or conversation may have changed since.
        tools = watcher.tools if watcher else self._toolbox.tools
        if isinstance(self._toolbox, Searched):
            tools = self._toolbox.tools_after(_conversation(state))
        calls = self.calls_in(from_langchain(state["messages"][-1]), len(state["messages"]), tools)
        if not calls:  # a person answered or withdrew them at an interrupt
            return None

        async def run(call: ToolCall) -> None:
            with watcher.call(call) if watcher else nullcontext({}) as meta:
                await call_observed(self._toolbox, call, meta, clock, config)

        if watcher:
            watcher.chose(calls)
        await (run(calls[0]) if len(calls) == 1 else gather_or_cancel(map(run, calls)))
        if any(call.queued_seconds for call in calls):
            worked = max(call.seconds or 0.0 for call in calls)
            clock.credit(max((call.seconds or 0.0) + call.queued_seconds for call in calls) - worked)
        for call in calls:
            if call.status in CALL_ENDS:
                raise NoAnswer(CALL_ENDS[call.status], call.result)
        results = self._dialect.messages_for(calls)
        if watcher:
            watcher.said(results)
        written = list(map(to_langchain, results))
        for message, call in zip(written, calls, strict=False):
            message.name = call.alias if message.type == "tool" else None
        return {"messages": written}


def _conversation(state: MessagesState) -> list[Message]:
    return [from_langchain(one) for one in state["messages"] if not isinstance(one, SystemMessage)]


class _Step(Runnable[MessagesState, Any]):
    """A node or an edge for both `invoke` and `ainvoke`."""

    def __init__(self, work: Callable[[MessagesState, RunnableConfig], Coroutine[Any, Any, Any]]) -> None:
        self.name = work.__name__.strip("_")
        self._work = work
        self._loop = asyncio.get_running_loop()

    def invoke(self, input: MessagesState, config: RunnableConfig | None = None, **_: Any) -> Any:
        return wait_on_loop(self._loop, lambda: self.ainvoke(input, config))

    async def ainvoke(self, input: MessagesState, config: RunnableConfig | None = None, **_: Any) -> Any:
        return await on_loop(self._loop, lambda: self._work(input, config or ensure_config()))
