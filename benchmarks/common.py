"""What the benchmarks share."""

import io
import timeit
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.interpolate import pchip_interpolate

import imgsvd
from imgsvd.files.images.colour import over_white

Curve = list[tuple[float, int]]  # scores and bytes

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


def opaque_rgb(path: Path) -> np.ndarray:
    """An 8-bit image as every peer can take it."""
    return np.asarray(Image.fromarray(over_white(imgsvd.load(path).pixels)).convert("RGB"))


def saved(pixels: np.ndarray, kind: str, **options: object) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def decoded(file: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))


def bd_rate(reference: Curve, curve: Curve) -> float:
    """The mean percentage of bytes more than the reference, over the scores that both reach; NaN if there are none."""
    lines = [np.array(sorted(dict(points).items())).T for points in (reference, curve)]
    lowest, highest = max(scores[0] for scores, _ in lines), min(scores[-1] for scores, _ in lines)
    if lowest >= highest:
        return np.nan
    shared = np.linspace(lowest, highest, 1000)
    theirs, ours = (pchip_interpolate(scores, np.log(sizes), shared) for scores, sizes in lines)
    return 100 * np.expm1(np.mean(ours - theirs))
