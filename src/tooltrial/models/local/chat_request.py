"""A conversation as a request to the engine, with the tools in the model's own template or in our prompt."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from tooltrial.models.base import Prefix
from tooltrial.models.local.call_grammar import call_grammar
from tooltrial.models.local.tool_prompt import prompted_start, prompted_turns
from tooltrial.records.messages import Message

# The bars of <|im_end|> and its kind. Left whole, such a marker in a task or a tool's result would end the turn.
_TURN_MARKER = re.compile(r"<(?=[|｜][\w▁]+[|｜]>|(start|end)_of_turn>)")
_CONSTANT_START = 200


def chat_request(prefix: Prefix, messages: Sequence[Message], *, own_template: bool) -> dict[str, Any]:
    if not own_template:
        if "local.start" not in prefix.cache:
            grammar = {"grammar": call_grammar(prefix.tools)} if prefix.tools else {}
            prefix.cache["local.start"] = prompted_start(prefix), grammar
        start, grammar = prefix.cache["local.start"]
        return {"messages": _defused(start + prompted_turns(messages)), **grammar}
    system = [{"role": "system", "content": prefix.system}] if prefix.system else []
    request: dict[str, Any] = {"messages": _defused(system + [_turn(turn) for turn in (*prefix.examples, *messages)])}
    if prefix.tools:
        functions = [
            {
                "name": tool.alias or tool.name,
                "description": tool.description,
                "parameters": {"type": "object", "properties": {}, **tool.input_schema},
            }
            for tool in prefix.tools
        ]
        request["tools"] = [{"type": "function", "function": function} for function in functions]
        request["parallel_tool_calls"] = True
    return request


def slot_key(prefix: Prefix, messages: Sequence[Message]) -> str:
    """Equal for requests that begin alike. With an empty prefix, that is a matter of a long first message's start."""
    if "local.key" not in prefix.cache:
        tools = [(tool.alias or tool.name, tool.description, tool.input_schema) for tool in prefix.tools]
        prefix.cache["local.key"] = _digest([prefix.system, tools, prompted_turns(prefix.examples)])
    is_empty = not (prefix.system or prefix.tools or prefix.examples)
    if is_empty and messages and len(messages[0].text) > 2 * _CONSTANT_START:
        return _digest(messages[0].text[:_CONSTANT_START])
    return str(prefix.cache["local.key"])


def _turn(message: Message) -> dict[str, Any]:
    turn: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.call_id is not None:
        turn["tool_call_id"] = message.call_id
    if message.calls:
        turn["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": json.dumps(call.args)}}
            for call in message.calls
        ]
    return turn


def _defused(turns: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [turn | {"content": _TURN_MARKER.sub("<\u200b", turn["content"])} for turn in turns]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
