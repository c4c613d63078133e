"""The choice of patches for the least squared error, by really coding a tile in each shape."""

import numpy as np

from imgsvd.codec.patch.bases import DCT_BASES
from imgsvd.codec.patch.encode.analysis import analyse
from imgsvd.codec.patch.encode.partition import cheapest_cover
from imgsvd.codec.patch.geometry import BLOCK, CELL, LEFT, SIDES, TALL, TOP, WIDE, padded
from imgsvd.codec.patch.lapping import lap_blocks
from imgsvd.codec.patch.settings import Settings
from imgsvd.codec.patch.syntax import patch_bits
from imgsvd.codec.patch.synthesis import synthesise
from imgsvd.codec.tiles import Tile

# Shapes more than twice as long as they are wide gained nothing.
_SHAPES = [(tall, wide) for tall, wide in np.ndindex(len(SIDES), len(SIDES)) if abs(tall - wide) <= 1]
_BIT_PRICE = 0.29  # in squared steps; on the tuning photos, this is best a little under the quantiser's own
_SHAPE_BITS = 4  # a patch's shape is nearly free among patches of that shape, but not among mixed ones


def try_patches(planes: np.ndarray, tile: Tile, settings: Settings) -> np.ndarray:
    """The table of patches for a tile's planes, which are lapped across blocks."""
    table = len(SIDES), len(SIDES), padded(tile.height, BLOCK) // CELL, padded(tile.width, BLOCK) // CELL
    costs, coarseness = np.full(table, np.inf, np.float32), np.zeros(table, np.uint8)
    for shape in _SHAPES:
        preference = np.ones(table, np.float32)
        preference[shape] = 0
        patches = cheapest_cover(preference, coarseness, tile.height, tile.width)
        top, left, tall, wide = patches[:, [TOP, LEFT, TALL, WIDE]].T
        costs[tall, wide, top // CELL >> tall, left // CELL >> wide] = _costs(planes, patches, tile, settings)
    return cheapest_cover(costs + _SHAPE_BITS, coarseness, tile.height, tile.width)


def _costs(planes: np.ndarray, patches: np.ndarray, tile: Tile, settings: Settings) -> np.ndarray:
    """Each patch's bits, plus its squared error counted as bits."""
    code = analyse(planes.copy(), patches, settings)
    errors = synthesise(code, tile, settings, DCT_BASES)
    errors -= planes
    lap_blocks(errors, settings.unlapping, 0, 0, undo=True)
    cells = errors.reshape(len(planes), -1, CELL, tile.width)
    by_cell = np.einsum("pyix,pyix->yx", cells, cells).reshape(tile.height // CELL, -1, CELL).sum(axis=2, dtype=float)
    # A summed-area table gives each patch's sum from its four corners.
    sums = np.pad(by_cell.cumsum(axis=0).cumsum(axis=1), (1, 0))
    top, left = patches[:, TOP] // CELL, patches[:, LEFT] // CELL
    bottom, right = top + (1 << patches[:, TALL]), left + (1 << patches[:, WIDE])
    squared_errors = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return patch_bits(code, tile, settings) + squared_errors / (_BIT_PRICE * settings.step**2)
