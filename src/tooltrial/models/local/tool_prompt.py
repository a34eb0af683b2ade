"""Tools for a model whose chat template has no place for them: described in the system prompt, called in text."""

import json
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from tooltrial.models.base import Prefix
from tooltrial.models.local.call_parser import CLOSE, OPEN
from tooltrial.models.local.signatures import signature
from tooltrial.records.messages import CallRequest, Message

_TOOLS = """You have access to the following tools:
<tools>
{tools}
</tools>

To use tools, reply with only this format:
<tool_call>[{{"name": "tool_name", "arguments": {{"parameter": value}}}}]</tool_call>
If no tool is needed, answer directly."""
_AFTER_RESULTS = "Call another tool if one is needed. Otherwise give the final answer."


def prompted_start(prefix: Prefix) -> list[dict[str, Any]]:
    tools = _TOOLS.format(tools="\n".join(map(signature, prefix.tools))) if prefix.tools else ""
    system = "\n\n".join(filter(None, [prefix.system, tools]))
    return ([{"role": "system", "content": system}] if system else []) + prompted_turns(prefix.examples)


def prompted_turns(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Such templates know no tool role, so the results of a turn's calls become one user turn."""
    turns = []
    names: dict[str | None, str] = {}
    for role, group in groupby(messages, key=lambda message: message.role):
        same_role = list(group)
        if role == "tool":
            results = [f"Result of {names.get(result.call_id, 'the tool')}: {result.text}" for result in same_role]
            turns.append({"role": "user", "content": "\n".join([*results, _AFTER_RESULTS])})
        else:
            names = {call.id: call.name for message in same_role for call in message.calls}
            turns.append({"role": role, "content": "\n\n".join(map(_as_written, same_role))})
    return turns


def _as_written(message: Message) -> str:
    if not message.calls:
        return message.text
    calls = f"{OPEN}[{', '.join(map(_call_as_written, message.calls))}]{CLOSE}"
    return f"{message.text}\n{calls}" if message.text else calls


def _call_as_written(call: CallRequest) -> str:
    if call.malformed is not None:
        return call.malformed.removeprefix("[").removesuffix("]")
    return json.dumps({"name": call.name, "arguments": call.args}, ensure_ascii=False)
