"""The restoration filter: a last pass that takes out ringing and colour bleed. The encoder fits it to the picture.

Its weights follow the strength and the direction of the gradient. They follow them smoothly, through gates and not
classes, so that rounding on another machine cannot tip a sample into another filter.
"""

import numpy as np

from imgsvd.codec.entropy.adaptive import read_integers, write_integers
from imgsvd.codec.jit.kernels import kernel
from imgsvd.codec.patch.geometry import CELL, COARSENESS, LEFT, TALL, TOP, WIDE
from imgsvd.codec.patch.settings import COARSENESS_FACTOR
from imgsvd.codec.patch.terms import MARGIN, SQUARE, TERM_COUNT, add_terms, enlarged
from imgsvd.codec.tiles import Tile
from imgsvd.errors import DamagedFileError

GATES = 9
MOST_PRECISION = 24
MOST_LEVEL = 2**15 - 1
_ACTIVITIES = np.array([-1, 1, 3], np.float32)  # log2 of the gradient, in steps, at which each gate is fully open
_FAINTEST = np.float32(0.05)  # a gradient's square, in steps, under which it has no direction


def restore(planes: np.ndarray, per_step: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Filter planes that have a margin all round, and give them without it. `weights` is planes × terms × gates."""
    if not weights.any():
        return planes[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    restored = np.empty((len(planes), *(CELL * cells for cells in per_step.shape)), np.float32)
    openings = gates(planes[0], per_step)
    for plane, out in enumerate(restored):
        add_terms(out, planes, plane, per_step, weights[plane] @ openings)
    return restored


def inverse_steps(patches: np.ndarray, tile: Tile, step: float) -> np.ndarray:
    """One over the quantiser step, in each cell of a tile."""
    per_step = np.empty((tile.height // CELL, tile.width // CELL), np.float32)
    _paint(per_step, patches, 1 / (step * COARSENESS_FACTOR[patches[:, COARSENESS]]))
    return per_step


@kernel
def _paint(cells: np.ndarray, patches: np.ndarray, values: np.ndarray) -> None:
    for number in range(len(patches)):
        y, x = patches[number, TOP] // CELL, patches[number, LEFT] // CELL
        for row in range(y, y + (1 << patches[number, TALL])):
            for column in range(x, x + (1 << patches[number, WIDE])):
                cells[row, column] = values[number]


def gates(first: np.ndarray, per_step: np.ndarray) -> np.ndarray:
    """For each square, three levels of activity times three directions: square rows × gates × square columns."""
    across = first[MARGIN:-MARGIN, MARGIN + 1 : 1 - MARGIN] - first[MARGIN:-MARGIN, MARGIN - 1 : -1 - MARGIN]
    down = first[MARGIN + 1 : 1 - MARGIN, MARGIN:-MARGIN] - first[MARGIN - 1 : -1 - MARGIN, MARGIN:-MARGIN]
    scale = (enlarged(per_step, CELL // SQUARE) / SQUARE) ** 2
    xx, yy, xy = (scale * _square_sums(*pair) for pair in ((across, across), (down, down), (across, down)))
    energy = xx + yy + _FAINTEST
    activity = (np.log2(energy) / 2).clip(_ACTIVITIES[0], _ACTIVITIES[-1])
    levels = np.maximum(1 - np.abs(activity[:, None] - _ACTIVITIES[:, None]) / 2, 0)
    directions = np.stack([np.ones_like(energy), (xx - yy) / energy, 2 * xy / energy], axis=1)
    return (levels[:, :, None] * directions[:, None]).reshape(len(energy), GATES, -1)


def _square_sums(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    rows = np.einsum("yix,yix->yx", *(array.reshape(-1, SQUARE, array.shape[1]) for array in (first, second)))
    return rows.reshape(len(rows), -1, SQUARE) @ np.ones(SQUARE, np.float32)


def weights_of(levels: np.ndarray) -> np.ndarray:
    """Levels are, for each plane, a precision and then the weights in units of 2 ^ (−precision / 2)."""
    return (levels[:, 1:] * 2.0 ** (-levels[:, :1] / 2)).reshape(-1, TERM_COUNT, GATES).astype(np.float32)


def write_restoration(levels: np.ndarray) -> bytes:
    return write_integers(levels) if levels.any() else b""


def read_restoration(payload: memoryview, planes: int) -> np.ndarray:
    count = planes * (1 + TERM_COUNT * GATES)
    levels = (read_integers(payload, count) if len(payload) else np.zeros(count, np.int64)).reshape(planes, -1)
    if levels[:, 0].min() < 0 or levels[:, 0].max() > MOST_PRECISION or np.abs(levels).max() > MOST_LEVEL:
        raise DamagedFileError("its restoration filter is out of range")
    return levels
