"""A tool's input schema as a provider gets it: as the server gave it, but for what the provider would refuse."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

Schema = dict[str, Any]

_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_NESTED = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not", "if", "then", "else")


def as_object_schema(schema: Schema) -> Schema:
    """Every provider wants `"type": "object"` at the top."""
    return schema if "type" in schema else {"type": "object", **schema}


def openai_schema(schema: Schema) -> Schema:
    """OpenAI also wants `properties` at the top, and `items` in every array. Neither changes what is valid."""
    schema = deepcopy(as_object_schema(schema))
    schema.setdefault("properties", {})
    for part in subschemas(schema):
        kind = part.get("type")
        if kind == "array" or (isinstance(kind, list) and "array" in kind):
            part.setdefault("items", {})
    return schema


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
