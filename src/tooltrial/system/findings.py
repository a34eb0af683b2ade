"""What pydantic and jsonschema find, in our own words, and without the values, which may be secrets."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin

from pydantic import BaseModel

if TYPE_CHECKING:
    from jsonschema import SchemaError, ValidationError
    from pydantic_core import ErrorDetails

Place = tuple[str | int, ...]

_KINDS = {
    **dict.fromkeys(("string", "str", "bytes"), "text"),
    **dict.fromkeys(("int", "integer"), "a whole number"),
    **dict.fromkeys(("float", "number", "decimal"), "a number"),
    **dict.fromkeys(("bool", "boolean"), "true or false"),
    **dict.fromkeys(("list", "tuple", "set", "array"), "a list"),
    **dict.fromkeys(("dict", "mapping", "model", "dataclass", "object"), "a set of named values"),
    **dict.fromkeys(("none", "null"), "null"),
    "path": "a path",
    "url": "a URL",
    "datetime": "a date and time",
}
_RULES = {
    **dict.fromkeys(("missing", "missing_argument"), "is missing"),
    "extra_forbidden": "is an unknown name",
    "invalid_key": "must be a name",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be at most {le}",
    "finite_number": "must be a finite number",
    "string_too_short": "must have at least {min_length} character(s)",
    "string_too_long": "must have at most {max_length} character(s)",
    "too_short": "must have at least {min_length} item(s)",
    "too_long": "must have at most {max_length} item(s)",
    "string_pattern_mismatch": "must match {pattern}",
    "string_unicode": "holds half of a character",
    **dict.fromkeys(("literal_error", "enum"), "must be {expected}"),
    "json_invalid": "is not valid JSON",
}
_SCHEMA_RULES = {
    "const": "must be {}",
    "enum": "must be one of {}",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "minLength": "must have at least {} character(s)",
    "maxLength": "must have at most {} character(s)",
    "minItems": "must have at least {} item(s)",
    "maxItems": "must have at most {} item(s)",
    "pattern": "must match {}",
    **dict.fromkeys(("anyOf", "oneOf"), "must have one of the allowed forms"),
}
# How pydantic marks the member of a union that it tried.
_MEMBER = re.compile(r"str|int|float|bool|none|constrained-\w+|[a-z-]*\[.*\]")


def kind_wanted(finding: "ErrorDetails") -> str | None:
    """What the value should have been, where its type is the fault."""
    is_of_type = re.search("_(type|parsing|from_float)$", finding["type"])
    return _KINDS.get(finding["type"].partition("_")[0]) if is_of_type else None


def rule_broken(finding: "ErrorDetails") -> str:
    """Led by a space, or by a colon where it is a sentence of our own validators'."""
    context = finding.get("ctx", {})
    if finding["type"] in ("value_error", "assertion_error"):
        return f": {context['error']}"
    shown = {name: f"{value:g}" if isinstance(value, float) else value for name, value in context.items()}
    return " " + _plural(_RULES.get(finding["type"], "is not valid").format_map(shown))


def locate(finding: "ErrorDetails", model: type[BaseModel] | None) -> tuple[Place, list[str]]:
    """The place as the user wrote it, and the names that are known there."""
    place: list[str | int] = []
    kinds: list[Any] = [model]
    known: list[str] = []
    for position, part in enumerate(finding["loc"], 1):
        models = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]
        is_name = position == len(finding["loc"]) and finding["type"] == "extra_forbidden"
        if not is_name and (_MEMBER.fullmatch(str(part)) or any(part == one.__name__ for one in models)):
            continue
        place.append(part)
        known = [name for one in models for name in one.model_fields]
        inner = [one.model_fields[str(part)].annotation for one in models if part in one.model_fields]
        inner += [get_args(kind)[-1] for kind in kinds if get_origin(kind) in (list, dict)]
        kinds = [member for kind in inner for member in _members(kind)]
    return tuple(place), known


def _members(kind: Any) -> Iterator[Any]:
    if get_origin(kind) in (None, list, dict):
        yield kind
    else:
        for member in get_args(kind)[: 1 if get_origin(kind) is Annotated else None]:
            yield from _members(member)


def show_place(place: Sequence[str | int]) -> str:
    """Such as "arms.big.tools", or "expected_calls, item 1: tool"."""
    text = "".join(f", item {part + 1}:" if isinstance(part, int) else f".{part}" for part in place)
    return text.replace(":.", ": ").replace(":,", ",").strip(".,: ") or "it"


def either(kinds: Sequence[str]) -> str:
    kinds = [kind for kind in dict.fromkeys(kinds) if kind != "a whole number" or "a number" not in kinds]
    return " or ".join(filter(None, (", ".join(kinds[:-1]), kinds[-1])))


def schema_rule_broken(error: "ValidationError | SchemaError") -> str:
    rule, wanted = str(error.validator), error.validator_value
    value: Any = error.instance
    schema: Any = error.schema
    if rule == "type":
        names = wanted if isinstance(wanted, list) else [wanted]
        return f"must be {either([_KINDS.get(str(name), str(name)) for name in names])}"
    if rule == "required" and isinstance(wanted, list):
        return f"lacks {', '.join(repr(name) for name in wanted if name not in value)}"
    if rule == "additionalProperties" and "patternProperties" not in schema:
        return f"has the unknown name {next(name for name in value if name not in schema.get('properties', {}))!r}"
    if rule in _SCHEMA_RULES:
        return _plural(_SCHEMA_RULES[rule].format(json.dumps(wanted, ensure_ascii=False, default=str)[:200]))
    return f"breaks the schema's rule '{rule}'" if error.validator else "is not allowed"


def _plural(text: str) -> str:
    return re.sub(r"\b(\d+) (item|character)\(s\)$", lambda m: f"{m[1]} {m[2]}{'s' * (m[1] != '1')}", text)
