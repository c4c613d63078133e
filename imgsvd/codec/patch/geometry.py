"""Patches: their shapes, what is known of each, and the order of their coefficients."""

from typing import NamedTuple

import numpy as np

CELL = 8  # the smallest patch side; pictures are padded to whole cells
BLOCK = 64  # the largest
SIDES = (8, 16, 32, 64)

# The columns of a table of patches. A patch's height is CELL << TALL and its width CELL << WIDE, and it starts at a
# multiple of each. From CHROMA_FROM_LUMA on, there is one column for each of three planes.
# COARSENESS raises the patch's quantiser step, in quarter octaves. CHROMA_FROM_LUMA is the multiple of the first
# plane, in sixteenths, that predicts another. COUNT is the number of levels, and MEAN the residual of the mean.
TOP, LEFT, TALL, WIDE, COARSENESS = range(5)
CHROMA_FROM_LUMA, COUNT, MEAN = 5, 8, 11
COLUMNS = 14
MOST_COARSENESS = 15
MOST_CHROMA_FROM_LUMA = 31


class TileCode(NamedTuple):
    """All that a tile's stream holds."""

    patches: np.ndarray  # int64, a row a patch, in the order of their top left corners
    levels: np.ndarray  # int32: for each patch and each plane, the first COUNT quantised coefficients of its scan


def padded(length: int, unit: int = CELL) -> int:
    return -(-length // unit) * unit


def _scan(height: int, width: int) -> np.ndarray:
    """Each coefficient after the mean, from low frequencies to high, with the diagonal and the band that it is in."""
    rows, columns = np.indices((height, width)).reshape(2, -1)[:, 1:]
    frequency = rows * (BLOCK // height) + columns * (BLOCK // width)
    spacing = BLOCK // min(height, width, 32)
    diagonals = -(-frequency // spacing) * spacing
    bands = CELL * (CELL * rows // height) + CELL * columns // width
    return np.stack([rows, columns, diagonals, bands], axis=1)[np.lexsort((rows, frequency))]


ROW, COLUMN, DIAGONAL, BAND = range(4)
_SCANS = [_scan(height, width) for height in SIDES for width in SIDES]
# The scan of a shape, numbered 4 × TALL + WIDE, is SCAN[SCAN_START[shape] : SCAN_START[shape + 1]].
SCAN = np.concatenate(_SCANS).astype(np.uint8)
SCAN_START = np.cumsum([0] + [len(scan) for scan in _SCANS])
