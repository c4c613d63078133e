"""Rank-k pictures, in full and as small as a figure shows them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from imgsvd.api.picture import Picture as PublicPicture
from imgsvd.figures.screen import Levels, for_screen, stored_side
from imgsvd.files.images.colour import reduced
from imgsvd.files.metadata.policy import pixel_aspect
from imgsvd.linalg.approximation import rebuild
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.svd import Factors
from imgsvd.model.picture import Picture, join_alpha, split_alpha


def rank_picture(original: Picture, factors: Sequence[Factors], rank: int, scheme: Scheme) -> Picture:
    """The rank-k picture, with the original's alpha and colour profile."""
    colour = rebuild(factors, rank, original.pixels.dtype, scheme)
    return PublicPicture(join_alpha(colour, split_alpha(original.pixels)[1]), original.metadata)


def preview(
    original: Picture,
    factors: Sequence[Factors],
    scheme: Scheme,
    long_side: int,
    levels: Levels | None,
    crop: tuple[slice, slice],
) -> Callable[[int | None], np.ndarray]:
    """What gives a crop of a picture at any rank, or of the original for None, as `for_screen` gives it.

    Reducing is linear, so reducing the vectors reduces every picture made from them, at a fraction of the work.
    Blocks have no such shortcut.
    """
    if not scheme.block:
        original = reduced(
            replace(original, pixels=original.pixels[crop]), stored_side(long_side, pixel_aspect(original.metadata))
        )
        (height, width), (rows, columns) = original.pixels.shape[:2], crop
        factors = [Factors(_resized(u[rows], height), s, _resized(vt.T[columns], width).T) for u, s, vt in factors]
        scheme, crop = replace(scheme, height=height, width=width), np.s_[:, :]

    def at(rank: int | None) -> np.ndarray:
        picture = rank_picture(original, factors, rank, scheme) if rank else original
        return for_screen(replace(picture, pixels=picture.pixels[crop]), long_side, levels)

    return at


def _resized(columns: np.ndarray, length: int) -> np.ndarray:
    if len(columns) == length:
        return columns
    image = Image.fromarray(columns.astype(np.float32))
    return np.asarray(image.resize((image.width, length), Image.Resampling.LANCZOS))
