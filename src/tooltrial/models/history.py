"""Earlier messages, in the form that every hosted provider accepts back."""

import re
from typing import Any

from tooltrial.records.messages import Message

_ILLEGAL_IN_NAME = re.compile(r"[^a-zA-Z0-9_-]")


def legal_name(name: str) -> str:
    """A model can call a tool by a name that its provider then refuses to see in the history."""
    return _ILLEGAL_IN_NAME.sub("_", name)[:64] or "_"


def result_text(message: Message) -> str:
    """A tool's result. OpenAI has no error status, and few of Bedrock's models read theirs, so the text says it."""
    text = message.text if message.text.strip() else "(no output)"
    return f"Error: {text}" if message.is_error and text[:5].lower() != "error" else text


def own_reasoning(message: Message, model: str, kind: str) -> list[dict[str, Any]]:
    """The blocks of one type that this model wrote; it would refuse another model's."""
    return [
        {key: value for key, value in block.items() if key != "model"}
        for block in message.reasoning
        if block.get("model") == model and block.get("type") == kind
    ]
