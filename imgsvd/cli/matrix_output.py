"""The output that `pca` and `svd` share: prose and matrices that fit the terminal, and a folder of results."""

import shutil
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from imgsvd.cli import terminal
from imgsvd.files.atomic import check_outputs, write_files
from imgsvd.tables.columns import listed

_WIDEST_PROSE = 100


def prose(text: str) -> None:
    room = min(_WIDEST_PROSE, line_room())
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


def zero_rounding_error(values: np.ndarray) -> np.ndarray:
    """With 0 in place of what is only the rounding error of the largest entries."""
    return np.where(np.abs(values) < 1e-13 * np.abs(values).max(), 0, values)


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


def line_room() -> int:
    return max(40, shutil.get_terminal_size().columns - 1)
