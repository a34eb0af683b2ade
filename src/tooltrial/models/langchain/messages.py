"""Our messages as LangChain's, and back."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from tooltrial.models.history import legal_name, result_text
from tooltrial.models.replies import usage_from
from tooltrial.records.messages import CallRequest, Image, Message
from tooltrial.records.usage import Usage

_KEPT = "tooltrial"
"""In an AIMessage's `response_metadata`: what it has no place for, and the next request needs."""


def system_messages(system: str) -> list[BaseMessage]:
    return [SystemMessage(system)] if system.strip() else []


def for_provider(message: Message, reasoning: Sequence[dict[str, Any]] = ()) -> BaseMessage:
    """In the form that every provider accepts back."""
    if message.role == "user":
        return HumanMessage(_content(message))
    if message.role == "tool":
        return to_langchain(message.model_copy(update={"text": result_text(message), "source": None}))
    text = message.text if message.text.strip() else ""
    blocks: list[Any] = [*reasoning, *([{"type": "text", "text": text}] if text else [])]
    calls = [{"id": call.id, "name": legal_name(call.name), "args": call.args} for call in message.calls]
    return AIMessage(blocks if reasoning else text, tool_calls=calls)


def to_langchain(message: Message, usage: Usage | None = None) -> BaseMessage:
    """For a graph's state: `from_langchain` gives the same message again, after a checkpoint too."""
    if isinstance(message.source, BaseMessage):
        return message.source
    if message.role == "user":
        return HumanMessage(message.text)
    if message.role == "tool":
        return ToolMessage(
            _content(message), tool_call_id=message.call_id, status="error" if message.is_error else "success"
        )
    reply = AIMessage(message.text, **_call_fields(message))
    if usage is not None:
        reply.usage_metadata = {
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "total_tokens": usage.total_tokens,
            "input_token_details": {"cache_read": usage.cache_read_tokens, "cache_creation": usage.cache_write_tokens},
        }
    return reply


def as_checked(original: AIMessage, message: Message) -> AIMessage:
    """A chat model's own message, with the calls and the text that `finish` made of it."""
    fields = _call_fields(message)
    fields["response_metadata"] |= original.response_metadata
    return original.model_copy(update=fields | ({"content": message.text} if isinstance(original.content, str) else {}))


def from_langchain(message: BaseMessage) -> Message:
    text = str(message.text)
    if isinstance(message, ToolMessage):
        is_error = message.status == "error"
        blocks = [block for block in message.content if _is_inline_image(block)] if text != message.content else []
        images = [Image.model_validate(block) for block in blocks]
        return Message(
            role="tool", text=text, call_id=message.tool_call_id, is_error=is_error, images=images, source=message
        )
    if not isinstance(message, AIMessage):
        return Message(role="user", text=text, source=message)
    calls = [CallRequest(id=call["id"] or "", name=call["name"], args=call["args"]) for call in message.tool_calls]
    calls += [
        CallRequest(id=call["id"] or "", name=call["name"] or "", malformed=call["args"] or "")
        for call in message.invalid_tool_calls
    ]
    kept = message.response_metadata.get(_KEPT, {})
    if places := kept.get("places"):
        calls.sort(key=lambda call: places.get(call.id, len(places)))
    return Message(role="assistant", text=text, calls=calls, reasoning=kept.get("reasoning", []), source=message)


def holds_media(message: Message) -> bool:
    """Whether a question or a result has an image, a file or the like, which only its source holds."""
    content = message.source.content if message.source is not None and message.role != "assistant" else ""
    if not isinstance(content, list):
        return False
    return sum(isinstance(part, dict) and part.get("type") != "text" for part in content) > len(message.images)


def usage_of(message: object) -> Usage | None:
    counts = getattr(message, "usage_metadata", None) or {}
    details = counts.get("input_token_details") or {}
    written = details.get("cache_creation") or sum(
        details.get(f"ephemeral_{t}_input_tokens") or 0 for t in ("5m", "1h")
    )
    return usage_from(counts.get("input_tokens"), counts.get("output_tokens"), details.get("cache_read"), written)


def _content(message: Message) -> Any:
    if not message.images:
        return message.text
    return [{"type": "text", "text": message.text}, *({"type": "image", **one.model_dump()} for one in message.images)]


def _is_inline_image(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") == "image" and {"base64", "mime_type"} <= block.keys()


def _call_fields(message: Message) -> dict[str, Any]:
    valid = [call for call in message.calls if call.malformed is None]
    invalid = [call for call in message.calls if call.malformed is not None]
    kept: dict[str, Any] = {"reasoning": message.reasoning} if message.reasoning else {}
    if valid and invalid:
        kept["places"] = {call.id: place for place, call in enumerate(message.calls)}
    return {
        "tool_calls": [{"type": "tool_call", "id": call.id, "name": call.name, "args": call.args} for call in valid],
        "invalid_tool_calls": [
            {"type": "invalid_tool_call", "id": call.id, "name": call.name, "args": call.malformed, "error": None}
            for call in invalid
        ],
        "response_metadata": {_KEPT: kept} if kept else {},
    }
