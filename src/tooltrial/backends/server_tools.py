"""The innermost toolbox: the tools of running servers. All backends get the same result and error text here."""

import time
from collections.abc import Mapping, Sequence

from tooltrial.backends.base import ToolResult
from tooltrial.backends.supervisor import ServerDown, Supervisor
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall
from tooltrial.records.usage import Spend
from tooltrial.system.clock import Clock
from tooltrial.system.errors import RunError


class ServerTools:
    def __init__(self, servers: Sequence[Supervisor]) -> None:
        self._servers = {server.spec.name: server for server in servers}
        self.servers = [server.info for server in servers]
        self.tools: Sequence[ToolDefinition] = [tool for server in servers for tool in server.tools]

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> None:
        server = self._servers[call.server]
        started = None
        try:
            while not server.is_ready:
                with clock.waiting():
                    await server.make_ready()
            started = time.perf_counter()
            result = await server.call(call.tool, call.args, meta)
        except ServerDown as down:
            call.status, call.result = "server_error", str(down)
            if down.calls_in_flight > 1:
                call.status = "in_flight"
                call.result = f"One of {down.calls_in_flight} calls in flight, so perhaps not the cause. {down}"
        else:
            _record(call, result)
        finally:
            if started is not None:
                call.seconds = time.perf_counter() - started - call.queued_seconds
                if call.server_seconds is None and server.spec.model:
                    call.inner = [Spend(model=server.spec.model)]  # it never said what it spent


def _record(call: ToolCall, result: ToolResult) -> None:
    signals = result.signals
    if signals.fatal:
        raise RunError(f"The server '{call.server}' cannot go on: {signals.fatal}")
    call.inner, call.evidence = signals.spends, signals.evidence
    if signals.seconds is not None:
        call.queued_seconds = min(signals.queued_seconds, signals.seconds)
        call.server_seconds = signals.seconds - call.queued_seconds
    text = result.text if result.text.strip() else "(no output)"
    text = text.encode(errors="replace").decode()  # half a surrogate pair could not be sent on
    if signals.outage:
        call.status, call.result = "outage", signals.outage
    elif result.is_error:
        # Not every provider passes an error flag to its model, so the text says it.
        call.status, call.result = "error", text if text.startswith("Error") else f"Error: {text}"
    else:
        call.status, call.result = "ok", text
