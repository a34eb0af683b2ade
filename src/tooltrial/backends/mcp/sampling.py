"""Lends the harness's model to one of our own servers, through MCP sampling."""

from typing import Any

from mcp import ClientSession, types
from mcp.shared.session import RequestResponder

from tooltrial.backends.mcp.stdio import Streams
from tooltrial.servers.signals import META_KEY, Completer


def open_session(streams: Streams, completer: Completer | None) -> ClientSession:
    return ClientSession(*streams) if completer is None else _SamplingSession(streams, completer)


class _SamplingSession(ClientSession):
    def __init__(self, streams: Streams, completer: Completer) -> None:
        async def sample(context: Any, params: types.CreateMessageRequestParams) -> types.CreateMessageResult:
            content = params.messages[-1].content
            completion = await completer(content.text if isinstance(content, types.TextContent) else "")
            return types.CreateMessageResult(
                role="assistant",
                model="tooltrial",
                content=types.TextContent(type="text", text=completion.text or completion.error),
                stopReason="error" if completion.text is None else "endTurn",
                _meta={META_KEY: completion.signals.model_dump(mode="json")},
            )

        super().__init__(*streams, sampling_callback=sample)

    async def _received_request(self, responder: RequestResponder[types.ServerRequest, types.ClientResult]) -> None:
        # The SDK answers in its receive loop, where one completion would hold up every other trial's result.
        self._task_group.start_soon(super()._received_request, responder)
