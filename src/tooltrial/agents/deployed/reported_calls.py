"""Calls that an outside agent made on its own, as records."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json, to_jsonable_python

from tooltrial.backends.wrappers.cut import cut
from tooltrial.records.messages import CallRequest, Message
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall

MAX_CALLS = 1000


def reported_call(name: str, arguments: Any, tools: Sequence[ToolDefinition] = (), **fields: Any) -> ToolCall:
    """Arguments may be an object or its JSON text. A call of one of `tools` is marked as an MCP call."""
    call = ToolCall(tool=name, alias=name, **fields)
    parsed = parsed_json(arguments) if isinstance(arguments, str) else arguments
    if isinstance(parsed, dict):
        call.args = parsed
    elif arguments not in (None, ""):
        call.malformed = result_text(arguments)
    matches = [tool for tool in tools if tool.is_named(name)] or [tool for tool in tools if _is_prefixed(name, tool)]
    if matches:
        call.backend = "mcp"
    if len(matches) == 1:  # a bare name that two servers offer does not say which was called
        call.tool, call.server, call.alias = matches[0].name, matches[0].server, matches[0].alias
    return call


def _is_prefixed(name: str, tool: ToolDefinition) -> bool:
    """The ways in which MCP clients join a server's name to its tool's."""
    return name.removeprefix("mcp__") in (f"{tool.server}{joint}{tool.name}" for joint in ("__", "_", "-"))


def parsed_json(text: str) -> Any:
    """The data that the text spells, else the text."""
    try:
        return from_json(text, allow_inf_nan=False)
    except (ValueError, TypeError):
        return text


def as_data(value: Any) -> Any:
    """Any Python object as JSON data."""
    return to_jsonable_python(value, serialize_unknown=True, inf_nan_mode="strings", bytes_mode="base64")


def result_text(result: Any) -> str:
    """Text as it is, a list of text blocks as their text, and anything else as JSON."""
    if isinstance(result, list) and result and all(map(_is_text_block, result)):
        result = "\n".join(block["text"] for block in result)
    return cut(result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=str))


def _is_text_block(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") == "text" and isinstance(block.get("text"), str)


def conversation(calls: Sequence[ToolCall], answer: str | None) -> list[Message]:
    """What follows the question, as far as it can be told from the calls."""
    turns: dict[int, list[ToolCall]] = {}
    for call in calls:
        turns.setdefault(call.turn, []).append(call)
    messages = []
    for turn in turns.values():
        requests = [CallRequest(id=c.id, name=c.alias, args=c.args, malformed=c.malformed) for c in turn]
        messages.append(Message(role="assistant", calls=requests))
        messages += [
            Message(role="tool", text=call.result, call_id=call.id, is_error=call.status != "ok")
            for call in turn
            if call.status != "unfinished"
        ]
    return messages if answer is None else [*messages, Message(role="assistant", text=answer)]
