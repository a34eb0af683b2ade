"""Rows of a grid of cells: finds the header below any title, and names each cell."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tooltrial.envs.task_files.decimal_commas import replace_decimal_commas
from tooltrial.envs.task_files.field_names import LATER_FIELDS, field_of
from tooltrial.envs.task_files.rows import Row
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line

HEADER_WITHIN = 50


@dataclass(frozen=True)
class Doubtful:
    """A cell that may not hold what was typed. Its `text`, if it has one, is good enough for metadata."""

    cause: str
    text: str | None = None


Cell = str | Doubtful


@dataclass(frozen=True)
class Record:
    """A line of the grid that is not blank."""

    number: int
    cells: Sequence[Cell]

    @property
    def width(self) -> int:
        return sum(cell != "" for cell in self.cells)

    @property
    def task_fields(self) -> set[str]:
        """The fields that it would name as a header."""
        return {field for cell in self.cells if isinstance(cell, str) and len(cell) < 50 and (field := field_of(cell))}


def trimmed(cell: str) -> str:
    """A cell of several lines, such as a patch, stays whole."""
    return cell if "\n" in cell and cell.strip() else cell.strip()


def find_header(records: Sequence[Record]) -> Record:
    top = records[:HEADER_WITHIN]
    candidates = [record for record in top if "question" in record.task_fields]
    if not candidates:
        widest = max(record.width for record in top)
        return next(record for record in top if record.width * 2 > widest)
    header = candidates[0]
    for record in candidates:  # a title, or a line such as "Prompt: v2", can look like a small header
        if record.width > header.width and len(record.task_fields) > len(header.task_fields):
            header = record
    return header


def column_names(header: Record, source: str) -> tuple[str, ...]:
    names = [cell.strip() if isinstance(cell, str) else cell.text or "" for cell in header.cells]
    while names and not names[-1]:
        names.pop()
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InputError(f"{source}, row {header.number}: {count} columns are named '{one_line(name)}'.")
    return tuple(name or f"column {number}" for number, name in enumerate(names, 1))


def rows_of_table(records: Sequence[Record], source: str, delimiter: str | None = None) -> list[Row]:
    if not records:
        return []
    header = find_header(records)
    columns = column_names(header, source)
    # Files that were joined repeat their header.
    body = [record for record in records if record.number > header.number and record.cells != header.cells]
    rows = []
    for number, record in enumerate(body, 1):
        row = Row({}, f"{source}, row {record.number}", number, columns)
        if any(record.cells[len(columns) :]):
            advice = f"Put text that holds {delimiter!r} in double quotes" if delimiter else "Name that column"
            raise row.error(f"it has more cells than the header in row {header.number} has names. {advice}.")
        for name, cell in zip(columns, record.cells, strict=False):
            if cell:
                row.fields[name] = _text(cell, name, row)
        rows.append(row)
    replace_decimal_commas(rows, delimiter)
    return rows


def _text(cell: Cell, column: str, row: Row) -> str:
    if isinstance(cell, str):
        return cell
    if cell.text is None or field_of(column) not in (None, *LATER_FIELDS):
        raise row.error(f"'{one_line(column)}' {cell.cause}.")
    return cell.text
