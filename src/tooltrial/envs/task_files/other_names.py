"""Columns of other programs' files that become part of a task only when read together."""

import re
from contextlib import suppress
from typing import Any

from tooltrial.envs.task_files.field_names import folded
from tooltrial.envs.task_files.labels import json_in
from tooltrial.envs.task_files.promptfoo import assertion_columns, read_assertion
from tooltrial.envs.task_files.rows import Row
from tooltrial.records.task import ASSERTION, EXACT_LIST

_LIST = re.compile(r"[^,;\n]++(?:[,;][^,;\n]++)++")
_AMOUNT_OR_DATE = re.compile(r"[^\d,;]*+\d{1,3}(?:,\d{3})++(?!\d)[^,;]*+|(?:\w+, )?[A-Za-z.]+(?: \d+\w*)?, \d{4}")


def take_assertions(row: Row, label_name: str, fields: dict[str, Any], others: dict[str, Any]) -> None:
    """From our own column, from promptfoo's, and from a list in a format that compares lists item by item."""
    assertions = _own_assertions(others)
    is_exact = row.has_exact_lists or folded(label_name) == "finalanswer"
    for column in sorted(assertion_columns(row), key=lambda name: name != label_name):
        others.pop(column, None)
        if row.fields.get(column) is None or not str(row.fields[column]).strip():
            continue
        typed = read_assertion(row, column)
        if column == label_name and typed:
            del fields["expected"]
        kind, value = typed or ("equals", str(row.fields[column]).strip())
        if kind != "equals":
            assertions.append(f"{kind}: {value}")
            continue
        is_exact = True
        if (typed or column != label_name) and fields.setdefault("expected", value) != value:
            raise row.error(f"'{column}' gives a second answer, and a reply cannot equal both.")
    label = fields.get("expected")
    if is_exact and isinstance(label, str) and _LIST.fullmatch(label) and not _AMOUNT_OR_DATE.fullmatch(label):
        assertions.append(f"{EXACT_LIST}: {label}")
    if assertions:
        fields["assertions"] = list(dict.fromkeys(assertions))


def _own_assertions(others: dict[str, Any]) -> list[str]:
    for name in [name for name in others if folded(name) == "assertions"]:
        value = others[name]
        with suppress(ValueError):
            value = json_in(value) if isinstance(value, str) else value
        items = value if isinstance(value, list) else [value]
        if all(isinstance(item, str) and ASSERTION.fullmatch(item) for item in items):
            del others[name]
            return items
    return []


def add_database_names(row: Row, others: dict[str, Any]) -> None:
    """The database env reads `db_name` and `instructions`. Spider and BIRD have `db_id`, and BIRD `evidence`."""
    if name := str(row.get("db_name") or row.get("db_id") or "").strip():
        others["db_name"] = others.get("db_name") or name
    given = row.get("instructions") if name or row.get("sql", "query") else None
    notes = given.strip() if isinstance(given, str) else ""
    evidence = str(row.get("evidence") or "").strip() if row.get("db_id") is not None else ""
    if evidence not in notes:
        others["instructions"] = f"{notes}\n{evidence}".strip()
    elif notes:
        others.setdefault("instructions", notes)
