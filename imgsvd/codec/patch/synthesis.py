"""From a tile's levels to its samples."""

import numpy as np

from imgsvd.codec.jit.kernels import inner, kernel, subroutine, widen
from imgsvd.codec.patch.bases import multiply
from imgsvd.codec.patch.geometry import (
    BLOCK,
    CELL,
    CHROMA_FROM_LUMA,
    COARSENESS,
    COLUMN,
    COUNT,
    LEFT,
    MEAN,
    ROW,
    SCAN,
    SCAN_START,
    TALL,
    TOP,
    WIDE,
    TileCode,
)
from imgsvd.codec.patch.lapping import lap_patches
from imgsvd.codec.patch.settings import COARSENESS_FACTOR, Settings
from imgsvd.codec.tiles import TILE, Tile

CHROMA_FROM_LUMA_UNIT = 1 / 16
_BOTTOM, _RIGHT, _RIGHT_END = range(3)  # the last is the column of cells that a row has reached
_TILT_AT_EDGE = 1.45  # how far the first cosine lifts a patch's edge, relative to what the mean's coefficient does


def synthesise(code: TileCode, tile: Tile, settings: Settings, bases: np.ndarray, room: int = 0) -> np.ndarray:
    """The tile's planes, still lapped across the borders of blocks, with `room` unset samples on every side."""
    planes = np.empty((settings.planes, tile.height + 2 * room, tile.width + 2 * room), np.float32)
    blocks = np.zeros((2, BLOCK, BLOCK), np.float32)
    _synthesise(planes, room, *code, settings.steps, settings.mean_step, bases, blocks, new_edges(settings.planes))
    lap_patches(planes[:, room:, room:], settings.unlapping, code.patches, undo=True)
    return planes


def new_edges(planes: int) -> np.ndarray:
    """For each plane, the brightness at the bottom of each column of cells and at the right of each row, so far."""
    return np.zeros((planes, 3, TILE // CELL))


@subroutine
def add_levels(block: np.ndarray, levels: np.ndarray, start: int, steps: np.ndarray, factor: float) -> tuple[int, int]:
    """Add the coefficients that the levels stand for, and give the last row and the last column that they reach."""
    last_row = last_column = 0
    for index in range(len(levels)):
        row, column = widen(SCAN[start + index, ROW]), widen(SCAN[start + index, COLUMN])
        block[row, column] += factor * steps[start + index] * levels[index]
        last_row, last_column = max(last_row, row), max(last_column, column)
    return last_row, last_column


@subroutine
def predict_mean(edges: np.ndarray, patch: np.ndarray, block: np.ndarray) -> float:
    """The first coefficient that would make the patch's edges meet those of the patches above and to the left."""
    y, x, rows, columns = patch[TOP] // CELL, patch[LEFT] // CELL, 1 << patch[TALL], 1 << patch[WIDE]
    root = CELL * np.sqrt(rows * columns)
    total, count = 0.0, 0
    for column in range(x, x + columns if y else x):
        total, count = total + root * edges[_BOTTOM, column] - _TILT_AT_EDGE * block[1, 0], count + 1
    for row in range(y, y + rows if x else y):
        if edges[_RIGHT_END, row] == x:
            total, count = total + root * edges[_RIGHT, row] - _TILT_AT_EDGE * block[0, 1], count + 1
    return total / max(count, 1)


@subroutine
def note_edges(edges: np.ndarray, patch: np.ndarray, block: np.ndarray, mean: float) -> None:
    y, x, rows, columns = patch[TOP] // CELL, patch[LEFT] // CELL, 1 << patch[TALL], 1 << patch[WIDE]
    root = CELL * np.sqrt(rows * columns)
    for column in range(x, x + columns):
        edges[_BOTTOM, column] = (mean - _TILT_AT_EDGE * block[1, 0]) / root
    for row in range(y, y + rows):
        edges[_RIGHT, row], edges[_RIGHT_END, row] = (mean - _TILT_AT_EDGE * block[0, 1]) / root, x + columns


@inner
def clear(block: np.ndarray, last_row: int, last_column: int) -> None:
    for row in range(last_row + 1):
        for column in range(last_column + 1):
            block[row, column] = 0


@kernel
def _synthesise(
    planes: np.ndarray,
    room: int,
    patches: np.ndarray,
    levels: np.ndarray,
    steps: np.ndarray,
    mean_step: float,
    bases: np.ndarray,
    blocks: np.ndarray,
    edges: np.ndarray,
) -> None:
    block = blocks[0]
    used = 0
    for number in range(len(patches)):
        patch = patches[number]
        start, factor = SCAN_START[4 * patch[TALL] + patch[WIDE]], COARSENESS_FACTOR[patch[COARSENESS]]
        first = levels[used : used + patch[COUNT]]
        for plane in range(len(planes)):
            own = levels[used : used + patch[COUNT + plane]]
            used += len(own)
            last_row, last_column = add_levels(block, own, start, steps[plane], factor)
            if patch[CHROMA_FROM_LUMA + plane]:
                reach = add_levels(
                    block, first, start, steps[0], factor * CHROMA_FROM_LUMA_UNIT * patch[CHROMA_FROM_LUMA + plane]
                )
                last_row, last_column = max(last_row, reach[0]), max(last_column, reach[1])
            residual = factor * mean_step * patch[MEAN + plane]
            samples = planes[plane, room:, room:]
            rebuild_patch(samples, patch, blocks, (last_row, last_column), residual, edges[plane], bases)


@subroutine
def rebuild_patch(
    plane: np.ndarray,
    patch: np.ndarray,
    blocks: np.ndarray,
    reach: tuple[int, int],
    residual: float,
    edges: np.ndarray,
    bases: np.ndarray,
) -> None:
    """Give the coefficients in `blocks[0]` their mean, turn them into the patch's samples, and clear them.

    `reach` is their last row and last column, and `residual` is what the mean's prediction misses.
    """
    block, halfway = blocks[0], blocks[1]
    last_row, last_column = reach
    y, x, height, width = patch[TOP], patch[LEFT], CELL << patch[TALL], CELL << patch[WIDE]
    mean = predict_mean(edges, patch, block) + residual
    note_edges(edges, patch, block, mean)
    block[0, 0] = mean
    # Each product runs over the rows, then the columns, that are in use.
    multiply(halfway[: (last_column | (CELL - 1)) + 1, :height], block[: last_row + 1, :], bases[0, patch[TALL]])
    multiply(plane[y : y + height, x : x + width], halfway[: last_column + 1, :], bases[1, patch[WIDE]])
    clear(block, last_row, last_column)
