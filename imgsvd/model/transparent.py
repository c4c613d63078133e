"""Colour under alpha 0. Nobody sees it, yet it may hold what was erased, so it is replaced before anything is made."""

from itertools import product
from weakref import WeakValueDictionary

import numpy as np

_TILE = 512  # each tile is filled on its own, which bounds the memory

_filled: WeakValueDictionary[int, np.ndarray] = WeakValueDictionary()  # by `id`, so that none is filled twice


def fill_hidden(pixels: np.ndarray) -> np.ndarray:
    """Continue the visible colours smoothly into the transparent pixels. That also takes the fewest bytes.

    Args:
        pixels: H×W or H×W×(2|3|4). The last of 2 or 4 channels is alpha.

    Returns:
        The same array if no pixel is transparent, or if it was filled before. Otherwise a read-only copy.

    Example:
        >>> fill_hidden(np.array([[[40, 255], [99, 0]]], np.uint8)).tolist()
        [[[40, 255], [40, 0]]]
    """
    has_alpha = pixels.shape[2:] in ((2,), (4,))
    if not has_alpha or _filled.get(id(pixels)) is pixels or pixels[..., -1].all():
        return pixels
    filled = pixels.copy()
    for top, left in product(range(0, pixels.shape[0], _TILE), range(0, pixels.shape[1], _TILE)):
        tile = filled[top : top + _TILE, left : left + _TILE]
        colour, visible = tile[..., :-1], tile[..., -1:] > 0
        if not visible.any():
            colour[:] = 0
        elif not visible.all():
            counts = visible.astype(np.float32)
            colour[:] = np.rint(spread(colour * counts, counts))
    filled.flags.writeable = False
    _filled[id(filled)] = filled
    return filled


def spread(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mean, sums ÷ counts. Where the count is 0, the value comes from the same picture at half the size.

    Both are H×W×…, and the sums are 0 wherever the counts are.
    """
    height, width = sums.shape[:2]
    means = sums / np.maximum(counts, 1)
    if counts.all() or height * width == 1:
        return means
    coarse = spread(_halve(sums), _halve(counts))
    return np.where(counts > 0, means, _double(_double(coarse).swapaxes(0, 1)).swapaxes(0, 1)[:height, :width])


def _halve(values: np.ndarray) -> np.ndarray:
    even = np.pad(values, [(0, len(values) % 2), (0, values.shape[1] % 2)] + [(0, 0)] * (values.ndim - 2))
    return even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]


def _double(values: np.ndarray) -> np.ndarray:
    """Twice the rows, by linear interpolation."""
    rows = np.concatenate([values[:1], values.repeat(2, axis=0), values[-1:]])
    return (rows[:-2] + 2 * rows[1:-1] + rows[2:]) / 4
