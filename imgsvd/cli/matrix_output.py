"""The output that `pca` and `svd` share: prose and matrices that fit the terminal, and a folder of results."""

import shutil
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from imgsvd.cli import terminal
from imgsvd.files.atomic import check_outputs, write_files
from imgsvd.pca_report.results import Sheet, clipped
from imgsvd.tables.columns import listed

Formatter = Callable[[np.ndarray], list[list[str]]]  # a matrix's cells, one list a column

_WIDEST_PROSE, _LONGEST_NAME = 100, 28


def prose(text: str) -> None:
    room = min(_WIDEST_PROSE, _columns())
    for line in textwrap.wrap(terminal.safe(text), room, break_on_hyphens=False):
        terminal.say(line)


def section(text: str) -> None:
    terminal.say()
    prose(text)


def measurements(values: np.ndarray) -> list[list[str]]:
    """Numbers in any unit: up to four decimals, or powers of ten for a column that those would not show."""
    largest = np.abs(values).max(axis=0)
    decimals = next((count for count in range(4) if np.allclose(values, values.round(count), 1e-13, 1e-11)), 4)
    return [
        [f"{value:z.{decimals}f}" if size == 0 or 0.005 <= size < 1e11 else f"{value:z.4e}" for value in column]
        for column, size in zip(values.T, largest, strict=True)
    ]


def coefficients(values: np.ndarray) -> list[list[str]]:
    """Numbers from −1 to 1."""
    return [["n/a" if np.isnan(value) else f"{value:z.4f}" for value in column] for column in values.T]


def zero_rounding_error(values: np.ndarray) -> np.ndarray:
    """With 0 in place of what is only the rounding error of the largest entries."""
    return np.where(np.abs(values) < 1e-13 * np.abs(values).max(), 0, values)


def print_sheet(
    sheet: Sheet, formatter: Formatter = measurements, rows: int | None = None, columns: int | None = None
) -> None:
    """Print a matrix, or its first rows and columns. One that is too wide continues below, as in R."""
    shown = sheet.values[:rows, :columns]
    print_columns(sheet.corner, sheet.rows[:rows], sheet.columns[:columns], formatter(shown))
    print_rest(len(sheet.values) - len(shown))


def print_rest(count: int) -> None:
    if count:
        terminal.say(f"... and {counted(count, 'more row')}")


def print_columns(corner: str, rows: Sequence[object], names: Sequence[str], columns: list[list[str]]) -> None:
    labels = [clipped(label, _LONGEST_NAME) for label in (corner, *rows)]
    room = _columns() - max(map(terminal.width, labels))
    blocks: list[list[list[str]]] = []
    used = room
    for name, cells in zip(names, columns, strict=True):
        column = [clipped(name, _LONGEST_NAME), *cells]
        needed = 2 + max(map(terminal.width, column))
        if used + needed > room:
            blocks.append([labels])
            used = 0
        blocks[-1].append(column)
        used += needed
    for block in blocks:
        header, *lines = zip(*block, strict=True)
        terminal.say()
        terminal.print_table(header, lines)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def write_results(
    makers: dict[str, Callable[[], bytes]], folder: Path, inputs: Sequence[Path], force: bool, optional: Sequence[str]
) -> list[Path]:
    """Make and write the files. `optional` are glob patterns of those that an earlier run may have left."""
    check_outputs([folder / name for name in makers], inputs=inputs, force=force)
    files = {}
    with terminal.progress("Writing", len(makers)) as update:
        for done, (name, make) in enumerate(makers.items()):
            update(done, label=f"Writing {name}")
            files[folder / name] = make()
        write_files(files, inputs=inputs, force=force)
    found = (path for pattern in optional for path in sorted(folder.glob(pattern)))
    if stale := [path.relative_to(folder).as_posix() for path in found if path not in files]:
        terminal.advice(f"{folder}: not from this run, and left as found: {listed(stale)}")
    return list(files)


def print_written(paths: list[Path], folder: Path | None) -> None:
    if folder:
        # A subfolder can hold hundreds of files, so it is named once.
        within = (path.relative_to(folder).parts for path in paths)
        names = dict.fromkeys(f"{first}/" if rest else first for first, *rest in within)
        section(f"Written to {folder}: {', '.join(names)}")


def _columns() -> int:
    return max(40, shutil.get_terminal_size().columns - 1)
