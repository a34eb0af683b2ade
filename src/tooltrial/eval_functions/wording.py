"""Calls and values as a score's reason shows them."""

import json
from collections.abc import Sequence

from tooltrial.records.state import SetupCall
from tooltrial.records.task import ExpectedCall
from tooltrial.records.trial import ToolCall
from tooltrial.system.redaction import redact

_LISTED = 5


def shorten(text: str, width: int = 120) -> str:
    """Both ends of a long text, with the cut marked, and without secrets."""
    text = redact(text)
    if len(text) <= width:
        return text
    head = width * 2 // 3
    return f"{text[:head]}[… {len(text) - width} characters cut …]{text[len(text) - width + head :]}"


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def show_call(call: ExpectedCall | SetupCall | ToolCall) -> str:
    if isinstance(call, ToolCall) and call.malformed is not None:
        return shorten(f"{call.tool} with the malformed arguments {call.malformed}")
    if call.args is None:
        return shorten(call.tool)
    return shorten(f"{call.tool}({', '.join(f'{name}={as_json(value)}' for name, value in call.args.items())})")


def listing(items: Sequence[str], joint: str = ", ") -> str:
    more = f" and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return joint.join(items[:_LISTED]) + more


def show_calls(calls: Sequence[ExpectedCall | ToolCall]) -> str:
    return listing([show_call(call) for call in calls])
