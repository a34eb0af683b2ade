"""The client's session, and langchain-mcp-adapters' tools on it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import anyio
from mcp import ClientSession, McpError, types
from mcp.shared.message import SessionMessage
from mcp.shared.session import RequestResponder
from pydantic import model_validator

from tooltrial.backends.base import ToolResult
from tooltrial.backends.mcp.stdio import Streams
from tooltrial.servers.cancellation import cancelling_remotely
from tooltrial.servers.signals import META_KEY, Completer

if TYPE_CHECKING:
    from langchain_core.tools import StructuredTool
    from langchain_mcp_adapters.interceptors import MCPToolCallRequest


_NO_RESULT = ToolResult("")


@dataclass
class _Exchange:
    """What the adapters cannot carry: `_meta`, images, and arguments with names such as `runtime`."""

    args: dict[str, Any]
    meta: Mapping[str, str]
    read: Callable[[types.CallToolResult], ToolResult]
    result: ToolResult = _NO_RESULT


class _LenientResult(types.CallToolResult):
    @model_validator(mode="before")
    @classmethod
    def _allow_no_content(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Servers leave out `content` beside structured content, and write null for what they do not have."""
        given = {name: value for name, value in data.items() if value is not None}
        return {"content": [], **given} if "structuredContent" in given else given


_exchange: ContextVar[_Exchange] = ContextVar("exchange")


class Session(ClientSession):
    """With a completer, it lends the harness's model to one of our own servers, through MCP sampling."""

    def __init__(self, streams: Streams, completer: Completer | None, on_new_tools: Callable[[], None]) -> None:
        super().__init__(*streams, sampling_callback=self._sample if completer else None)
        self._completer = completer
        self._on_new_tools = on_new_tools
        self.warnings: list[str] = []
        """From a process of ours that serves a user's file."""
        self._adapted: dict[str, StructuredTool] = {}
        self._waiting: dict[int, anyio.CancelScope] = {}
        self._failures: dict[int, Exception] = {}
        self._strays: list[tuple[int, types.ErrorData]] = []
        """Errors that name no request, each with the id of the first request that came too late to be its own."""
        self._notified_before: int | None = None
        """The request whose reply will show that the server is done with our last notification."""

    async def send_request(self, *args: Any, **options: Any) -> Any:
        request_id = self._request_id
        try:
            with anyio.CancelScope() as self._waiting[request_id]:
                return await super().send_request(*args, **options)
        except asyncio.CancelledError:
            with suppress(StopIteration):  # it may have been this one's, and must not fail another
                self._strays.remove(next(stray for stray in self._strays if request_id < stray[0]))
            raise
        finally:
            del self._waiting[request_id]
            failure = self._failures.pop(request_id, None)
            self._place_strays()
        raise failure or RuntimeError("The request was cancelled.")

    async def send_notification(self, *args: Any, **options: Any) -> None:
        self._notified_before = self._request_id
        await super().send_notification(*args, **options)

    def fail(self, request_id: int, failure: Exception) -> None:
        """End one request, to which no reply will come."""
        if request_id in self._waiting:
            self._failures[request_id] = failure
            self._waiting[request_id].cancel()

    async def call_adapted(
        self,
        tool: types.Tool,
        args: dict[str, Any],
        meta: Mapping[str, str],
        read: Callable[[types.CallToolResult], ToolResult],
    ) -> ToolResult:
        """Run it in a task of its own."""
        from langchain_core.tools import ToolException
        from langchain_mcp_adapters.tools import convert_mcp_tool_to_langchain_tool

        if tool.name not in self._adapted:
            adapted = convert_mcp_tool_to_langchain_tool(self, tool, tool_interceptors=[_intercept])
            self._adapted[tool.name] = cast("StructuredTool", adapted)
        _exchange.set(exchange := _Exchange(args, meta, read))
        send = self._adapted[tool.name].coroutine  # the agent tells the callbacks, for every backend alike
        assert send is not None
        try:
            (block,), _ = await send()
        except ToolException as error:
            return replace(exchange.result, text=str(error))
        return replace(exchange.result, text=block["text"])

    async def call_tool(
        self, name: str, arguments: dict[str, Any] | None = None, *_: Any, **__: Any
    ) -> types.CallToolResult:
        """The SDK's own never tells the server of a cancelled call, and checks the output schema slowly."""
        fields = {"name": name, "arguments": arguments, "_meta": dict(_exchange.get().meta) or None}
        request = types.CallToolRequest(params=types.CallToolRequestParams.model_validate(fields))
        sending = self.send_request(types.ClientRequest(request), _LenientResult)
        return cast(types.CallToolResult, await cancelling_remotely(self, sending))

    async def _sample(self, context: Any, params: types.CreateMessageRequestParams) -> types.CreateMessageResult:
        assert self._completer is not None
        content = params.messages[-1].content
        completion = await self._completer(content.text if isinstance(content, types.TextContent) else "")
        return types.CreateMessageResult(
            role="assistant",
            model="tooltrial",
            content=types.TextContent(type="text", text=completion.text or completion.error),
            stopReason="error" if completion.text is None else "endTurn",
            _meta={META_KEY: completion.signals.model_dump(mode="json")},
        )

    async def _received_request(self, responder: RequestResponder[types.ServerRequest, types.ClientResult]) -> None:
        # The SDK answers in its receive loop, where one completion would hold up every other trial's result.
        self._task_group.start_soon(super()._received_request, responder)

    async def _received_notification(self, notification: types.ServerNotification) -> None:
        match notification.root:
            case types.ToolListChangedNotification():
                self._on_new_tools()
            case types.LoggingMessageNotification(params=params) if params.logger == "tooltrial":
                self.warnings.append(str(params.data))

    async def _handle_response(self, message: SessionMessage) -> None:
        reply = cast(types.JSONRPCResponse | types.JSONRPCError, message.message.root)
        if str(reply.id).isdecimal():
            if self._notified_before is not None and int(reply.id) >= self._notified_before:
                self._notified_before = None
            await super()._handle_response(message)
        elif self._notified_before is not None:  # some servers answer a notification, which has no id to repeat
            self._notified_before = None
        elif isinstance(reply, types.JSONRPCError):
            self._strays.append((self._request_id, reply.error))
            self._place_strays()

    def _place_strays(self) -> None:
        """Fail a request as soon as the replies to the others leave no doubt that an error was meant for it."""
        for count, (limit, error) in enumerate(self._strays, start=1):
            suspects = [one for one in self._waiting if one < limit and one not in self._failures]
            if len(suspects) <= count:
                message = " Or: ".join(dict.fromkeys(stray.message for _, stray in self._strays[:count]))
                del self._strays[:count]
                for request_id in suspects:
                    self.fail(request_id, McpError(types.ErrorData(code=error.code, message=message)))
                self._place_strays()
                return


async def _intercept(request: "MCPToolCallRequest", handler: Callable[..., Awaitable[Any]]) -> types.CallToolResult:
    """Hands the adapter one block of text, since it raises on audio, and providers refuse its links."""
    exchange = _exchange.get()
    result: types.CallToolResult = await handler(request.override(args=exchange.args))
    exchange.result = exchange.read(result)
    result.content = [types.TextContent(type="text", text=exchange.result.text)]
    return result
