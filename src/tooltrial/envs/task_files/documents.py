"""Rows of JSON and YAML: a list, an object that holds one, or one object after another."""

from pathlib import Path
from typing import Any

from tooltrial.envs.task_files.field_names import field_of, folded
from tooltrial.envs.task_files.rows import Row
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line
from tooltrial.system.text_files.json_text import parse_json_lines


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
    return isinstance(item, dict) and any(field_of(name) == "question" for name in item)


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
