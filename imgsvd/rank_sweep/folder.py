"""The folder that a sweep fills: the names of its files, and what an earlier run left in it."""

import csv
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from imgsvd.errors import UsageError
from imgsvd.files.atomic import identities
from imgsvd.rank_sweep.report.findings import TABLES, TITLES, Row

ANIMATION, SINGULAR_VALUES, CURVE = "animation.gif", "singular_values.csv", "curve.csv"
USUAL_FIGURES = ("grid", "chart", "spectrum")
PICTURE_FORMATS = ("png", "jpg", "webp")
FIGURE_FORMATS = ("png", "pdf", "svg")
STACK_SUFFIXES = {"tiff": "tif", "npy": "npy"}

_EVERY_DRAWING = (ANIMATION, *(f"{name}.{format}" for name in TITLES for format in FIGURE_FORMATS))
_FIXED_COLUMNS = 9  # of report.csv: every release has written these first


@dataclass(frozen=True)
class Outputs:
    """Which files to write. `Sweep.save` explains the fields."""

    format: str = "png"
    figure_formats: Sequence[str] = ("png",)
    titles: bool = True
    residuals: bool = False
    codecs: bool = False
    animate: bool = False

    def __post_init__(self) -> None:
        if self.format not in PICTURE_FORMATS:
            raise UsageError(f"the format is one of {', '.join(PICTURE_FORMATS)}, not {self.format!r}")
        for format in self.figure_formats or [""]:
            if format not in FIGURE_FORMATS:
                raise UsageError(f"a figure format is one of {', '.join(FIGURE_FORMATS)}, not {format!r}")

    def check_for(self, noun: str) -> None:
        """Refuse what only a picture has, for a "stack" or a "matrix"."""
        if self.codecs or self.animate or self.format != "png":
            raise UsageError(f"--codecs, --animate and --format are for pictures; leave them out for a {noun}")

    def figure_files(self, figures: Container[str]) -> dict[str, tuple[str, str]]:
        """The files to make of these figures, each with its figure and its format."""
        is_wanted = {"residuals": self.residuals, "codecs": self.codecs}
        names = [name for name in TITLES if name in figures and is_wanted.get(name, True)]
        return {f"{name}.{format}": (name, format) for name in names for format in self.figure_formats}

    def paths(self, folder: Path, figures: Container[str], ranks: Iterable[int], suffix: str) -> list[Path]:
        """The files of one sweep, whose approximations have this suffix."""
        names = [*TABLES, SINGULAR_VALUES, CURVE, *self.figure_files(figures), *([ANIMATION] if self.animate else [])]
        rank_paths = [rank_path(folder, rank, each) for rank in ranks for each in (suffix, "isvd")]
        return [folder / name for name in names] + rank_paths


def rank_path(folder: Path, rank: int, suffix: str) -> Path:
    """Such as rank-020.png, so that the files sort by rank."""
    return folder / f"rank-{rank:03d}.{suffix}"


def subfolder_names(images: Iterable[Path]) -> list[str]:
    """A folder's name for each image: its stem, with a number if that is taken. Letter case is ignored."""
    taken, names = {"", ".", "..", *TABLES, *_EVERY_DRAWING}, []
    for image in images:
        name, number = image.stem, 1
        while name.casefold() in taken:
            number += 1
            name = f"{image.stem}-{number}"
        taken.add(name.casefold())
        names.append(name)
    return names


def leftover_drawings(folder: Path, written: Iterable[Path]) -> list[Path]:
    """The figures in a folder that this run did not make."""
    return sorted(path for path in {folder / name for name in _EVERY_DRAWING} - set(written) if path.exists())


def earlier_files(folder: Path, inputs: Iterable[Path]) -> list[Path]:
    """The files of the ranks that the folder's report lists. An input is never among them."""
    protected = identities(inputs)
    paths = []
    for row in _earlier_rows(folder):
        suffixes = [*PICTURE_FORMATS, "isvd"]
        if row.get("jpeg_bytes") == "":  # as in the report of a stack or a matrix
            suffixes += STACK_SUFFIXES.values()
        paths += [rank_path(folder, int(row["rank"]), suffix) for suffix in suffixes]
    return [path for path in paths if path.is_file() and not identities([path]) & protected]


def _earlier_rows(folder: Path) -> list[dict[str, str]]:
    """The rows of the folder's report.csv, or none if a sweep did not write it."""
    try:
        header, *rows = csv.reader((folder / TABLES[0]).read_text(encoding="utf-8-sig").splitlines())
    except (OSError, ValueError, csv.Error):
        return []
    if tuple(header[:_FIXED_COLUMNS]) != Row._fields[:_FIXED_COLUMNS]:
        return []
    return [dict(zip(header, row, strict=False)) for row in rows if row and row[0].isdecimal() and len(row[0]) < 10]
