"""The folder that a sweep fills: the names of its files, its report, and what an earlier run left in it."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from imgsvd.files.atomic import check_outputs, identities

GRID, CHART, REPORT, ANIMATION = "grid.png", "chart.png", "report.csv", "animation.gif"
PICTURE_FORMATS = ("png", "jpg", "webp")


class Row(NamedTuple):
    """One rank's line of the report."""

    rank: int
    numbers: int  # k(m + n + 1) for each colour channel: the textbook's count
    isvd_bytes: int
    isvd_psnr: float  # of what the .isvd file decodes to
    jpeg_bytes: int | None  # the rank-k picture as JPEG at quality 75, if JPEG holds a picture of its size
    psnr: float  # of the rank-k picture, as is `ssim`
    ssim: float
    relative_error: float  # ‖A − A_k‖ / ‖A‖, before rounding
    energy: float  # the share of Σσ² kept


def rank_path(folder: Path, rank: int, suffix: str) -> Path:
    """Such as rank-020.png, so that the files sort by rank."""
    return folder / f"rank-{rank:03d}.{suffix}"


def check_folder(
    folder: Path, ranks: Iterable[int], format: str, *, animate: bool, force: bool, inputs: Iterable[Path]
) -> None:
    """Refuse a folder where any of the sweep's files may not be written."""
    paths = [folder / name for name in (REPORT, GRID, CHART, *([ANIMATION] if animate else []))]
    paths += [rank_path(folder, rank, suffix) for rank in ranks for suffix in (format, "isvd")]
    check_outputs(paths, inputs=inputs, force=force)


def earlier_files(folder: Path, inputs: Iterable[Path]) -> list[Path]:
    """The pictures and .isvd files of the ranks that the folder's report lists. An input is never among them."""
    protected = identities(inputs)
    paths = [rank_path(folder, rank, suffix) for rank in _listed_ranks(folder) for suffix in (*PICTURE_FORMATS, "isvd")]
    return [path for path in paths if path.is_file() and not identities([path]) & protected]


def _listed_ranks(folder: Path) -> list[int]:
    """None at all, unless the report reads as one that a sweep wrote."""
    try:
        header, *rows = csv.reader((folder / REPORT).read_text(encoding="utf-8-sig").splitlines())
    except (OSError, ValueError, csv.Error):
        return []
    if tuple(header[: len(Row._fields)]) != Row._fields:
        return []
    return [int(row[0]) for row in rows if row and row[0].isdecimal() and len(row[0]) < 10]
