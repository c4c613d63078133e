"""Find a table among a file's rows: the title above it, its header, its data, and the totals and notes below it."""

import re
from collections import Counter
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from imgsvd.errors import Error
from imgsvd.tables.columns import is_missing, is_number, to_float
from imgsvd.tables.text import Row

_ROWS_TO_JUDGE_BY = 200
_SUMMARY = re.compile(
    r"(?:(?:grand )?totals?|sum|mean|average|summe|gesamt|mittelwert|moyenne|итого|всего|сумма|среднее|合计|总计|平均)"
    r"[:：]?",
    re.IGNORECASE,
)


class Layout(NamedTuple):
    names: list[str] | None  # the header's cells
    start: int  # the index of the first row of data
    notices: list[str]


def find_layout(rows: list[Row], header: bool | None, word: str = "row") -> Layout:
    """Where the data starts, and its header. `header` says if there is one, where the user has said so."""
    rows = rows[:_ROWS_TO_JUDGE_BY]
    numeric = _number_columns(rows)
    if not numeric:
        raise Error("there are no rows of numbers in it; give a table with one observation a row")
    cells = [_pick(row, numeric) for row in rows]
    counts = [sum(map(is_number, row)) for row in cells]
    data = counts.index(max(counts))
    filled = [index for index in range(data + 1) if 2 * sum(map(bool, cells[index])) > len(numeric)] or [data]

    worded = [index for index in filled if index < data and not counts[index] and not _has_gap(cells[index])]
    if worded and header is not False:
        # Group names above the header and units below it repeat themselves; a title has another length.
        width = len(rows[data].cells)
        top = max(
            worded,
            key=lambda index: (len(rows[index].cells) <= width, len({*cells[index]} - {""}), _size(rows[index]) > 1),
        )
        named = True
    else:
        top = next((index for index in filled if counts[index] or _has_gap(cells[index])), data)
        named = _names_are_numbers(rows[top:], numeric, word) if header is None else header
        if header is None and not named and top:
            _check_is_title(rows[top - 1], rows[top])

    start = top + named
    while named and start < data and _is_part_of_header(rows[start], rows[top], numeric):
        start += 1
    notices = _skipped(rows[:top], word, "before the table") + _skipped(
        rows[top + named : start], word, "in the header"
    )
    if start == len(rows):
        raise Error("there are no rows of numbers below the header")
    return Layout(_aligned_header(rows[top], rows[start:]) if named else None, start, notices)


def without_footer(rows: list[Row], word: str = "row") -> tuple[list[Row], list[str]]:
    """The rows without the totals and footnotes at their end, and a notice if there were any."""
    end = len(rows)
    while end > 1 and is_footer(rows[end - 1], rows[0]):
        end -= 1
    return rows[:end], _skipped(rows[end:], word, "after the table")


def is_footer(row: Row, first: Row) -> bool:
    words = [cell for cell in row.cells if cell]
    lone_text = len(words) == 1 < _size(first) and not is_number(words[0]) and not is_missing(words[0])
    return lone_text or bool(_SUMMARY.fullmatch(words[0]) and not _SUMMARY.fullmatch(first.cells[0]))


def transposed(rows: list[Row]) -> tuple[list[Row], list[str]]:
    """The columns as rows, without the title and footnotes that would otherwise become variables."""
    sizes = [_size(row) for row in rows]
    inside = [
        index
        for index, row in enumerate(rows)
        if 2 * sizes[index] >= max(sizes) > 1 < sizes[index] or any(map(is_number, row.cells))
    ]
    if not inside:
        return [], []
    table, notices = without_footer(rows[inside[0] :])
    notices += _skipped(rows[: inside[0]], "row", "before the table")
    top = table[0].cells if len(table) == 1 or any(map(is_number, table[0].cells)) else _corner(table[0], table[1:])
    columns = zip_longest(top, *(row.cells for row in table[1:]), fillvalue="")
    return [Row(number, list(cells)) for number, cells in enumerate(columns, 1) if any(cells)], notices


def _aligned_header(header: Row, body: list[Row]) -> list[str]:
    """The header's cells, one for each column."""
    first, *others = header.cells
    if first == "#" and len(others) == len(body[0].cells):  # NumPy's savetxt writes its header as a comment
        return others
    return _corner(Row(header.number, [re.sub(r"^# (?!of )", "", first), *others]), body)


def are_years(cells: list[str]) -> bool:
    years = [int(cell) for cell in cells if re.fullmatch("(?:18|19|20)[0-9]{2}", cell)]
    return len(years) == len(cells) > 1 and years in (sorted(set(years)), sorted(set(years), reverse=True))


def _corner(header: Row, body: list[Row]) -> list[str]:
    """R's write.table leaves out the header's cell above the row names."""
    labels = [row.cells[0] for row in body]
    one_short = len(header.cells) > 1 and all(len(row.cells) == len(header.cells) + 1 for row in body[:2])
    are_names = len(set(labels)) == len(labels) and all(label.isdecimal() or not is_number(label) for label in labels)
    return ["", *header.cells] if one_short and body[0].cells[-1] and are_names else header.cells


def _number_columns(rows: list[Row]) -> list[int]:
    """The columns that are mostly numbers, judged by the later rows, which are past any title."""
    with_numbers = [[index for index, cell in enumerate(row.cells) if is_number(cell)] for row in rows]
    with_numbers = [columns for columns in with_numbers if columns]
    later = with_numbers[len(with_numbers) // 3 :]
    counts = Counter(column for columns in later for column in columns)
    return sorted(column for column, count in counts.items() if 2 * count >= len(later))


def _size(row: Row) -> int:
    return sum(map(bool, row.cells))


def _pick(row: Row, columns: list[int]) -> list[str]:
    return [row.cells[column] if column < len(row.cells) else "" for column in columns]


def _has_gap(cells: list[str]) -> bool:
    """Whether the cells only say that numbers are missing. Dashes alone are a ruled line, or mean no unit."""
    return all(map(is_missing, cells)) and any(cell.strip("-") for cell in cells)


def _is_part_of_header(row: Row, header: Row, numeric: list[int]) -> bool:
    """Whether a row below the header holds units or a ruled line, and is not an observation that lacks its numbers."""
    cells = _pick(row, numeric)
    others = list(set(range(len(row.cells))).difference(numeric))
    # A name that is merged over both rows labels nothing.
    labels = [label for label, name in zip(_pick(row, others), _pick(header, others), strict=True) if label != name]
    unlabelled = all(re.fullmatch(r"[-:]*|units?|[(\[].*", label, re.IGNORECASE) for label in labels)
    return unlabelled and any(cells) and not _has_gap(cells) and not any(re.match(r"\W?\d", cell) for cell in cells)


def _names_are_numbers(rows: list[Row], numeric: list[int], word: str) -> bool:
    """Whether a first row of numbers is a header, such as years or pandas' 0, 1, 2. Refuse to guess if in doubt."""
    first, *others = (_pick(row, numeric) for row in rows)
    has_corner = not rows[0].cells[0] and all(row.cells[0] for row in rows[1:])
    if not others:
        return False
    if has_corner and (numeric[0] > 0 or [row[0] for row in others[:2]] in (["0", "1"], ["1", "2"])):
        return True
    years = [cell for cell in first if is_number(cell)]
    if are_years(years) and not any(are_years([cell for cell in row if is_number(cell)]) for row in others):
        return True
    if _looks_like_a_scale(first, others):
        raise Error(
            f"{word} {rows[0].number} ({', '.join(first[:3])}…) could be the variables' names or data; "
            "say which with --header or --no-header"
        )
    return False


def _looks_like_a_scale(first: list[str], others: list[list[str]]) -> bool:
    """Whether a row rises or falls steadily, as question numbers or wavelengths do, unlike the rows below it."""
    values = np.array([[to_float(cell, "," if "," in cell else ".") for cell in row] for row in (first, *others)])
    values = values[np.isfinite(values).all(axis=1) | (np.arange(len(values)) == 0)]
    top, rest = values[0], values[1:]
    steps = np.diff(top)
    if not len(rest) or not len(steps) or not ((steps > 0).all() or (steps < 0).all()):
        return False
    if len(rest) > 2 and (np.abs(top - rest[0]) > 20 * np.ptp(rest, axis=0)).all():
        return True
    counts = (top == top.round()).all() and not np.ptp(steps) and (np.diff(rest[0]) != steps).any()
    above_fractions = np.mean(rest != rest.round()) > 0.5
    from_zero = top[0] == 0 and top[1] == 1
    return bool(counts and (len(top) > 4 or sum([len(top) > 2, from_zero, above_fractions]) > 1))


def _check_is_title(above: Row, first: Row) -> None:
    """Fewer names than cells below them suggest decimal commas in a comma-separated file."""
    names = _size(above)
    if (names > 1 or len(first.cells) == 2 * len(above.cells)) and not above.cells[0].startswith(("#", "```", "sep=")):
        raise Error(
            f"row {above.number} does not name the {len(first.cells)} cells of row {first.number}; "
            "if it is a title, add --no-header, and if the numbers have decimal commas, separate them with semicolons"
        )


def _skipped(rows: list[Row], word: str, place: str) -> list[str]:
    """A notice of these rows, if there are any."""
    if not rows:
        return []
    which = f"{word} {rows[0].number}" if len(rows) == 1 else f"{word}s {rows[0].number} to {rows[-1].number}"
    text = " ".join(filter(None, rows[0].cells))
    start = text if len(text) <= 40 else f"{text[:40]}…"
    return [f"skipped {which}, {place}: {start!r}"]
