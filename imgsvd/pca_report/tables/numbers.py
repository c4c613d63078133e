"""Numbers as people and spreadsheets write them: 1.5, 1,5, 1 234,5, −2, $3.50, 12%."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

Mark = Literal[".", ","]  # the decimal mark

PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
# One mark before exactly three digits: a decimal mark to some, and a thousands mark to others.
AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_MISSING = re.compile(r"|[-–—?.]+|n[/.]?a\.?|[+-]?(?:nan|inf|infinity|∞)|null|none|missing|#.*[!?a0]", re.IGNORECASE)
_UNIT = re.compile(r"(?:^|(?<=^[+-]))[$€£¥₽₹] ?| ?[%$€£¥₽₹]$")
SWAP_MARKS = str.maketrans(".,", ",.")
DECIMAL_COMMA_NOTE = "read with a decimal comma: 1,5 is one and a half"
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
