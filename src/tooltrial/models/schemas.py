"""A tool's input schema as a provider gets it: as the server gave it, but for what the provider would refuse."""

import json
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

Schema = dict[str, Any]

_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_COMBINATIONS = ("anyOf", "oneOf", "allOf")
_NESTED = (*_COMBINATIONS, "items", "prefixItems", "additionalProperties", "not", "if", "then", "else")


def bedrock_schema(schema: Schema, model: str) -> Schema:
    schema = _as_object(schema)
    return _without_top_rules(schema, _COMBINATIONS) if is_claude(model) else schema


def openai_schema(schema: Schema) -> Schema:
    """OpenAI wants `properties` at the top, and `items` in every array. Neither changes what is valid."""
    schema = deepcopy(_without_top_rules(_as_object(schema), (*_COMBINATIONS, "enum", "not")))
    schema.setdefault("properties", {})
    for part in subschemas(schema):
        if "array" in types_of(part):
            part.setdefault("items", {})
    return schema


def is_claude(model: str) -> bool:
    return "anthropic." in model


def types_of(schema: Schema) -> list[Any]:
    types = schema.get("type", [])
    return types if isinstance(types, list) else [types]


def subschemas(schema: Schema) -> Iterator[Schema]:
    """The schema and each one inside it, but not data such as a `default` that looks like one."""
    pending: list[Any] = [schema]
    while pending:
        part = pending.pop()
        if isinstance(part, list):
            pending += part
        elif isinstance(part, dict):
            yield part
            pending += [part[key] for key in _NESTED if key in part]
            pending += [list(part[key].values()) for key in _BY_NAME if isinstance(part.get(key), dict)]


def _as_object(schema: Schema) -> Schema:
    return schema if "type" in schema else {"type": "object", **schema}


def _without_top_rules(schema: Schema, refused: tuple[str, ...]) -> Schema:
    """Moves rules that are refused at the top into the description, where the model still reads them."""
    rules = {key: schema[key] for key in refused if key in schema}
    if not rules:
        return schema
    properties = dict(_properties(schema))
    branches = [branch for key in _COMBINATIONS if isinstance(rules.get(key), list) for branch in rules[key]]
    for branch in branches:
        for name, definition in _properties(branch).items():
            if name not in _properties(schema):  # where branches disagree, any value is let through
                properties[name] = definition if properties.get(name, definition) == definition else {}
    description = f"{schema.get('description', '')} The arguments must also match: {json.dumps(rules)}".strip()
    kept = {key: value for key, value in schema.items() if key not in rules}
    return {**kept, "properties": properties, "description": description}


def _properties(schema: object) -> Schema:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    return properties if isinstance(properties, dict) else {}
