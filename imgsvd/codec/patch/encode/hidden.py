"""Colour under alpha 0, which nobody sees, replaced by whatever is cheapest to code."""

import numpy as np

from imgsvd.codec.tiles import all_tiles


def fill_hidden(colour: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """A copy of H×W×C colour in which the visible pixels run on smoothly into the hidden ones."""
    filled = colour.copy()
    for tile in all_tiles(*alpha.shape):
        visible = alpha[tile.area][..., None] > 0
        if not visible.all():
            filled[tile.area] = np.rint(
                _spread(colour[tile.area] * visible.astype(np.float32), visible.astype(np.float32))
            )
    return filled


def _spread(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mean where there is a count, and elsewhere what a picture of half the size has there."""
    height, width, _ = sums.shape
    means = sums / np.maximum(counts, 1)
    if counts.all() or height * width == 1:
        return means
    coarse = _spread(_halve(sums), _halve(counts))
    return np.where(counts > 0, means, _double(_double(coarse).swapaxes(0, 1)).swapaxes(0, 1)[:height, :width])


def _halve(values: np.ndarray) -> np.ndarray:
    even = np.pad(values, ((0, len(values) % 2), (0, values.shape[1] % 2), (0, 0)))
    return even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]


def _double(values: np.ndarray) -> np.ndarray:
    """Twice the rows, by linear interpolation."""
    rows = np.concatenate([values[:1], values.repeat(2, axis=0), values[-1:]])
    return (rows[:-2] + 2 * rows[1:-1] + rows[2:]) / 4
