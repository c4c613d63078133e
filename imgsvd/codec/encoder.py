"""Pixels to .isvd bytes."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.codec.alpha import write_alpha
from imgsvd.codec.container import Header, metadata_sections, write_file
from imgsvd.codec.defaults import DEFAULT_QUALITY, choose_default
from imgsvd.codec.exact.layout import write_exact
from imgsvd.codec.exact.survey import repeats_pay, rough_bits, sample_cells
from imgsvd.codec.patch.encode.targets import meet_psnr, meet_quality, meet_size
from imgsvd.codec.rank import check_numbers, rank_file, write_factors
from imgsvd.codec.search import TargetError
from imgsvd.codec.threads import ParallelMap, thread_pool
from imgsvd.errors import UsageError
from imgsvd.files.metadata.policy import without_location
from imgsvd.linalg.approximation import decompose
from imgsvd.linalg.svd import Factors, rank_that_fits
from imgsvd.metrics import psnr_from_mse
from imgsvd.picture import Picture, as_picture, peak, split_alpha

# A photo's exact file seldom takes less than this share of its rough estimate.
_BEST_SHARE, _BEST_SHARE_WITH_REPEATS = 0.5, 0.2

_CONVERTED = "reading the picture converted its samples, so the bound holds for the converted ones and not for its own"


def encode(
    image: Picture | ArrayLike,
    *,
    quality: float | None = None,
    size: int | None = None,
    psnr: float | None = None,
    rank: int | None = None,
    max_error: float | None = None,
    lossless: bool = False,
    keep_location: bool = False,
    threads: int | None = None,
) -> bytes:
    """Compress a picture. Give at most one target.

    With no target, a photo is stored at quality 75, and a drawing or a 16-bit gray picture exactly.

    Args:
        image: A picture, a Pillow image, or a uint8 or uint16 array that is H×W or H×W×(2|3|4).
        quality: From 1 to 100, tuned for the eye.
        size: The most bytes that the file may take.
        psnr: The least PSNR, in dB, that it may decode to. The file is exact if that is smaller or the only way.
        rank: Store the textbook rank-k factors of each channel, in place of patches.
        max_error: The most by which any visible sample may differ, on any machine. Alpha stays exact.
        lossless: The same as `max_error=0`. These two alone keep the colour under alpha 0.
        keep_location: Keep the place where the photo was taken in its EXIF and XMP.
        threads: How many to use; one a core by default.

    Returns:
        The bytes of an .isvd file.

    Example:
        >>> import imgsvd
        >>> picture = imgsvd.load("sample_images/camera.png")
        >>> copy = imgsvd.decode(encode(picture, max_error=2))
        >>> int(abs(copy.astype(int) - picture.pixels).max())
        2
    """
    check_targets(quality, size, psnr, rank, max_error, lossless)
    picture = as_picture(image, keep_hidden=True)
    if picture.altered and (lossless or max_error is not None):
        warnings.warn(_CONVERTED, stacklevel=2)
    if lossless or max_error == 0:
        return _encode_exact(picture, 0, keep_location, threads)
    targets = quality, size, psnr, rank
    if max_error is not None or (all(target is None for target in targets) and choose_default(picture.pixels).is_exact):
        return _encode_exact(_blank_hidden(picture), max_error or 0, keep_location, threads)

    picture = as_picture(picture)
    if rank is not None:
        rank = rank_that_fits(rank, picture.pixels.shape)
        check_numbers(picture.pixels.shape, rank)
        factors = decompose(picture.pixels, rank)
        return encode_factors(picture, factors, rank, keep_location=keep_location, threads=threads)
    if psnr is not None:
        return _encode_to_psnr(picture, psnr, keep_location, threads)
    return _encode_patches(picture, keep_location, threads, quality=quality or DEFAULT_QUALITY, size=size)


def encode_factors(
    picture: Picture, factors: Sequence[Factors], rank: int, *, keep_location: bool = False, threads: int | None = None
) -> bytes:
    """A rank file from a decomposition of each colour channel that has at least `rank` components."""
    with thread_pool(threads) as parallel_map:
        others = _alpha_and_metadata(picture, keep_location, parallel_map)
    return rank_file(picture.pixels, rank, write_factors(picture.pixels, factors, rank), others)


def check_targets(
    quality: float | None,
    size: int | None,
    psnr: float | None,
    rank: int | None,
    max_error: float | None,
    lossless: bool,
) -> None:
    """Refuse more than one target, or one that is out of its range."""
    if sum(target is not None for target in (quality, size, psnr, rank, max_error)) + bool(lossless) > 1:
        raise UsageError("give only one of quality, size, psnr, rank, max_error and lossless")
    if max_error is not None and not (isinstance(max_error, Real) and 0 <= max_error < math.inf):
        raise UsageError(f"max_error must be a finite number from 0 up, not {max_error!r}")
    if quality is not None and not (isinstance(quality, Real) and 1 <= quality <= 100):
        raise UsageError(f"quality must be a number from 1 to 100, not {quality!r}")
    for name, value in (("size", size), ("psnr", psnr)):
        if value is not None and not (isinstance(value, Real) and 0 < value < math.inf):
            raise UsageError(f"{name} must be a finite number above 0, not {value!r}")


def _encode_exact(picture: Picture, max_error: float, keep_location: bool, threads: int | None) -> bytes:
    metadata = _metadata(picture, keep_location)
    with thread_pool(threads) as parallel_map:
        samples = write_exact(np.atleast_3d(picture.pixels)[None], max_error, parallel_map)
    return write_file(_header(picture.pixels, "exact", "svd"), {"samples": samples} | metadata)


def _encode_patches(
    picture: Picture,
    keep_location: bool,
    threads: int | None,
    *,
    quality: float = DEFAULT_QUALITY,
    size: int | None = None,
    psnr: float | None = None,
) -> bytes:
    pixels = picture.pixels
    with thread_pool(threads) as parallel_map:
        others = _alpha_and_metadata(picture, keep_location, parallel_map)

        def file(sections: dict[str, bytes]) -> bytes:
            return write_file(_header(pixels, "patch", "svd" if "bases" in sections else "cosine"), sections | others)

        if size is not None:
            return file(meet_size(pixels, int(size), lambda sections: len(file(sections)), parallel_map))
        if psnr is not None:
            return file(meet_psnr(pixels, psnr, parallel_map))
        return file(meet_quality(pixels, quality, parallel_map))


def _encode_to_psnr(picture: Picture, psnr: float, keep_location: bool, threads: int | None) -> bytes:
    """The smaller of a patch file and an exact one. Each is made only if it has a chance."""
    pixels = picture.pixels
    files = []
    if psnr < psnr_from_mse(1 / pixels.size, peak(pixels)):  # or else one sample off by one is too much
        with suppress(TargetError):
            files.append(_encode_patches(picture, keep_location, threads, psnr=psnr))
    if not files or len(files[0]) > _fewest_exact_bytes(pixels):
        files.append(_encode_exact(_blank_hidden(picture), 0, keep_location, threads))
    return min(files, key=len)


def _fewest_exact_bytes(pixels: np.ndarray) -> float:
    """A low guess at an exact file's size, from a sample."""
    cells = sample_cells(np.atleast_3d(pixels)[None])
    if not repeats_pay(cells):
        return _BEST_SHARE * rough_bits(cells) * pixels.size / 8
    if choose_default(pixels).is_exact:
        return 0  # no sample shows how much a drawing repeats, and it is quick to code
    return _BEST_SHARE_WITH_REPEATS * rough_bits(cells) * pixels.size / 8


def _blank_hidden(picture: Picture) -> Picture:
    """Black under alpha 0, which in the exact layout costs less than the smooth fill that suits patches."""
    alpha = split_alpha(picture.pixels)[1]
    if alpha is None or alpha.all():
        return picture
    return replace(picture, pixels=picture.pixels * (alpha > 0)[..., None])


def _alpha_and_metadata(picture: Picture, keep_location: bool, parallel_map: ParallelMap) -> dict[str, bytes]:
    alpha = split_alpha(picture.pixels)[1]
    sections = {} if alpha is None else {"alpha": write_alpha(alpha, parallel_map)}
    return sections | _metadata(picture, keep_location)


def _metadata(picture: Picture, keep_location: bool) -> dict[str, bytes]:
    return metadata_sections(picture.metadata if keep_location else without_location(picture.metadata))


def _header(pixels: np.ndarray, layout: str, basis: str) -> Header:
    height, width, channels = np.atleast_3d(pixels).shape
    return Header(layout, basis, channels, 8 * pixels.itemsize, width, height, rank=0)
