"""PSNR against bytes for the rank files, the patch codec and JPEG, on real files and their real decoders.

The pixels are opaque and 8 bits deep, since JPEG holds nothing else, and no file carries metadata.
"""

import io
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image

from imgsvd.codec.decoder import decoded_psnr
from imgsvd.codec.encoder import encode, encode_factors
from imgsvd.linalg.approximation import decompose
from imgsvd.metrics import psnr
from imgsvd.picture import Picture

_RANKS = (5, 10, 20, 40, 80, 160)
_JPEG_QUALITIES = (3, 8, 15, 30, 50, 75, 90)
_PATCH_POINTS = 5
_HIGHEST_PSNR = 50.0


class Point(NamedTuple):
    """One file."""

    size: int  # bytes
    psnr: float  # infinite if it is exact


class Comparison(NamedTuple):
    """Each codec's files, in rising order of their setting."""

    rank: list[Point]
    patch: list[Point]
    jpeg: list[Point]


def compare_codecs(pixels: np.ndarray) -> Comparison:
    """The three curves over a like span of quality. It makes about twenty files, so reduce a large picture first."""
    jpeg = jpeg_curve(pixels, _JPEG_QUALITIES)
    lowest, highest = (min(pick(point.psnr for point in jpeg), _HIGHEST_PSNR) for pick in (min, max))
    targets = np.linspace(lowest, highest, _PATCH_POINTS).tolist()
    return Comparison(rank_curve(pixels, _RANKS), patch_curve(pixels, targets), jpeg)


def rank_curve(pixels: np.ndarray, ranks: Iterable[int]) -> list[Point]:
    """A rank file at each rank that the picture has, up to the first exact one."""
    fitted = sorted({min(rank, *pixels.shape[:2]) for rank in ranks})
    factors = decompose(pixels, fitted[-1])
    points = []
    for rank in fitted:
        points.append(_measure(pixels, encode_factors(Picture(pixels), factors, rank)))
        if math.isinf(points[-1].psnr):
            break
    return points


def patch_curve(pixels: np.ndarray, targets: Iterable[float]) -> list[Point]:
    """A patch file for each PSNR."""
    return [_measure(pixels, encode(pixels, psnr=target)) for target in sorted(set(targets))]


def jpeg_curve(pixels: np.ndarray, qualities: Iterable[int]) -> list[Point]:
    """A JPEG at each quality, with optimised Huffman tables so that it competes at its best."""
    points = []
    for quality in qualities:
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "JPEG", quality=quality, optimize=True)
        points.append(Point(file.tell(), psnr(pixels, np.asarray(Image.open(file, formats=["JPEG"])))))
    return points


def _measure(pixels: np.ndarray, data: bytes) -> Point:
    return Point(len(data), decoded_psnr(pixels, data))
