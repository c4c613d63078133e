"""A table's columns, and their numbers as people and spreadsheets write them: 1.5, 1,5, 1 234,5, −2, $3.50, 12%."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NoReturn

import numpy as np

from imgsvd.errors import Error

Mark = Literal[".", ","]  # the decimal mark

# Meant as a number, though not readable as one: "5 kg", "<0.1", "(12)", "1,2,3".
_NEARLY_A_NUMBER = re.compile(r"[<>~≈(+-]? ?[0-9]+(?:[., ][0-9]+)*(?:[,)]| [^\W\d]{1,3}| ?°[CF]?)?")
_DATE_OR_VERSION = re.compile(r"[0-9]+(?:\.[0-9]+){2,}")
PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
# One mark before exactly three digits: a decimal mark to some, and a thousands mark to others.
AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_MISSING = re.compile(r"|[-–—?.]+|n[/.]?a\.?|[+-]?(?:nan|inf|infinity|∞)|null|none|missing|#.*[!?a0]", re.IGNORECASE)
_UNIT = re.compile(r"(?:^|(?<=^[+-]))[$€£¥₽₹] ?| ?[%$€£¥₽₹]$")
SWAP_MARKS = str.maketrans(".,", ",.")
DECIMAL_COMMA_NOTICE = "read with a decimal comma: 1,5 is one and a half"
_GROUPING = {".": ", '’", ",": ". '’"}
_WRITTEN = {
    mark: re.compile(
        rf"[+-]?(?=\{mark}?[0-9])(?:[1-9][0-9]{{0,2}}(?:[{grouping}][0-9]{{3}})+|[0-9]*)"
        rf"(?:\{mark}[0-9]{'*' if mark == '.' else '+'})?(?:[eE][+-]?[0-9]+)?"
    )
    for mark, grouping in _GROUPING.items()
}
_TO_PLAIN = {mark: str.maketrans(mark, ".", grouping) for mark, grouping in _GROUPING.items()}
# Not NFKC on the whole cell, which would read 10² as 102.
_TO_ASCII = {code: unicodedata.normalize("NFKC", chr(code)) for code in [*range(0xFF01, 0xFF5F), 0xA0, 0x2009, 0x202F]}
_TO_ASCII |= {ord("−"): "-", ord("–"): "-"}


@dataclass(eq=False)
class Column:
    name: str
    header: str | None  # as the file has it; None in a table without a header
    cells: Sequence[str]  # empty if `values` were read at once
    values: np.ndarray | None = None

    def holds_numbers(self) -> bool:
        """Whether most of what it holds is meant as numbers. A typo must not turn it into a column of names."""
        if self.values is not None or all(map(is_number, self.cells[:1000])):
            return True
        votes: Counter[bool] = Counter()
        for cell, count in Counter(self.cells).items():
            if not is_missing(cell):
                nearly = _NEARLY_A_NUMBER.fullmatch(cell) and not _DATE_OR_VERSION.fullmatch(cell)
                votes[is_number(cell) or bool(nearly)] += count
        return votes[True] >= max(votes[False], 1)


@dataclass
class NumberReader:
    """Turns the chosen columns into numbers, or says which cell is not one."""

    row_numbers: Sequence[int] | np.ndarray
    transposed: bool
    mark: Mark | None  # the user's choice
    semicolons: bool  # they are the separator where the decimal mark is a comma

    def read(self, columns: list[Column]) -> tuple[np.ndarray, list[str]]:
        """The n×p values, and notices about how they were read."""
        texts = [self._without_unit(column) for column in columns]
        own = [
            self.mark or (shown_mark(cells) if column.values is None else None)
            for column, (cells, _) in zip(columns, texts, strict=True)
        ]
        shown = set(filter(None, own))
        values = np.empty((len(columns), len(self.row_numbers)))
        commas, percentages = False, []
        for into, column, (cells, unit), mark in zip(values, columns, texts, own, strict=True):
            if column.values is not None:
                into[:] = column.values
                continue
            mark = mark or self._mark_by_context(column, cells, shown)
            into[:] = [to_float(cell, mark) for cell in cells]
            if not np.isfinite(into).all():
                self._refuse_cell(column, int(np.isfinite(into).argmin()), mark)
            commas |= mark == "," and not all(map(str.isdecimal, cells))
            if unit == "%":
                into /= 100
                percentages.append(column.name)
        notices = [DECIMAL_COMMA_NOTICE] if commas else []
        if percentages:
            notices.append(f"read as fractions, so that 50% is 0.5: {listed(percentages)}")
        return values.T, notices

    def where(self, column: Column, index: int) -> str:
        name = column.name.split()[-1] if column.header is None else repr(column.name)
        number = self.row_numbers[index]
        return f"row {name}, column {number}" if self.transposed else f"row {number}, column {name}"

    def _without_unit(self, column: Column) -> tuple[Sequence[str], str]:
        if not re.search(r"[^\x00-\x7f]|[%$]", "".join(column.cells)):
            return column.cells, ""
        cells, units = zip(*map(split_unit, column.cells), strict=True)
        usual = Counter(units).most_common(1)[0][0]
        for index, unit in enumerate(units):
            if unit != usual and is_number(cells[index]):
                cause = f"{column.cells[index]!r} is not in the same unit as the other numbers"
                raise Error(f"{self.where(column, index)}: {cause}; write them all alike")
        return cells, usual

    def _mark_by_context(self, column: Column, cells: Sequence[str], shown: set[Mark]) -> Mark:
        """The mark of a column whose own numbers do not show it."""
        if len(shown) == 1:
            return next(iter(shown))
        doubtful = [index for index, cell in enumerate(cells) if AMBIGUOUS.fullmatch(cell)]
        could_be_thousands = self.semicolons and len(doubtful) < len(cells)
        for index in doubtful:
            if "," in cells[index] or shown or could_be_thousands:
                decimal, thousands = cells[index].replace(",", "."), re.sub("[.,]", "", cells[index])
                raise Error(
                    f"{self.where(column, index)}: {cells[index]!r} could be {decimal} or {thousands}; "
                    "name the decimal mark with --decimal point or --decimal comma"
                )
        return "."

    def _refuse_cell(self, column: Column, index: int, mark: Mark) -> NoReturn:
        cell, place = column.cells[index], self.where(column, index)
        if is_number(cell) and np.isnan(to_float(split_unit(cell)[0], mark)):
            usual = "point" if mark == "." else "comma"
            raise Error(f"{place}: {cell!r} is not a number with a decimal {usual}; use one decimal mark throughout")
        wanted = "a finite number" if is_number(cell) else "a number"
        cause = f"{cell[:40]!r} is not {wanted}" if cell else "the cell is empty"
        way_out = "correct it, remove the observation, or leave the variable out with --columns"
        if column.header is None and index == 0:
            way_out = "correct it, or add --header if it is a name"
        raise Error(f"{place}: {cause}; {way_out}")


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def split_unit(cell: str) -> tuple[str, str]:
    """A cell's number in ASCII characters, and its percent or currency sign, if it has one."""
    text = cell if cell.isascii() else cell.translate(_TO_ASCII)
    unit = _UNIT.search(text)
    return (text[: unit.start()] + text[unit.end() :], unit[0].strip()) if unit else (text, "")


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    if PLAIN.fullmatch(cell):
        return True
    text, _ = split_unit(cell)
    return any(pattern.fullmatch(text) for pattern in _WRITTEN.values())


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or is one of the usual signs that a number is lacking."""
    return bool(_MISSING.fullmatch(cell))


def shown_mark(texts: Iterable[str]) -> Mark | None:
    """The decimal mark of the first number that can be read in only one way."""
    for text in texts:
        point, comma = _WRITTEN["."].fullmatch(text), _WRITTEN[","].fullmatch(text)
        if bool(point) != bool(comma):
            return "." if point else ","
    return None


def to_float(text: str, mark: Mark) -> float:
    """The value of a number written with this decimal mark, or NaN if it is not one."""
    return float(text.translate(_TO_PLAIN[mark])) if _WRITTEN[mark].fullmatch(text) else float("nan")
