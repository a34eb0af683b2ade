"""xlsx: the one visible sheet that holds tasks, with each cell as the text that its author typed or saw."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape

from tooltrial.envs.task_files.rows import Row
from tooltrial.envs.task_files.tables import Cell, Doubtful, Record, find_header, rows_of_table, trimmed
from tooltrial.system.errors import InputError
from tooltrial.system.terminal import one_line

MAX_UNPACKED_BYTES = 100 * 2**20
MAX_CELLS = 5_000_000

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})([0-9]{1,7}):[A-Z]{1,3}([0-9]{1,7})"')
_NOT_CALCULATED = Doubtful("is a formula without a saved value. Open the file in a spreadsheet and save it again")
_KEPT_DIGITS = 15
_DECORATION = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
_AS_TEXT = "Format the cell as text and type it again"


def rows_of_workbook(data: bytes, path: Path) -> list[Row]:
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of each feature that it does not keep
            sheets = {title: records for title, records in _Workbook(data, path).sheets() if records}
    except InputError:
        raise
    except Exception as error:  # a damaged file can fail anywhere in the zip, XML or workbook layers
        raise InputError(f"{path} is not an xlsx workbook, or is damaged. Save it again as xlsx or CSV.") from error
    titles = [title for title, records in sheets.items() if "question" in find_header(records).task_fields]
    titles = titles or list(sheets)
    if len(titles) > 1:
        raise InputError(
            f"{path} has several sheets that could be meant ({one_line(', '.join(titles))}). "
            "Hide or delete all but one."
        )
    return rows_of_table(sheets[titles[0]], f"{path}, sheet '{one_line(titles[0])}'") if titles else []


class _Workbook:
    def __init__(self, data: bytes, path: Path) -> None:
        self._path = path
        self._cells = 0
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        # zipfile never unpacks more than a member declares.
        if sum(member.file_size for member in self._archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20} MiB. Use CSV.")
        # No spreadsheet declares XML entities, and they could multiply the size again.
        if any(b"<!ENTITY" in self._archive.read(name) for name in self._archive.namelist() if name.endswith(".xml")):
            raise ValueError("XML entities")
        # Libraries that calculate nothing save 0 for each formula, and ask the spreadsheet to calculate on loading.
        self._zero_is_placeholder = b'fullCalcOnLoad="1"' in self._archive.read("xl/workbook.xml")
        self._values = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        self._data = data

    def sheets(self) -> Iterator[tuple[str, list[Record]]]:
        for sheet in self._values.worksheets:
            if sheet.sheet_state == "visible":
                yield sheet.title, self._records(sheet)

    def _records(self, sheet: Any) -> list[Record]:
        xml = self._archive.read(sheet._worksheet_path)  # openpyxl's streaming reader does not report merged cells
        formulas = self._formulas(sheet.title) if re.search(rb"<(\w+:)?f[ >/]", xml) else set()
        grid: dict[int, list[Cell]] = {}
        for number, row in self._rows(sheet):
            cells = [self._cell(cell, (number, column) in formulas) for column, cell in enumerate(row)]
            if any(cells):
                grid[number] = cells
        for letters, first, last in _MERGED.findall(xml):
            self._fill_down(grid, column_index_from_string(letters.decode()) - 1, int(first), int(last))
        return [Record(number, cells) for number, cells in grid.items()]

    def _formulas(self, title: str) -> set[tuple[int, int]]:
        sheet = load_workbook(io.BytesIO(self._data), read_only=True, keep_links=False)[title]
        rows = self._rows(sheet)
        return {(number, column) for number, row in rows for column, cell in enumerate(row) if cell.data_type == "f"}

    def _rows(self, sheet: Any) -> Iterator[tuple[int, Any]]:
        sheet.reset_dimensions()  # some programs state a size that is too small, which would drop rows
        for number, row in enumerate(sheet.iter_rows(), 1):
            self._count(len(row) or 1)
            yield number, row

    def _cell(self, cell: Any, is_formula: bool) -> Cell:
        if is_formula and cell.value is None and cell.data_type != "str":
            return _NOT_CALCULATED
        if is_formula and cell.value == 0 and self._zero_is_placeholder:
            return _NOT_CALCULATED
        return cell_text(cell, is_formula)

    def _fill_down(self, grid: dict[int, list[Cell]], column: int, first: int, last: int) -> None:
        """A cell merged over several rows holds for each, unless it is the header's."""
        value = "".join(cell for cell in grid.get(first, [])[column : column + 1] if isinstance(cell, str))
        self._count(max(0, last - first))
        if value and "question" not in Record(first, grid[first]).task_fields:
            for cells in filter(None, map(grid.get, range(first + 1, last + 1))):
                self._count(max(0, column + 1 - len(cells)))
                cells.extend([""] * (column + 1 - len(cells)))
                cells[column] = value

    def _count(self, cells: int) -> None:
        self._cells += cells
        if self._cells > MAX_CELLS:
            raise InputError(f"{self._path} has more than the limit of {MAX_CELLS:,} cells, blank ones too. Use CSV.")


def cell_text(cell: Any, is_formula: bool) -> Cell:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return Doubtful(f"holds the spreadsheet error {value}")
    if isinstance(value, str):
        return trimmed(unescape(value))
    if isinstance(value, bool):
        return str(value).upper()
    pattern = _DECORATION.sub("", cell.number_format or "").partition(";")[0].lower()
    if isinstance(value, int | float):
        return _number(value, pattern, is_formula)
    return _moment(value, pattern)


def _number(value: float, pattern: str, is_formula: bool) -> Cell:
    """The format adds zeros (007, 1.10) and never drops a typed digit. A formula's result is rounded as shown."""
    if abs(value) >= 10**_KEPT_DIGITS:
        return Doubtful(f"has more than the {_KEPT_DIGITS} digits that a spreadsheet keeps. {_AS_TEXT}", str(value))
    number = Decimal(f"{value:.{_KEPT_DIGITS}g}")
    unit = "%" if "%" in pattern else ""
    if unit:
        number = number.scaleb(2)
    whole_pattern, _, decimal_pattern = ("" if "e" in pattern or "/" in pattern else pattern).partition(".")
    shown_decimals = len(re.findall("[0#?]", decimal_pattern))
    if is_formula and 0 < shown_decimals <= 10:
        number = number.quantize(Decimal(10) ** -shown_decimals, ROUND_HALF_UP) or number
    whole, _, decimals = f"{abs(number):f}".partition(".")
    decimals = decimals.rstrip("0").ljust(decimal_pattern.count("0"), "0")
    sign = "-" if number < 0 else ""
    return sign + whole.zfill(whole_pattern.count("0")) + (f".{decimals}" if decimals else "") + unit


def _moment(value: date | time | timedelta, pattern: str) -> Cell:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' if value < timedelta(0) else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, time):
        return _clock(value, pattern)
    text = value.isoformat()[:10]
    if isinstance(value, datetime) and value.time() != time():
        return f"{text} {_clock(value.time(), pattern)}"
    if "y" in pattern and "d" in pattern:
        return text
    return Doubtful(f"is a date without its day or year, which is what a spreadsheet makes of 1/2. {_AS_TEXT}", text)


def _clock(value: time, pattern: str) -> str:
    return value.isoformat("seconds" if value.second or "s" in pattern else "minutes")
