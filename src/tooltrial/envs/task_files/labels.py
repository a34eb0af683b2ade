"""The value of each field of a task, from what a file holds. A ValueError says what is wrong with it."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from tooltrial.envs.task_files.field_names import folded
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line
from tooltrial.system.text_files.json_text import parse_json
from tooltrial.system.text_files.values import TypedFloat, plain

_WORKED_ANSWER = re.compile(r"(?:\A|\s)#### *(-?[0-9][0-9,]*(?:\.[0-9]+)?)\s*\Z")
_LIST_OF_TEXT = re.compile(r"""\[\s*["'“‘„].*\]""", re.DOTALL)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|(DIV/0|REF|VALUE|NUM|NULL|SPILL)!|NAME\?)")
_ACCOUNTING_NEGATIVE = re.compile(r"\([0-9]+(,[0-9]{3})*(\.[0-9]+)?\)|[0-9][0-9,.]*-")
_CALL_KEYS = {
    **dict.fromkeys(("tool", "name"), "tool"),
    **dict.fromkeys(("args", "arguments", "inputparameters"), "args"),
    "result": "result",
}
# What else DeepEval stores about a call.
_CALL_NOTES = ("description", "reasoning", "output", "type")


def from_cell(field: str, cell: str) -> Any:
    """A table has only text, so its lists are written as JSON."""
    cell = cell.strip()
    if field in ("id", "question", "group", "cluster", "expected"):
        cell = unicodedata.normalize("NFC", cell)  # some programs save an accent apart from its letter
    if field == "expected" and (doubt := doubt_about(cell)):
        raise ValueError(f"""is {cell}, {doubt}, or ["{cell}"] for the text""")
    if field in ("expected", "tool") and cell.startswith("["):
        try:
            return json_in(cell)
        except ValueError:
            if field == "tool" or _LIST_OF_TEXT.fullmatch(cell):
                raise
    if field == "tool" and len(names := _names(cell)) > 1:
        return names
    return json_in(cell) if field == "metadata" and cell.startswith("{") else cell


def doubt_about(label: str) -> str | None:
    """Why a table's label is probably not the text that it seems."""
    if _SPREADSHEET_ERROR.fullmatch(label):
        return "a spreadsheet's error. Write the answer"
    if _ACCOUNTING_NEGATIVE.fullmatch(label):
        return f"which may be a negative number. Write -{label.strip('()-')} for that"
    return None


def final_value(worked_answer: Any) -> str | None:
    """The number after `####` that ends a worked answer of GSM8K."""
    found = _WORKED_ANSWER.search(worked_answer) if isinstance(worked_answer, str) else None
    return found[1].replace(",", "") if found else None


def json_in(text: str) -> Any:
    try:
        return parse_json(text, "the cell")
    except InputError as error:
        raise ValueError(f"must be JSON with straight double quotes; in {str(error).rstrip('.')}") from None


def _names(text: str) -> list[str]:
    return [name.strip() for name in re.split(r"[,;|\n]", text) if name.strip()]


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError("must be text, not a list or an object")
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


def _label(value: Any) -> Any:
    if isinstance(value, list | dict) or value is None or not str(value).strip():
        raise ValueError("must be a value or a list of accepted values, none of them empty; put other JSON in quotes")
    return str(value).strip() if isinstance(value, str | TypedFloat) else value


def _expected(value: Any) -> Any:
    return ([_label(item) for item in value] or None) if isinstance(value, list) else _label(value)


def _tolerance(value: Any) -> float:
    try:
        return float(_text(value))
    except ValueError:
        raise ValueError("must be a number: the largest absolute difference from the label") from None


def _tool(value: Any) -> str | list[str] | None:
    return ([_text(_label(name)) for name in value] or None) if isinstance(value, list) else _text(value)


def _calls(value: Any) -> list[dict[str, Any]]:
    if isinstance(value, str):
        value = _names(value) if re.fullmatch(r"[\w./,;|\s-]+", value) else json_in(value)
    return [_call(call) for call in (value if isinstance(value, list) else [value])]


def _call(given: Any) -> dict[str, Any]:
    if isinstance(given, str):
        return {"tool": given}
    if not isinstance(given, dict):
        raise ValueError('must be a list of calls such as {"tool": "add", "args": {"a": 1}}')
    call = {}
    for key, value in given.items():
        name = _CALL_KEYS.get(folded(key))
        if name in call or (name is None and folded(key) not in _CALL_NOTES):
            raise ValueError(f"has a call with the key '{one_line(key)}'; a call has 'tool', 'args' and 'result'")
        if name:
            call[name] = plain(json_in(value) if name == "args" and isinstance(value, str) else value)
    return call


READERS: dict[str, Callable[[Any], Any]] = {
    "id": _text,
    "question": _text,
    "expected": _expected,
    "tolerance": _tolerance,
    "tool": _tool,
    "expected_calls": _calls,
    "sql": _text,
    "check": _text,
    "group": _text,
    "cluster": _text,
    "metadata": plain,
}
