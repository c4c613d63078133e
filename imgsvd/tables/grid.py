"""Read a text table or a spreadsheet into named columns."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import BinaryIO

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.source import peek
from imgsvd.tables.columns import DECIMAL_COMMA_NOTICE, PLAIN, SWAP_MARKS, Column, Mark, is_number, shown_mark
from imgsvd.tables.layout import find_layout, is_footer, transposed, without_footer
from imgsvd.tables.text import SPACES, Row, choose_separator, load_quickly, read_lines, sample, split_rows

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls


@dataclass(frozen=True)
class Format:
    """What the user has said about a file. The rest is found from its content."""

    transpose: bool = False
    header: bool | None = None  # whether the variables are named
    decimal: Mark | None = None
    encoding: str | None = None
    sheet: str | None = None


@dataclass
class Grid:
    columns: list[Column]
    row_numbers: Sequence[int] | np.ndarray
    notices: list[str]
    separator: str | None


def read_grid(file: BinaryIO, format: Format) -> Grid:
    if peek(file, 4) in WORKBOOK_SIGNATURES:
        from imgsvd.tables.workbook import read_sheet

        return _from_rows(*read_sheet(file, format.sheet, format.transpose), None, format)
    if format.sheet is not None:
        raise Error("this is not a spreadsheet, so it has no sheets; leave out --sheet")
    lines = read_lines(file, format.encoding)
    separator = choose_separator(lines)
    return _from_regular_lines(lines, separator, format) or _from_rows(
        split_rows(lines, separator), [], separator, format
    )


def tidy(text: str) -> str:
    """A name on one line, with one spelling for each accented letter."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _from_rows(rows: list[Row], notices: list[str], separator: str | None, format: Format) -> Grid:
    word = "row"
    if format.transpose:
        rows, outside = transposed(rows)
        notices, word = notices + outside, "column"
    layout = find_layout(rows, format.header, word)
    body, footer = without_footer(rows[layout.start :], word)
    width = len(layout.names) if layout.names else Counter(len(row.cells) for row in body).most_common(1)[0][0]
    for row in body:
        if any(row.cells[width:]):
            raise Error(
                f"row {row.number} has {len(row.cells)} cells, but the table has {width} columns; "
                "name every column, and put quotation marks around a cell that holds the separator"
            )
    cells = list(zip_longest(*(row.cells for row in body), fillvalue=""))
    if separator == SPACES and len(cells) < width:
        raise Error(
            f"the header has {width} words for {len(cells)} columns; "
            "put quotation marks around a name that holds a space, or add --no-header if it is a title"
        )
    cells += [("",) * len(body)] * (width - len(cells))
    names = _names(layout.names, width, "row" if format.transpose else "column")
    columns = [Column(name, given, column) for (name, given), column in zip(names, cells, strict=False)]
    return Grid(columns, [row.number for row in body], notices + layout.notices + footer, separator)


def _from_regular_lines(lines: list[str], separator: str, format: Format) -> Grid | None:
    """The fast way through a long table of plain numbers. It gives the same columns as `_from_rows`, or None."""
    first_lines = sample(lines)
    if len(first_lines) == len(lines) or format.transpose:
        return None
    rows = split_rows(first_lines, separator, strict=False)
    if sum(any(map(is_number, row.cells)) for row in rows) < len(first_lines) / 2:
        return None
    layout = find_layout(rows, format.header)
    body = rows[layout.start :]
    columns: list[Sequence[str]] = list(zip_longest(*(row.cells for row in body), fillvalue=""))
    marks = {format.decimal} if format.decimal else set(map(shown_mark, columns)) - {None}
    if "," in marks:
        if separator == "," or len(marks) > 1:
            return None
        lines = [line.translate(SWAP_MARKS) for line in lines]
        columns = [_swapped(cells) for cells in columns]
    elif separator == ";" and not marks and any("." in line for line in lines[body[0].number - 1 :]):
        return None  # these points may mark thousands
    if any(is_footer(row, body[0]) for row in split_rows(lines[-20:], separator, strict=False)[-1:]):
        return None

    text_columns = [index for index, cells in enumerate(columns) if not all(map(_is_measurement, cells))]
    loaded = load_quickly(lines, body[0].number, separator, text_columns)
    if loaded is None or loaded[1].shape[1] != len(layout.names or columns):
        return None
    row_numbers, values, texts = loaded
    if "," in marks:
        texts = {index: _swapped(cells) for index, cells in texts.items()}
    found = [
        Column(name, given, texts[index]) if index in texts else Column(name, given, (), values[:, index])
        for index, (name, given) in enumerate(_names(layout.names, values.shape[1], "column"))
    ]
    notices = [*layout.notices, DECIMAL_COMMA_NOTICE] if "," in marks else layout.notices
    return Grid(found, row_numbers, notices, separator)


def _swapped(cells: Sequence[str]) -> list[str]:
    return [cell.translate(SWAP_MARKS) for cell in cells]


def _is_measurement(cell: str) -> bool:
    """Whether a float holds all that the cell says. It would not for a code such as 007, or a very long one."""
    return bool(PLAIN.fullmatch(cell)) and not (cell.isdecimal() and (len(cell) > 15 or cell != str(int(cell))))


def _names(header: list[str] | None, width: int, word: str) -> list[tuple[str, str | None]]:
    """A distinct name for each column, and what the header has."""
    if header is None:
        return [(f"{word} {number}", None) for number in range(1, width + 1)]
    seen: Counter[str] = Counter()
    names: list[tuple[str, str | None]] = []
    for number, given in enumerate(map(tidy, header), 1):
        name = given or f"{word} {number}"
        seen[name] += 1
        names.append((name if seen[name] == 1 else f"{name} ({seen[name]})", given))
    return names
