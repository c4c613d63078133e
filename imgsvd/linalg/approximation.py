"""Low-rank pictures: the truncated SVD of each colour channel, and the way back to pixels."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from imgsvd.linalg.svd import Factors, rank_that_fits, solve
from imgsvd.picture import Picture, Piece, as_picture, join_alpha, peak, split_alpha

_STRIP_PIXELS = 2**19
_FLOAT32_NOISE = 1e-5  # of σ₁


def approximate(image: Picture | ArrayLike, rank: int) -> np.ndarray:
    """The best rank-k picture: each colour channel's truncated SVD, rounded and clipped.

    The result has the shape and type of the pixels, and their alpha untouched. A rank above the smaller side
    gives the original, with a warning.
    """
    pixels = as_picture(image).pixels
    rank = rank_that_fits(rank, pixels.shape)
    return join_alpha(rebuild(decompose(pixels, rank), rank, pixels.dtype), split_alpha(pixels)[1])


def decompose(pixels: np.ndarray, rank: int) -> list[Factors]:
    """The factors of each colour channel, with `rank` components or as many as the smaller side allows."""
    colour, _ = split_alpha(pixels)
    rank = min(rank, *colour.shape[:2])
    return [_decompose_channel(channel, rank) for channel in np.moveaxis(colour, 2, 0)]


def rebuild(factors: Sequence[Factors], rank: int, dtype: DTypeLike) -> np.ndarray:
    """The H×W×C colour that the first `rank` components give, rounded and then clipped to the integer type."""
    colour = np.empty((len(factors[0].u), factors[0].vt.shape[1], len(factors)), dtype)
    for area, piece in rebuild_pieces(factors, rank, dtype):
        colour[area] = piece
    return colour


def rebuild_pieces(factors: Sequence[Factors], rank: int, dtype: DTypeLike) -> Iterator[Piece]:
    """The same, a few rows at a time."""
    for strips in zip(*(product_strips(channel, rank) for channel in factors), strict=True):
        rows, first = strips[0]
        piece = np.empty((*first.shape, len(strips)), dtype)
        for channel, (_, strip) in enumerate(strips):
            piece[..., channel] = np.rint(strip, out=strip).clip(0, peak(piece), out=strip)
        yield (rows, slice(None)), piece


def product_strips(factors: Factors, rank: int) -> Iterator[tuple[slice, np.ndarray]]:
    """The rank-k matrix before rounding, a few rows at a time so that it is never whole in memory."""
    u, s, vt = factors
    step = max(1, _STRIP_PIXELS // vt.shape[1])
    for top in range(0, len(u), step):
        rows = slice(top, top + step)
        yield rows, (u[rows, :rank] * s[:rank]) @ vt[:rank]


def _decompose_channel(channel: np.ndarray, rank: int) -> Factors:
    """Float32 is twice as fast, and serves unless its rounding would show: in 16 bits, or where the rank runs out."""
    if channel.dtype == np.uint8:
        factors = solve(channel, rank, np.float32, exact_vectors=False)
        if factors.s.dtype == np.float64 or factors.s[-1] >= _FLOAT32_NOISE * factors.s[0]:
            return factors
    return solve(channel, rank, np.float64, exact_vectors=False)
