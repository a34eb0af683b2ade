"""A function's schema, and the check of its arguments, in an interpreter that may have no MCP library."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from tooltrial.servers.portable.contents import Unfit

Arguments = dict[str, Any]
Check = Callable[[Arguments], Arguments]
_JSON_TYPES: dict[Any, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}


def schema_and_check(function: Callable[..., Any]) -> tuple[dict[str, Any], Check]:
    """By pydantic 2 where that is installed, as in our own interpreter. Without it, for JSON's own types alone."""
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())
    title = f"{function.__name__}Arguments"
    try:
        return _by_pydantic(title, parameters)
    except ImportError:
        return _by_hand(title, parameters)


def _by_pydantic(title: str, parameters: list[inspect.Parameter]) -> tuple[dict[str, Any], Check]:
    from pydantic import Field, ValidationError, WithJsonSchema, create_model

    fields: dict[str, Any] = {}
    for one in parameters:  # under other names, since a model has attributes of its own
        untyped = Annotated[Any, WithJsonSchema({"title": one.name, "type": "string"})]
        hint: Any = (untyped if one.annotation is one.empty else one.annotation, Field(alias=one.name))
        fields[f"field_{one.name}"] = Annotated[hint] if one.default is one.empty else (Annotated[hint], one.default)
    model = create_model(title, **fields)

    def check(arguments: Arguments) -> Arguments:
        try:
            checked = model.model_validate(arguments)
        except ValidationError as error:
            refused = {finding["loc"][0] for finding in error.errors()}
            checked = model.model_validate({k: _parsed(v) if k in refused else v for k, v in arguments.items()})
        return {one.name: getattr(checked, f"field_{one.name}") for one in parameters}

    return model.model_json_schema(), check


def _by_hand(title: str, parameters: list[inspect.Parameter]) -> tuple[dict[str, Any], Check]:
    properties = {}
    for one in parameters:
        if one.annotation is one.empty:
            properties[one.name] = {"title": one.name, "type": "string"}
        else:
            properties[one.name] = {**_schema_of(one.annotation), "title": one.name.title().replace("_", " ").strip()}
        if type(one.default) in _JSON_TYPES:
            properties[one.name]["default"] = one.default
    required = [one.name for one in parameters if one.default is one.empty]

    def check(arguments: Arguments) -> Arguments:
        if missing := [name for name in required if name not in arguments]:
            raise ValueError(f"it needs {', '.join(missing)}")
        checked = {}
        for one in (one for one in parameters if one.name in arguments):
            value, schema = arguments[one.name], {} if one.annotation is one.empty else properties[one.name]
            checked[one.name] = value if _fits(value, schema) else _parsed(value)
            if not _fits(checked[one.name], schema):
                raise ValueError(f"{one.name} must be {inspect.formatannotation(one.annotation)}")
        return checked

    listed = {"required": required} if required else {}
    return {"properties": properties, **listed, "title": title, "type": "object"}, check


def _schema_of(hint: Any) -> dict[str, Any]:
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if kind is Any:
        return {}
    if kind is Annotated:
        return _schema_of(inner[0])
    if kind in (Union, UnionType):
        return {"anyOf": [_schema_of(one) for one in inner]}
    if kind is Literal and all(type(one) in _JSON_TYPES for one in inner):
        is_uniform = len(set(map(type, inner))) == 1
        return {"enum": list(inner), **(_schema_of(type(inner[0])) if is_uniform else {})}
    if kind is list:
        return {"items": _schema_of(inner[0]) if inner else {}, "type": "array"}
    if kind is dict and inner[:1] in ((), (str,)):
        return {"additionalProperties": (inner and _schema_of(inner[1])) or True, "type": "object"}
    if kind in _JSON_TYPES and not inner:
        return {"type": _JSON_TYPES[kind]}
    raise Unfit(f"the type {inspect.formatannotation(hint)} needs pydantic 2, which this interpreter lacks.")


def _fits(value: Any, schema: dict[str, Any]) -> bool:
    if "anyOf" in schema:
        return any(_fits(value, one) for one in schema["anyOf"])
    kind = _JSON_TYPES[type(value)]
    if schema.get("type", kind) not in (kind, "number" if kind == "integer" else kind):
        return False
    if "items" in schema:
        return all(_fits(item, schema["items"]) for item in value)
    if isinstance(each := schema.get("additionalProperties"), dict):
        return all(_fits(item, each) for item in value.values())
    return "enum" not in schema or value in schema["enum"]


def _parsed(value: Any) -> Any:
    """Some models send a list or a number as a string of JSON."""
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value
