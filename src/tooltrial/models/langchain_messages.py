"""Messages in LangChain's types."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from tooltrial.models.history import legal_name, result_text
from tooltrial.records.messages import Message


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
