"""Finds the facts in a result that a question can single out, and the names in it that other tools may take."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from tooltrial.system.redaction import redact
from tooltrial.system.text_files.values import is_too_deep

_LONGEST_LABEL, _LONGEST_ANCHOR = 60, 90
_PAIR = re.compile(r"(?:[-*] )?\**([^\W\d][\w-]*(?: [\w-]+){0,2})\**:\** +(\S.*?)\s*")
_ASSIGNMENT = re.compile(r"""(\w{3,})(?:: \w+)? ?= ?(?:"([^"\\]+)"|'([^'\\]+)'|(-?\d+(?:\.\d+)?));?\s*""")
_LISTED = re.compile(r"\s*(\[\w+\]|[-*]|\d+\.)?\s*([\w./@~][\w./@~+-]*)(?:(?:\s\s|\t).*|\s*)")
_UNGRADABLE = re.compile(r"\d:\d\d:\d\d|\.\d{7}|[\n=<>{}\[\];|`]|[:,(]$")
_SAYS_LITTLE = re.compile(r"(?i)true|false|null|none|unknown|str|int|float|bool|0(\.0+)?( \w+)?|\W*")
_WEEKDAY = re.compile(r"(?i)(mon|tue|wed|thu|fri|sat|sun)(\w*day)?")
_WRAPPERS = ("result", "results", "data", "content", "items")


class Fact(NamedTuple):
    field: str
    """Empty where the value is the whole result."""
    value: str
    anchor: tuple[str, str] | None = None
    """The field and value that tell its record from the others."""
    is_key: bool = False
    """It is what its record is known by."""

    @property
    def place(self) -> tuple[str, tuple[str, str] | None]:
        return self.field, self.anchor


def facts_in(result: str) -> list[Fact]:
    """Only those whose place holds one value, and a value that is fit to be a label."""
    found = [part for fact in dict.fromkeys(_in_data(_as_data(result), ())) for part in _parts(fact)]
    places = Counter(fact.place for fact in found)
    if any(day in result for day in _days_near_today()):
        found = [fact for fact in found if not _WEEKDAY.fullmatch(fact.value)]
    return [fact for fact in found if places[fact.place] == 1 and can_be_label(fact.value)]


def can_be_label(value: str) -> bool:
    """Short, lasting, hard to guess and no secret."""
    is_odd = _UNGRADABLE.search(value) or _SAYS_LITTLE.fullmatch(value) or value in _days_near_today()
    return len(value) <= _LONGEST_LABEL and not is_odd and redact(value) == value


def names_in(result: str) -> Iterator[tuple[str, str]]:
    """The items of a plain list, each with its kind: a mark such as `[DIR]`, or its key in JSON."""
    if (data := _json(result)) is not None:
        lists = data.items() if isinstance(data, dict) else [("", data)]
        yield from (
            (key, item) for key, items in lists if isinstance(items, list) for item in items if type(item) is str
        )
        return
    lines = [line for line in (result.splitlines() if "\n" in result else result.split(", ")) if line.strip()]
    items = [item for line in lines if (item := _LISTED.fullmatch(line))]
    if 2 * len(items) >= len(lines):
        yield from (((item[1] or "").strip("-*.0123456789"), item[2]) for item in items)


def _days_near_today() -> list[str]:
    """Such a date may be the clock's, and so may a weekday beside it."""
    return [str((datetime.now(UTC) + timedelta(days)).date()) for days in (-1, 0, 1)]


def _json(text: str) -> Any:
    """FastMCP sends a list as one document for each item."""
    for form in (text, "[" + re.sub(r"(?m)^(\}|\{.*\})\n(?=\{)", r"\1,", text) + "]"):
        try:
            return None if is_too_deep(data := json.loads(form, parse_float=str)) else data
        except (ValueError, RecursionError):
            continue
    return None


def _as_data(result: str) -> Any:
    """JSON as it is; tables, `Key: value` lines and assignments as records; a lone short value as itself."""
    if (data := _json(result)) is not None:
        return data
    lines = result.strip().splitlines()
    rows = [[cell.strip() for cell in line.strip("| ").split("|")] for line in lines if line.strip("|-:+ ")]
    if len(rows) > 1 and len(rows[0]) > 1 and all(len(row) == len(set(rows[0])) == len(rows[0]) for row in rows):
        return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    if len(rows) == 2 and not lines[0].endswith(":") and re.fullmatch(r"-?[\d.]+", "|".join(rows[1])):
        return rows[1][0]  # a query's one number, under its column's name
    if len(lines) == 2 and lines[0].endswith(":"):
        lines = [" ".join(lines)]
    pairs = list(_pairs(lines))
    if not pairs:
        is_lone = len(lines) == 1 and len(lines[0].split()) <= 4 and not lines[0].endswith(".")
        return lines[0].removeprefix("* ") if is_lone else None
    records: list[dict[str, Any]] = []
    for key, value in pairs:
        if key == pairs[0][0]:
            records.append({})
        records[-1][key] = None if key in records[-1] else value
    return records


def _pairs(lines: list[str]) -> Iterator[tuple[str, str | None]]:
    """A colon in prose is no field, so a field needs another beside it. A value that runs on is None."""
    matches = [_PAIR.fullmatch(line) for line in lines]
    for at, (line, pair) in enumerate(zip(lines, matches, strict=True)):
        if pair and (len(lines) <= 3 or sum(map(bool, matches[max(0, at - 1) : at + 2])) > 1):
            yield pair[1], None if re.match(r"\s+\S", "".join(lines[at + 1 : at + 2])) else pair[2]
        elif line.startswith("+++ ") and lines[at - 1].startswith("--- "):  # a unified diff
            yield "changed file", line[6:] if line.startswith("+++ b/") else None
        elif assigned := _ASSIGNMENT.fullmatch(line):
            yield assigned[1], assigned[2] or assigned[3] or assigned[4]


def _in_data(data: Any, path: tuple[str, ...], anchor: tuple[str, str] | None = None) -> Iterator[Fact]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _in_data(value, path if key in _WRAPPERS and not (path or anchor) else (*path, key), anchor)
    elif isinstance(data, list) and len(data) == 1 and anchor is None:
        yield from _in_data(data[0], path, anchor)
    elif isinstance(data, list) and anchor is None and all(isinstance(item, dict) for item in data):
        keys = _identifying_keys(data)
        for record in data:
            for field, value in record.items():
                if key := next((key for key in keys if key != field), None):
                    found = _in_data(value, (field,), (key, str(record[key])))
                    yield from (fact._replace(is_key=field == keys[0]) for fact in found)
    elif type(data) in (str, int) and (path or not anchor):
        yield Fact(" ".join(path[-2:]), str(data).strip(), anchor)


def _identifying_keys(records: list[dict[str, Any]]) -> list[str]:
    """The first key that differs in every record and, where that is unlikely to be chance, a second one of text."""

    def identifies(key: str) -> bool:
        values = [record.get(key) for record in records]
        is_plain = all(type(value) in (str, int) and len(str(value)) <= _LONGEST_ANCHOR for value in values)
        return is_plain and len(set(values)) == len(values) and not re.search(r"\d:\d\d|\\n", str(values))

    keys = [key for key in (records[0] if records else ()) if identifies(key)]
    texts = [key for key in keys[1:] if len(records) > 2 and re.search(r"[^\W\d]", str(records[0][key]))]
    return keys[:1] + texts[:1]


def _parts(fact: Fact) -> Iterator[Fact]:
    """An answer may word a compound value in many ways, so each of its parts is a fact."""
    if moment := re.match(r"(\d{4}-\d\d-\d\d)[T ]\d\d:", fact.value):
        yield fact._replace(value=moment[1])
    elif mailbox := re.fullmatch(r"(.+) <(\S+@\S+)>", fact.value):
        if "mail" in fact.field.lower():
            yield fact._replace(value=mailbox[2])
        else:
            yield fact._replace(value=mailbox[1])
            yield fact._replace(field=f"{fact.field} email", value=mailbox[2])
    elif re.fullmatch(r"\d+ \w+(?:, \d+ \w+)+", fact.value):
        for number, noun in re.findall(r"(\d+) (\w+)", fact.value):
            yield fact._replace(field=f"{fact.field} {noun}".strip(), value=number)
    else:
        yield fact
