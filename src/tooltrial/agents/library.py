"""A running arm as a program uses it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.graph.state import CompiledStateGraph

from tooltrial.agents.langchain_tools import langchain_tool
from tooltrial.agents.opened import RunningArm
from tooltrial.agents.react import ReactAgent
from tooltrial.records.messages import Message
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import NoAnswer, ToolCall
from tooltrial.records.usage import Usage
from tooltrial.system.concurrency import on_loop, wait_on_loop


@dataclass(frozen=True)
class Answer:
    text: str
    calls: list[ToolCall]
    """At an interrupt, those that wait are `unfinished`."""
    usage: Usage | None
    """None where the model reports none."""
    cost_usd: float | None
    steps: list[ToolCall] = field(default_factory=list)
    """Searches for tools, and runs of code."""


class _OpenAgent:
    def __init__(self, running: RunningArm, **compile_options: Any) -> None:
        assert isinstance(running.agent, ReactAgent) and running.gateway is not None
        self._running, self._loop = running, asyncio.get_running_loop()
        running.agent.compile_options = compile_options
        compiled = running.agent.graph_for(running.gateway, running.toolbox).compiled
        self.graph: CompiledStateGraph[Any, Any, Any, Any] = compiled.with_config(
            recursion_limit=running.limits.recursions
        )
        self._definitions: Sequence[ToolDefinition] | None = None

    @property
    def tools(self) -> list[BaseTool]:
        """Those on offer now: a server may change them."""
        toolbox = self._running.toolbox
        if (definitions := toolbox.tools) is not self._definitions:
            self._tools = [langchain_tool(toolbox, tool, self._loop) for tool in definitions]
            self._definitions = definitions
        return self._tools

    async def _ask(self, question: str | None, config: RunnableConfig | None) -> Answer:
        config = config or {}
        config = {**config, "configurable": {"thread_id": uuid4().hex, **config.get("configurable", {})}}
        trial = await self._running.answer(
            [] if question is None else [Message(role="user", text=question)], config=config
        )
        if trial.answer is None:
            raise NoAnswer(trial.end, trial.error or "")
        return Answer(trial.answer, trial.calls, trial.usage, trial.cost_usd, trial.steps)


class AsyncAgent(_OpenAgent):
    """What `async with open_agent(...)` gives."""

    async def ask(self, question: str | None, config: RunnableConfig | None = None) -> Answer:
        """Raises NoAnswer. It remembers only within a checkpointer's thread, where None goes on after an interrupt."""
        return await on_loop(self._loop, lambda: self._ask(question, config))


class BlockingAgent(_OpenAgent):
    """What `with open_agent(...)` gives."""

    def ask(self, question: str | None, config: RunnableConfig | None = None) -> Answer:
        return wait_on_loop(self._loop, lambda: self._ask(question, config))
