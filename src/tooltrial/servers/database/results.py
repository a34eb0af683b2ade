"""Rows as text: a line of names, then a line for each row, with ` | ` between cells."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from tooltrial.servers.database.database import Rows
from tooltrial.system.redaction import cut_point

_SEPARATOR = " | "
_NOTE_BYTES = 100
_SHORTEST_CUT_CELL = 60
# Text that could be taken for something else is written as a JSON string.
_AMBIGUOUS = re.compile(r"""\A(\Z|NULL\Z|\(no rows\)|\[cut|x'|["\s])|\s\Z|[|\x00-\x1f\x85\u2028\u2029]""")
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def render(rows: Rows, max_rows: int, max_bytes: int) -> str:
    """Reads one row more than it shows, at most. The text, with its note of any cut, keeps within `max_bytes`."""
    room = max_bytes - _NOTE_BYTES
    lines = [cut(_line(rows.columns), room // 2)]
    room -= _size(lines[0])
    for shown, row in enumerate(rows.values):
        line = _line(row)
        if shown == 0 and _size(line) > room:
            line = _cut_line(row, room - 1)
        if shown == max_rows or _size(line) > room:
            limit = f"{max_rows:,} rows" if shown == max_rows else f"{max_bytes:,} bytes"
            return "\n".join([*lines, f"[cut at {limit}: there are more rows than these {shown:,}]"])
        lines.append(line)
        room -= _size(line)
    return "\n".join(lines if len(lines) > 1 else [*lines, "(no rows)"])


def show_cell(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False).translate(_LINE_BREAKS) if _AMBIGUOUS.search(value) else value
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    if isinstance(value, Decimal):
        return format(value, "f")
    return json.dumps(value, ensure_ascii=False, default=str)


def cut(text: str, max_bytes: int) -> str:
    data = text.encode(errors="replace")
    if len(data) <= max_bytes:
        return text
    note = f"…[cut: {len(data):,} bytes in all]"
    kept = data[: max(0, max_bytes - len(note.encode()))].decode(errors="ignore")
    return kept[: cut_point(text, len(kept))] + note


def _line(row: Sequence[Any]) -> str:
    return _SEPARATOR.join(map(show_cell, row))


def _cut_line(row: Sequence[Any], room: int) -> str:
    """Each cell gets its share, so that a long one does not hide those after it."""
    share = max(_SHORTEST_CUT_CELL, room // len(row) - len(_SEPARATOR))
    return cut(_SEPARATOR.join(cut(show_cell(value), share) for value in row), room)


def _size(line: str) -> int:
    return len(line.encode(errors="replace")) + 1
