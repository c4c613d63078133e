"""Read the cells of a spreadsheet's sheet"""

from typing import BinaryIO

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from imgsvd.errors import Error
from imgsvd.pca_report.tables.merged_cells import unmerged
from imgsvd.pca_report.tables.numbers import AMBIGUOUS, is_number
from imgsvd.pca_report.tables.text import Row


def read_sheet(file: BinaryIO, wanted: str | None, transposed: bool) -> tuple[list[Row], list[str]]:
    """The rows of the sheet so named, or else of the first visible one with numbers; and a note if there are others."""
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
        cells = unmerged(cells, ranges, transposed)
    return [Row(number, row) for number, row in enumerate(cells, 1) if any(row)]


def _as_text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return f"{text}0" if AMBIGUOUS.fullmatch(text) else text  # 1.2340 cannot be taken for a thousand
    return str(cell).strip()
