"""The messages and tool definitions in a span's attributes: GenAI conventions, OpenInference and OpenLLMetry."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tooltrial.agents.deployed.reported_calls import parsed_json, result_text
from tooltrial.online.spans import Span
from tooltrial.records.tools import ToolDefinition

Side = Literal["input", "output"]

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_FLAT_PREFIXES = {
    "input": ("llm.input_messages", "gen_ai.prompt"),
    "output": ("llm.output_messages", "gen_ai.completion"),
}
_TEXT_KEYS = {
    "input": ("inputs", "input", "question", "query"),
    "output": ("outputs", "output", "answer", "final_output"),
}
_INDEXED = re.compile(r"([0-9]{1,9})\.(.+)")


class Request(NamedTuple):
    id: str
    name: str
    arguments: Any


@dataclass
class Said:
    role: str
    text: str = ""
    requests: list[Request] = field(default_factory=list)
    results: dict[str, str] = field(default_factory=dict)
    """By call id."""


def messages_of(span: Span, side: Side) -> list[Said]:
    items = data_of(span.first(f"gen_ai.{side}.messages"))
    if not isinstance(items, list):
        items = [_from_flat(item) for prefix in _FLAT_PREFIXES[side] for item in _indexed(span.attributes, prefix)]
    return _all_said(items, "assistant" if side == "output" else "")


def text_of(span: Span, side: Side) -> str | None:
    """What an agent's or a chain's span was asked, or what it answered."""
    found = last_text(messages_of(span, side), side)
    data = data_of(span.first(f"{side}.value", f"traceloop.entity.{side}"))
    return _loose_text(data, side) if found is None else found


def last_text(messages: list[Said], side: Side) -> str | None:
    if side == "input":
        return next((said.text for said in reversed(messages) if said.role == "user" and said.text.strip()), None)
    return messages[-1].text if messages and messages[-1].role == "assistant" else None


def tools_of(span: Span) -> list[ToolDefinition]:
    items = data_of(span.first("gen_ai.tool.definitions"))
    if not isinstance(items, list):
        items = [data_of(item.get("tool.json_schema")) for item in _indexed(span.attributes, "llm.tools")]
        items += _indexed(span.attributes, "llm.request.functions")
    tools = []
    for item in _objects(items):
        item = _inner(item, "function")
        schema = data_of(item.get("parameters") or item.get("input_schema") or item.get("inputSchema"))
        if isinstance(name := item.get("name"), str) and isinstance(schema, dict):
            description = str(item.get("description") or "")
            tools.append(ToolDefinition(name=name, alias=name, description=description, input_schema=schema))
    return tools


def data_of(value: Any) -> Any:
    """Structured attributes mostly travel as JSON text."""
    return parsed_json(value) if isinstance(value, str) and value.lstrip().startswith(("{", "[")) else value


def _loose_text(data: Any, side: Side) -> str | None:
    if not isinstance(data, dict):
        return data if isinstance(data, str) and data.strip() and data != "__REDACTED__" else None
    if isinstance(data.get("messages"), list):
        return last_text(_all_said(data["messages"], ""), side)
    return next((_loose_text(data[key], side) for key in _TEXT_KEYS[side] if key in data), None)


def _all_said(items: list[Any], default_role: str) -> list[Said]:
    pairs = ({"role": item[0], "content": item[1]} if _is_pair(item) else item for item in items)
    return [_said(item, default_role) for item in _objects(list(pairs))]


def _is_pair(item: Any) -> bool:
    return isinstance(item, list) and len(item) == 2


def _said(item: dict[str, Any], default_role: str) -> Said:
    item = _inner(item, "kwargs", "data")  # LangChain's two ways to serialise a message
    role = str(item.get("role") or item.get("type") or default_role).lower()
    said, content = Said(_ROLES.get(role, role)), item.get("parts") or item.get("content") or ""
    if said.role == "tool" and item.get("tool_call_id"):
        said.results[str(item["tool_call_id"])] = result_text(content)
    texts = [content] if isinstance(content, str) else []
    for part in _objects(content):
        if part.get("type") == "text":
            texts.append(str(part.get("content") or part.get("text") or ""))
        elif part.get("type") == "tool_call":
            said.requests.append(_request(part))
        elif part.get("type") == "tool_call_response":
            said.results[str(part.get("id"))] = result_text(part.get("response", part.get("result", "")))
    said.requests += map(_request, _objects(item.get("tool_calls")))
    said.text = "\n".join(texts)
    return said


def _request(item: dict[str, Any]) -> Request:
    function = _inner(item, "function")
    return Request(str(item.get("id") or ""), str(function.get("name") or ""), function.get("arguments"))


def _from_flat(fields: dict[str, Any]) -> dict[str, Any]:
    """From `message.tool_calls.0.tool_call.function.name`, or OpenLLMetry's older `tool_calls.0.name`."""
    fields = {name.removeprefix("message."): value for name, value in fields.items()}
    calls = [
        {name.rpartition(".")[2]: value for name, value in call.items()} for call in _indexed(fields, "tool_calls")
    ]
    parts = [{"type": "text", "text": part.get("message_content.text")} for part in _indexed(fields, "contents")]
    return {**fields, "content": fields.get("content") or parts, "tool_calls": calls}


def _indexed(attributes: dict[str, Any], prefix: str) -> list[dict[str, Any]]:
    """The list that was flattened into `PREFIX.0.name`, `PREFIX.1.name` and so on."""
    items: dict[int, dict[str, Any]] = {}
    for name, value in attributes.items():
        if name.startswith(f"{prefix}.") and (match := _INDEXED.fullmatch(name, len(prefix) + 1)):
            items.setdefault(int(match[1]), {})[match[2]] = value
    return [items[index] for index in sorted(items)]


def _objects(items: Any) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _inner(item: dict[str, Any], *keys: str) -> dict[str, Any]:
    return next((item[key] for key in keys if isinstance(item.get(key), dict)), item)
