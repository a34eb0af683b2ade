"""A trial: one task, on one arm, once, with its whole trace."""

from collections.abc import Iterable
from datetime import UTC, datetime
from operator import not_
from typing import Any, Literal, NamedTuple
from uuid import uuid4

from pydantic import BaseModel, Field

from tooltrial.records.conditions import STEPS, FaultKind
from tooltrial.records.messages import Image, Message
from tooltrial.records.tools import ToolDefinition, label_names_tool
from tooltrial.records.usage import Spend, Usage, known_cost, known_usage
from tooltrial.system.errors import TooltrialError

End = Literal["answered", "step_limit", "timeout", "model_error", "server_error", "outage", "harness_error"]
LOST_ENDS: frozenset[End] = frozenset({"outage", "harness_error"})
"""Ends that say nothing about the arm: comparisons leave their tasks out, and `--resume` runs them again."""


class NoAnswer(TooltrialError):
    """An agent ended without an answer."""

    def __init__(self, end: End, message: str) -> None:
        super().__init__(message)
        self.end = end


CallStatus = Literal[
    "ok",
    "error",  # the tool's own error
    "timeout",
    "malformed",  # arguments that could not be read; never sent
    "unknown_tool",  # never sent
    "server_error",  # the server failed, and this call is why
    "in_flight",  # the server or the connection to it failed, perhaps through another trial
    "turned_away",  # the server could not be reached, or did not take the call
    "outage",  # the provider behind the tool was down
    "unfinished",  # the trial ended first
]
CALL_ENDS: dict[CallStatus, End] = {
    "server_error": "server_error",
    "in_flight": "server_error",
    "turned_away": "server_error",
    "outage": "outage",
}
"""A call with one of these ends its trial; any other goes back to the model."""
BUILTIN = "builtin"
"""The backend of a call to one of a coding agent's own tools."""


NO_OUTPUT = "(no output)"
"""Stands for an empty result, which some providers refuse."""


class TrialKey(NamedTuple):
    task_id: str
    arm: str
    repeat: int


class Turn(Spend):
    """One request of the agent to its model. One that was cut off has no usage."""

    request_hash: str = ""
    seconds: float = 0.0
    tools: list[ToolDefinition] | None = Field(default=None, exclude_if=lambda tools: tools is None)
    """The tools on offer from this turn on, where a server changed them."""


class ToolCall(BaseModel):
    id: str = ""
    tool: str
    """The server's own name for the tool; for an unknown tool, what the model wrote."""
    server: str = ""
    alias: str = ""
    backend: str = ""
    turn: int = 0
    """The model turn that asked for it, from 0. Calls of one turn run in parallel."""
    args: dict[str, Any] = Field(default_factory=dict)
    malformed: str | None = None
    status: CallStatus = "unfinished"
    result: str = ""
    """The text that the model was given."""
    images: list[Image] = Field(default_factory=list, exclude=True, repr=False)
    """Those that it was given. They are stored once, in the message that answers the call."""
    unseen: list[str] = Field(default_factory=list, exclude_if=not_)
    """What it got a placeholder for, such as "audio"."""
    sent_at: datetime | None = None
    seconds: float | None = None
    """From sending to receiving, without time in our own queue."""
    server_seconds: float | None = None
    """The part spent inside the tool; None where the server does not report it."""
    queued_seconds: float = Field(default=0.0, exclude=True)
    """Its wait inside the server, for a rate limit or a shared model."""
    inner: list[Spend] = Field(default_factory=list)
    """Model requests made inside the server."""
    evidence: dict[str, Any] = Field(default_factory=dict)
    """What the server told the harness, out of the model's sight."""
    fault: FaultKind | None = Field(default=None, exclude_if=not_)
    """The one that was injected into it."""
    step: str | None = Field(default=None, exclude_if=lambda step: step is None)
    """The id of the run of code that made it."""
    made: list["ToolCall"] = Field(default_factory=list, exclude=True, repr=False)
    """The calls of a run of code, until its trial has taken them."""

    def is_named(self, label: str) -> bool:
        return label_names_tool(label, server=self.server, name=self.tool, alias=self.alias)

    def may_write(self, tools: Iterable[ToolDefinition]) -> bool:
        return any((tool.server, tool.name) == (self.server, self.tool) and not tool.is_read_only for tool in tools)

    def as_message(self) -> Message:
        return Message(role="tool", text=self.result, call_id=self.id, is_error=self.status != "ok", images=self.images)


class Timing(BaseModel):
    """Seconds. `model`, `tool`, `transport` and `harness` add up to `latency`; the other two lie outside it."""

    latency: float
    model: float | None = None
    tool: float | None = None
    """Includes transport where `transport` is None."""
    transport: float | None = None
    harness: float | None = None
    startup: float = 0.0
    """Starting servers for this trial alone."""
    queued: float = 0.0
    """Waiting in our own queue, or to retry."""


Unreported = Literal["text", "calls", "arguments", "results"]


class Exchange(BaseModel):
    """One message of the user in a conversation, and the agent's work on it. A task file calls it a turn."""

    messages: int
    turns: int
    calls: int
    """How many of the trial's are its own."""
    unreported: list[Unreported] = Field(default_factory=list, exclude_if=not_)
    evidence: dict[str, Any] = Field(default_factory=dict, exclude_if=not_)


class Trial(BaseModel):
    id: str = Field(default_factory=lambda: uuid4().hex)
    """Tells attempts at one key apart."""
    task_id: str
    arm: str
    repeat: int = 0
    model: str
    started_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    end: End = "harness_error"
    error: str | None = None
    answer: str | None = None
    """The final answer; None unless the trial ended as `answered`."""
    messages: list[Message] = Field(default_factory=list)
    """From the question on: the system prompt and the examples are stored once, with the arm."""
    turns: list[Turn] = Field(default_factory=list)
    calls: list[ToolCall] = Field(default_factory=list)
    steps: list[ToolCall] = Field(default_factory=list, exclude_if=not_)
    """Searches for tools and runs of code. They lead to calls, and are not graded as such."""
    timing: Timing | None = None
    """None where nothing was measured, as in a replay."""
    tools: list[ToolDefinition] | None = None
    """The tools on offer at the start, where they differ from the arm's."""
    instructions: str | None = Field(default=None, exclude_if=lambda text: text is None)
    """Those of its servers, where they differ from the arm's."""
    evidence: dict[str, Any] = Field(default_factory=dict)
    """What the env observed afterwards, for the scorers."""
    unreported: list[Unreported] = Field(default_factory=list)
    """What an outside agent's reply or trace did not show: scorers that would read it give no verdict."""
    found_tools: bool | None = Field(default=None, exclude_if=lambda found: found is None)
    """Whether a coding agent listed the tools of all its servers."""
    exchanges: list[Exchange] = Field(default_factory=list, exclude_if=not_)
    """Empty unless it is a conversation."""
    user_spends: list[Spend] = Field(default_factory=list, exclude_if=not_)
    """The simulated user's requests, which count toward the run and not the arm."""
    trace_id: str | None = None
    replayed: bool = False

    def set_steps_apart(self) -> None:
        """Once the agent has ended, each step in `calls` gives its place to the calls that it made."""
        if steps := [call for call in self.calls if call.server == STEPS]:
            self.calls = [one for call in self.calls for one in (call.made if call.server == STEPS else [call])]
            self.steps += [step.model_copy(update={"made": []}) for step in steps]

    @property
    def key(self) -> TrialKey:
        return TrialKey(self.task_id, self.arm, self.repeat)

    @property
    def inner_spends(self) -> list[Spend]:
        return [spend for call in self.calls for spend in call.inner]

    @property
    def spends(self) -> list[Spend]:
        return [*self.turns, *self.inner_spends]

    @property
    def usage(self) -> Usage | None:
        """The agent's own tokens, over every turn that reported them."""
        return known_usage(self.turns)

    @property
    def inner_usage(self) -> Usage | None:
        return known_usage(self.inner_spends)

    @property
    def cost_usd(self) -> float | None:
        """The agent's and its servers' requests together."""
        return known_cost(self.spends)

    @property
    def usage_complete(self) -> bool:
        return bool(self.turns) and all(spend.usage is not None for spend in self.spends)

    @property
    def cost_complete(self) -> bool:
        return bool(self.turns) and all(spend.cost_usd is not None for spend in self.spends)
