"""Text, JSON and YAML files as people save them, read within limits. Every fault is an InputError."""

from pathlib import Path
from typing import Any

from tooltrial.system.text_files.decoding import decode, read_bytes
from tooltrial.system.text_files.json_text import parse_json

__all__ = ["read_json", "read_text", "read_yaml"]

MAX_BYTES = 16 * 2**20


def read_text(path: Path) -> str:
    """The file's text, whatever its encoding, with `\\n` for every line end."""
    return decode(read_bytes(path, MAX_BYTES), path).text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: Path) -> Any:
    """One JSON value; comments and trailing commas are allowed."""
    return parse_json(read_text(path), str(path))


def read_yaml(path: Path) -> Any:
    """One YAML document, or None for an empty file. `no`, `007` and dates stay text."""
    from tooltrial.system.text_files.yaml_text import parse_yaml

    return parse_yaml(read_text(path), str(path))
