"""Tells a file's format, and reads its rows. JSON and YAML hold a list, an object with one, or object after object."""

import re
from pathlib import Path
from typing import Any, Literal

from tooltrial.envs.task_files.delimited import read_delimited
from tooltrial.envs.task_files.field_names import field_of, folded
from tooltrial.envs.task_files.history import messages_in
from tooltrial.envs.task_files.rows import Row
from tooltrial.envs.task_files.xml_pairs import holds_pairs, rows_of_pairs
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line
from tooltrial.system.text_files.decoding import decode, read_bytes
from tooltrial.system.text_files.json_text import parse_json_lines

MAX_BYTES = 256 * 2**20
MAX_LINES = 5_000_000

Format = Literal["json", "yaml", "table"]

SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".json", ".jsonc", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".yaml", ".yml"), "yaml"),
    **dict.fromkeys((".csv", ".tsv"), "table"),
}
_JSON_LINES = re.compile(r'\s*+\{\s*+"[^\n]*\}\s*+\{')
_JSON = re.compile(r'\s*+(\[\s*+)?\{\s*+"')
_YAML = re.compile(r"(\s*+#[^\n]*+)*+\s*+(---|- |\w+:\s*?\n)")


def read_rows(path: Path) -> list[Row]:
    """The rows of a file in any format, with the file's own field names."""
    data = read_bytes(path, MAX_BYTES)
    if data.startswith(b"PK\x03\x04"):
        from tooltrial.envs.task_files.workbooks import rows_of_workbook

        return rows_of_workbook(data, path)
    text = decode(data, path).text
    return rows_of_pairs(text, path) if holds_pairs(text) else rows_of_text(text, path)


def rows_of_text(text: str, path: Path) -> list[Row]:
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise InputError(f"{path} has more than the limit of {MAX_LINES:,} lines. Split it.")
    match format_of(text, path):
        case "json":
            return rows_of_json(text, path)
        case "yaml":
            return rows_of_yaml(text, path)
        case "table":
            return read_delimited(text, path).rows()


def format_of(text: str, path: Path) -> Format:
    if re.match(r"(?i)\s*+<(!doctype|html|\?xml|table)", text) or path.suffix.lower() == ".xml":
        raise InputError(f"{path} is a web page, or XML without <qa_pair>. Use JSON, YAML, CSV, TSV or xlsx.")
    by_suffix = SUFFIXES.get(path.suffix.lower())
    if (_JSON_LINES if by_suffix == "yaml" else _JSON).match(text):
        return "json"
    return by_suffix or ("yaml" if _YAML.match(text) else "table")


def rows_of_json(text: str, path: Path) -> list[Row]:
    return _rows([(f"line {line}", value) for line, value in parse_json_lines(text, str(path))], path)


def rows_of_yaml(text: str, path: Path) -> list[Row]:
    from tooltrial.system.text_files.yaml_text import parse_yaml_documents

    documents = parse_yaml_documents(text, str(path))
    return _rows([(f"document {number}", value) for number, value in enumerate(documents, 1)], path)


def key_of_rows(document: Any, path: Path) -> str | None:
    """The key under which an object holds the rows; None where it is a row itself, or no object."""
    if not isinstance(document, dict):
        return None
    lists = [key for key, value in document.items() if isinstance(value, list)]
    named = [key for key in lists if folded(key) in ("tasks", "goldens")]
    if not named and _has_question(document):
        return None
    of_objects = [key for key in lists if any(isinstance(item, dict) for item in document[key])]
    keys = named or [key for key in of_objects if any(map(_has_question, document[key]))] or of_objects
    if len(keys) > 1:
        raise InputError(f"{path} holds several lists ({one_line(', '.join(keys))}). Name the one to read 'tasks'.")
    return keys[0] if keys else None


def _has_question(item: Any) -> bool:
    return isinstance(item, dict) and any(
        field_of(name) == "question"
        or (folded(name) == "turns" and isinstance(value, list))
        or (folded(name) == "messages" and messages_in(value))
        for name, value in item.items()
    )


def _rows(documents: list[tuple[str, Any]], path: Path) -> list[Row]:
    items = []
    for place, document in documents:
        alone = len(documents) == 1
        key = key_of_rows(document, path) if alone else None
        content = document if key is None else document[key]
        if isinstance(content, list):
            within = "" if alone else f"{place}, "
            items += [(f"{within}item {number}", item) for number, item in enumerate(content, 1)]
        else:
            items.append((place, content))
    for place, item in items:
        if not isinstance(item, dict):
            raise InputError(f"{path}, {place}: expected an object with named fields, such as 'question'.")
    return [Row(item, f"{path}, {place}", number) for number, (place, item) in enumerate(items, 1)]
