"""Large arrays a piece at a time, so that the temporary copies stay small."""

import math
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

Slab = tuple[slice, slice]  # some frames, and some of their rows

_STRIP_PIXELS, _SLAB_SAMPLES = 2**19, 2**18


def strips(height: int, width: int, most: int | None = None) -> Iterator[slice]:
    """Runs of rows with at most so many pixels, or else single rows."""
    rows = max(1, (most or _STRIP_PIXELS) // width)
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def slabs(shape: tuple[int, ...]) -> Iterator[Slab]:
    """Several small frames at a time, or some rows of a large one."""
    count, height, row = shape[0], shape[1], math.prod(shape[2:])
    return product(strips(count, height * row, _SLAB_SAMPLES), strips(height, row, _SLAB_SAMPLES))


def by_strips(change: Callable[[np.ndarray], np.ndarray], pixels: np.ndarray) -> np.ndarray:
    """The same as `change(pixels)`, for a change that treats each pixel on its own."""
    corner = change(pixels[:1, :1])
    result = np.empty(pixels.shape[:2] + corner.shape[2:], corner.dtype)
    for rows in strips(*pixels.shape[:2]):
        result[rows] = change(pixels[rows])
    return result
