"""The client's session, and langchain-mcp-adapters' tools on it."""

from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

import anyio
from mcp import ClientSession, types
from mcp.shared.session import RequestResponder

from tooltrial.backends.base import ToolResult
from tooltrial.backends.mcp.results import signals_of, text_of
from tooltrial.backends.mcp.stdio import Streams
from tooltrial.servers.cancellation import cancelling_remotely
from tooltrial.servers.signals import META_KEY, Completer, Signals

if TYPE_CHECKING:
    from langchain_core.tools import StructuredTool
    from langchain_mcp_adapters.interceptors import MCPToolCallRequest


@dataclass
class _Exchange:
    """What the adapters cannot carry: `_meta` both ways, and arguments with names such as `runtime`."""

    args: dict[str, Any]
    meta: Mapping[str, str]
    signals: Signals = field(default_factory=Signals)


_exchange: ContextVar[_Exchange] = ContextVar("exchange")


class Session(ClientSession):
    """With a completer, it lends the harness's model to one of our own servers, through MCP sampling."""

    def __init__(self, streams: Streams, completer: Completer | None) -> None:
        super().__init__(*streams, sampling_callback=self._sample if completer else None)
        self._completer = completer
        self._adapted: dict[str, StructuredTool] = {}
        self._waiting: dict[int, anyio.CancelScope] = {}
        self._failures: dict[int, Exception] = {}

    async def send_request(self, *args: Any, **options: Any) -> Any:
        request_id = self._request_id
        try:
            with anyio.CancelScope() as self._waiting[request_id]:
                return await super().send_request(*args, **options)
        finally:
            del self._waiting[request_id]
            failure = self._failures.pop(request_id, None)
        raise failure or RuntimeError("The request was cancelled.")

    def fail(self, request_id: int, failure: Exception) -> None:
        """End one request, to which no reply will come."""
        if request_id in self._waiting:
            self._failures[request_id] = failure
            self._waiting[request_id].cancel()

    async def call_adapted(self, tool: types.Tool, args: dict[str, Any], meta: Mapping[str, str]) -> ToolResult:
        """Run it in a task of its own."""
        from langchain_core.tools import ToolException
        from langchain_mcp_adapters.tools import convert_mcp_tool_to_langchain_tool

        if tool.name not in self._adapted:
            adapted = convert_mcp_tool_to_langchain_tool(self, tool, tool_interceptors=[_intercept])
            self._adapted[tool.name] = cast("StructuredTool", adapted)
        _exchange.set(exchange := _Exchange(args, meta))
        send = self._adapted[tool.name].coroutine  # the agent tells the callbacks, for every backend alike
        assert send is not None
        try:
            (block,), artifact = await send()
        except ToolException as error:
            return ToolResult(str(error), is_error=True, signals=exchange.signals)
        return ToolResult(block["text"], False, artifact and artifact["structured_content"], exchange.signals)

    async def call_tool(
        self, name: str, arguments: dict[str, Any] | None = None, *_: Any, **__: Any
    ) -> types.CallToolResult:
        """The SDK's own never tells the server of a cancelled call, and checks the output schema slowly."""
        fields = {"name": name, "arguments": arguments, "_meta": dict(_exchange.get().meta) or None}
        request = types.CallToolRequest(params=types.CallToolRequestParams.model_validate(fields))
        sending = self.send_request(types.ClientRequest(request), types.CallToolResult)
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


async def _intercept(request: "MCPToolCallRequest", handler: Callable[..., Awaitable[Any]]) -> types.CallToolResult:
    """Hands the adapter one block of text, since it raises on audio, and providers refuse its links."""
    exchange = _exchange.get()
    result: types.CallToolResult = await handler(request.override(args=exchange.args))
    exchange.signals = signals_of(result)
    result.content = [types.TextContent(type="text", text=text_of(result))]
    return result
