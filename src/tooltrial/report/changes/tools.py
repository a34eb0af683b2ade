"""What differs between two sets of tool definitions, and by how much."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from tooltrial.models.tool_checks import definition_text, definition_tokens
from tooltrial.records.arm import ArmInfo
from tooltrial.records.tools import ToolDefinition
from tooltrial.report.summary.model import ToolChange


def tool_changes(old: Sequence[ToolDefinition], new: Sequence[ToolDefinition]) -> list[ToolChange]:
    """Tools are matched by name, and by server too where one name is on several."""
    shared = {name for tools in (old, new) for name, count in Counter(t.name for t in tools).items() if count > 1}

    def by_name(tools: Sequence[ToolDefinition]) -> dict[str, ToolDefinition]:
        return {f"{tool.server}.{tool.name}" if tool.name in shared else tool.name: tool for tool in tools}

    before, after = by_name(old), by_name(new)
    changes = []
    for name in before | after:
        if name not in after:
            changes.append(ToolChange(tool=name, kind="removed", characters=-_size(before[name])))
        elif name not in before:
            changes.append(ToolChange(tool=name, kind="added", characters=_size(after[name])))
        elif details := list(_details(before[name], after[name])):
            growth = _size(after[name]) - _size(before[name])
            changes.append(ToolChange(tool=name, kind="changed", details=details, characters=growth))
    return changes


def describe_change(change: ToolChange) -> str:
    what = ", ".join(change.details) or change.kind
    return f"{change.tool}: {what} ({change.characters:+,} characters)"


def instruction_changes(old: ArmInfo, new: ArmInfo) -> list[str]:
    before, after = (sum(len(server.instructions or "") for server in info.servers) for info in (old, new))
    return [f"server instructions ({after - before:+,} characters)"] if old.instructions != new.instructions else []


def offer_changes(old: ArmInfo, new: ArmInfo) -> list[str]:
    """In the tools and the instructions, as phrases. A run that stored no instructions tells nothing of them."""
    changes = list(map(describe_change, tool_changes(old.tools, new.tools)))
    return changes if old.ran_text_only else [*changes, *instruction_changes(old, new)]


def estimated_tokens(tools: Sequence[ToolDefinition]) -> int:
    """Each provider writes definitions into the prompt in its own way, so this is a rule of thumb."""
    return sum(map(definition_tokens, tools))


def _size(tool: ToolDefinition) -> int:
    return len(definition_text(tool))


def _details(old: ToolDefinition, new: ToolDefinition) -> Iterator[str]:
    if (old.alias or old.name) != (new.alias or new.name):
        yield f"offered as {new.alias or new.name}"
    if old.description != new.description:
        yield "description changed"
    if _canonical(old.input_schema) != _canonical(new.input_schema):
        yield from list(_schema_details(old.input_schema, new.input_schema)) or ["input schema changed"]
    if old.output_schema != new.output_schema:
        yield "output schema changed"
    if old.annotations != new.annotations:
        yield "annotations changed"


def _schema_details(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    before, after = _parameters(old), _parameters(new)
    for name in before | after:
        if name not in after:
            yield f"parameter {name} removed"
        elif name not in before:
            yield f"{'required' if _is_required(name, new) else 'optional'} parameter {name} added"
        else:
            if _canonical(before[name]) != _canonical(after[name]):
                yield f"parameter {name} changed"
            if _is_required(name, old) != _is_required(name, new):
                yield f"parameter {name} now {'required' if _is_required(name, new) else 'optional'}"


def _canonical(schema: object) -> str:
    """As text, since Python takes a default of `true` for one of `1`."""
    return json.dumps(schema, sort_keys=True)


def _parameters(schema: dict[str, Any]) -> dict[str, Any]:
    parameters = schema.get("properties")
    return parameters if isinstance(parameters, dict) else {}


def _is_required(name: str, schema: dict[str, Any]) -> bool:
    required = schema.get("required")
    return isinstance(required, list) and name in required
