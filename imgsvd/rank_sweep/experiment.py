"""The rank experiment: a picture, a stack or a matrix at several ranks, each as a real file, and measured."""

from bisect import bisect_left
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from importlib import import_module
from os import PathLike
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.api.prepare import checked_picture, checked_stack, for_rank, is_matrix, is_pillow
from imgsvd.codec.target import option
from imgsvd.errors import Error
from imgsvd.linalg.approximation import float_pixels
from imgsvd.linalg.rank import Rank
from imgsvd.linalg.spectrum import Spectrum
from imgsvd.model.metrics import psnr_from_mse
from imgsvd.model.picture import Picture, peak
from imgsvd.model.stack import Stack
from imgsvd.rank_sweep.matrices import MatrixSweep
from imgsvd.rank_sweep.pictures import PictureSweep
from imgsvd.rank_sweep.report.findings import Goal
from imgsvd.rank_sweep.request import Progress, Request, Zoom, silent
from imgsvd.rank_sweep.result import Sweep

Ranks = Iterable[Rank] | Rank | None
Values = Iterable[float] | float | None
_FLOAT_ROUNDING = 1e-6  # as in the luma of white, which may come out just above 1


def sweep(
    image: Picture | Stack | ArrayLike,
    ranks: Ranks = None,
    *,
    energy: Values = None,
    ratio: Values = None,
    error: Values = None,
    psnr: Values = None,
    norm: Literal["fro", 2] = "fro",
    block: int | None = None,
    chroma_rank: int | None = None,
    resize: int | None = None,
    gray: bool = False,
    zoom: Zoom | None = None,
    data_range: float | None = None,
    name: str | None = None,
    progress: Progress = silent,
) -> Any:
    """Approximate a picture, a stack or a matrix at each rank, compress each approximation, and measure both.

    Args:
        image: A picture, a Pillow image, a `Stack`, or an array that is H×W or H×W×(2|3|4). An array is a picture if
            it holds uint8, uint16, or floats from 0 to 1, which are taken as 8 bits if they are 255ths and otherwise
            as 16. Any other H×W array is a matrix.
        ranks: Whole numbers or "full". By default they are 1, 20, 40 and 60, or with blocks 1, 2, 4 and 8.
        energy: One or more shares from 0 to 1. Each adds the smallest rank that keeps that share of Σσ².
        ratio: Each adds the largest rank whose textbook compression ratio is at least that.
        error: Each adds the smallest rank whose relative error is at most that, from 0 to 1.
        psnr: Each adds the smallest rank whose PSNR is at least that many dB.
        norm: Of the relative error: "fro" for the Frobenius norm, or 2 for σₖ₊₁ / σ₁.
        block: Give each block of this many pixels a side its own SVD.
        chroma_rank: Decompose JPEG's Y, Cb and Cr, and give the last two at most this rank.
        resize: First reduce the longer side to at most this many pixels.
        gray: Work on the luma, not on the colours.
        zoom: The x, y, width and height of a crop for the grid.
        data_range: What PSNR and SSIM are measured against, such as 4095 for 12-bit data.
        name: It goes in the titles of the figures and the tables.
        progress: Called before each step with the steps done, the steps in all, and what comes next.

    Returns:
        A `PictureSweep`, a `StackSweep` or a `MatrixSweep`: the rows of the report, the figures and the files. Nothing
        is written until its `save` is called.

    Example:
        >>> import imgsvd
        >>> result = imgsvd.sweep(imgsvd.load("sample_images/camera.png"), [5], energy=0.99, ratio=10, psnr=30)
        >>> [(row.rank, round(row.psnr, 1)) for row in result.rows]
        [(5, 20.0), (21, 24.8), (25, 25.6), (64, 30.0)]
    """
    goals = {"energy": energy, "ratio": ratio, "error": error, "psnr": psnr}
    request = Request(
        ranks=None if ranks is None else _listed(ranks),
        goals=[Goal(kind, value) for kind, values in goals.items() if values is not None for value in _listed(values)],
        norm=norm,
        block=block,
        chroma_rank=chroma_rank,
        resize=resize,
        gray=gray,
        zoom=zoom,
        data_range=data_range,
    )
    return run(prepare(image, request), name, progress)


def prepare(image: Picture | Stack | ArrayLike, request: Request) -> Sweep:
    """A sweep that is ready to `run`. This checks the image against the request, and does no heavy work."""
    if not isinstance(image, Picture | Stack | str | bytes | PathLike) and not is_pillow(image):
        if np.ma.is_masked(image):
            raise Error("the array has masked entries; fill them first")
        image = np.asarray(image)
        if image.ndim == 2 and image.size and not _holds_picture(image):
            image = Stack(image[None])
        elif (floats := float_pixels(image)) is not None:
            image = _from_floats(floats)
            request = replace(request, data_range=request.data_range and request.data_range * peak(image.pixels))
    image = for_rank(checked_stack(image) if isinstance(image, Stack) else checked_picture(image))
    if isinstance(image, Picture):
        return PictureSweep(image, request)
    if is_matrix(image):
        return MatrixSweep(image, request)
    from imgsvd.rank_sweep.stacks import StackSweep  # it loads the TIFF writer and the estimate of noise

    return StackSweep(image, request)


def run(sweep: Sweep, name: str | None, progress: Progress) -> Sweep:
    """Decompose once, and then compress and measure each rank."""
    progress(0, len(sweep.ranks) + 1, "Decomposing")
    with ThreadPoolExecutor(1) as pool:
        choice = pool.submit(_decompose_and_choose, sweep)
        for module in ("images", "chart", "spectrum", "tables"):  # Matplotlib loads while LAPACK has the other core
            import_module(f"imgsvd.rank_sweep.report.{module}")
    spectrum, chosen = choice.result()
    sweep.notices += tuple(_why_unmet(goal, sweep) for goal in sweep.request.goals if goal not in chosen)
    if not sweep.ranks and not chosen:
        raise Error(sweep.notices[-1])
    sweep.measure_ranks(spectrum, chosen, name, progress)
    return sweep


def _decompose_and_choose(sweep: Sweep) -> tuple[Spectrum, dict[Goal, int]]:
    """Decompose far enough for every rank and goal. Give the spectrum, and the rank of each goal that can be met."""
    rank, full = max(sweep.ranks, default=1), min(sweep.scheme.matrix_shape)
    while True:
        spectrum = sweep.decompose(min(rank + 1, full) if sweep.request.norm == 2 else rank)  # which needs σₖ₊₁
        chosen = {goal: _rank_for(goal, sweep, spectrum, rank) for goal in sweep.request.goals}
        needed = min(max(chosen.values(), default=1), full)
        if needed <= rank:
            return spectrum, {goal: each for goal, each in chosen.items() if 1 <= each <= full}
        rank = needed


def _rank_for(goal: Goal, sweep: Sweep, spectrum: Spectrum, known: int) -> int:
    """The goal's rank. If that is above the `known` components, it may be only a guess at how many to find next."""
    if goal.kind == "ratio":
        return sweep.scheme.first_rank_below(goal.value) - 1
    if goal.kind == "error" and sweep.request.norm == 2:
        enough = spectrum.relative_errors(2) <= goal.value
        return int(enough.argmax()) + 1 if enough.any() else 2 * spectrum.count
    lost_share = 1 - goal.value if goal.kind == "energy" else min(goal.value, 1) ** 2
    if goal.is_share and sweep.holes is None:
        return spectrum.rank_within(lost_share * spectrum.tails[0]) or 2 * spectrum.count

    # The singular values know nothing of rounding, clipping or holes, so they only say roughly where to measure.
    @cache
    def is_enough(rank: int) -> bool:
        copy, lost = sweep.at_rank(rank)
        return lost <= lost_share if goal.is_share else psnr_from_mse(sweep.errors(copy).mse, sweep.peak) >= goal.value

    if is_enough(known):
        return 1 + bisect_left(range(1, known), True, key=is_enough)
    psnr_error = sweep.scheme.samples * sweep.peak**2 * 0.1 ** (goal.value / 10)
    guess = spectrum.rank_within(lost_share * spectrum.tails[0] if goal.is_share else psnr_error) or spectrum.count
    return max(guess + guess // 8, 2 * known)


def _why_unmet(goal: Goal, sweep: Sweep) -> str:
    unmet = f"no rank {goal.rule}"
    if goal.kind == "ratio":
        return f"{unmet}; rank 1 has {sweep.scheme.samples / sweep.scheme.numbers(1):,.2f}"
    return f"{unmet}; raise {option('chroma_rank')}" if sweep.scheme.chroma_rank else unmet


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _holds_picture(array: np.ndarray) -> bool:
    if array.dtype.kind != "f":
        return array.dtype.name in ("uint8", "uint16")
    return float(array.min()) >= -_FLOAT_ROUNDING and float(array.max()) <= 1 + _FLOAT_ROUNDING


def _from_floats(floats: np.ndarray) -> Picture:
    """Floats from 0 to 1 as 16 bits, or as 8 if they are multiples of 1/255, as Matplotlib reads an 8-bit PNG."""
    if not _holds_picture(floats):
        low, high = float(floats.min()), float(floats.max())
        raise Error(f"floats must be from 0 to 1, and these are from {low:g} to {high:g}; scale or clip them first")
    levels = np.multiply(floats, 255, dtype=np.float32)
    if np.abs(levels - np.rint(levels)).max() <= 255 * max(float(np.finfo(floats.dtype).eps), _FLOAT_ROUNDING):
        return Picture(np.rint(levels).astype(np.uint8))
    notice = "the floats are taken as 16 bits, so errors are in levels from 0 to 65,535"
    return Picture(np.rint(257 * levels).astype(np.uint16), notices=(notice,))
