"""How coarse each cell's step may be before the eye notices. Fitted to SSIMULACRA2 and Butteraugli together."""

import numpy as np

from imgsvd.codec.patch.geometry import CELL

# The step grows with these powers of the cell's texture and of the contrast around it, each over its floor in levels.
_TEXTURE_POWER, _TEXTURE_FLOOR = 0.135, 6.5
_CONTRAST_POWER, _CONTRAST_FLOOR = 0.215, 9
_OCTAVES_FINER_AT_BLACK_AND_WHITE = 0.25
_FARTHEST = 200  # levels from mid-gray; black and white are at 128


def bearable_coarseness(first: np.ndarray, unit: float, middle: float) -> np.ndarray:
    """Each cell's coarseness, in quarter octaves, from a first plane with mid-gray at `middle` and levels of `unit`."""
    half = ((_halve(first) - np.float32(middle)) / np.float32(unit)).clip(-_FARTHEST, _FARTHEST)
    quarter = _halve(half)
    mean = _halve(quarter)
    # A mean of logarithms stays low for one edge on a plain ground, where ringing would show.
    texture = _halve(_halve(np.log2(1 + _gradient(half) / _TEXTURE_FLOOR)))
    variance = np.maximum(_blur(_halve(quarter**2)) - _blur(mean) ** 2, 0)
    contrast = np.log2(1 + variance / _CONTRAST_FLOOR**2) / 2
    octaves = (
        _TEXTURE_POWER * (texture + _blur(texture)) / 2
        + _CONTRAST_POWER * contrast
        - _OCTAVES_FINER_AT_BLACK_AND_WHITE * np.minimum((mean / 128) ** 2, 1)
    )
    # Outliers, such as a 16-bit picture's hot pixels, mask nothing, since a viewer clips them to show the rest.
    if max(first.max() - middle, middle - first.min()) > _FARTHEST * unit:
        outliers = np.abs(first - middle) > _FARTHEST * unit
        octaves[outliers.reshape(len(mean), CELL, -1, CELL).any(axis=(1, 3))] = 0
    return 4 * octaves


def _halve(values: np.ndarray) -> np.ndarray:
    rows = values[::2] + values[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) / 4


def _gradient(values: np.ndarray) -> np.ndarray:
    wider = np.pad(values, ((0, 1), (0, 1)), "reflect")
    return np.abs(wider[:-1, 1:] - values) + np.abs(wider[1:, :-1] - values)


def _blur(values: np.ndarray) -> np.ndarray:
    wider = np.pad(values, 1, "edge")
    rows = wider[:-2] + wider[1:-1] + wider[2:]
    return (rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]) / 9
