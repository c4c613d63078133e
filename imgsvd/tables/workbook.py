"""Read the cells of one sheet of a spreadsheet."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from imgsvd.errors import Error
from imgsvd.tables.columns import AMBIGUOUS, is_number
from imgsvd.tables.text import Row

Range = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first cell and of its last, from 0
# One number across two variables could be each of them or their total, so it is not taken as either.
_SHARED_NUMBER = "merged with its neighbour"


def read_sheet(file: BinaryIO, wanted: str | None, transposed: bool) -> tuple[list[Row], list[str]]:
    """The rows of the named sheet, or else of the first visible one with numbers; and a notice if there are others."""
    try:
        book = CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        if wanted is not None and wanted not in (sheet.name for sheet in sheets):
            raise Error(f"there is no sheet {wanted!r}; the sheets are {', '.join(visible)}")
        for name in visible if wanted is None else [wanted]:
            rows = _rows(book, name, transposed)
            if sum(any(map(is_number, row.cells)) for row in rows) > 1:
                if wanted is None and len(visible) > 1:
                    return rows, [f"read the sheet {name!r}, one of {len(visible)}; --sheet chooses another"]
                return rows, []
    except CalamineError as error:
        raise Error(f"cannot be read as a spreadsheet ({error}); save it again as .xlsx or CSV") from None
    return [], []


def _rows(book: CalamineWorkbook, name: str, transposed: bool) -> list[Row]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in .ods, where the covered cells stay empty and are reported so
        sheet, ranges = book.get_sheet_by_name(name, load_merged_cells=False), []
    cells = [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    if cells and ranges:
        cells = _unmerged(cells, ranges, transposed)
    return [Row(number, row) for number, row in enumerate(cells, 1) if any(row)]


def _as_text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return f"{text}0" if AMBIGUOUS.fullmatch(text) else text  # 1.2340 cannot be taken for a thousand
    return str(cell).strip()


def _unmerged(rows: list[list[str]], ranges: Sequence[Range], transposed: bool) -> list[list[str]]:
    """The sheet with each merged value in all the cells that it covers; the file has it only in the first.

    If `transposed`, a variable is a row.
    """
    cells = np.array(rows, object)
    filled = cells != ""
    # A row or a column with nothing of its own only makes its neighbour taller or wider.
    in_use = np.outer(filled.any(axis=1), filled.any(axis=0))
    headings = []
    for (top, left), (bottom, right) in sorted(ranges):
        area = slice(top, bottom + 1), slice(left, right + 1)
        if not filled[area].any() or filled[top : bottom + 1].sum() == 1:  # empty, or a title or a footnote
            continue
        value = cells[area][filled[area]][0]
        block = np.full(cells[area].shape, value, object)
        if is_number(value):
            (block.T if transposed else block)[:, 1:] = _SHARED_NUMBER
        np.copyto(cells[area], block, where=in_use[area] & ~filled[area])
        headings.append((value, right + 1, area[0]) if transposed else (value, bottom + 1, area[1]))
    _qualify_names(cells.T if transposed else cells, headings)
    return cells.tolist()


def _qualify_names(cells: np.ndarray, headings: list[tuple[str, int, slice]]) -> None:
    """Turn x, y under "before" and x, y under "after" into "before x" and so on.

    A heading is its text, the row below it and the columns that it spans.
    """
    plain = cells.copy()
    for heading, below, span in reversed(headings):
        if below >= len(cells):
            continue
        names = set(plain[below, span]) - {""}
        are_names = len(names) > 1 and not any(map(is_number, names))
        if are_names and names & set(np.delete(plain[below], span)):
            cells[below, span] = [f"{heading} {name}" if name else "" for name in cells[below, span]]
