"""Tells a file's format, and reads its rows."""

import re
from pathlib import Path
from typing import Literal

from tooltrial.envs.task_files.delimited import read_delimited
from tooltrial.envs.task_files.documents import rows_of_json, rows_of_yaml
from tooltrial.envs.task_files.rows import Row
from tooltrial.system.errors import InputError
from tooltrial.system.text_files.decoding import decode, read_bytes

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
    return rows_of_text(decode(data, path).text, path)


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
    if re.match(r"(?i)\s*+<(!doctype|html|\?xml|table)", text):
        raise InputError(f"{path} is a web page or XML. Use JSON, JSON Lines, YAML, CSV, TSV or xlsx.")
    by_suffix = SUFFIXES.get(path.suffix.lower())
    if (_JSON_LINES if by_suffix == "yaml" else _JSON).match(text):
        return "json"
    return by_suffix or ("yaml" if _YAML.match(text) else "table")
