"""What a bundled server tells the harness in a result's `_meta`, out of the model's sight."""

from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from tooltrial.records.usage import Spend
from tooltrial.servers.portable import META_KEY as META_KEY

if TYPE_CHECKING:
    from mcp.server.fastmcp import FastMCP

Complete = Callable[[str], Awaitable[str]]
"""Completes a prompt with the server's model. Its tokens are reported without the tool's help."""

Build = Callable[[Mapping[str, str], Complete | None], "FastMCP[Any]"]
"""The function that a ServerSpec's `registry` names: from the settings to a server."""


class Signals(BaseModel):
    seconds: float | None = None
    queued_seconds: float = 0.0
    spends: list[Spend] = Field(default_factory=list)
    evidence: dict[str, Any] = Field(default_factory=dict)
    outage: str | None = None
    fatal: str | None = None


current_signals: ContextVar[Signals] = ContextVar("current_signals")


def report_evidence(**facts: Any) -> None:
    """Attach JSON facts to the running call; they are stored in its `evidence`."""
    current_signals.get(Signals()).evidence.update(facts)


def report_queued(seconds: float) -> None:
    """Leave time that the running call spent waiting for a rate limit out of its latency."""
    current_signals.get(Signals()).queued_seconds += seconds


@dataclass(frozen=True)
class Completion:
    """The harness's reply to a server's prompt; no text means that the request failed."""

    text: str | None
    signals: Signals
    error: str = ""


Completer = Callable[[str], Awaitable[Completion]]


def reporting(completer: Completer) -> Complete:
    """The function that a server is handed: it books each completion to the running call."""

    async def complete(prompt: str) -> str:
        completion = await completer(prompt)
        current_signals.get(Signals()).spends.extend(completion.signals.spends)
        report_queued(completion.signals.queued_seconds)
        if completion.signals.fatal:
            raise Fatal(completion.signals.fatal)
        if completion.signals.outage:
            raise Outage(completion.signals.outage)
        if completion.text is None:
            raise RuntimeError(f"The server's model failed: {completion.error}")
        return completion.text

    return complete


class Outage(Exception):
    """Raised in a tool: the provider behind it is down or throttling. The trial ends as `outage`."""


class Fatal(Exception):
    """Raised in a tool: no call can succeed, as with a refused key. The run stops."""
