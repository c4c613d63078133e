"""Rank-k pictures, in full and as small as a figure shows them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from imgsvd.figures.screen import Levels, for_screen, stored_side
from imgsvd.files.images.colour import reduced
from imgsvd.linalg.approximation import rebuild
from imgsvd.linalg.svd import Factors
from imgsvd.picture import Picture, join_alpha, split_alpha


def rank_picture(original: Picture, factors: Sequence[Factors], rank: int) -> Picture:
    """The rank-k picture, with the original's alpha and colour profile."""
    colour = rebuild(factors, rank, original.pixels.dtype)
    return Picture(join_alpha(colour, split_alpha(original.pixels)[1]), original.metadata)


class Preview:
    """A crop of a picture at any rank, as `for_screen` gives it.

    Reducing is linear, so reducing the vectors reduces every picture made from them, at a fraction of the work.
    """

    def __init__(
        self,
        original: Picture,
        factors: Sequence[Factors],
        long_side: int,
        levels: Levels | None,
        crop: tuple[slice, slice] = (slice(None), slice(None)),
    ) -> None:
        self._long_side, self._levels = long_side, levels
        cropped = replace(original, pixels=original.pixels[crop])
        self._small = reduced(cropped, stored_side(long_side, original.pixel_aspect))
        (height, width), (rows, columns) = self._small.pixels.shape[:2], crop
        self._factors = [
            Factors(_resized(u[rows], height), s, _resized(vt.T[columns], width).T) for u, s, vt in factors
        ]

    def original(self) -> np.ndarray:
        return for_screen(self._small, self._long_side, self._levels)

    def at_rank(self, rank: int) -> np.ndarray:
        return for_screen(rank_picture(self._small, self._factors, rank), self._long_side, self._levels)


def _resized(columns: np.ndarray, length: int) -> np.ndarray:
    if len(columns) == length:
        return columns
    image = Image.fromarray(columns.astype(np.float32))
    return np.asarray(image.resize((image.width, length), Image.Resampling.LANCZOS))
