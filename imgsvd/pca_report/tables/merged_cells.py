"""Read merged cells as a sheet shows them. The file holds the value in the first cell, and leaves the rest empty."""

from collections.abc import Sequence

import numpy as np

from imgsvd.pca_report.tables.numbers import is_number

Range = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first cell and of its last, from 0

# One number across two variables could be each of them or their total, so it must not pass for either.
_SHARED_NUMBER = "merged with its neighbour"


def unmerged(rows: list[list[str]], ranges: Sequence[Range], transposed: bool) -> list[list[str]]:
    """The sheet with each merged value in all the cells that it covers. If `transposed`, a variable is a row."""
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
