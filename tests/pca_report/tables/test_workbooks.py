import datetime
import io

import openpyxl
import pytest

from imgsvd.errors import Error
from imgsvd.pca_report.tables.grid import Format
from imgsvd.pca_report.tables.table import read_table

ROWS = [["name", "a", "b"], ["x", 1.234, 2], ["y", 987, 1e-20], ["z", 0.1 + 0.7, -4]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def test_a_table_anywhere_on_a_sheet_keeps_every_digit():
    table = read_table(workbook(data=[["Title"], [], *([None, *row] for row in ROWS)]))
    assert (table.columns, table.labels) == (["a", "b"], ["x", "y", "z"])
    assert table.values.tolist() == [row[1:] for row in ROWS[1:]]


def test_numbers_stored_as_text_are_numbers_and_dates_are_labels():
    days = [datetime.date(2024, 1, day) for day in (1, 2)]
    table = read_table(workbook(data=[["day", "a", "b"], [days[0], "1,5", 1.234], [days[1], "2", 5]]))
    assert (table.labels, table.values.tolist()) == (["2024-01-01", "2024-01-02"], [[1.5, 1.234], [2, 5]])


def test_the_first_visible_sheet_with_numbers_is_read_unless_another_is_named():
    other = [["p", "q"], [1, 2], [3, 5]]
    data = workbook(about=[["Read me"]], hidden=other, marks=ROWS, more=other)
    assert read_table(data).notes == ["read the sheet 'marks', one of 3; --sheet chooses another"]
    assert read_table(data, Format(sheet="more")).columns == ["p", "q"]
    with pytest.raises(Error, match="the sheets are about, marks, more"):
        read_table(data, Format(sheet="none"))


@pytest.mark.parametrize("row", [[None, "#DIV/0!", "#N/A"], ["w", None, 1], ["w", datetime.date(2024, 5, 1), 1]])
def test_an_error_a_gap_or_a_number_turned_into_a_date_is_named(row):
    with pytest.raises(Error, match="row 3, column 'a'"):
        read_table(workbook(data=[*ROWS[:2], row, *ROWS[2:]]))


def test_a_cut_workbook_gets_one_line():
    with pytest.raises(Error, match="cannot be read as a spreadsheet"):
        read_table(workbook(data=ROWS)[:900])
