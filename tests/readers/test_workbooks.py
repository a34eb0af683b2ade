import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pytest
from openpyxl import Workbook

from tooltrial.envs.task_files import read_tasks, workbooks
from tooltrial.system.errors import InputError

PATH = Path("t.xlsx")
SHEET = "xl/worksheets/sheet1.xml"


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def save_label(value, number_format="General"):
    book = workbook(["question", "expected"], ["Q?", value])
    book.active["B2"].number_format = number_format
    book.save(PATH)


def rewrite(member, old, new):
    with zipfile.ZipFile(PATH) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert old in members[member]
    members[member] = members[member].replace(old, new)
    with zipfile.ZipFile(PATH, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def save_formula(stored, number_format="General"):
    save_label(99, number_format)
    rewrite(SHEET, b' t="n"><v>99</v>', stored)


@pytest.mark.parametrize(
    ("value", "number_format", "label"),
    [
        ("007", "@", "007"),
        (7, "000", "007"),
        (1.1, "0.00", "1.10"),
        (0, "General", "0"),
        (1200.0, "General", "1200"),
        (1.1 * 3, "General", "3.3"),
        (1e-7, "0.00E+00", "0.0000001"),
        (3.14159, "0.00", "3.14159"),
        (-1234.5, '#,##0.00 "EUR";[Red](#,##0.00)', "-1234.50"),
        (12, "[$€-407] #,##0", "12"),
        (0.07, "0%", "7%"),
        (False, "General", "FALSE"),
        (date(2024, 3, 5), "mm-dd-yy", "2024-03-05"),
        (datetime(2024, 3, 5, 9, 30), "m/d/yy h:mm", "2024-03-05 09:30"),
        (time(12, 30), "h:mm", "12:30"),
        (timedelta(hours=30, seconds=5), "[h]:mm:ss", "30:00:05"),
    ],
)
def test_a_label_reads_as_typed(value, number_format, label):
    save_label(value, number_format)
    assert read_tasks(PATH)[0].expected == label


@pytest.mark.parametrize(
    ("value", "number_format", "cause"),
    [
        ("=1+1", "General", "formula without a saved value"),
        ("#DIV/0!", "General", "spreadsheet error"),
        (date(2025, 1, 2), "d-mmm", "date without its day or year"),
        (12345678901234567890, "General", "more than the 15 digits"),
    ],
)
def test_a_label_that_the_spreadsheet_may_have_changed_is_refused(value, number_format, cause):
    save_label(value, number_format)
    with pytest.raises(InputError, match=f"sheet 'Sheet', row 2: 'expected' .*{cause}"):
        read_tasks(PATH)


@pytest.mark.parametrize(
    ("stored", "number_format", "label"),
    [
        (b"><f>PI()*25</f><v>78.539816339744831</v>", "0.00", "78.54"),
        (b"><f>1/250</f><v>0.004</v>", "0.00", "0.004"),
        (b"><f>12/5</f><v>2.4</v>", "0", "2.4"),
        (b' t="str"><f>""</f><v></v>', "General", None),
    ],
)
def test_a_formula_gives_its_saved_value(stored, number_format, label):
    save_formula(stored, number_format)
    assert read_tasks(PATH)[0].expected == label


def test_a_placeholder_zero_is_told_from_a_calculated_one():
    save_formula(b"><f>1-1</f><v>0</v>")
    with pytest.raises(InputError, match="without a saved value"):
        read_tasks(PATH)
    rewrite("xl/workbook.xml", b'fullCalcOnLoad="1"', b"")
    assert read_tasks(PATH)[0].expected == "0"


def test_titles_offsets_merged_groups_and_a_wrong_stated_size():
    book = workbook(
        ["Tasks"], [], [None, "Group", "Question"], [None, "easy", "a"], [None, None, "b"], [None, None, "c"]
    )
    book.active.merge_cells("B4:B5")
    book.save(PATH)
    rewrite(SHEET, b'ref="A1:C6"', b'ref="A1:A1"')
    assert [(task.question, task.group) for task in read_tasks(PATH)] == [("a", "easy"), ("b", "easy"), ("c", None)]


def test_the_one_visible_sheet_with_questions_is_read():
    book = workbook(["Read me"], ["=TODAY()"])
    for title in ("Old", "New"):
        sheet = book.create_sheet(title)
        sheet.append(["question"])
        sheet.append([title])
    book.save(PATH)
    with pytest.raises(InputError, match=r"several sheets .*\(Old, New\)"):
        read_tasks(PATH)
    book["Old"].sheet_state = "hidden"
    book.save(PATH)
    assert [task.question for task in read_tasks(PATH)] == ["New"]


def test_a_zip_bomb_is_refused():
    save_label(1)
    with zipfile.ZipFile(PATH, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, archive.open("x", "w") as member:
        for _ in range(101):
            member.write(bytes(2**20))
    with pytest.raises(InputError, match="limit of 100 MiB"):
        read_tasks(PATH)


def test_a_far_cell_counts_the_blank_ones_before_it(monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_CELLS", 1000)
    save_label(1)
    rewrite(SHEET, b'<row r="2"', b'<row r="999999999999"')
    with pytest.raises(InputError, match="limit of 1,000 cells"):
        read_tasks(PATH)


def test_xml_entities_are_refused():
    save_label(1)
    rewrite(SHEET, b"<worksheet", b'<!DOCTYPE w [<!ENTITY a "aaaaaaaaaa">]><worksheet')
    with pytest.raises(InputError, match="damaged"):
        read_tasks(PATH)


def test_a_damaged_workbook_is_refused():
    save_label(1)
    PATH.write_bytes(PATH.read_bytes()[:-200])
    with pytest.raises(InputError, match="damaged"):
        read_tasks(PATH)
