"""A trial as the judge reads it: bounded in size, with every cut marked, and without the arm or the backend."""

from collections.abc import Sequence

from tooltrial.eval_functions.calls.pairing import definition_of
from tooltrial.eval_functions.judges.replies import quoted
from tooltrial.eval_functions.wording import as_json, shorten
from tooltrial.records.tools import ToolDefinition
from tooltrial.records.trial import ToolCall

_SECTION_WIDTH = 24_000


def calls_section(calls: Sequence[ToolCall]) -> str:
    lines = [
        f"{number}. turn {call.turn + 1}: {quoted(call.tool, 100)} with {_arguments(call)} "
        f"-> {call.status}: {quoted(call.result, max(300, min(4000, _SECTION_WIDTH // 2 // len(calls))))}"
        for number, call in enumerate(calls, start=1)
    ]
    return _section("Calls", lines)


def used_tools_section(calls: Sequence[ToolCall], tools: Sequence[ToolDefinition]) -> str:
    used = {id(tool): tool for call in calls if (tool := definition_of(call, tools))}
    lines = [
        f"- {quoted(tool.name, 100)}: {quoted(tool.description, 1000)}; parameters: {_data(tool.input_schema, 2000)}"
        for tool in used.values()
    ]
    return _section("Definitions of the tools called", lines, empty="not known" if calls else "none")


def offered_tools_section(tools: Sequence[ToolDefinition]) -> str:
    """Descriptions shrink before any tool is left out."""
    width = max(40, min(400, _SECTION_WIDTH // max(1, len(tools)) - 70))
    return _section("Tools on offer", [f"- {quoted(t.name, 100)}: {quoted(t.description, width)}" for t in tools])


def _arguments(call: ToolCall) -> str:
    return _data(call.args, 1000) if call.malformed is None else f"the malformed text {quoted(call.malformed, 1000)}"


def _data(value: object, width: int) -> str:
    return shorten(as_json(value), width)


def _section(title: str, lines: list[str], empty: str = "none") -> str:
    """Lines are kept from both ends for as long as they fit."""
    first: list[str] = []
    last: list[str] = []
    room = _SECTION_WIDTH
    for taken in range(len(lines)):
        side, line = (last, lines[-1 - len(last)]) if taken % 2 else (first, lines[len(first)])
        room -= len(line) + 1
        if room < 0:
            first.append(f"[… {len(lines) - taken} lines cut …]")
            break
        side.append(line)
    return "\n".join([f"{title}:", *first, *reversed(last)]) if lines else f"{title}: {empty}"
