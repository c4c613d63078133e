"""PSNR against bytes for the rank files, the photo codec and JPEG, on real files and their real decoders.

The pixels are opaque and 8 bits deep, since JPEG holds nothing else, and no file carries metadata.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from imgsvd.api.encode import decompose, encode_image
from imgsvd.api.library import encode
from imgsvd.api.measure import measure
from imgsvd.api.prepare import checked_picture
from imgsvd.codec.target import Target
from imgsvd.figures.screen import Levels, for_screen
from imgsvd.files.images.colour import over_white, reduced, to_8_bits
from imgsvd.linalg.scheme import Scheme
from imgsvd.model.metrics import psnr
from imgsvd.model.picture import Picture
from imgsvd.rank_sweep.jpeg import optimised_jpeg

_RANKS, _BLOCK_RANKS = (5, 10, 20, 40, 80, 160), (1, 2, 3, 4, 6, 8)
_JPEG_QUALITIES = (3, 8, 15, 30, 50, 75, 90)
_PATCH_POINTS = 5
_HIGHEST_PSNR = 50.0
_MOST_PIXELS = 400_000  # a Kodak photo is just within it
_LONGEST_SIDE = 8192


class Point(NamedTuple):
    """One file."""

    size: int  # bytes
    psnr: float  # infinite if it is exact
    setting: str  # what was asked of the codec


class Comparison(NamedTuple):
    """Each codec's files, in rising order of their setting."""

    rank: list[Point]
    patch: list[Point]
    jpeg: list[Point]


def copy_to_compare(original: Picture, levels: Levels | None) -> tuple[np.ndarray, str | None]:
    """Pixels that JPEG holds and that are quick to encode many times, and a note if they are not the original."""
    pixels = original.pixels
    height, width = pixels.shape[:2]
    scale = min(1, math.sqrt(_MOST_PIXELS / (height * width)))
    long_side = min(round(max(height, width) * scale), _LONGEST_SIDE)
    if levels:
        copy = for_screen(original, long_side, levels)
    else:
        copy = over_white(to_8_bits(reduced(original, long_side).pixels))
    if copy.shape[:2] != (height, width):
        return copy, f"all on a copy reduced to {copy.shape[1]}×{copy.shape[0]}"
    if copy.dtype != pixels.dtype:
        return copy, "all on an 8-bit copy"
    return copy, None if copy.shape == pixels.shape else "all on a copy laid over white"


def compare_codecs(pixels: np.ndarray, block: int | None = None, chroma_rank: int | None = None) -> Comparison:
    """The three curves over a like span of quality. It makes about twenty files, so reduce a large picture first."""
    jpeg = jpeg_curve(pixels, _JPEG_QUALITIES)
    lowest, highest = (min(pick(point.psnr for point in jpeg), _HIGHEST_PSNR) for pick in (min, max))
    targets = np.linspace(lowest, highest, _PATCH_POINTS).round().clip(1).tolist()
    return Comparison(rank_curve(pixels, block, chroma_rank), patch_curve(pixels, targets), jpeg)


def rank_curve(pixels: np.ndarray, block: int | None, chroma_rank: int | None) -> list[Point]:
    """A rank file at each of some ranks that the picture has, up to the first exact one."""
    picture, scheme = checked_picture(pixels), Scheme.of(pixels, block, chroma_rank)
    ranks = sorted({min(rank, *scheme.matrix_shape) for rank in (_BLOCK_RANKS if scheme.block else _RANKS)})
    highest = Target(rank=ranks[-1], block=block, chroma_rank=chroma_rank)
    factors, points = decompose(picture, highest), []
    for rank in ranks:
        data = encode_image(picture, replace(highest, rank=rank), decomposition=factors)
        points.append(_measure(pixels, data, f"k = {rank}"))
        if math.isinf(points[-1].psnr):
            break
    return points


def patch_curve(pixels: np.ndarray, targets: Iterable[float]) -> list[Point]:
    """A patch file for each PSNR."""
    return [_measure(pixels, encode(pixels, psnr=target), f"--psnr {target:g}") for target in sorted(set(targets))]


def jpeg_curve(pixels: np.ndarray, qualities: Iterable[int]) -> list[Point]:
    """A JPEG at each quality, with optimised Huffman tables so that it competes at its best."""
    points = []
    for quality in qualities:
        data, decoded = optimised_jpeg(pixels, quality)
        points.append(Point(len(data), psnr(pixels, decoded), f"q {quality}"))
    return points


def _measure(pixels: np.ndarray, data: bytes, setting: str) -> Point:
    return Point(len(data), measure(Picture(pixels), data).psnr, setting)
