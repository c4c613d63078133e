"""The rank experiment: a picture or a stack at several ranks, each as a real file, and measured."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.codec.rank import check_numbers
from imgsvd.errors import Error
from imgsvd.files.images.colour import to_gray
from imgsvd.linalg.approximation import float_pixels
from imgsvd.linalg.rank import DEFAULT_RANKS, Rank, resolve_ranks
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import decompose_with_spectrum
from imgsvd.picture import Picture, as_picture, peak
from imgsvd.rank_sweep.request import Progress, Request, Zoom, check_zoom, silent
from imgsvd.stack import Stack
from imgsvd.subjects.picture import PictureSubject, is_pillow
from imgsvd.subjects.stack import StackSubject

if TYPE_CHECKING:
    from imgsvd.rank_sweep.pictures import PictureSweep
    from imgsvd.rank_sweep.result import Sweep
    from imgsvd.rank_sweep.stacks import StackSweep

_FLOAT_ROUNDING = 1e-6  # as in the luma of white, which may come out just above 1


@overload
def sweep(
    image: Stack,
    ranks: Iterable[Rank] | Rank = ...,
    *,
    energy: Iterable[float] | float | None = ...,
    gray: bool = ...,
    zoom: Zoom | None = ...,
    data_range: float | None = ...,
    name: str | None = ...,
    progress: Progress = ...,
) -> "StackSweep": ...
@overload
def sweep(
    image: Picture | ArrayLike,
    ranks: Iterable[Rank] | Rank = ...,
    *,
    energy: Iterable[float] | float | None = ...,
    gray: bool = ...,
    zoom: Zoom | None = ...,
    data_range: float | None = ...,
    name: str | None = ...,
    progress: Progress = ...,
) -> "PictureSweep": ...
def sweep(
    image: Picture | Stack | ArrayLike,
    ranks: Iterable[Rank] | Rank = DEFAULT_RANKS,
    *,
    energy: Iterable[float] | float | None = None,
    gray: bool = False,
    zoom: Zoom | None = None,
    data_range: float | None = None,
    name: str | None = None,
    progress: Progress = silent,
) -> "Sweep":
    """Approximate a picture or a stack at each rank, compress each approximation, and measure both.

    Args:
        image: A picture, a Pillow image, a `Stack`, or an array that is H×W or H×W×(2|3|4). An array holds uint8,
            uint16, or floats from 0 to 1, which are taken as 8 bits if they are 255ths and otherwise as 16.
        ranks: Whole numbers or "full".
        energy: One or more shares from 0 to 1. Each adds the smallest rank that keeps that share of Σσ².
        gray: Work on the luma, not on the colours.
        zoom: The x, y, width and height of a crop for the grid.
        data_range: What PSNR and SSIM are measured against, such as 4095 for 12-bit data.
        name: It goes in the titles of the figures and the tables.
        progress: Called before each step with the steps done, the steps in all, and what comes next.

    Returns:
        The rows of the report, the figures and the files. Nothing is written until its `save` is called.

    Example:
        >>> import imgsvd
        >>> result = imgsvd.sweep(imgsvd.load("sample_images/camera.png"), [5, 20], energy=0.99)
        >>> [(row.rank, round(row.psnr, 1)) for row in result.rows]
        [(5, 20.0), (20, 24.6), (21, 24.8)]
    """
    shares = [] if energy is None else _listed(energy)
    request = partial(Request, shares=shares, zoom=zoom, data_range=data_range, name=name, progress=progress)
    if isinstance(image, Stack):
        from imgsvd.rank_sweep.stacks import fitted_ranks, sweep_stack

        stack = StackSubject.of(image).prepared(gray=gray).image
        wanted, notices = fitted_ranks(_listed(ranks), stack)
        check_zoom(zoom, stack.pixels.shape[2], stack.pixels.shape[1])
        return sweep_stack(replace(stack, notices=(*stack.notices, *notices)), request(wanted))

    image = PictureSubject.of(image).image if is_pillow(image) else image
    floats = float_pixels(image)
    source = as_picture(image if floats is None else _from_floats(floats))
    height, width = source.pixels.shape[:2]
    wanted, notices = resolve_ranks(_listed(ranks), (height, width))
    checked = request(wanted)
    if floats is not None and data_range is not None:
        checked = replace(checked, data_range=data_range * peak(source.pixels))
    check_numbers(Scheme(height, width) if gray else Scheme.of(source.pixels), max(wanted, default=1))
    check_zoom(zoom, width, height)
    if source.frames > 1:
        notices.append(f"the file holds {source.frames} pictures, and this sweep is of one of them")
    original = replace(to_gray(source) if gray else source, notices=(*source.notices, *notices))

    progress(0, len(wanted) + 1, "Decomposing")
    with ThreadPoolExecutor(1) as pool:
        decomposition = pool.submit(checked.decomposed, partial(decompose_with_spectrum, original.pixels))
        from imgsvd.rank_sweep.pictures import sweep_picture  # Matplotlib loads while LAPACK has the other core
    return sweep_picture(original, checked, *decomposition.result(), made_gray=original.pixels is not source.pixels)


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _from_floats(floats: np.ndarray) -> Picture:
    """Files hold whole numbers. Matplotlib reads an 8-bit PNG as 255ths, and those become its own bytes again."""
    low, high = float(floats.min()), float(floats.max())
    if low < -_FLOAT_ROUNDING or high > 1 + _FLOAT_ROUNDING:
        raise Error(f"floats must be from 0 to 1, and these are from {low:g} to {high:g}; scale or clip them first")
    levels = np.multiply(floats, 255, dtype=np.float32)
    if np.abs(levels - np.rint(levels)).max() <= 255 * max(float(np.finfo(floats.dtype).eps), _FLOAT_ROUNDING):
        return Picture(np.rint(levels).astype(np.uint8))
    notice = "the floats are taken as 16 bits, so errors are in levels from 0 to 65,535"
    return Picture(np.rint(257 * levels).astype(np.uint16), notices=(notice,))
