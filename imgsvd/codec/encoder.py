"""Pixels to .isvd bytes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.codec.alpha import write_alpha
from imgsvd.codec.container import Header, metadata_sections, write_file
from imgsvd.codec.patch.encoding import Analysis
from imgsvd.codec.rank import write_factors
from imgsvd.codec.search import TargetError
from imgsvd.codec.threads import Spread, thread_pool
from imgsvd.errors import UsageError
from imgsvd.files.metadata import without_location
from imgsvd.linalg.approximation import decompose
from imgsvd.linalg.svd import Factors, rank_that_fits
from imgsvd.metrics import psnr as measure
from imgsvd.picture import Picture, as_picture, join_alpha, peak, split_alpha


def encode(
    image: Picture | ArrayLike,
    *,
    quality: float | None = None,
    size: int | None = None,
    psnr: float | None = None,
    rank: int | None = None,
    keep_location: bool = False,
    threads: int | None = None,
) -> bytes:
    picture = as_picture(image)
    if sum(target is not None for target in (quality, size, psnr, rank)) > 1:
        raise UsageError("give one of quality, size, psnr and rank")
    if rank is not None:
        rank = rank_that_fits(rank, picture.pixels.shape)
        return encode_factors(picture, decompose(picture.pixels, rank), rank, keep_location=keep_location)
    colour, alpha = split_alpha(picture.pixels)
    with thread_pool(threads) as spread:
        rest = _exact_sections(picture, keep_location, spread)
        step = 4 * 2 ** ((75 - (quality or 75)) / 15) * max(np.ptp(colour), 1) / 255
        analysis = Analysis(colour, step, False, spread)

        def file(step: float) -> bytes:
            return write_file(_header(picture, "patch", "cosine", 0), analysis.sections(step) | rest)

        low, high = -5.0, 19.0
        if size is not None and len(file(2**high)) > size:
            raise TargetError(f"the smallest file is {len(file(2**high))} bytes", len(file(2**high)))
        if size is None and psnr is None:
            return file(step)
        for _ in range(11):
            middle = (low + high) / 2
            finer = len(file(2**middle)) <= size if size is not None else measure(picture.pixels, join_alpha(analysis.preview(2**middle), alpha)) < psnr
            low, high = (low, middle) if finer else (middle, high)
        return file(2 ** (high if size is not None else low))


def encode_factors(picture: Picture, factors: Sequence[Factors], rank: int, *, keep_location: bool = False) -> bytes:
    """A rank file from a decomposition of each colour channel that has at least `rank` components."""
    with thread_pool(None) as spread:
        rest = _exact_sections(picture, keep_location, spread)
    sections = {"factors": write_factors(picture.pixels, factors, rank)}
    return write_file(_header(picture, "rank", "svd", rank), sections | rest)


def patch_bases(image: Picture | ArrayLike) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    with thread_pool(None) as spread:
        return Analysis(split_alpha(as_picture(image).pixels)[0], 4, False, spread).bases


def _exact_sections(picture: Picture, keep_location: bool, spread: Spread) -> dict[str, bytes]:
    alpha = split_alpha(picture.pixels)[1]
    sections = {} if alpha is None else {"alpha": write_alpha(alpha, spread)}
    return sections | metadata_sections(picture.metadata if keep_location else without_location(picture.metadata))


def _header(picture: Picture, layout: str, basis: str, rank: int) -> Header:
    height, width, channels = np.atleast_3d(picture.pixels).shape
    return Header(layout, basis, channels, 8 * picture.pixels.itemsize, width, height, rank)
