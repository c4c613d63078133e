"""What the benchmarks share."""

import timeit
from collections.abc import Callable, Iterable
from pathlib import Path

SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".ppm", ".pgm"}


def image_paths(paths: Iterable[Path]) -> list[Path]:
    """The files that are named, and the images in the folders that are named."""
    found = []
    for path in paths:
        found += sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES) if path.is_dir() else [path]
    return found


def best_seconds(job: Callable[[], object], repeats: int) -> float:
    """The shortest of several runs: the one that the rest of the machine disturbed least."""
    return min(timeit.repeat(job, number=1, repeat=repeats))
