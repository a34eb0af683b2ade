"""A workbook's cell as the text that its author typed or saw."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from openpyxl.utils.escape import unescape

from tooltrial.envs.task_files.tables import Cell, Doubtful, trimmed

_KEPT_DIGITS = 15
_DECORATION = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
_AS_TEXT = "Format the cell as text and type it again"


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
