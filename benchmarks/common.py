"""What the benchmarks share."""

import io
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.interpolate import pchip_interpolate

import imgsvd
from imgsvd.files.images.colour import over_white

Curve = list[tuple[float, int]]  # scores and bytes

IMGSVD = [sys.executable, "-m", "imgsvd"]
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


def side_by_side(jobs: dict[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """Each job's best time, taking turns so that a slow spell of the machine falls on all."""
    times = [{name: timeit.timeit(job, number=1) for name, job in jobs.items()} for _ in range(rounds)]
    return {name: min(each[name] for each in times) for name in jobs}


def median_seconds(commands: dict[str, list], rounds: int) -> dict[str, float]:
    """Each command's median time. They take turns, so that a busy moment costs all of them alike."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(1 + rounds):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(each[1:]) for name, each in times.items()}  # the first round fills the caches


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
