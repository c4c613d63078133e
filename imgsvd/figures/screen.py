"""Pixels as a figure shows them: small, opaque, 8 bits deep and sRGB."""

from dataclasses import replace

import numpy as np

from imgsvd.files.images.colour import over_white, reduced, to_srgb8
from imgsvd.picture import Metadata, Picture, join_alpha, peak, split_alpha

Levels = tuple[int, int]


def narrow_levels(pixels: np.ndarray) -> Levels | None:
    """The darkest and lightest value of 16-bit data that uses so little of its range that it would look blank."""
    if pixels.dtype != np.uint16:
        return None
    colour, _ = split_alpha(pixels)
    low, high = int(colour.min()), int(colour.max())
    return (low, high) if 0 < high - low <= peak(pixels) // 4 else None


def for_screen(picture: Picture, long_side: int, levels: Levels | None) -> np.ndarray:
    """H×W or H×W×3 uint8, over white and at most `long_side` long. `levels` are stretched to black and white."""
    small = reduced(picture, long_side)
    if levels:
        colour, alpha = split_alpha(small.pixels)
        widened = np.interp(colour, levels, (0, peak(colour))).round().astype(colour.dtype)
        small = replace(small, pixels=join_alpha(widened, alpha), metadata=Metadata())
    return over_white(to_srgb8(small))


def stretched(values: np.ndarray, levels: tuple[float, float]) -> np.ndarray:
    """Numbers of any type as uint8, with the first level black and the second white."""
    low, high = levels
    scaled = (values.astype(np.float32) - low) * (255 / (high - low or 1))
    return np.rint(scaled).clip(0, 255).astype(np.uint8)


def fitted(pixels: np.ndarray, long_side: int) -> np.ndarray:
    """Opaque uint8 pixels, reduced if they are more than `long_side` long."""
    return reduced(Picture(pixels), long_side).pixels
