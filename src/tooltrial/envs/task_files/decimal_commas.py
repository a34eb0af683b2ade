"""Labels such as 2,4 and 1.234,5 in a table: read where the file shows what they mean, and refused where not."""

import re

from tooltrial.envs.task_files.field_names import field_of
from tooltrial.envs.task_files.rows import Row

_UNIT = r"(?:\s?[%€])?"
_EITHER = re.compile(rf"[-+−]?[1-9][0-9]{{0,2}}([.,])[0-9]{{3}}{_UNIT}")
_COMMA = re.compile(
    rf"[-+−]?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[. \xa0\u202f'][0-9]{{3}})+),[0-9]+(?:[eE][-+]?[0-9]+)?{_UNIT}"
)
_POINT = re.compile(rf"[-+−]?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+)\.[0-9]+{_UNIT}")
_POINT_GROUPS = re.compile(r"[-+−]?[1-9][0-9]{0,2}(?:\.[0-9]{3}){2,}")
# Spreadsheets that write decimal commas divide cells by one of these.
_BESIDE_DECIMAL_COMMAS = (";", "\t")


def replace_decimal_commas(rows: list[Row], delimiter: str | None) -> None:
    columns = [name for name in rows[0].columns if field_of(name) in ("expected", "tolerance")] if rows else []
    cells = [row.fields[name] for row in rows for name in columns if name in row.fields]
    marks = {mark for cell in cells if (mark := _decimal_mark(cell))}
    if not marks and delimiter != ";":
        marks = {"."}
    groups_by_point = marks == {","} and any("." in cell and _decimal_mark(cell) for cell in cells)
    for row in rows:
        for name in row.fields.keys() & columns:
            if groups_by_point and _EITHER.fullmatch(row.fields[name]) and "." in row.fields[name]:
                row.fields[name] = row.fields[name].replace(".", "")
            else:
                row.fields[name] = _read(row, name, marks, delimiter)


def depends_on_convention(label: str, delimiter: str) -> bool:
    """Whether a label, added to a table, could be misread or change how the others are read."""
    if delimiter in _BESIDE_DECIMAL_COMMAS and (_EITHER.fullmatch(label) or _POINT_GROUPS.fullmatch(label)):
        return True
    return _decimal_mark(label) == "," or (delimiter == ";" and _decimal_mark(label) == ".")


def _decimal_mark(cell: str) -> str | None:
    if _EITHER.fullmatch(cell):
        return None
    return "," if _COMMA.fullmatch(cell) else "." if _POINT.fullmatch(cell) else None


def _read(row: Row, column: str, marks: set[str], delimiter: str | None) -> str:
    cell: str = row.fields[column]
    if _decimal_mark(cell) == ",":
        if delimiter in _BESIDE_DECIMAL_COMMAS or field_of(column) == "tolerance":
            return _with_point(cell)
        raise row.error(
            f"""'{column}' is {cell}, which may have a decimal comma. Write {_with_point(cell)} for the number, """
            f"""or ["{cell}"] for the text."""
        )
    if delimiter not in _BESIDE_DECIMAL_COMMAS or marks == {"."}:
        return cell
    if marks == {","} and _POINT_GROUPS.fullmatch(cell):
        return cell.replace(".", "")
    if not (either := _EITHER.fullmatch(cell)):
        return cell
    if marks == {either[1]}:
        return _with_point(cell)
    whole, decimal = cell.replace(either[1], ""), cell.replace(",", ".")
    raise row.error(
        f"'{column}' is {cell}, and the file does not show whether '{either[1]}' marks decimals or thousands. "
        f"""Write {whole} for the whole number, or ["{decimal}"] for the decimal."""
    )


def _with_point(cell: str) -> str:
    whole, _, decimals = cell.partition(",")
    return re.sub(r"[.\s']", "", whole) + "." + decimals
