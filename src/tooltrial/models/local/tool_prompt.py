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

To call a tool, reply with only this, and wait for its result:
<tool_call>{{"name": "tool_name", "arguments": {{"parameter": value}}}}</tool_call>
Calls that do not depend on each other may go in one JSON list. If no tool fits the question, answer directly."""
_AFTER_RESULTS = "Call the next tool if a step is left, else give the final answer."
_AFTER_ERROR = "That failed. Do not repeat it: change the call, or answer without it."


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
            advice = _AFTER_ERROR if any(result.is_error for result in same_role) else _AFTER_RESULTS
            turns.append({"role": "user", "content": "\n".join([*results, advice])})
        else:
            names = {call.id: call.name for message in same_role for call in message.calls}
            turns.append({"role": role, "content": "\n\n".join(map(_as_written, same_role))})
    return turns


def _as_written(message: Message) -> str:
    if not message.calls:
        return message.text
    # Shown a lone call inside a list, a model goes on to add later steps, and guesses the results that they need.
    listed = ", ".join(map(call_as_written, message.calls))
    calls = OPEN + (listed if len(message.calls) == 1 else f"[{listed}]") + CLOSE
    return f"{message.text}\n{calls}" if message.text else calls


def call_as_written(call: CallRequest) -> str:
    if call.malformed is not None:
        return call.malformed
    return json.dumps({"name": call.name, "arguments": call.args}, ensure_ascii=False)
