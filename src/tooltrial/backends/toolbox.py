"""The tools of one arm, as the agent calls them. All backends get the same result and error text here."""

import time
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Protocol

from tooltrial.backends.aliases import with_aliases
from tooltrial.backends.base import ToolResult
from tooltrial.backends.supervisor import ServerDown, Supervisor
from tooltrial.records.arm import Arm
from tooltrial.records.tools import ARM_MODEL, ServerSpec, ToolDefinition
from tooltrial.records.trial import ToolCall
from tooltrial.records.usage import Spend
from tooltrial.system.clock import Clock
from tooltrial.system.errors import InputError, RunError, did_you_mean

MAX_RESULT_CHARACTERS = 500_000


class Toolbox(Protocol):
    @property
    def tools(self) -> Sequence[ToolDefinition]: ...

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> float:
        """Fill in the call's status, result and times. Returns the seconds that it was queued inside the server."""


class LiveToolbox:
    def __init__(self, arm: Arm, servers: Sequence[tuple[ServerSpec, Supervisor]], tool_timeout: float) -> None:
        self._servers = {spec.name: server for spec, server in servers}
        self._inner_models = {
            spec.name: arm.model if spec.model == ARM_MODEL else spec.model for spec, _ in servers if spec.model
        }
        self._tool_timeout = tool_timeout
        self.servers = [server.info for server in self._servers.values()]
        self.unfiltered_tools = [tool for server in self._servers.values() for tool in server.tools]
        self.tools = with_aliases(_filtered(self.unfiltered_tools, arm))

    async def call(self, call: ToolCall, meta: Mapping[str, str], clock: Clock) -> float:
        server = self._servers[call.server]
        started = None
        try:
            while not server.is_ready:
                with clock.waiting():
                    await server.make_ready()
            started = time.perf_counter()
            result = await server.call(call.tool, call.args, meta)
        except TimeoutError:
            call.status, call.result = "timeout", f"Error: the tool gave no result within {self._tool_timeout:g} s."
        except ServerDown as down:
            call.status, call.result = "server_error", str(down)
            if down.calls_in_flight > 1:
                call.status = "in_flight"
                call.result = f"One of {down.calls_in_flight} calls in flight, so perhaps not the cause. {down}"
        else:
            _record(call, result)
        finally:
            if started is not None:
                call.seconds = time.perf_counter() - started
                if call.server_seconds is None and call.server in self._inner_models:
                    call.inner = [Spend(model=self._inner_models[call.server])]  # it never said what it spent
        if call.server_seconds is None or call.seconds is None:
            return 0.0
        queued = min(result.signals.queued_seconds, call.server_seconds)
        call.seconds -= queued
        call.server_seconds -= queued
        return queued


def _record(call: ToolCall, result: ToolResult) -> None:
    signals = result.signals
    if signals.fatal:
        raise RunError(f"The server '{call.server}' cannot go on: {signals.fatal}")
    call.server_seconds, call.inner, call.evidence = signals.seconds, signals.spends, signals.evidence
    text = result.text if result.text.strip() else "(no output)"
    if len(text) > MAX_RESULT_CHARACTERS:
        text = f"{text[:MAX_RESULT_CHARACTERS]}\n[cut: the result had {len(text):,} characters]"
    text = text.encode(errors="replace").decode()  # half a surrogate pair could not be sent on
    if signals.outage:
        call.status, call.result = "outage", signals.outage
    elif result.is_error:
        # Not every provider passes an error flag to its model, so the text says it.
        call.status, call.result = "error", text if text.startswith("Error") else f"Error: {text}"
    else:
        call.status, call.result = "ok", text


def _filtered(tools: list[ToolDefinition], arm: Arm) -> list[ToolDefinition]:
    def matches(tool: ToolDefinition, patterns: Sequence[str]) -> bool:
        names = (tool.name, f"{tool.server}.{tool.name}", f"{tool.server}/{tool.name}")
        return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)

    for pattern in (*arm.only_tools, *arm.skip_tools):
        if tools and not any(matches(tool, [pattern]) for tool in tools):
            hint = did_you_mean(pattern, (tool.name for tool in tools))
            raise InputError(f"The tool filter '{pattern}' matches no tool of the arm '{arm.name}'.{hint}")
    return [tool for tool in tools if matches(tool, arm.only_tools or ["*"]) and not matches(tool, arm.skip_tools)]
