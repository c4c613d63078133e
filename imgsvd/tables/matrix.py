"""Read a bare matrix: as a person, MATLAB, NumPy or LaTeX writes it, or from a table or a .npy file."""

import io
import math
import os
import re
from dataclasses import replace
from tokenize import TokenError

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.source import Source, opened
from imgsvd.tables.columns import Column, NumberReader, is_missing, listed, split_unit
from imgsvd.tables.grid import WORKBOOK_SIGNATURES, Format, read_grid
from imgsvd.tables.text import check_not_matrix_market, read_lines

_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_FACTOR = rf"[+-]{{0,2}}(?:{_NUMBER}(?:√{_NUMBER})?|√{_NUMBER})"  # 2, -√3 or 2√3
_ENTRY = rf"{_FACTOR}(?:[*/]{_FACTOR})*"
_ROW_END = re.compile(r"[;\n]|[\]})]\s*,?\s*[\[{(]")
_ARRAY_CALL = r"(?:\w+\.)?(?:[aA]rray|[mM]atrix|tensor)\("
_MATLAB_SCALE = rf"\s*({_NUMBER}) +\* *\n"  # the common factor that MATLAB prints above large or small numbers
_NAME = r"(?:>>+ *)?\w+ *= *"  # after any prompt
_OPENING = rf"{_ARRAY_CALL}|[\[{{(][\s\[{{(]*(?:[-+−.\d√]|sqrt)|{_MATLAB_SCALE}|Columns 1 "
_NO_TABLE = re.compile(rf"\A\s*+(?:%.*\n\s*)*(?:{_NAME}\n|(?:{_NAME})?(?:{_OPENING}))|\\begin\{{|\d *& *[-\d]")
# LaTeX's commands, and what each becomes.
_LATEX = {
    r"\\(?:begin\{(?:array|tabular)\}\{[^{}]*\}|begin\{\w*matrix\*?\}(?:\[[lcr]\])?)": "[",
    r"\\end\{(?:array|tabular|\w*matrix\*?)\} *[.,]?": "]",
    r"\\(?:mathbf|boldsymbol|bm)\{(\w+)\}": r"\1",
    r"\\\\(?:\[[\d.]+[a-z]{2}\])?|\\cr\b": ";",
    r"\\(?:begin|end)\{\w+\*?\}|\\h?phantom\{[^{}]*\}|\\(?:left|right|hline|displaystyle|quad)|\\[][,;:! ]|\$": "",
    r"\s*\\(?:times|cdot)\s*10\^\{?([+-]?\d+)\}?": r"e\1",
    r"\s*\\(?:times|cdot)\s*": "*",
    r"\s*\\sqrt *": "√",
    r"\\[dt]?frac *(\d)(\d)": r"\\frac{\1}{\2}",
    r"([+-])\s+": r"\1",
    r"\n": " ",
}


def is_typed(argument: str) -> bool:
    """Whether an argument is the matrix itself, and not the name of a file, even of a missing one."""
    if os.path.lexists(argument) or re.search(r"\.[a-zA-Z]{2}\w*$", argument):  # a suffix, such as .csv
        return False
    return bool(re.search(r"[\s;,&\[{]|^$", argument)) or not math.isnan(_value(_without_groups(argument)))


def parse_matrix(text: str) -> np.ndarray:
    """A matrix as a person, MATLAB, NumPy or LaTeX writes it.

    >>> parse_matrix("3 1/2; -2 sqrt(4)").tolist() == parse_matrix("array([[3, 0.5], [-2, 2]])").tolist()
    True
    """
    check_not_matrix_market(text)
    text = re.sub(r"(?<![^\s;\\])%.*|\.\.\. *\n(?!\s*\[)", "", text)  # comments, and MATLAB's continued lines
    if "\\" in text:
        # Between double quotes, a shell turns each \\ into \.
        text = text if "\\\\" in text else re.sub(r"\\(?=[\s\d+-])", ";", text)
        for command, meaning in _LATEX.items():
            text = re.sub(command, meaning, text)
    text = re.sub(rf"\A\s*{_NAME}", "", text)
    if call := re.fullmatch(rf"\s*{_ARRAY_CALL}(.*\])(?:,\s*(?:shape|dtype)=[^][]*)?\)\s*", text, re.DOTALL):
        text = call[1]
    if call or re.match(r"\s*\[\s*\[", text):  # NumPy breaks a long row over several lines
        text = text.replace("\n", " ")
    if re.search(r"\.\.\.|\]\]\]", text):
        raise Error("the matrix is printed only in part, or has more than two axes; give every entry, or a .npy file")
    if scale := re.match(_MATLAB_SCALE, text):
        return float(scale[1]) * parse_matrix(text[scale.end() :])
    # MATLAB prints a wide matrix in blocks of columns.
    blocks = [_parse_rows(part) for part in re.split(r"Columns? \d+.*", text) if part.strip()] or [_parse_rows("")]
    if len(set(map(len, blocks))) > 1:
        raise Error("the blocks of columns have different numbers of rows; copy the whole matrix")
    return np.hstack(blocks)


def read_matrix(source: Source, format: Format) -> tuple[np.ndarray, list[str]]:
    """The matrix in a .npy file, a spreadsheet or text, and notices of what was left out."""
    with opened(source) as file:
        data = file.read()
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return _read_npy(data), []
    if not data.startswith(WORKBOOK_SIGNATURES):
        text = "".join(read_lines(io.BytesIO(data), format.encoding))
        # In a table, semicolons stand between the cells of several lines. Otherwise they end the rows.
        inner, lines = re.search(r";[ \t]*\S", text), text.strip().splitlines()
        ends_rows = ";" in text and (len(lines) == 1 or not inner) and not (format.decimal or format.header)
        if ends_rows or _NO_TABLE.search(text):
            return parse_matrix(text), []
        # The table reader knows no fractions or roots, and would skip a first row of them as a header.
        if re.search("[/√]|sqrt", text):
            text = re.sub(rf"(?<![\w./√*]){_ENTRY}(?![\w./√*])", _as_decimal, _without_groups(text))
        data, format = text.encode(), replace(format, encoding=None)
    return _read_table(data, format)


def _parse_rows(text: str) -> np.ndarray:
    text = _without_groups(re.sub(r" */ *", "/", text))
    before, after = re.match(r"\s*([^][{(\s][^][{(]*)[\[{(]", text), re.search(r"\] *([^][{}();,\s][^][]*)\Z", text)
    if outside := before or after:  # such as a factor, which would be read as an entry
        raise Error(f"{outside[1].strip()[:40]!r} stands outside the brackets; give only the entries")
    lines = [re.sub(r"[][{}()]", " ", line).strip().removesuffix(",") for line in _ROW_END.split(text)]
    rows = [_parse_row(line, number) for number, line in enumerate(filter(None, lines), 1)]
    if not rows:
        raise Error('the matrix is empty; write it as in "3 2 2; 2 3 -2"')
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            lengths = f"row 1 has length {len(rows[0])} but row {number} has length {len(row)}"
            raise Error(f"{lengths}; make all rows the same length, and end each with a semicolon")
    return np.array(rows)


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


def _without_groups(text: str) -> str:
    """With the value in place of each root's or divisor's brackets and of each LaTeX fraction, innermost first."""
    text = re.sub(r"(?:np\.|numpy\.|math\.)?sqrt(?=\()", "√", text)
    while True:
        new = re.sub(rf"(?<=[√/])[({{] *({_ENTRY}) *[)}}](?![\d.√])", lambda inner: repr(_value(inner[1])), text)
        fraction = rf"(?<![\d.])\\[dt]?frac *\{{ *({_ENTRY}) *\}} *\{{ *({_ENTRY}) *\}}(?![\d.])"
        new = re.sub(fraction, lambda parts: repr(_value(parts[1]) / (_value(parts[2]) or math.nan)), new)
        if new == text:
            return text
        text = new


def _value(cell: str) -> float:
    """The value of numbers and roots that are multiplied and divided from left to right; or NaN."""
    text, unit = split_unit(cell)
    if unit or not re.fullmatch(_ENTRY, text):
        return math.nan
    value = 1.0
    for operation, signs, times, radicand in re.findall(r"([*/])([+-]*)([^*/√]*)√?([^*/]*)", f"*{text}"):
        factor = (-1) ** signs.count("-") * float(times or 1) * math.sqrt(float(radicand or 1))
        value = value * factor if operation == "*" else value / (factor or math.nan)
    return value


def _as_decimal(entry: re.Match[str]) -> str:
    return repr(_value(entry[0])) if re.search("[/√]", entry[0]) else entry[0]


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
        values, notices = reader.read([column for column in present if column not in labels])
    except Error as error:  # without the advice that suits only `imgsvd pca`
        raise Error(re.sub(r", remove the observation.*|; give a table with one.*", "", str(error))) from None
    if labels:
        notices.append(f"left out as labels: {listed([column.name for column in labels])}")
    return values, grid.notices + notices


def _holds_labels(column: Column, is_first: bool) -> bool:
    """Whether a column is all words, or is the nameless first one in which pandas and R number the rows."""
    are_words = all(cell[:1].isalpha() and not is_missing(cell) for cell in column.cells)
    return (is_first and column.header == "") or (column.values is None and are_words)
