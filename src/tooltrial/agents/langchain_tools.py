"""A toolbox as LangChain sees it: as tools of its own kind, and through its callbacks."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import get_async_callback_manager_for_config
from langchain_core.tools import BaseTool, ToolException

from tooltrial.backends.toolbox import Toolbox
from tooltrial.backends.wrappers.aliased import call_for
from tooltrial.models.langchain.callbacks import handlers_in
from tooltrial.models.langchain.messages import to_langchain
from tooltrial.models.schemas import openai_schema
from tooltrial.records.messages import CallRequest
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall
from tooltrial.system.clock import Clock
from tooltrial.system.concurrency import on_loop, wait_on_loop


class _Tool(BaseTool):
    """A StructuredTool would lose arguments with names such as `config` and `self`."""

    send: Callable[[dict[str, Any]], Coroutine[Any, Any, Any]]
    loop: asyncio.AbstractEventLoop

    def _run(self, /, **arguments: Any) -> Any:
        return wait_on_loop(self.loop, lambda: self.send(arguments))

    async def _arun(self, /, **arguments: Any) -> Any:
        return await on_loop(self.loop, lambda: self.send(arguments))


def langchain_tool(toolbox: Toolbox, tool: ToolDefinition, loop: asyncio.AbstractEventLoop) -> BaseTool:
    """Every failure is an error result, which the model reads."""

    async def send(arguments: dict[str, Any]) -> Any:
        call = call_for(CallRequest(id="", name=tool.alias, args=arguments), [tool], "")
        await toolbox.call(call, {}, Clock())
        await toolbox.refresh(Clock())
        if call.status != "ok":
            raise ToolException(call.result)
        return to_langchain(call.as_message()).content

    return _Tool(
        name=tool.alias,
        description=tool.description,
        args_schema=openai_schema(tool.input_schema),
        metadata=tool.annotations or None,
        handle_tool_error=True,
        send=send,
        loop=loop,
    )


async def call_observed(
    toolbox: Toolbox, call: ToolCall, meta: Mapping[str, str], clock: Clock, config: RunnableConfig
) -> None:
    """The config's callbacks see every call, also one that is never sent."""
    if not handlers_in(config):
        await toolbox.call(call, meta, clock)
        return
    run = await get_async_callback_manager_for_config(config).on_tool_start(
        {"name": call.alias}, call.malformed or str(call.args), name=call.alias, inputs=call.args, tool_call_id=call.id
    )
    try:
        await toolbox.call(call, meta, clock)
    except BaseException as error:
        await run.on_tool_error(error, tool_call_id=call.id)
        raise
    status = "success" if call.status == "ok" else "error"
    await run.on_tool_end(
        ToolMessage(call.result, name=call.alias, tool_call_id=call.id, status=status), name=call.alias
    )
