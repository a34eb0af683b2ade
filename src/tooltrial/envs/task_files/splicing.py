"""Puts new tasks into the text of each format, under the file's own field names. Comments and layout stay."""

import csv
import io
import json
import re
import textwrap
from decimal import Decimal
from pathlib import Path
from typing import Any

import yaml

from tooltrial.envs.task_files.decimal_commas import depends_on_convention
from tooltrial.envs.task_files.delimited import Delimited, guarded, read_delimited
from tooltrial.envs.task_files.field_names import field_of, folded
from tooltrial.envs.task_files.formats import key_of_rows
from tooltrial.envs.task_files.labels import doubt_about
from tooltrial.envs.task_files.rows import Row
from tooltrial.envs.task_files.tables import column_names, find_header
from tooltrial.envs.task_files.tasks import names_in
from tooltrial.records.task import Task
from tooltrial.system.errors import InputError
from tooltrial.system.text_files.json_text import blank_comments, end_of_list, parse_json_lines
from tooltrial.system.text_files.yaml_text import LOADER, NUMBER, parse_yaml_documents

Names = dict[str, str]


class _Dumper(yaml.SafeDumper):
    """Also quotes text such as 1e3, which only YAML 1.2 takes for a number."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        needs_quotes = NUMBER.match(data) or not data.isprintable()
        return self.represent_scalar("tag:yaml.org,2002:str", data, style='"' if needs_quotes else None)

    def represent_float(self, data: float) -> yaml.ScalarNode:
        """PyYAML would write 1e-12 as 1.0e-12, a label with one more digit to match."""
        return self.represent_scalar("tag:yaml.org,2002:float", str(data))


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(float, _Dumper.represent_float)
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", NUMBER, list("-0123456789"))


def into_json(text: str, path: Path, tasks: list[Task], names: Names) -> str:
    items = [json.dumps(_fields(task, names), ensure_ascii=False) for task in tasks]
    documents = [value for _, value in parse_json_lines(text, str(path))]
    key = key_of_rows(documents[0], path) if len(documents) == 1 else None
    if len(documents) != 1 or (key is None and isinstance(documents[0], dict)):
        if len(documents) > 1 or path.suffix.lower() not in (".json", ".jsonc"):
            return _at_end(text, "\n".join(items) + "\n")
        text = f"[\n{text}\n]\n" if text.strip() else "[\n]\n"
    bare = blank_comments(text)
    close = end_of_list(bare, key)
    last = len(bare[:close].rstrip())
    comma = "" if bare[last - 1] == "[" or _has_trailing_comma(text[last:close]) else ","
    after_comments = len(text[:close].rstrip())
    indent = "  " if key is None else "    "
    added = _with_line_ends_of(text, ",".join(f"\n{indent}{item}" for item in items))
    return text[:last] + comma + text[last:after_comments] + added + text[after_comments:]


def _has_trailing_comma(gap: str) -> bool:
    return "," in blank_comments(gap)


def into_yaml(text: str, path: Path, tasks: list[Task], names: Names) -> str:
    items = [_fields(task, names) for task in tasks]
    documents = parse_yaml_documents(text, str(path))
    if not documents:
        return _at_end(text, _yaml(items))
    key = key_of_rows(documents[0], path) if len(documents) == 1 else None
    if len(documents) > 1 or (key is None and isinstance(documents[0], dict)):
        return _at_end(text, "".join(f"---\n{_yaml(item)}" for item in items))
    root = next(node for node in yaml.compose_all(text, Loader=LOADER) if isinstance(node, yaml.CollectionNode))
    node = root if key is None else next((value for name, value in root.value if name.value == key), root)
    start, end = node.start_mark.index, node.end_mark.index
    if node.flow_style and node.value:
        raise InputError(f"Cannot add to {path}: its list is written in brackets. Start each task with '- '.")
    if node.flow_style:
        text = text[:start].rstrip(" ") + text[end:]
        line_end = re.compile(r"\n|\Z").search(text, max(0, start - 1))
        end, indent = line_end.end() if line_end else len(text), "" if key is None else "  "
    else:
        first_item = re.search(r"(?m)^( *)-\s", text[start - node.start_mark.column :])
        end, indent = end if end == len(text) else end - node.end_mark.column, first_item[1] if first_item else ""
    return _at_end(text[:end], textwrap.indent(_yaml(items), indent)) + text[end:]


def _yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**9)


def into_table(text: str, path: Path, tasks: list[Task], names: Names) -> str:
    if not read_delimited(text, path).lines:
        text = "id\tquestion\n" if path.suffix.lower() == ".tsv" else "id,question\n"
    table = read_delimited(text, path)
    columns = column_names(find_header(table.lines), str(path))
    names = names_in(Row({}, str(path), 0, columns)) | names
    rows = [_cells(task, names, columns, table.delimiter) for task in tasks]
    added = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in columns]
    lines = [_line([row.get(name, "") for name in (*columns, *added)], table) for row in rows]
    line_end = _with_line_ends_of(text, "\n")  # the line ends inside a cell are not touched
    return _at_end(_with_columns(text, table, len(columns), added), "") + line_end.join(lines) + line_end


def _cells(task: Task, names: Names, columns: tuple[str, ...], delimiter: str) -> dict[str, str]:
    own_column = {
        name: value
        for name, value in task.metadata.items()
        if name in columns and field_of(name) is None and isinstance(value, str) and value and value == value.strip()
    }
    metadata = {name: value for name, value in task.metadata.items() if name not in own_column}
    fields = _fields(task.model_copy(update={"metadata": metadata}), names)
    if "id" not in names:  # the rows are numbered by position
        del fields["id"]
    if task.expected is not None and not isinstance(task.expected, list):
        label = str(task.expected).strip()
        could_be_misread = label.startswith("[") or doubt_about(label) or depends_on_convention(label, delimiter)
        if could_be_misread or isinstance(task.expected, bool):
            fields[names.get("expected", "expected")] = [task.expected]
    if task.tolerance is not None and depends_on_convention(str(task.tolerance), delimiter):
        fields[names.get("tolerance", "tolerance")] = f"{Decimal(str(task.tolerance)):e}"
    return {
        name: guarded(value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in (own_column | fields).items()
    }


def _line(cells: list[str], table: Delimited) -> str:
    if not table.quoted:
        return table.delimiter.join(cells)
    line = io.StringIO()
    csv.writer(line, delimiter=table.delimiter).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _with_columns(text: str, table: Delimited, width: int, added: list[str]) -> str:
    if not added:
        return text
    header = find_header(table.lines)
    pieces, position = [], 0
    for line in table.lines:
        if line.number >= header.number:
            kept = text[position : line.end]
            for _ in line.cells[width:]:  # blank cells after the last name
                kept = kept[: kept.rindex(table.delimiter)]
            blanks = [""] * (width - len(line.cells))
            cells = added if line.cells == header.cells else [""] * len(added)
            pieces.append(table.delimiter.join([kept, *blanks, *cells]))
            position = line.end
    return "".join(pieces) + text[position:]


def _fields(task: Task, names: Names) -> dict[str, Any]:
    fields = task.model_dump(exclude_defaults=True, exclude={"question"} if task.turns else None)
    if folded(names.get("expected_calls", "")) == "expectedtools" and task.expected_calls:
        deepeval = {"tool": "name", "args": "input_parameters", "result": "result"}
        fields["expected_calls"] = [{deepeval[key]: call[key] for key in call} for call in fields["expected_calls"]]
    return {names.get(field, field): value for field, value in fields.items()}


def _at_end(text: str, added: str) -> str:
    return text + _with_line_ends_of(text, added if not text or text.endswith(("\n", "\r")) else "\n" + added)


def _with_line_ends_of(text: str, added: str) -> str:
    return added.replace("\n", "\r\n") if "\r\n" in text else added
