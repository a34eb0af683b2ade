"""A conversation as the model sees it, in no provider's format."""

import re
from operator import not_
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


class Image(BaseModel):
    mime_type: str
    base64: str


class Message(BaseModel):
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: list[CallRequest] = Field(default_factory=list)
    call_id: str | None = None
    """In a tool message: the call that it answers."""
    is_error: bool = False
    images: list[Image] = Field(default_factory=list, exclude_if=not_)
    """In a tool message, for a model that takes them. Left out when empty, as in the hashes of older runs."""
    reasoning: list[dict[str, Any]] = Field(default_factory=list)
    """The provider's reasoning blocks, which some providers want back unchanged."""
    source: Any = Field(default=None, exclude=True, repr=False)
    """The LangChain message that it stands for, which may hold more, such as images."""


_TAG = re.compile(r"[<\[](/?)(?:think|thinking|thought|reasoning|scratchpad)[>\]]", re.IGNORECASE)


def without_thinking(text: str) -> str:
    """A tag that never closes takes the rest; one that never opened (the template did) takes all before it."""
    kept: list[str] = []
    start: int | None = 0
    for tag in _TAG.finditer(text):
        if tag[1]:
            if start is not None:
                kept.clear()
            start = tag.end()
        elif start is not None:
            kept.append(text[start : tag.start()])
            start = None
    if start is not None:
        kept.append(text[start:])
    return "\n".join(kept)
