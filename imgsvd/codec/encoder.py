"""Pixels to .isvd bytes."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.codec.alpha import write_alpha
from imgsvd.codec.container import Header, metadata_sections, write_file
from imgsvd.codec.patch.encode.plan import Plan
from imgsvd.codec.patch.encode.source import Source
from imgsvd.codec.patch.encode.targets import meet_psnr, meet_quality, meet_size, step_for_quality
from imgsvd.codec.patch.geometry import SIDES
from imgsvd.codec.rank import check_numbers, write_factors
from imgsvd.codec.threads import ParallelMap, thread_pool
from imgsvd.errors import UsageError
from imgsvd.files.metadata.policy import without_location
from imgsvd.linalg.approximation import decompose
from imgsvd.linalg.svd import Factors, rank_that_fits
from imgsvd.picture import Picture, as_picture, split_alpha

DEFAULT_QUALITY = 75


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
    """An .isvd file of a picture, or of a uint8 or uint16 array that is H×W or H×W×(2|3|4). Give at most one target.

    quality: from 1 to 100, tuned for the eye; 75 if there is no target.
    size: the most bytes that the file may take.
    psnr: the least PSNR, in dB, that it may decode to.
    rank: the textbook rank-k factors of each channel, in place of patches.
    keep_location: keep the place where the photo was taken in its EXIF and XMP.
    threads: how many to use; one a core by default.
    """
    _check_targets(quality, size, psnr, rank)
    picture = as_picture(image)
    pixels = picture.pixels
    if rank is not None:
        rank = rank_that_fits(rank, pixels.shape)
        check_numbers(pixels.shape, rank)
        return encode_factors(picture, decompose(pixels, rank), rank, keep_location=keep_location, threads=threads)
    with thread_pool(threads) as parallel_map:
        exact = _exact_sections(picture, keep_location, parallel_map)

        def file(sections: dict[str, bytes]) -> bytes:
            return write_file(_header(pixels, "patch", "svd" if "bases" in sections else "cosine"), sections | exact)

        if size is not None:
            return file(meet_size(pixels, int(size), lambda sections: len(file(sections)), parallel_map))
        if psnr is not None:
            return file(meet_psnr(pixels, psnr, parallel_map))
        return file(meet_quality(pixels, quality or DEFAULT_QUALITY, parallel_map))


def encode_factors(
    picture: Picture, factors: Sequence[Factors], rank: int, *, keep_location: bool = False, threads: int | None = None
) -> bytes:
    """A rank file from a decomposition of each colour channel that has at least `rank` components."""
    with thread_pool(threads) as parallel_map:
        exact = _exact_sections(picture, keep_location, parallel_map)
    sections = {"factors": write_factors(picture.pixels, factors, rank)}
    return write_file(_header(picture.pixels, "rank", "svd", rank), sections | exact)


def patch_bases(image: Picture | ArrayLike) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """For each patch side, the bases down and across that the default quality gives this picture, a vector a row."""
    source = Source(as_picture(image).pixels, for_the_eye=True)
    with thread_pool(None) as parallel_map:
        down, across = Plan(source, step_for_quality(source, DEFAULT_QUALITY), parallel_map).bases
    return {side: (down[number, :side, :side], across[number, :side, :side]) for number, side in enumerate(SIDES)}


def _check_targets(quality: float | None, size: int | None, psnr: float | None, rank: int | None) -> None:
    if sum(target is not None for target in (quality, size, psnr, rank)) > 1:
        raise UsageError("give only one of quality, size, psnr and rank")
    if quality is not None and not (isinstance(quality, Real) and 1 <= quality <= 100):
        raise UsageError(f"quality must be a number from 1 to 100, not {quality!r}")
    for name, value in (("size", size), ("psnr", psnr)):
        if value is not None and not (isinstance(value, Real) and 0 < value < math.inf):
            raise UsageError(f"{name} must be a finite number above 0, not {value!r}")


def _exact_sections(picture: Picture, keep_location: bool, parallel_map: ParallelMap) -> dict[str, bytes]:
    alpha = split_alpha(picture.pixels)[1]
    sections = {} if alpha is None else {"alpha": write_alpha(alpha, parallel_map)}
    return sections | metadata_sections(picture.metadata if keep_location else without_location(picture.metadata))


def _header(pixels: np.ndarray, layout: str, basis: str, rank: int = 0) -> Header:
    height, width, channels = np.atleast_3d(pixels).shape
    return Header(layout, basis, channels, 8 * pixels.itemsize, width, height, rank)
