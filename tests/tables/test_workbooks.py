import datetime
import io
import zipfile

import openpyxl
import pytest

from imgsvd.errors import Error
from imgsvd.tables.grid import Format
from imgsvd.tables.table import read_table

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
    assert read_table(data).notices == ["read the sheet 'marks', one of 3; --sheet chooses another"]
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


def merged(rows, *ranges):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in ranges:
        book.active.merge_cells(cells)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


SITES = [["north", 1, 2], [None, 3, 5], ["east", 4, 4], [None, 7, 1]]
SITE_NAMES, SITE_VALUES = ["north", "north", "east", "east"], [row[1:] for row in SITES]


def test_merged_groups_and_labels_hold_for_every_row_that_they_cover():
    data = merged([["site", "a", "b"], *SITES], "A2:A3", "A4:A6")  # the last one runs past the table
    assert read_table(data, group="site").groups == read_table(data).labels == SITE_NAMES
    sideways = merged(zip(["site", "a", "b"], *SITES, strict=True), "B1:C1", "D1:E1")
    table = read_table(sideways, Format(transpose=True), group="site")
    assert (table.groups, table.values.tolist()) == (SITE_NAMES, SITE_VALUES)


@pytest.mark.parametrize(
    ("header", "ranges", "names"),
    [
        ([["site", "size"], [None, "a", "b"]], ["A1:A2", "B1:C1"], ["a", "b"]),
        ([["site", "a", "b"], [None, "cm", "kg"]], ["A1:A2"], ["a", "b"]),
        ([["site", "a", "b"], []], ["A1:A2", "B1:B2", "C1:C2"], ["a", "b"]),
        ([["A title"], ["site", "size"]], ["A1:C1", "B2:C2"], ["size", "size (2)"]),
    ],
)
def test_merged_headers_titles_and_footnotes(header, ranges, names):
    table = read_table(merged([*header, *SITES, ["A footnote"]], *ranges, "A3:A4", "A5:A6", "A7:C8"), group="site")
    assert (table.columns, table.groups, table.values.tolist()) == (names, SITE_NAMES, SITE_VALUES)


@pytest.mark.parametrize(("first", "second"), [("before", "after"), (2020, 2021)])
def test_names_that_repeat_under_merged_headings_take_the_heading(first, second):
    rows = [["who", first, None, second], [None, "x", "y", "x", "y"], ["p", 1, 2, 3, 4], ["q", 5, 7, 6, 9]]
    table = read_table(merged(rows, "A1:A2", "B1:C1", "D1:E1"))
    assert table.columns == [f"{first} x", f"{first} y", f"{second} x", f"{second} y"]
    assert table.label_column == "who"


def test_a_merged_number_holds_for_several_rows_but_not_for_several_variables():
    rows = [["a", "b", "c"], [1, 2, 3], [None, 5, 4], [6, 8, 9]]
    assert read_table(merged(rows, "A2:A3")).values[:, 0].tolist() == [1, 1, 6]
    with pytest.raises(Error, match="row 4, column 'c': 'merged with"):
        read_table(merged(rows, "A2:A3", "B4:C4"))


def test_cells_that_are_merged_only_to_be_wider_are_one_column():
    table = read_table(merged([["a", None, "b"], [1, None, 2], [3, None, 5]], "A1:B1", "A2:B2", "A3:B3"))
    assert (table.columns, table.values.tolist(), table.notices) == (["a", "b"], [[1, 2], [3, 5]], [])


def test_an_opendocument_sheet_is_read_though_it_cannot_tell_of_merged_cells():
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = "".join(f"<table:table-row>{cell.format(a)}{cell.format(b)}</table:table-row>" for _, a, b in SITES)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="data">{rows}</table:table>')
    assert read_table(file.getvalue()).values.tolist() == SITE_VALUES
