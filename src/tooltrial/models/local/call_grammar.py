"""A GBNF grammar that holds a call to the offered names, as llama.cpp does for a template that has tools.

The model still chooses whether to call, which tool, which optional parameters, and every value.
"""

import json
from collections.abc import Sequence
from typing import Any

from tooltrial.models.local.call_parser import CLOSE, OPEN
from tooltrial.records.tools import ToolDefinition

CALLS_IN_ONE_TAG = rf'"{OPEN}" (call | "[" (call (", " call)*)? "]") "{CLOSE}"'
CALLS_IN_OWN_TAGS = rf'("{OPEN}" "\n"? call "\n"? "{CLOSE}" "\n"?)+'
_COMMON_RULES = r"""
prose ::= ([^<] .* | "<" [^t] .* | "<t" [^o] .*)?
value ::= object | array | string | number | boolean | "null"
object ::= "{" (string ": " value (", " string ": " value)*)? "}"
array ::= "[" (value ("," " "? value)*)? "]"
string ::= "\"" ([^"\\] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
number ::= "-"? ("0" | [1-9] [0-9]*) ("." [0-9]+)? ([eE] [-+]? [0-9]+)?
boolean ::= "true" | "false"
"""
# An integer is left a number: cutting 2.5 short would turn a visible error into a wrong value.
_RULE_OF_TYPE = {"integer": "number"} | {kind: kind for kind in ("number", "string", "boolean", "array", "object")}


def call_grammar(tools: Sequence[ToolDefinition], layout: str = CALLS_IN_ONE_TAG) -> str:
    calls = [
        _exactly(f'{{"name": {_json(tool.alias or tool.name)}, "arguments": ')
        + f' {_arguments(tool.input_schema)} "}}"'
        for tool in tools
    ]
    return f"root ::= {layout} | prose{_COMMON_RULES}call ::= {' | '.join(calls)}\n"


def _arguments(schema: dict[str, Any]) -> str:
    """The required parameters in order, and then the optional ones in any order."""
    properties, required = schema.get("properties"), schema.get("required")
    if not isinstance(properties, dict) or schema.get("additionalProperties"):
        return "object"
    required = required if isinstance(required, list) else []
    pairs = {name: f"{_exactly(_json(name) + ': ')} {_value(field)}" for name, field in properties.items()}
    body = ' ", " '.join(pair for name, pair in pairs.items() if name in required)
    if optional := " | ".join(pair for name, pair in pairs.items() if name not in required):
        more = f'(", " ({optional}))*'
        body = f"{body} {more}" if body else f"(({optional}) {more})?"
    return f'"{{" {body} "}}"'


def _value(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "value"
    if isinstance(schema.get("enum"), list) and schema["enum"]:
        return f"({' | '.join(_exactly(_json(option)) for option in schema['enum'])})"
    return _RULE_OF_TYPE.get(str(schema.get("type")), "value")


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _exactly(json_text: str) -> str:
    """JSON text has no control characters, and GBNF escapes quotes and backslashes as JSON does."""
    return _json(json_text)
