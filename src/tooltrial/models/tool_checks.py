"""What a provider would make of tool definitions, worked out without asking it."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from tooltrial.models.catalog import resolve_model_id
from tooltrial.models.history import legal_name
from tooltrial.models.openai.endpoint import OPENAI, is_served_by_openai
from tooltrial.models.schemas import bedrock_schema, is_claude, openai_schema, subschemas, types_of
from tooltrial.records.tools import ToolDefinition

_LABELS = {"bedrock": "Bedrock", "anthropic": "Anthropic"}
_MAX_OPENAI_TOOLS = 128
_JSON_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_CLAUDE_PROPERTY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
# About one token each: a short word, a few capitals, a digit, a few signs, a character outside ASCII.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,10}|[A-Z]{1,4}|[0-9]|[!-/:-@\[-`{-~]{1,3}|[^ -~]")


def provider_problems(model_id: str, tools: Sequence[ToolDefinition], base_url: str | None = None) -> list[str]:
    """A sentence for each thing that the provider would refuse, after the repairs that every request gets."""
    provider, _, model = resolve_model_id(model_id).partition(":")
    label = _LABELS.get(provider)
    url = OPENAI.url(base_url) if provider == "openai" else ""
    if provider in ("openai", "azure") and is_served_by_openai(model, url):
        provider, label = "openai", "OpenAI"
    if label is None:
        return []  # the rules of other providers, and of compatible endpoints, are not known
    problems = [
        f"{label} would refuse the tool '{tool.name}': {reason}."
        for tool in tools
        for reason in _reasons(tool, provider, model)
    ]
    names = Counter(tool.alias or tool.name for tool in tools)
    problems += [f"{count} tools would reach {label} as '{name}'." for name, count in names.items() if count > 1]
    if provider == "openai" and len(tools) > _MAX_OPENAI_TOOLS:
        problems.append(
            f"OpenAI takes at most {_MAX_OPENAI_TOOLS} tools, not {len(tools)}: use --only-tools or --skip-tools."
        )
    return problems


def definition_tokens(tool: ToolDefinition) -> int:
    """An estimate of what the definition adds to every request. Each provider lays tools out in its own way."""
    return len(_TOKEN.findall(definition_text(tool)))


def definition_text(tool: ToolDefinition) -> str:
    definition = {"name": tool.alias or tool.name, "description": tool.description, "parameters": tool.input_schema}
    return json.dumps(definition, ensure_ascii=False, separators=(",", ":"))


def _reasons(tool: ToolDefinition, provider: str, model: str) -> Iterator[str]:
    name = tool.alias or tool.name
    if legal_name(name) != name:
        yield "a name is 1 to 64 letters, digits, '_' and '-'"
    schema = bedrock_schema(tool.input_schema, model) if provider == "bedrock" else openai_schema(tool.input_schema)
    for_claude = provider == "anthropic" or (provider == "bedrock" and is_claude(model))
    if schema["type"] != "object":
        yield f'its input schema has the type {json.dumps(schema["type"])}, not "object"'
    elif provider == "openai" or for_claude:
        unknown = {
            json.dumps(kind) for part in subschemas(schema) for kind in types_of(part) if kind not in _JSON_TYPES
        }
        yield from (f"{kind} is no type of JSON Schema" for kind in sorted(unknown))
    if for_claude and isinstance(schema.get("properties"), dict):
        for parameter in schema["properties"]:
            if not _CLAUDE_PROPERTY.fullmatch(parameter):
                yield f"Claude's parameter names are 1 to 64 letters, digits, '_', '.' and '-', unlike '{parameter}'"
