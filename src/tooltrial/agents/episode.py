"""One question to an agent, recorded step by step as it happens, so that a cut loses none."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from tooltrial.agents.spans import model_span, tool_span
from tooltrial.backends.toolbox import Toolbox
from tooltrial.models.base import Prefix
from tooltrial.models.gateway import ModelAccess
from tooltrial.records.messages import Message
from tooltrial.records.task import EarlierMessage
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import Timing, ToolCall, Trial, Turn
from tooltrial.records.usage import Price
from tooltrial.system.clock import Clock
from tooltrial.system.redaction import may_hold_secret, redact_data
from tooltrial.system.sandbox import Sandbox
from tooltrial.system.tracing.spans import NO_SPAN, Span


@dataclass
class Episode:
    """The graph's watcher. An agent from outside writes into `trial` itself."""

    trial: Trial
    model: ModelAccess | None
    """None for an agent that brings its own."""
    toolbox: Toolbox
    recursions: int
    on_call: Callable[[Trial, ToolCall], None] = lambda trial, call: None
    """Told of each call twice: as it starts (still `unfinished`), and as it ends. Of one from code, only the latter."""
    prices: Mapping[str, Price] = field(default_factory=dict)
    """For an agent that brings its own model."""
    config: Mapping[str, Any] = field(default_factory=dict)
    """For the graph: a thread, callbacks and the like."""
    clock: Clock = field(default_factory=Clock)
    span: Span = NO_SPAN
    history: Sequence[EarlierMessage] = ()
    """Sent before the trial's messages, and stored with the task."""
    earlier: Sequence[Message] = ()
    """The exchanges of its conversation so far, with their calls. They follow `history`."""
    session: dict[str, Any] | None = None
    """In a conversation: what an outside agent's client keeps from one exchange to the next."""
    sandbox: Sandbox | None = None
    """The env's, for an agent that is a program of its own."""
    over_budget: Callable[[Trial], str | None] = lambda trial: None
    """Why the run can pay for no more of this trial, if so."""

    def __post_init__(self) -> None:
        self.tools: Sequence[ToolDefinition] = self.toolbox.tools

    def offered(self, tools: Sequence[ToolDefinition], turn: Turn) -> None:
        if tools is not self.tools and tools != self.tools:
            turn.tools = list(tools)
        self.tools = tools

    @contextmanager
    def turn(self, prefix: Prefix, messages: Sequence[Message], turn: Turn) -> Iterator[None]:
        turn.request_hash = _request_hash(turn.model, prefix, messages)
        self.trial.turns.append(turn)
        with model_span(self.span, prefix.system, self.trial.messages, turn):
            yield

    def said(self, messages: Sequence[Message]) -> None:
        self.trial.messages += messages

    def chose(self, calls: Sequence[ToolCall]) -> None:
        for call in calls:
            call.turn = len(self.trial.turns) - 1
        self.trial.calls += calls

    @contextmanager
    def call(self, call: ToolCall) -> Iterator[dict[str, str]]:
        self.on_call(self.trial, call)
        with tool_span(self.span, call) as meta:
            yield meta
        for ended in (*call.made, call):
            self.on_call(self.trial, ended)

    def timing(self, *, sees_inside: bool) -> Timing:
        """Calls of one turn overlap, so the slowest stands for the turn. An outside agent's time has no known parts."""
        trial, clock = self.trial, self.clock
        timing = Timing(latency=max(0.0, clock.elapsed), queued=clock.queued)
        if not sees_inside:
            return timing
        sent = (call for call in trial.calls if call.seconds is not None)
        slowest = [
            max(calls, key=lambda call: call.seconds or 0.0) for _, calls in groupby(sent, lambda call: call.turn)
        ]
        round_trips = sum(call.seconds or 0.0 for call in slowest)
        timing.model = sum(turn.seconds for turn in trial.turns)
        timing.harness = max(0.0, timing.latency - timing.model - round_trips)
        if any(call.server_seconds is None for call in slowest):
            timing.tool = round_trips
        else:
            timing.tool = min(round_trips, sum(call.server_seconds or 0.0 for call in slowest))
            timing.transport = round_trips - timing.tool
        return timing


def _request_hash(model: str, prefix: Prefix, messages: Sequence[Message]) -> str:
    """Of all that the model is sent, as it is stored: a replay, which has no secrets, gets the same hash."""
    if "digest" not in prefix.cache:
        tools = [[tool.alias, tool.description, tool.input_schema] for tool in prefix.tools]
        examples = [message.model_dump() for message in prefix.examples]
        prefix.cache["digest"] = _digest([prefix.system, examples, tools, dict(prefix.options)])
    return _digest([model, prefix.cache["digest"], [message.model_dump() for message in messages]])


def _digest(data: object) -> str:
    text = json.dumps(data, ensure_ascii=False, default=str)
    if may_hold_secret(text):
        text = json.dumps(redact_data(data), ensure_ascii=False, default=str)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
