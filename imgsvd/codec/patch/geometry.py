"""Patches: their shapes, their places in a tile, and the order of their coefficients."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

CELL = 8  # the smallest patch side; pictures are padded to whole cells
BLOCK = 64  # the largest
SIDES = (8, 16, 32, 64)

# What the encoder chooses for each patch. Every cell of a patch holds the patch's values.
HEIGHT, WIDTH, COARSENESS, TURN, BLEND = range(5)  # BLEND is for the second plane, BLEND + 1 for the third
CHOICES = 6
MOST_COARSENESS = 15
MOST_BLEND = 31


class TileCode(NamedTuple):
    """All that a tile's stream holds. Both arrays are int32."""

    choices: np.ndarray  # CHOICES × cell rows × cell columns
    levels: np.ndarray  # planes × height × width: each patch's quantised coefficients, in the patch's place


def padded(length: int, unit: int = CELL) -> int:
    return -(-length // unit) * unit


def list_patches(choices: np.ndarray) -> np.ndarray:
    """Each patch's top, left, height and width, in the order of their top left corners."""
    heights, widths = choices[HEIGHT], choices[WIDTH]
    tops, lefts = np.indices(heights.shape) * CELL
    is_corner = (tops & heights - 1 == 0) & (lefts & widths - 1 == 0)
    return np.stack([values[is_corner] for values in (tops, lefts, heights, widths)], axis=1)


def by_shape(planes: np.ndarray, patches: np.ndarray) -> Iterator[tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]]:
    """For each shape in use, a view and an index: `view[index]` is its patches, as count × planes × height × width."""
    shapes = patches[:, 2] << 8 | patches[:, 3]
    count, rows, columns = planes.shape
    for shape in np.unique(shapes).tolist():
        height, width = shape >> 8, shape & 255
        whole = planes[:, : rows - rows % height, : columns - columns % width]
        view = whole.reshape(count, rows // height, height, columns // width, width).transpose(1, 3, 0, 2, 4)
        chosen = patches[shapes == shape]
        yield view, (chosen[:, 0] // height, chosen[:, 1] // width)


def _scan(height: int, width: int) -> np.ndarray:
    """Row, column and diagonal of each coefficient after the mean, from low frequencies to high."""
    rows, columns = np.indices((height, width)).reshape(2, -1)[:, 1:]
    frequency = rows * (BLOCK // height) + columns * (BLOCK // width)
    order = np.lexsort((rows, frequency))
    spacing = BLOCK // min(height, width, 32)
    diagonal = -(-frequency // spacing) * spacing
    return np.stack([rows, columns, diagonal], axis=1)[order]


_SCANS = [_scan(height, width) for height in SIDES for width in SIDES]
# The scan of shape number n is SCAN[SCAN_START[n] : SCAN_START[n + 1]].
SCAN = np.concatenate(_SCANS).astype(np.int32)
SCAN_START = np.cumsum([0] + [len(scan) for scan in _SCANS])
# SIDE_NUMBER[side // CELL] is the side's place in SIDES; a shape's number is 4 × its height's + its width's.
SIDE_NUMBER = np.array([0, 0, 1, 1, 2, 2, 2, 2, 3])
