"""JSON with comments and trailing commas. Messages give the line and never a value, which may be a secret."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line
from tooltrial.system.text_files.values import TOO_DEEP, is_too_deep, typed_float, typed_int

# The closing quote is optional, so that an unclosed string is scanned once and not once per quote in it.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])", re.DOTALL)
_KEY_OR_BRACKET = re.compile(rf"({_STRING})(\s*+:)?|[\[\]{{}}]", re.DOTALL)
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")
_LINE_END = re.compile(r"\r\n?|\n")
_CAUSES = {
    "Invalid control character at": "a text holds a line break or a tab, or lacks its closing quote",
    "Unterminated string starting at": "a text lacks its closing quote",
    "Invalid \\escape": "a backslash must be written twice",
    "Expecting ',' delimiter": "expecting a comma or a closing bracket",
    "Expecting ':' delimiter": "expecting a colon",
    "Expecting value": "expecting a value (text needs straight double quotes)",
}


class _RepeatedKey(Exception):
    pass


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise _RepeatedKey
    return fields


_DECODER = json.JSONDecoder(
    object_pairs_hook=_without_repeats,
    parse_float=typed_float,
    parse_int=typed_int,
    parse_constant=lambda name: None if name == "NaN" else name,  # pandas writes NaN for an empty cell
)


def parse_json(text: str, source: str) -> Any:
    values = parse_json_lines(text, source)
    if not values:
        raise InputError(f"{source} is empty.")
    if len(values) > 1:
        raise InputError(f"{source}, line {values[1][0]}: more follows the end of the JSON value.")
    return values[0][1]


def parse_json_lines(text: str, source: str) -> list[tuple[int, Any]]:
    """Each value of a text that may hold many, with the line where it starts."""
    try:
        return list(_values(text, source))
    except InputError:  # most files have no comments, and large ones are read faster without a search for them
        return list(_values(blank_comments(text), source))


def blank_comments(text: str) -> str:
    """Spaces in place of comments and trailing commas; all else keeps its position."""

    def blank(match: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]", " ", match[1]) if match[1] else match[0]

    return _TRAILING_COMMA.sub(blank, _COMMENT.sub(blank, text))


def end_of_list(text: str, key: str | None) -> int:
    """Where the list under a top-level key, or the top-level list, has its closing bracket. Comments are blank."""
    depth, reached = 0, key is None
    for token in _KEY_OR_BRACKET.finditer(text):
        if token[2]:
            reached = reached or (depth == 1 and json.loads(token[1]) == key)
        elif not token[1]:
            depth += 1 if token[0] in "[{" else -1
            if reached and depth == (0 if key is None else 1):
                return token.start()
    raise LookupError(key)


def _values(text: str, source: str) -> Iterator[tuple[int, Any]]:
    line, counted, end = 1, 0, 0
    while (start := _skip_space(text, end)) < len(text):
        line += len(_LINE_END.findall(text, counted, start))
        counted = start
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _syntax_error(text, start, error, source) from None
        except _RepeatedKey:
            key, position = _first_repeated_key(text, start)
            raise InputError(f"{source}, {_place(text, position)}: the key '{one_line(key)}' is given twice.") from None
        except RecursionError:
            raise InputError(f"{source}, line {line}: {TOO_DEEP}.") from None
        if is_too_deep(value):
            raise InputError(f"{source}, line {line}: {TOO_DEEP}.")
        yield line, value


def _skip_space(text: str, position: int) -> int:
    space = _BETWEEN_VALUES.match(text, position)
    return space.end() if space else position


def _syntax_error(text: str, start: int, error: json.JSONDecodeError, source: str) -> InputError:
    if not text[error.pos :].strip():
        return InputError(f"{source}, {_place(text, start)}: not valid JSON: the value that starts here is cut off.")
    cause = _CAUSES.get(error.msg, error.msg[0].lower() + error.msg[1:])
    if text[error.pos].isspace() and not text[error.pos].isascii():
        cause = "a no-break space stands where a plain one must"
    return InputError(f"{source}, {_place(text, error.pos)}: not valid JSON: {cause}.")


def _place(text: str, position: int) -> str:
    line_start = max(text.rfind("\n", 0, position), text.rfind("\r", 0, position))
    return f"line {len(_LINE_END.findall(text, 0, position)) + 1}, column {position - line_start}"


def _first_repeated_key(text: str, start: int) -> tuple[str, int]:
    open_containers: list[set[str]] = []
    for token in _KEY_OR_BRACKET.finditer(text, start):
        if token[2]:
            key = json.loads(token[1])
            if key in open_containers[-1]:
                return key, token.start()
            open_containers[-1].add(key)
        elif token[0] in ("[", "{"):
            open_containers.append(set())
        elif not token[1]:
            open_containers.pop()
    raise LookupError("no key is repeated")
