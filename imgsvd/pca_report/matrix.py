"""Reading a bare matrix: typed as on paper, or from a table or a .npy file."""

import io
import math
import os
import re
from dataclasses import replace
from tokenize import TokenError

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.source import Source, opened
from imgsvd.pca_report.tables.columns import Column, NumberReader, listed
from imgsvd.pca_report.tables.grid import Format, read_grid
from imgsvd.pca_report.tables.numbers import is_missing, split_unit
from imgsvd.pca_report.tables.text import read_lines

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_FACTOR = rf"(?:(?:{_NUMBER}\*?)?(?:sqrt\({_NUMBER}\)|√\({_NUMBER}\)|√{_NUMBER})|{_NUMBER})"  # 2, √3 or 2*sqrt(3)
_ENTRY = re.compile(rf"([+-]?)({_FACTOR})(?:/({_FACTOR}))?")
_ENTRY_IN_TEXT = re.compile(rf"(?<![\w./√*]){_FACTOR}(?:/{_FACTOR})?(?![\w./√*])")
_NOT_DECIMAL = re.compile("/|√|sqrt")
_ROW_END = re.compile(r"[;\n]|[\]})]\s*,?\s*[\[{(]|\\\\")


def is_typed(argument: str) -> bool:
    """Whether an argument is the matrix itself, and not the name of a file, even of a missing one."""
    if os.path.lexists(argument) or re.search(r"\.[a-zA-Z]{2}\w*$", argument):  # a suffix, such as .csv
        return False
    return bool(re.search(r"[\s;,\[]|^$", argument)) or not math.isnan(_value(argument))


def parse_matrix(text: str) -> np.ndarray:
    """A matrix as MATLAB, Python or a person writes it.

    >>> parse_matrix("3 1/2; -2 sqrt(4)").tolist() == parse_matrix("[[3, 0.5], [-2, 2]]").tolist()
    True
    """
    text = re.sub(r" */ *", "/", re.sub(r"(?:sqrt|√)\(([^()]*)\)", r"√\1", text))
    if before := re.match(r"\s*([^][{(\s][^][{(]*)[\[{(]", text):  # such as a factor, which would pass for an entry
        raise Error(f"{before[1].strip()[:40]!r} stands outside the brackets; give only the entries")
    lines = [re.sub(r"[][{}()]", " ", line).strip().removesuffix(",") for line in _ROW_END.split(text)]
    rows = [_parse_row(line, number) for number, line in enumerate(filter(None, lines), 1)]
    if not rows:
        raise Error('the matrix is empty; write it as in "3 2 2; 2 3 -2"')
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            lengths = f"row 1 has length {len(rows[0])} but row {number} has length {len(row)}"
            raise Error(f"{lengths}; make all rows the same length, and end each with a semicolon")
    return np.array(rows)


def read_matrix(source: Source, format: Format) -> tuple[np.ndarray, list[str]]:
    """The matrix in a .npy file, a spreadsheet or text, and notes on what was left out."""
    with opened(source) as file:
        data = file.read()
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return _read_npy(data), []
    if not data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):  # a spreadsheet
        text = _text(data, format.encoding)
        if re.match(r"\s*\[[\s\[]*[-+.\d]", text):
            return parse_matrix(text), []
        # The table reader knows no fractions or roots, and would skip a first row of them as a header.
        if _NOT_DECIMAL.search(text):
            text = _ENTRY_IN_TEXT.sub(_as_decimal, text)
        data, format = text.encode(), replace(format, encoding=None)
    return _read_table(data, format)


def _parse_row(line: str, number: int) -> list[float]:
    cells = [cell.strip() for cell in re.split("[,&]", line)]
    if len(cells) > 1 and any(len(cell.split()) > 1 for cell in cells):
        way_out = "use only one of them, and write decimals with a point"
        raise Error(f"row {number} has both commas and spaces between its numbers; {way_out}")
    cells = cells if len(cells) > 1 else line.split()
    values = list(map(_value, cells))
    for column, (cell, value) in enumerate(zip(cells, values, strict=True), 1):
        if not math.isfinite(value):
            way_out = "write it as in 2, -0.5, 1e-3, 1/3 or sqrt(2)"
            raise Error(f"row {number}, column {column}: {cell[:40]!r} is not a finite number; {way_out}")
    return values


def _value(cell: str) -> float:
    """The value of a number, a root or a fraction of two such; or NaN."""
    text, unit = split_unit(cell)
    if unit or not (entry := _ENTRY.fullmatch(text)):
        return math.nan
    sign, above, below = entry.groups("1")
    return (-1 if sign == "-" else 1) * _factor(above) / (_factor(below) or math.nan)


def _as_decimal(entry: re.Match[str]) -> str:
    return repr(_value(entry[0])) if _NOT_DECIMAL.search(entry[0]) else entry[0]


def _factor(text: str) -> float:
    times, _, radicand = re.sub(r"[*()]", "", text).replace("sqrt", "√").partition("√")
    return float(times or 1) * math.sqrt(float(radicand or 1))


def _text(data: bytes, encoding: str | None) -> str:
    try:
        return "".join(read_lines(io.BytesIO(data), encoding))
    except Error:
        from imgsvd.pca_report.image_sets import starts_as_images  # only a failure need wait for the image readers

        if starts_as_images(io.BytesIO(data)):
            raise Error("this is an image, not a table; imgsvd sweep shows the SVD of an image") from None
        raise


def _read_npy(data: bytes) -> np.ndarray:
    try:
        return np.atleast_2d(np.load(io.BytesIO(data), allow_pickle=False))
    except (ValueError, SyntaxError, TokenError, EOFError):
        raise Error("the .npy file is damaged, or holds something other than numbers; save it again") from None


def _read_table(data: bytes, format: Format) -> tuple[np.ndarray, list[str]]:
    """Unlike a table of observations, a matrix may have one row, and no row or column of numbers is a mere label."""
    try:
        grid = read_grid(io.BytesIO(data), format)
        present = [column for column in grid.columns if column.values is not None or any(column.cells)]
        labels = [column for column in present if _holds_labels(column, column is present[0])]
        reader = NumberReader(grid.row_numbers, False, format.decimal, grid.separator == ";")
        values, notes = reader.read([column for column in present if column not in labels])
    except Error as error:  # without the advice that suits only `imgsvd pca`
        raise Error(re.sub(r", remove the observation.*|; give a table with one.*", "", str(error))) from None
    if labels:
        notes.append(f"left out as labels: {listed([column.name for column in labels])}")
    return values, grid.notes + notes


def _holds_labels(column: Column, is_first: bool) -> bool:
    """Whether a column is all words, or is the nameless first one in which pandas and R number the rows."""
    are_words = all(cell[:1].isalpha() and not is_missing(cell) for cell in column.cells)
    return (is_first and column.header == "") or (column.values is None and are_words)
