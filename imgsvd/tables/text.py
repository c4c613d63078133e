"""Split a text table into cells."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import compress
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np

from imgsvd.errors import Error, UsageError
from imgsvd.tables.columns import is_number

if TYPE_CHECKING:
    from _csv import Reader

SPACES = " "
_SEPARATORS = ("\t", ";", "|", ",", SPACES)  # the first wins a tie
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 50_000


class Row(NamedTuple):
    number: int  # counting from 1, as an editor or a spreadsheet shows it
    cells: list[str]


def read_lines(file: BinaryIO, encoding: str | None) -> list[str]:
    try:
        text = io.TextIOWrapper(file, encoding=encoding or "utf-8")
    except LookupError:
        raise UsageError(f"--encoding {encoding}: no such text encoding; try utf-16, cp1252 or cp1251") from None
    with text:
        try:
            lines = text.readlines()
        except UnicodeError:
            lines = []
        if not lines or "\0" in lines[0]:
            raise Error(_why_not_text(file, encoding))
    lines[0] = lines[0].removeprefix("\ufeff")
    check_not_matrix_market(lines[0])
    return lines


def check_not_matrix_market(text: str) -> None:
    """Its lines of sizes and positions would be read as rows of a table."""
    if text.lstrip().lower().startswith("%%matrixmarket"):
        raise Error("this is a Matrix Market file; read it with scipy.io.mmread, and save it as a CSV file")


def _why_not_text(file: BinaryIO, encoding: str | None) -> str:
    from imgsvd.api.open import open_image  # imported late, so that reading a table does not load the image readers

    with suppress(Error):
        file.seek(0)
        open_image(file)
        return (
            "this is an image or a stack, not a table; imgsvd sweep shows the SVD of an image, "
            "and imgsvd pca takes a stack or a folder by its name, not through a pipe"
        )
    return (
        f"this is not {encoding or 'UTF-8'} text; if it is a table, name its encoding with --encoding "
        "(such as cp1252, cp1251, gb18030 or utf-16), or save it as UTF-8"
    )


def sample(lines: list[str]) -> list[str]:
    """Enough of the first lines to show how the table is laid out."""
    lengths = np.cumsum([len(line) for line in lines[:_SAMPLE_LINES]])
    return lines[: max(12, int(np.searchsorted(lengths, _SAMPLE_CHARACTERS)))]


def choose_separator(lines: list[str]) -> str:
    """The separator that leaves the most characters in cells that are numbers.

    Counting separators would not do: 1,5;2,5 has more commas than semicolons.
    """
    scores = {separator: sum(_score(line, separator) for line in sample(lines)) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else SPACES


def split_rows(lines: Iterable[str], separator: str, *, strict: bool = True) -> list[Row]:
    """The rows that hold anything."""
    reader = _reader(lines, separator, strict)
    rows, number = [], 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                rows.append(Row(number, stripped))
            number = reader.line_num + 1
    except csv.Error as error:
        raise Error(f"row {number} cannot be split into cells ({error}); check its quotation marks") from None
    return rows


def load_quickly(
    lines: list[str], first: int, separator: str, text_columns: Iterable[int]
) -> tuple[np.ndarray, np.ndarray, dict[int, list[str]]] | None:
    """Read a regular table from row `first` on with NumPy's parser: the rows' numbers, the values, the text columns.

    It gives None at anything irregular, and then `split_rows` reads the table or says where the fault is.
    """
    blank = f"{separator} \t\n"
    body = lines[first - 1 :]
    filled = [bool(line.lstrip(blank)) for line in body]
    numbers = first + np.flatnonzero(filled)
    texts: dict[int, list[str]] = {column: [] for column in text_columns}
    with suppress(ValueError):
        values = np.loadtxt(
            compress(body, filled),
            delimiter=None if separator == SPACES else separator,
            comments=None,
            quotechar='"',
            converters={column: _collector(cells) for column, cells in texts.items()},
            ndmin=2,
        )
        if len(values) == len(numbers) and np.isfinite(values).all():
            return numbers, values, texts
    return None


def _collector(cells: list[str]) -> Callable[[str], float]:
    def collect(cell: str) -> float:
        if cell.startswith(' "'):
            raise ValueError("NumPy does not see a quotation mark that follows a space")
        cells.append(cell.strip())
        return 0.0

    return collect


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> "Reader":
    if separator == SPACES:
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _score(line: str, separator: str) -> int:
    try:
        cells = [cell.strip() for cell in next(_reader([line], separator))]
    except csv.Error:
        return 0
    numbers = [cell for cell in cells if is_number(cell)]
    if separator == SPACES:
        # Spaces also stand inside cells, as in "Room 101,5,7", so they count only where nothing else separates.
        unquoted = re.sub(r'"[^"]*"', "", line).split()
        others = any(re.search("[,;|]", word) and not is_number(word) for word in unquoted)
        if others or "\t" in line or ("," in line and len(numbers) < 2):
            return 0
    return sum(map(len, numbers)) if len(cells) > 1 else 0
