"""The choice of patches: each shape is tried all over the first plane, and the cheapest cover is kept."""

import numpy as np

from imgsvd.codec.jit.kernels import inner, kernel
from imgsvd.codec.patch.encode.shape_costs import shape_costs
from imgsvd.codec.patch.geometry import (
    BLOCK,
    CELL,
    COARSENESS,
    COLUMNS,
    LEFT,
    MOST_COARSENESS,
    SIDES,
    TALL,
    TOP,
    WIDE,
    padded,
)
from imgsvd.codec.patch.settings import Settings

_NUMBERS = len(SIDES)
_CAUTION = 0.19  # how far a patch's coarseness leans to its most delicate cells
_WHOLE, _STACKED, _ABREAST = range(3)  # the ways to cover a rectangle: one patch, or two halves


def choose_patches(planes: np.ndarray, coarseness: np.ndarray, settings: Settings) -> np.ndarray:
    """The table of patches for one H×W plane, or one table that suits all of K×H×W planes.

    The planes are lapped across blocks. `coarseness` is what each cell could bear.
    """
    height, width = planes.shape[-2:]
    planes = planes.reshape(-1, height, width)
    padding = np.array([(0, padded(height, BLOCK) - height), (0, padded(width, BLOCK) - width)])
    if padding.any():
        planes, coarseness = np.pad(planes, [(0, 0), *padding], "edge"), np.pad(coarseness, padding // CELL, "edge")
    pooled = _pool(coarseness)
    return cheapest_cover(shape_costs(planes, pooled, settings), pooled, height, width)


def cheapest_cover(costs: np.ndarray, coarseness: np.ndarray, height: int, width: int) -> np.ndarray:
    """The table of patches that costs least. Both arrays are TALL × WIDE × row × column, and `costs` is overwritten."""
    ways = np.empty(costs.shape, np.uint8)
    patches = np.zeros((height * width // CELL**2, COLUMNS), np.int64)
    return patches[: _cover(patches, costs, coarseness, ways, height // CELL, width // CELL)]


def _pool(coarseness: np.ndarray) -> np.ndarray:
    """TALL × WIDE × row × column: each possible patch's coarseness, a mean in which delicate cells count most."""
    rows, columns = coarseness.shape
    means = np.ones((_NUMBERS, _NUMBERS, rows, columns), np.float32)
    means[0, 0] = np.exp2(-_CAUTION * coarseness)
    for tall in range(1, _NUMBERS):
        means[tall, 0, : rows // 2] = (means[tall - 1, 0, ::2] + means[tall - 1, 0, 1::2]) / 2
    for wide in range(1, _NUMBERS):
        means[:, wide, :, : columns // 2] = (means[:, wide - 1, :, ::2] + means[:, wide - 1, :, 1::2]) / 2
    return np.rint(np.log2(means) / -_CAUTION).clip(0, MOST_COARSENESS).astype(np.uint8)


@kernel
def _cover(
    patches: np.ndarray, costs: np.ndarray, coarseness: np.ndarray, ways: np.ndarray, rows: int, columns: int
) -> int:
    """Fill in the patches that cover so many rows and columns of cells most cheaply, and give their number."""
    # From the smallest rectangles up, each cost becomes that of the best way to cover the rectangle.
    for tall in range(_NUMBERS):
        for wide in range(_NUMBERS):
            for y in range(costs.shape[2] >> tall):
                for x in range(costs.shape[3] >> wide):
                    stacked = abreast = np.inf
                    if tall:
                        stacked = costs[tall - 1, wide, 2 * y, x] + costs[tall - 1, wide, 2 * y + 1, x]
                    if wide:
                        abreast = costs[tall, wide - 1, y, 2 * x] + costs[tall, wide - 1, y, 2 * x + 1]
                    # A patch may not cross the plane's edge, and those beyond it are free.
                    whole = costs[tall, wide, y, x]
                    if ((y + 1) << tall) > rows or ((x + 1) << wide) > columns:
                        whole = np.inf if (y << tall) < rows and (x << wide) < columns else 0
                    least = min(whole, stacked, abreast)
                    costs[tall, wide, y, x] = least
                    ways[tall, wide, y, x] = _WHOLE if least == whole else _STACKED if least == stacked else _ABREAST

    # The cell at a patch's top left corner notes it.
    count = 0
    for y in range(rows):
        for x in range(columns):
            tall, wide = _shape_at(ways, y, x)
            if y % (1 << tall) == 0 and x % (1 << wide) == 0:
                patch = patches[count]
                patch[TOP], patch[LEFT], patch[TALL], patch[WIDE] = CELL * y, CELL * x, tall, wide
                patch[COARSENESS] = coarseness[tall, wide, y >> tall, x >> wide]
                count += 1
    return count


@inner
def _shape_at(ways: np.ndarray, y: int, x: int) -> tuple[int, int]:
    """Follow the halves that hold a cell, from its block down to its patch."""
    tall, wide = len(ways) - 1, len(ways) - 1
    while ways[tall, wide, y >> tall, x >> wide] != _WHOLE:
        if ways[tall, wide, y >> tall, x >> wide] == _STACKED:
            tall -= 1
        else:
            wide -= 1
    return tall, wide
