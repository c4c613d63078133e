"""Read a table of observations: which columns are its variables, its row labels and its groups."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.source import Source, opened
from imgsvd.tables.columns import Column, NumberReader, listed
from imgsvd.tables.grid import Format, read_grid, tidy
from imgsvd.tables.layout import are_years

# A column with such a name numbers the rows, if it holds distinct whole numbers. NO, in capitals, is nitric oxide.
_INDEX_NAME = re.compile(
    r"unnamed: \d+|\.\.\.1|(?:.*[ _.])?id|(?-i:.*[a-z]I[Dd])|index|row(?:names)?|(?-i:[Nn]o)\.?|nr\.?|#|№|序号|编号",
    re.IGNORECASE,
)
# So does a column with such a name, if it counts 1, 2, 3…
_UNIT_NAME = re.compile(r"student|subject|sample|case|obs|observation|participant|patient|variable", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    values: np.ndarray  # n×p
    columns: list[str]
    labels: list[str] | None  # one for each row
    label_column: str | None
    groups: list[str] | None  # one for each row
    group_column: str | None
    notices: list[str]  # what was skipped, left out or assumed


def read_table(
    source: Source, format: Format | None = None, *, columns: Sequence[str] | None = None, group: str | None = None
) -> Table:
    """Read CSV, TSV, space-separated text or a spreadsheet. `columns` and `group` are names, or positions from 1."""
    format = format or Format()
    with opened(source) as file:
        grid = read_grid(file, format)
        reader = NumberReader(grid.row_numbers, format.transpose, format.decimal, grid.separator == ";")
        present = [column for column in grid.columns if column.header or column.values is not None or any(column.cells)]
        grouping = None if group is None else _find(group, present)
        free = [column for column in present if column is not grouping]
        indexes = [column for column in free if _is_index(column, column is present[0], format.transpose)]
        numeric = {column for column in free if column not in indexes and column.holds_numbers()}
        chosen = list(dict.fromkeys(_find(name, present) for name in columns or []))
        variables = chosen or [column for column in free if column in numeric]
        if not variables:
            raise Error("there is no column of numbers in it; name the variables with --columns")
        if len(grid.row_numbers) < 2:
            raise Error("it has only one observation, and PCA needs at least two; see whether --transpose is meant")
        values, number_notices = reader.read(variables)
        groups = None if grouping is None else _groups(grouping, reader)

    used = numeric | set(variables)
    others = [column for column in free if column not in used]
    labelling = _labelling(others, indexes)
    notices = list(dict.fromkeys(grid.notices + number_notices))
    if present[0].header is None:
        notices.append(f"there is no header, so the {'rows' if format.transpose else 'columns'} are numbered")
    if not columns and (left_out := [column.name for column in others if column is not labelling]):
        notices.append(f"left out, as they hold no measurements: {listed(left_out)}")
    if not columns:
        notices += _suspect_numbers(values, variables[0].name)
    return Table(
        values,
        [column.name for column in variables],
        _texts(labelling) if labelling else None,
        labelling.name if labelling else None,
        groups,
        grouping.name if grouping else None,
        notices + _similar_groups(groups or []),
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


def _is_index(column: Column, is_first: bool, transposed: bool) -> bool:
    """Whether a column only names the rows, though it does so with numbers."""
    if transposed and is_first and are_years(list(column.cells)):
        return True
    if is_first and column.header == "":
        return all(map(str.isdecimal, _texts(column)))  # pandas repeats its index in tables that were joined
    if _INDEX_NAME.fullmatch(column.header or ""):
        texts = _texts(column)
        return all(map(str.isdecimal, texts)) and len(set(texts)) == len(texts)
    return bool(_UNIT_NAME.fullmatch(column.header or "")) and all(
        text == str(number) for number, text in enumerate(_texts(column), 1)
    )


def _labelling(others: list[Column], indexes: list[Column]) -> Column | None:
    """The column that tells the rows apart best: distinct names, else an index, else the first text."""
    named = [column for column in others if column not in indexes and len(set(column.cells)) > 1]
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


def _suspect_numbers(values: np.ndarray, first_name: str) -> list[str]:
    """Notices about numbers that may not be measurements. They are analysed all the same, since they may well be."""
    count, width = values.shape
    notices = []
    if count > 5 and width > 2 and values[0, 0] in (0, 1) and (np.diff(values[:, 0]) == 1).all():
        notices.append(f"{first_name!r} only counts upward; if it numbers the rows, leave it out with --columns")
    if count > 3 and width > 1 and values[-1].all() and np.allclose(values[-1], values[:-1].sum(axis=0), 1e-9, 0):
        notices.append("the last observation is the sum of the others; if it is a total, remove it")
    return notices


def _similar_groups(groups: list[str]) -> list[str]:
    """Notices about groups that may be one, mistyped. They are not merged: Aa and aa can be two genotypes."""
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(groups):
        spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), []).append(repr(name))
    return [
        f"the groups {' and '.join(names)} differ only in spelling, and are kept apart"
        for names in spellings.values()
        if len(names) > 1
    ]
