"""The calls in a model's text: `<tool_call>[{"name": ..., "arguments": {...}}]</tool_call>`, and near misses."""

import json
import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from tooltrial.models.replies import read_arguments
from tooltrial.records.messages import CallRequest

OPEN, CLOSE = "<tool_call>", "</tool_call>"
_UNTAGGED = re.compile(r'\s*(?:```\w*\s*)?(?P<calls>\[?\s*\{\s*"name"\s*:\s*"(?P<name>[^"]*)".*)', re.DOTALL)
_NAME = re.compile(r"""["']name["']\s*:\s*["']([\w./-]+)|^\W*([\w.-]+)\(""")
_ARGUMENT_KEYS = ("arguments", "parameters")
_UNKNOWN_NAME = "unknown"


@dataclass(frozen=True)
class Written:
    """What a model wrote. The calls have no ids yet."""

    text: str
    calls: list[CallRequest]


def parse_reply(reply: str, tool_names: Collection[str]) -> Written:
    """Never fails, and mends no arguments: an attempt that cannot be read becomes a malformed call."""
    if OPEN not in reply and (untagged := _UNTAGGED.match(reply)) and untagged["name"] in tool_names:
        reply = OPEN + untagged["calls"].rstrip().removesuffix("```")
    texts, calls = [], []
    while OPEN in reply:
        before, _, reply = reply.partition(OPEN)
        texts.append(before)
        found, reply = _read_block(reply.lstrip())
        calls += found
    return Written("".join([*texts, reply]).strip(), calls)


def call_from_json(name: str, arguments: str) -> CallRequest:
    try:
        args = _DECODER.decode(arguments.strip() or "{}")  # lenient: a small model leaves line breaks in its strings
        args = read_arguments(json.dumps(args)) if isinstance(args, dict) else None
    except (ValueError, RecursionError):
        args = None
    if isinstance(args, dict):
        return CallRequest(id="", name=name, args=args)
    return CallRequest(id="", name=name, malformed=arguments)


def malformed_call(text: str) -> CallRequest:
    named = _NAME.search(text)
    return CallRequest(id="", name=(named[1] or named[2]) if named else _UNKNOWN_NAME, malformed=text)


def _read_block(text: str) -> tuple[list[CallRequest], str]:
    """The calls after an opening tag, and the text after the closing one. A tag inside a JSON string is text."""
    try:
        value, end = _DECODER.raw_decode(text)
    except (ValueError, RecursionError):
        value, end = None, 0
    rest = text[end:].lstrip()
    if isinstance(value, list | dict) and (not rest or rest.startswith((CLOSE, OPEN))):
        return [_read_call(item) for item in (value if isinstance(value, list) else [value])], rest.removeprefix(CLOSE)
    block, _, rest = text.partition(CLOSE)
    return [malformed_call(block.strip())], rest


def _read_call(item: Any) -> CallRequest:
    if isinstance(item, dict) and isinstance(item.get("name"), str) and item["name"]:
        given = [item[key] for key in _ARGUMENT_KEYS if key in item]
        if given or len(item) == 1:
            arguments = given[0] if given else {}
            return call_from_json(item["name"], arguments if isinstance(arguments, str) else _json(arguments))
    return malformed_call(_json(item))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _finite(number: str) -> float:
    """Python reads NaN and 1e999, but no tool server could be sent them."""
    if not math.isfinite(value := float(number)):
        raise ValueError(number)
    return value


# Not strict: a raw line break inside a string has only one meaning.
_DECODER = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite)
