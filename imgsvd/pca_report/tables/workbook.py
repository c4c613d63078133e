"""read the cells of a spreadsheet's sheet"""

from collections.abc import Iterable
from typing import BinaryIO

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from imgsvd.errors import Error
from imgsvd.pca_report.tables.numbers import AMBIGUOUS, is_number
from imgsvd.pca_report.tables.text import Row


def read_sheet(file: BinaryIO, wanted: str | None) -> tuple[list[Row], list[str]]:
    """The rows of the sheet so named, or else of the first visible one with numbers; and a note if there are others."""
    try:
        book = CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        if wanted is not None and wanted not in (sheet.name for sheet in sheets):
            raise Error(f"there is no sheet {wanted!r}; the sheets are {', '.join(visible)}")
        for name in visible if wanted is None else [wanted]:
            rows = _rows(book, name)
            if sum(any(map(is_number, row.cells)) for row in rows) > 1:
                others = wanted is None and len(visible) > 1
                return rows, [f"read the sheet {name!r}, one of {len(visible)}; --sheet chooses another"] * others
    except CalamineError as error:
        raise Error(f"cannot be read as a spreadsheet ({error}); save it again as .xlsx or CSV") from None
    return [], []


def _rows(book: CalamineWorkbook, name: str) -> list[Row]:
    cells: Iterable[Iterable[object]] = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
        skip_empty_area=False, preserve_errors=True
    )
    rows = (Row(number, [_as_text(cell) for cell in row]) for number, row in enumerate(cells, 1))
    return [row for row in rows if any(row.cells)]


def _as_text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return f"{text}0" if AMBIGUOUS.fullmatch(text) else text  # 1.2340 cannot be taken for a thousand
    return str(cell).strip()
