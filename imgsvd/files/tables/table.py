"""read a table of observations: which columns are its variables, its row labels and its groups"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.source import Source, opened
from imgsvd.files.tables.columns import Column, NumberReader, listed
from imgsvd.files.tables.grid import Format, read_grid, tidy
from imgsvd.files.tables.layout import are_years
from imgsvd.files.tables.numbers import is_missing

_INDEX_NAME = re.compile(r"|unnamed: \d+|\.\.\.1|(?:.*[ _.])?id|index|row|rownames|no\.?|nr\.?|#|№|序号|编号", re.I)


@dataclass(frozen=True, eq=False)
class Table:
    values: np.ndarray  # n×p
    columns: list[str]
    labels: list[str] | None  # one for each row
    label_column: str | None
    groups: list[str] | None  # one for each row
    group_column: str | None
    notes: list[str]  # what was skipped, left out or assumed


def read_table(
    source: Source, format: Format | None = None, *, columns: Sequence[str] | None = None, group: str | None = None
) -> Table:
    """read CSV, TSV, space-separated text or a spreadsheet. `columns` and `group` are names, or positions from 1"""
    format = format or Format()
    with opened(source) as file:
        grid = read_grid(file, format)
        reader = NumberReader(grid.row_numbers, format.transpose, format.decimal, grid.separator == ";")
        present = [column for column in grid.columns if column.header or column.values is not None or any(column.cells)]
        grouping = None if group is None else _find(group, present)
        free = [column for column in present if column is not grouping]
        indexes = [column for column in free if _is_index(column, column is present[0], format)]
        numeric = {column for column in free if column not in indexes and column.holds_numbers()}
        variables = _chosen(columns, present) if columns else [column for column in free if column in numeric]
        if not variables:
            raise Error("there is no column of numbers in it; name the variables with --columns")
        if len(grid.row_numbers) < 2:
            raise Error("it has only one observation, and PCA needs at least two; see whether --transpose is meant")
        values, number_notes = reader.read(variables)
        groups = None if grouping is None else _groups(grouping, reader)

    used = numeric | set(variables)
    others = [column for column in free if column not in used]
    labelling = _labelling(others, indexes)
    notes = [*grid.notes, *number_notes]
    if present[0].header is None:
        notes.append(f"there is no header, so the {'rows' if format.transpose else 'columns'} are numbered")
    if not columns and (left_out := [column.name for column in others if column is not labelling]):
        notes.append(f"left out, as they hold no measurements: {listed(left_out)}")
    return Table(
        values,
        [column.name for column in variables],
        _texts(labelling) if labelling else None,
        labelling.name if labelling else None,
        groups,
        grouping.name if grouping else None,
        notes + _look_alikes(groups or []),
    )


def _find(wanted: str, columns: list[Column]) -> Column:
    wanted = tidy(wanted)
    exact = [column for column in columns if column.name == wanted]
    loose = [column for column in columns if column.name.casefold() == wanted.casefold()]
    if exact or len(loose) == 1:
        return (exact or loose)[0]
    if re.fullmatch("[1-9][0-9]{0,8}", wanted) and int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    raise Error(f"there is no column {wanted!r}; the columns are {listed([column.name for column in columns])}")


def _chosen(names: Sequence[str], columns: list[Column]) -> list[Column]:
    return list(dict.fromkeys(_find(name, columns) for name in names))


def _is_index(column: Column, is_first: bool, format: Format) -> bool:
    """Whether a column only numbers or names the rows, even if it does so with numbers."""
    if format.transpose and is_first and format.header is not None:
        return format.header
    if format.transpose and is_first and are_years(list(column.cells)):
        return True
    if column.header is None or not _INDEX_NAME.fullmatch(column.header) or not (is_first or column.header):
        return False
    if column.header.upper() == "NO" and not is_first:  # nitric oxide
        return False
    texts = _texts(column)
    # pandas repeats its index in tables that were joined end to end.
    return all(map(str.isdecimal, texts)) and (not column.header or len(set(texts)) == len(texts))


def _labelling(others: list[Column], indexes: list[Column]) -> Column | None:
    """The column that tells the rows apart best: distinct names, else an index, else the first text."""
    named = [column for column in others if column not in indexes and not all(map(is_missing, column.cells))]
    distinct = [column for column in named if len(set(column.cells)) == len(column.cells)]
    return next(iter(distinct + [column for column in others if column in indexes] + named), None)


def _texts(column: Column) -> list[str]:
    if column.values is None:
        return list(map(tidy, column.cells))
    return [repr(value).removesuffix(".0") for value in column.values.tolist()]


def _groups(column: Column, reader: NumberReader) -> list[str]:
    groups = _texts(column)
    if "" in groups:
        raise Error(f"{reader.where(column, groups.index(''))}: the cell is empty; give every observation its group")
    return groups


def _look_alikes(groups: list[str]) -> list[str]:
    """Notes on groups that may be one, mistyped. They are not merged: Aa and aa can be two genotypes."""
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(groups):
        spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), []).append(repr(name))
    return [
        f"the groups {' and '.join(names)} differ only in spelling, and are kept apart"
        for names in spellings.values()
        if len(names) > 1
    ]
