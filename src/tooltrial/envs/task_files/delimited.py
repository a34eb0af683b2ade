"""CSV and TSV, with whichever delimiter the header shows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

from tooltrial.envs.task_files.rows import Row
from tooltrial.envs.task_files.tables import HEADER_WITHIN, Record, find_header, rows_of_table, trimmed
from tooltrial.system.errors import InputError

_DELIMITERS = ",;\t|"
_MAX_MENDED_LINE = 10_000
_EXCEL_HINT = re.compile(r'(?i)"?sep=(.)"?[\r\n]')
_EXCEL_TEXT = re.compile(r'="([^"]*)"')
_FORMULA_START = re.compile(r"'*[=+@-]")
_NUMBER = re.compile(r"[-+][0-9.,]+([eE][-+]?[0-9]+)?%?")
# The apostrophe that keeps a spreadsheet from running a cell, but not the quotes around '+' or '--force'.
_GUARD = re.compile(r"'(?='*[=+@-])(?![^'\s(|]{1,30}'(?!\w))")


@dataclass(frozen=True)
class Line(Record):
    end: int
    """Where it ends in the text, before its line break."""


@dataclass(frozen=True)
class Delimited:
    path: Path
    delimiter: str
    lines: list[Line]
    quoted: bool = True

    def rows(self) -> list[Row]:
        return rows_of_table(self.lines, str(self.path), self.delimiter)


def read_delimited(text: str, path: Path) -> Delimited:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    delimiter = _delimiter(text, path)
    try:
        table = Delimited(path, delimiter, list(_lines(text, delimiter, path)))
    except InputError:
        # Many programs write TSV without any quoting; then every line has the same number of tabs.
        lines = list(_lines(text, delimiter, path, quoted=False)) if delimiter == "\t" else []
        if len({len(line.cells) for line in lines}) != 1:
            raise
        table = Delimited(path, delimiter, lines, quoted=False)
    _refuse_if_cut_off(table, text)
    return table


def guarded(cell: str) -> str:
    """Text that a spreadsheet will not run as a formula, and that reads back here as it was."""
    return f"'{cell}" if _FORMULA_START.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _unguarded(cell: str) -> str:
    if as_text := _EXCEL_TEXT.fullmatch(cell):
        return as_text[1]
    return cell[1:] if _GUARD.match(cell) else cell


def _delimiter(text: str, path: Path) -> str:
    if (hint := _EXCEL_HINT.match(text)) and hint[1] in _DELIMITERS:
        return hint[1]

    def fit(delimiter: str) -> tuple[int, int]:
        top: list[Line] = []
        with suppress(InputError):
            top.extend(islice(_lines(text[: 2**20], delimiter, path), HEADER_WITHIN))
        if not top:
            return 0, 0
        header = find_header(top)
        if header.task_fields:
            return len(header.task_fields), header.width
        alike = sum(len(line.cells) == len(header.cells) for line in top)
        return 0, alike if header.width > 1 else 0

    usual = "\t" if path.suffix.lower() == ".tsv" else ","
    return max(usual + _DELIMITERS.replace(usual, ""), key=fit)


def _lines(text: str, delimiter: str, path: Path, quoted: bool = True) -> Iterator[Line]:
    position = end = width = 0
    taken: list[str] = []

    def physical_lines() -> Iterator[str]:
        nonlocal position, end
        for line in io.StringIO(text, newline=""):
            taken.append(line.rstrip("\r\n"))
            end = position + len(taken[-1])
            position += len(line)
            yield line

    reader = _reader(physical_lines(), delimiter, quoted)
    for number in count(1):
        taken.clear()
        try:
            raw = next(reader)
        except StopIteration:
            return
        except csv.Error:
            raw = _with_inner_quotes(taken[0], delimiter) if len(taken) == 1 else []
            if not raw or len(raw) != width:
                raise InputError(
                    f"{path}, row {number}: a cell opens a double quote that is not closed at the cell's end. "
                    'Inside quotes, write a quote twice ("").'
                ) from None
        cells = [_unguarded(trimmed(cell)) for cell in raw]
        # Old DOS programs end a file with Ctrl-Z.
        if any(cells) and cells != ["\x1a"] and not (number == 1 and _EXCEL_HINT.match(text)):
            width = len(cells)
            yield Line(number, cells, end)


def _reader(lines: Iterable[str], delimiter: str, quoted: bool = True) -> Iterator[list[str]]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)


def _with_inner_quotes(line: str, delimiter: str) -> list[str]:
    """The cells of a line where a quoted cell holds a pair of quotes that were not doubled; empty if that fails."""
    if len(line) > _MAX_MENDED_LINE:
        return []
    edge = re.escape(delimiter)
    quoted_cell = re.compile(rf'(?<![^{edge}])"((?:[^"]++|"[^"]*+")*?)"(?![^{edge}])')
    mended = quoted_cell.sub(lambda cell: '"' + re.sub('""?', '""', cell[1]) + '"', line)
    try:
        return next(_reader([mended], delimiter))
    except csv.Error:
        return []


def _refuse_if_cut_off(table: Delimited, text: str) -> None:
    if len(table.lines) < 4 or table.lines[-1].end < len(text):
        return
    *whole, last = table.lines
    widths = {len(line.cells) for line in whole}
    if len(widths) == 1 and len(last.cells) < widths.pop():
        raise InputError(
            f"{table.path}, row {last.number}: the file seems cut off, since this row alone is short of cells. "
            "If it is whole, end it with a line break."
        )
