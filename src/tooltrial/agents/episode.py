"""A trial in progress. An agent acts through it, and each step is recorded as it happens, so a cut loses none."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from tooltrial.agents.spans import model_span, tool_span
from tooltrial.backends.toolbox import Toolbox
from tooltrial.models.base import Prefix
from tooltrial.records.messages import CallRequest, Message
from tooltrial.records.task import Task
from tooltrial.records.trial import End, ToolCall, Trial, Turn
from tooltrial.records.usage import Price
from tooltrial.system.clock import Clock
from tooltrial.system.concurrency import gather_or_cancel
from tooltrial.system.errors import did_you_mean
from tooltrial.system.redaction import may_hold_secret, redact_data
from tooltrial.system.tracing.spans import NO_SPAN, Span

MAX_CALLS_PER_TURN = 128
_CALL_ENDS: dict[str, End] = {"server_error": "server_error", "in_flight": "server_error", "outage": "outage"}


class TrialEnded(Exception):
    """Ends a trial without an answer."""

    def __init__(self, end: End, message: str) -> None:
        super().__init__(message)
        self.end = end


class ModelAccess(Protocol):
    async def ask(self, prefix: Prefix, messages: Sequence[Message], turn: Turn, clock: Clock) -> Message:
        """Get the model's reply and fill in the turn's usage, cost and time, or raise TrialEnded."""


@dataclass
class Episode:
    task: Task
    trial: Trial
    prefix: Prefix
    model: ModelAccess | None
    """None for an agent that brings its own."""
    toolbox: Toolbox
    backend: str
    recursions: int
    on_call: Callable[[Trial, ToolCall], None]
    """Told of each call twice: as it starts (still `unfinished`), and as it ends."""
    clock: Clock = field(default_factory=Clock)
    prices: Mapping[str, Price] = field(default_factory=dict)
    """For an agent that brings its own model."""
    span: Span = NO_SPAN

    async def ask_model(self) -> Message:
        """Send the conversation so far, and add the reply to it."""
        assert self.model is not None
        turn = Turn(model=self.trial.model, request_hash=self._request_hash())
        self.trial.turns.append(turn)
        with model_span(self.span, self.prefix.system, self.trial.messages, turn):
            reply = await self.model.ask(self.prefix, self.trial.messages, turn, self.clock)
            self.trial.messages.append(reply)
        return reply

    def record_calls(self, requests: Sequence[CallRequest]) -> list[ToolCall]:
        """Note the calls that the last reply asked for; they count as chosen even if they never run."""
        if len(requests) > MAX_CALLS_PER_TURN:
            raise TrialEnded("model_error", f"{len(requests)} calls in one turn; the limit is {MAX_CALLS_PER_TURN}.")
        calls = [self._new_call(request) for request in requests]
        self.trial.calls += calls
        return calls

    async def run_calls(self, calls: Sequence[ToolCall]) -> None:
        """Run one turn's calls in parallel. The agent passes their results to the model."""
        queued = [await self._run(calls[0])] if len(calls) == 1 else await gather_or_cancel(map(self._run, calls))
        if any(queued):
            worked = [call.seconds or 0.0 for call in calls]
            self.clock.credit(max(map(sum, zip(worked, queued, strict=True))) - max(worked))
        for call in calls:
            if call.status in _CALL_ENDS:
                raise TrialEnded(_CALL_ENDS[call.status], call.result)

    def _new_call(self, request: CallRequest) -> ToolCall:
        tool = next((tool for tool in self.toolbox.tools if tool.alias == request.name), None)
        return ToolCall(
            id=request.id,
            tool=tool.name if tool else request.name,
            server=tool.server if tool else "",
            alias=request.name,
            backend=self.backend,
            turn=len(self.trial.turns) - 1,
            args=request.args,
            malformed=request.malformed,
        )

    async def _run(self, call: ToolCall) -> float:
        self.on_call(self.trial, call)
        with tool_span(self.span, call) as meta:
            queued = await self._send(call, meta)
        self.on_call(self.trial, call)
        return queued

    async def _send(self, call: ToolCall, meta: dict[str, str]) -> float:
        if call.malformed is not None:
            call.status = "malformed"
            call.result = f"Error: the call's arguments are not a valid JSON object: {call.malformed[:500]}"
        elif not call.server:
            hint = did_you_mean(call.alias, (tool.alias for tool in self.toolbox.tools))
            call.status, call.result = "unknown_tool", f"Error: there is no tool named '{call.alias}'.{hint}"
        else:
            return await self.toolbox.call(call, meta, self.clock)
        return 0.0

    def _request_hash(self) -> str:
        """Of all that the model is sent, as it is stored: a replay, which has no secrets, gets the same hash."""
        prefix = self.prefix
        if "digest" not in prefix.cache:
            tools = [[tool.alias, tool.description, tool.input_schema] for tool in prefix.tools]
            examples = [message.model_dump() for message in prefix.examples]
            prefix.cache["digest"] = _digest([prefix.system, examples, tools, dict(prefix.options)])
        messages = [message.model_dump() for message in self.trial.messages]
        return _digest([self.trial.model, prefix.cache["digest"], messages])


def _digest(data: object) -> str:
    text = json.dumps(data, ensure_ascii=False, default=str)
    if may_hold_secret(text):
        text = json.dumps(redact_data(data), ensure_ascii=False, default=str)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
