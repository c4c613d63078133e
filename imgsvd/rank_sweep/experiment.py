"""The rank experiment: a picture, a stack or a matrix at several ranks, each as a real file, and measured."""

import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.api.prepare import checked_picture, checked_stack, for_rank, is_matrix, is_pillow
from imgsvd.codec.target import option
from imgsvd.errors import Error
from imgsvd.linalg.approximation import float_pixels
from imgsvd.linalg.rank import Rank
from imgsvd.model.metrics import psnr_from_mse
from imgsvd.model.picture import Picture, peak
from imgsvd.model.stack import Stack
from imgsvd.rank_sweep.choice import decompose_and_choose
from imgsvd.rank_sweep.findings import Findings, evenly
from imgsvd.rank_sweep.picture_trial import PictureTrial
from imgsvd.rank_sweep.request import Goal, Progress, Request, Zoom, silent
from imgsvd.rank_sweep.row import Row
from imgsvd.rank_sweep.trial import Trial

if TYPE_CHECKING:
    from imgsvd.rank_sweep.result import Sweep

Ranks = Iterable[Rank] | Rank | None
Values = Iterable[float] | float | None
_SWEEP_CLASSES = {  # imported late, since they need Matplotlib
    "picture": ("pictures", "PictureSweep"),
    "stack": ("stacks", "StackSweep"),
    "matrix": ("matrices", "MatrixSweep"),
}
_FLOAT_ROUNDING = 1e-6  # as in the luma of white, which may come out just above 1


def sweep(
    image: Picture | Stack | ArrayLike,
    ranks: Ranks = None,
    *,
    energy: Values = None,
    ratio: Values = None,
    error: Values = None,
    psnr: Values = None,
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
        block=block,
        chroma_rank=chroma_rank,
        resize=resize,
        gray=gray,
        zoom=zoom,
        data_range=data_range,
    )
    return run(prepare(image, request), name, progress)


def prepare(image: Picture | Stack | ArrayLike, request: Request) -> Trial:
    """Check the image against the request. This is the one place that asks what kind of thing it is."""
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
        return PictureTrial(image, request)
    if is_matrix(image):
        from imgsvd.rank_sweep.matrix_trial import MatrixTrial

        return MatrixTrial(image, request)
    from imgsvd.rank_sweep.stack_trial import StackTrial

    return StackTrial(image, request)


def run(trial: Trial, name: str | None, progress: Progress) -> "Sweep":
    """Decompose once, and then compress and measure each rank."""
    progress(0, len(trial.ranks) + 1, "Decomposing")
    with ThreadPoolExecutor(1) as pool:
        choice = pool.submit(decompose_and_choose, trial)
        sweep_class = _sweep_class(trial)  # Matplotlib loads while LAPACK has the other core
    chosen = choice.result()
    trial.notices += [_why_unmet(goal, trial) for goal in trial.request.goals if goal not in chosen]
    ranks = sorted({*trial.ranks, *chosen.values()})
    if not ranks:
        raise Error(trial.notices[-1])

    with_rival = evenly(ranks, trial.most_rivals)
    rows, files, rival_bytes = [], {}, {}
    results = trial.each(lambda rank: _measure(trial, rank, rank in with_rival), ranks)
    with closing(results):
        for done, rank in enumerate(ranks, 1):
            progress(done, len(ranks) + 1, f"Measuring rank {rank}")
            row, files[rank], rival_size = next(results)
            rows.append(row)
            if rival_size:
                rival_bytes[rank] = rival_size
    findings = Findings(
        name=name,
        kind=trial.kind,
        channels=trial.channels,
        rows=rows,
        spectrum=trial.spectrum,
        chosen=chosen,
        original=trial.original_file(),
        deep=trial.is_deep,
        peak=trial.peak,
        ssim_range=trial.ssim_range,
        rival=trial.rival,
        rival_bytes=rival_bytes,
        noise=trial.noise_floor(),
        altered=trial.image.altered,
    )
    return sweep_class(trial, findings, files)


def _why_unmet(goal: Goal, trial: Trial) -> str:
    unmet = f"no rank {goal.rule}"
    if goal.kind == "ratio":
        return f"{unmet}; rank 1 has {trial.scheme.samples / trial.scheme.numbers(1):,.2f}"
    return f"{unmet}; raise {option('chroma_rank')}" if trial.scheme.chroma_rank else unmet


def _sweep_class(trial: Trial) -> type["Sweep"]:
    module, name = _SWEEP_CLASSES[trial.noun]
    return cast(type["Sweep"], getattr(import_module(f"imgsvd.rank_sweep.{module}"), name))


def _measure(trial: Trial, rank: int, with_rival: bool) -> tuple[Row, bytes, int | None]:
    """The rank's row, its file, and the size of the rival's file."""
    data, decoded_mse = trial.encode(rank)
    copy, lost = trial.at_rank(rank)
    errors, numbers = trial.errors(copy), trial.scheme.numbers(rank)
    row = Row(
        rank=rank,
        numbers=numbers,
        isvd_bytes=len(data),
        isvd_psnr=psnr_from_mse(decoded_mse, trial.peak),
        jpeg_bytes=trial.jpeg_size(copy),
        psnr=psnr_from_mse(errors.mse, trial.peak),
        ssim=trial.ssim(copy),
        relative_error=math.sqrt(lost),
        energy=1 - lost,
        ratio=trial.scheme.samples / numbers,
        rmse=errors.rmse,
        max_error=errors.largest,
        mse=errors.mse,
        mae=errors.mae,
    )
    return row, data, trial.rival_size(copy, errors.rmse) if with_rival and errors.mse and lost else None


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _holds_levels(array: np.ndarray) -> bool:
    return array.dtype.name in ("uint8", "uint16")


def _holds_picture(array: np.ndarray) -> bool:
    if array.dtype.kind != "f":
        return _holds_levels(array)
    return float(array.min()) >= -_FLOAT_ROUNDING and float(array.max()) <= 1 + _FLOAT_ROUNDING


def _from_floats(floats: np.ndarray) -> Picture:
    """Files hold whole numbers. Matplotlib reads an 8-bit PNG as 255ths, and those become its own bytes again."""
    if not _holds_picture(floats):
        low, high = float(floats.min()), float(floats.max())
        raise Error(f"floats must be from 0 to 1, and these are from {low:g} to {high:g}; scale or clip them first")
    levels = np.multiply(floats, 255, dtype=np.float32)
    if np.abs(levels - np.rint(levels)).max() <= 255 * max(float(np.finfo(floats.dtype).eps), _FLOAT_ROUNDING):
        return Picture(np.rint(levels).astype(np.uint8))
    notice = "the floats are taken as 16 bits, so errors are in levels from 0 to 65,535"
    return Picture(np.rint(257 * levels).astype(np.uint16), notices=(notice,))
