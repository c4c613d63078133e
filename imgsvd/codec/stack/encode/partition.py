"""One cover of patches for all the components of a tile, chosen on the few that are busiest in each block."""

import numpy as np

from imgsvd.codec.patch.encode.partition import choose_patches
from imgsvd.codec.patch.geometry import BLOCK, CELL
from imgsvd.codec.patch.settings import Settings
from imgsvd.codec.stack.synthesis import batches
from imgsvd.codec.tiles import all_tiles

_LEADERS = 6
_LEAST_SAY = 0.1  # against the busiest. A quieter plane would only add its overhead, and so favour large patches
_FAINT = 0.02  # what a cell counts for if it is too smooth for its differences to take bits


def choose_cover(planes: np.ndarray, settings: Settings) -> np.ndarray:
    """The table of patches for K×H×W components that are lapped across blocks."""
    count, height, width = planes.shape
    if count > 1:
        detail = np.concatenate([_detail(batch) for batch in batches(planes)])
        busiest = np.argsort(-detail, axis=0, kind="stable")[:_LEADERS]
        totals = np.take_along_axis(detail, busiest, axis=0).sum(axis=(1, 2))
        busiest = busiest[: max(np.count_nonzero(totals > _LEAST_SAY * totals[0]), 1)]
        leaders = np.empty((len(busiest), height, width), np.float32)
        for block in all_tiles(height, width, BLOCK):
            leaders[:, *block.area] = planes[busiest[:, block.top // BLOCK, block.left // BLOCK], *block.area]
        planes = leaders
    return choose_patches(planes, np.zeros((height // CELL, width // CELL), np.float32), settings)


def _detail(planes: np.ndarray) -> np.ndarray:
    """A rough count of each plane's bits in each block, from its differences two pixels apart."""
    count, height, width = planes.shape
    differences = np.zeros_like(planes)
    np.subtract(planes[:, 2:, 2:], planes[:, :-2, :-2], out=differences[:, 2:, 2:])
    rows = differences.reshape(-1, CELL, width)
    energies = np.einsum("cyx,cyx->cx", rows, rows).reshape(-1, CELL) @ np.full(CELL, 1 / CELL**2, np.float32)
    cells = (np.log2(np.maximum(energies, 1)) + _FAINT * np.minimum(energies, 1)).reshape(count, height // CELL, -1)
    for axis in (1, 2):
        cells = np.add.reduceat(cells, np.arange(0, cells.shape[axis], BLOCK // CELL), axis=axis)
    return np.asarray(cells)
