"""Messages and usage in LangChain's types."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from tooltrial.models.history import legal_name, result_text
from tooltrial.models.replies import usage_from
from tooltrial.records.messages import Message
from tooltrial.records.usage import Usage


def system_messages(system: str) -> list[BaseMessage]:
    return [SystemMessage(system)] if system.strip() else []


def to_langchain(message: Message, reasoning: Sequence[dict[str, Any]] = ()) -> BaseMessage:
    if message.role == "user":
        return HumanMessage(message.text)
    if message.role == "tool":
        status = "error" if message.is_error else "success"
        return ToolMessage(result_text(message), tool_call_id=message.call_id, status=status)
    text = message.text if message.text.strip() else ""
    blocks: list[Any] = [*reasoning, *([{"type": "text", "text": text}] if text else [])]
    calls = [{"id": call.id, "name": legal_name(call.name), "args": call.args} for call in message.calls]
    return AIMessage(blocks if reasoning else text, tool_calls=calls)


def blocks_of(reply: AIMessage, kind: str) -> list[dict[str, Any]]:
    return [block for block in reply.content if isinstance(block, dict) and block.get("type") == kind]


def usage_of(reply: AIMessage) -> Usage | None:
    if reply.usage_metadata is None:
        return None
    parts: dict[str, Any] = dict(reply.usage_metadata.get("input_token_details") or {})
    # LangChain files these under several names: by service tier, and by how long the cache entry lives.
    read = sum(count for name, count in parts.items() if name.endswith("cache_read"))
    written = sum(count for name, count in parts.items() if name.endswith("cache_creation") or "ephemeral" in name)
    return usage_from(reply.usage_metadata["input_tokens"], reply.usage_metadata["output_tokens"], read, written)
