"""Task files."""

import csv
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tooltrial.records.task import Task
from tooltrial.system.text_files import read_text, read_yaml


@dataclass(frozen=True)
class Row:
    fields: dict[str, Any]
    place: str
    number: int


def read_rows(path: Path) -> list[Row]:
    text = read_text(path)
    if path.suffix in (".csv", ".tsv"):
        items = list(csv.DictReader(io.StringIO(text), delimiter="," if path.suffix == ".csv" else "\t"))
    elif path.suffix in (".yaml", ".yml") or text.lstrip().startswith("["):
        items = read_yaml(path)
    else:
        items = [json.loads(line) for line in text.split("\n") if line.strip()]
    return [Row(item, f"{path}, item {number}", number) for number, item in enumerate(items, 1)]


def task_from_row(row: Row) -> Task:
    fields = {name: value for name, value in row.fields.items() if value != ""}
    known = {name: fields.pop(name) for name in Task.model_fields if name in fields}
    return Task.model_validate({"id": row.number, "metadata": fields, **known})


def read_tasks(path: Path) -> list[Task]:
    return [task_from_row(row) for row in read_rows(path)]
