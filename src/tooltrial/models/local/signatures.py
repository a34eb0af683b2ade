"""A tool as one line of a prompt. JSON Schema takes over twice the tokens, and small models echo it."""

import json
from typing import Any

from tooltrial.records.tools import ToolDefinition

_DEEPEST = 6
_BOUNDS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}


def signature(tool: ToolDefinition) -> str:
    """For example `round(value: number, digits: integer = 0): Round a number. digits: Decimal places.`"""
    reader = _SchemaReader(tool.input_schema)
    call = f"{tool.alias or tool.name}({reader.fields(tool.input_schema, path=())})"
    explanation = " ".join(filter(None, [_sentence(tool.description), *reader.notes]))
    return f"{call}: {explanation}" if explanation else call


class _SchemaReader:
    """Writes types, and gathers the parameters' descriptions on the way."""

    def __init__(self, root: dict[str, Any]) -> None:
        self._root = root
        self._open_references: list[str] = []
        self.notes: list[str] = []

    def fields(self, schema: dict[str, Any], path: tuple[str, ...]) -> str:
        properties, required = schema.get("properties"), schema.get("required")
        if not isinstance(properties, dict):
            return ""
        required = required if isinstance(required, list) else []
        return ", ".join(self._field(field, (*path, name), name in required) for name, field in properties.items())

    def _field(self, schema: Any, path: tuple[str, ...], required: bool) -> str:
        schema = schema if isinstance(schema, dict) else {}
        if description := _sentence(str(schema.get("description") or "")):
            self.notes.append(f"{'.'.join(path)}: {description}")
        kind = self._type(schema, path)
        if "default" in schema:
            return f"{path[-1]}: {kind} = {_literal(schema['default'])}"
        return f"{path[-1]}{'' if required else '?'}: {kind}"

    def _type(self, schema: Any, path: tuple[str, ...]) -> str:
        if not isinstance(schema, dict):
            return "any"
        if isinstance(schema.get("$ref"), str):
            return self._referenced(schema["$ref"], path)
        if "const" in schema:
            return _literal(schema["const"])
        if isinstance(schema.get("enum"), list):
            return "|".join(map(_literal, schema["enum"]))
        for keyword, joint in (("anyOf", "|"), ("oneOf", "|"), ("allOf", "&")):
            if isinstance(schema.get(keyword), list) and "properties" not in schema:
                return joint.join(dict.fromkeys(self._type(option, path) for option in schema[keyword]))
        kinds = schema.get("type") or ("object" if "properties" in schema else "any")
        return "|".join(self._plain(str(kind), schema, path) for kind in (kinds if type(kinds) is list else [kinds]))

    def _plain(self, kind: str, schema: dict[str, Any], path: tuple[str, ...]) -> str:
        if kind == "array" and isinstance(schema.get("prefixItems"), list):
            return f"[{', '.join(self._type(item, path) for item in schema['prefixItems'])}]"
        if kind == "array":
            return f"list[{self._type(schema.get('items'), path)}]"
        if kind == "object" and schema.get("properties") and len(path) < _DEEPEST:
            return f"{{{self.fields(schema, path)}}}"
        if kind == "object" and isinstance(schema.get("additionalProperties"), dict):
            return f"dict[string, {self._type(schema['additionalProperties'], path)}]"
        limits = [f"{sign}{_literal(schema[bound])}" for bound, sign in _BOUNDS.items() if bound in schema]
        limits += [str(schema[keyword]) for keyword in ("format", "pattern") if keyword in schema]
        return f"{kind}({', '.join(limits)})" if limits and kind != "null" else kind

    def _referenced(self, reference: str, path: tuple[str, ...]) -> str:
        if reference in self._open_references or len(self._open_references) >= _DEEPEST:
            return "object"
        target: Any = self._root
        for step in reference.split("/")[1:]:
            target = target.get(step) if isinstance(target, dict) else None
        self._open_references.append(reference)
        kind = self._type(target, path)
        self._open_references.pop()
        return kind


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _sentence(text: str) -> str:
    line = " ".join(text.split())
    return line + "." if line[-1:].isalnum() else line
