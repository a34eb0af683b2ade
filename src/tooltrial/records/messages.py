"""A conversation as the model sees it, in no provider's format."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class CallRequest(BaseModel):
    """A call as the model wrote it."""

    id: str
    name: str
    """The alias that the model was offered."""
    args: dict[str, Any] = Field(default_factory=dict)
    malformed: str | None = None
    """The text as written, when it could not be read as arguments."""


class Message(BaseModel):
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: list[CallRequest] = Field(default_factory=list)
    call_id: str | None = None
    """In a tool message: the call that it answers."""
    is_error: bool = False
    reasoning: list[dict[str, Any]] = Field(default_factory=list)
    """The provider's reasoning blocks, which some providers want back unchanged."""
