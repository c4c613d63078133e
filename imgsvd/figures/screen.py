"""Pixels as a figure shows them: small, opaque, 8 bits deep and sRGB."""

from dataclasses import replace

import numpy as np
from PIL import Image

from imgsvd.files.images.colour import over_white, reduced, to_srgb8
from imgsvd.files.metadata import policy
from imgsvd.model.metrics import bulk_levels
from imgsvd.model.picture import Metadata, Picture, join_alpha, peak, split_alpha

Levels = tuple[float, float]  # the values to show as black and as white
HOLE_COLOUR = np.array([190, 220, 245], np.uint8)


def narrow_levels(pixels: np.ndarray) -> Levels | None:
    """The levels to show as black and white, for 16-bit data that uses so little of its range that it looks blank."""
    if pixels.dtype != np.uint16:
        return None
    colour, _ = split_alpha(pixels)
    for low, high in ((colour.min(), colour.max()), bulk_levels(colour)):
        if 0 < int(high) - int(low) <= peak(pixels) // 4:
            return int(low), int(high)
    return None


def valid_levels(values: np.ndarray, holes: np.ndarray | None) -> Levels:
    """The levels to show as black and white, for a measurement of any type."""
    return bulk_levels(values if holes is None or holes.all() else values[~holes][None])


def for_screen(picture: Picture, long_side: int, levels: Levels | None) -> np.ndarray:
    """H×W or H×W×3 uint8 with square pixels, over white and at most `long_side` long.

    `levels` are stretched to black and white.
    """
    small = reduced(picture, stored_side(long_side, policy.pixel_aspect(picture.metadata)))
    if levels:
        colour, alpha = split_alpha(small.pixels)
        widened = np.interp(colour, levels, (0, peak(colour))).round().astype(colour.dtype)
        small = replace(small, pixels=join_alpha(widened, alpha), metadata=Metadata())
    return fitted(with_square_pixels(over_white(to_srgb8(small)), policy.pixel_aspect(picture.metadata)), long_side)


def stored_side(long_side: int, pixel_aspect: float) -> int:
    """How long a picture may have to be, so that it is `long_side` long once its pixels are made square."""
    return round(long_side * max(pixel_aspect, 1 / pixel_aspect))


def square_size(width: int, height: int, pixel_aspect: float) -> tuple[int, int]:
    """The width and height in square pixels: reduced along the side where the pixels lie closer together."""
    return max(1, round(width * min(pixel_aspect, 1))), max(1, round(height / max(pixel_aspect, 1)))


def with_square_pixels(pixels: np.ndarray, pixel_aspect: float) -> np.ndarray:
    """H×W or H×W×3 uint8 at its `square_size`, so that a circle on a fax is a circle."""
    if pixel_aspect == 1:
        return pixels
    size = square_size(pixels.shape[1], pixels.shape[0], pixel_aspect)
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS))


def stretched(values: np.ndarray, levels: tuple[float, float]) -> np.ndarray:
    """Numbers of any type as uint8, with the first level black and the second white."""
    low, high = levels
    scaled = (values.astype(np.float64) - low) / (high - low or 1) * 255
    return np.rint(scaled).clip(0, 255).astype(np.uint8)


def with_holes(pixels: np.ndarray, holes: np.ndarray | None) -> np.ndarray:
    """uint8 pixels, with a light blue wherever there is a hole."""
    if holes is None or not holes.any():
        return pixels
    return np.where(np.atleast_3d(holes).any(axis=2, keepdims=True), HOLE_COLOUR, np.atleast_3d(pixels))


def fitted(pixels: np.ndarray, long_side: int) -> np.ndarray:
    """Opaque uint8 pixels, reduced if they are more than `long_side` long."""
    return reduced(Picture(pixels), long_side).pixels
