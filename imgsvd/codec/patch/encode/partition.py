"""The partition of a tile into patches. Every possible patch gets a cost, and the cheapest partition is kept.

A cost is the patch's bits, plus its error counted as bits. `choose_patches` estimates the costs from a model, and
`try_patches` measures them by coding the tile in each shape.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.jit.kernels import inner, kernel, subroutine
from imgsvd.codec.patch.bases import DCT_BASES, multiply
from imgsvd.codec.patch.encode.analysis import analyse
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
from imgsvd.codec.patch.lapping import DOWN, REACH, lap_blocks, lap_evenly, lapping_matrix
from imgsvd.codec.patch.settings import COARSENESS_FACTOR, RADII, Settings
from imgsvd.codec.patch.syntax import patch_bits
from imgsvd.codec.patch.synthesis import synthesise
from imgsvd.codec.tiles import Tile

_NUMBERS = len(SIDES)
_CAUTION = 0.19  # how much more the cells that need a fine step count in a patch's coarseness
_WHOLE, _STACKED, _ABREAST = range(3)  # the ways to partition a rectangle: one patch, or two halves

# Shapes more than twice as long as they are wide gained nothing.
_TRIED_SHAPES = [(tall, wide) for tall, wide in np.ndindex(len(SIDES), len(SIDES)) if abs(tall - wide) <= 1]
_BIT_PRICE = 0.29  # in squared steps; on the tuning photos, this is best a little under the quantiser's own
_SHAPE_BITS = 4  # a patch's shape is nearly free among patches of that shape, but not among mixed ones

# A coefficient of c steps has the energy weight × c², and costs about log2(1 + energy). But the range coder guesses a
# size from its neighbours', so a share of the cost follows the energy of a square of four instead.
_SHARED = 0.4
_SQUARE_WEIGHT = np.float32(0.63)

_STRONG = 1.5  # the energy of a coefficient that is likely to be coded
_LEAP = 5  # in steps: a speck, such as a star, has no strong coefficient in a whole block, but it jumps by this much

_DOUBLINGS = np.abs(np.subtract(*np.indices((_NUMBERS, _NUMBERS))))
# Squares go first, from the largest, and the other shapes reuse their first pass.
_SHAPES = sorted(np.ndindex(_NUMBERS, _NUMBERS), key=lambda shape: (_DOUBLINGS[shape], -shape[0]))
_ONE = int(np.float32(1).view(np.int32))
_BIT = 2**23  # one bit, in what `_logarithm` gives
_PER_ENERGY = (COARSENESS_FACTOR**-2).astype(np.float32)
# For each side, the step table's column that each column of a block of such patches has.
_COLUMNS = np.array([side - CELL + np.arange(BLOCK) % side for side in SIDES])


def choose_patches(planes: np.ndarray, coarseness: np.ndarray, settings: Settings) -> np.ndarray:
    """The table of patches for one H×W plane, or one table that suits all of K×H×W planes.

    The planes are lapped across blocks. `coarseness` is how coarse each cell may be.
    """
    height, width = planes.shape[-2:]
    planes = planes.reshape(-1, height, width)
    padding = np.array([(0, padded(height, BLOCK) - height), (0, padded(width, BLOCK) - width)])
    if padding.any():
        planes, coarseness = np.pad(planes, [(0, 0), *padding], "edge"), np.pad(coarseness, padding // CELL, "edge")
    pooled = _pool(coarseness)
    return _cheapest_partition(_shape_costs(planes, pooled, settings), pooled, height, width)


def _cheapest_partition(costs: np.ndarray, coarseness: np.ndarray, height: int, width: int) -> np.ndarray:
    """The table of patches that costs least. Both arrays are TALL × WIDE × row × column, and `costs` is overwritten."""
    ways = np.empty(costs.shape, np.uint8)
    patches = np.zeros((height * width // CELL**2, COLUMNS), np.int64)
    return patches[: _partition(patches, costs, coarseness, ways, height // CELL, width // CELL)]


def _pool(coarseness: np.ndarray) -> np.ndarray:
    """TALL × WIDE × row × column: each possible patch's coarseness, a mean in which the finest cells count most."""
    rows, columns = coarseness.shape
    means = np.ones((_NUMBERS, _NUMBERS, rows, columns), np.float32)
    means[0, 0] = np.exp2(-_CAUTION * coarseness)
    for tall in range(1, _NUMBERS):
        means[tall, 0, : rows // 2] = (means[tall - 1, 0, ::2] + means[tall - 1, 0, 1::2]) / 2
    for wide in range(1, _NUMBERS):
        means[:, wide, :, : columns // 2] = (means[:, wide - 1, :, ::2] + means[:, wide - 1, :, 1::2]) / 2
    return np.rint(np.log2(means) / -_CAUTION).clip(0, MOST_COARSENESS).astype(np.uint8)


@kernel
def _partition(
    patches: np.ndarray, costs: np.ndarray, coarseness: np.ndarray, ways: np.ndarray, rows: int, columns: int
) -> int:
    """Fill in the patches that cover so many rows and columns of cells most cheaply, and give their number."""
    # From the smallest rectangles up, each cost becomes that of the best way to partition the rectangle.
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

    # Each patch is listed at the cell of its top left corner.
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


def try_patches(planes: np.ndarray, tile: Tile, settings: Settings) -> np.ndarray:
    """The table of patches for a tile's planes, which are lapped across blocks."""
    table = len(SIDES), len(SIDES), padded(tile.height, BLOCK) // CELL, padded(tile.width, BLOCK) // CELL
    costs, coarseness = np.full(table, np.inf, np.float32), np.zeros(table, np.uint8)
    for shape in _TRIED_SHAPES:
        preference = np.ones(table, np.float32)
        preference[shape] = 0
        patches = _cheapest_partition(preference, coarseness, tile.height, tile.width)
        top, left, tall, wide = patches[:, [TOP, LEFT, TALL, WIDE]].T
        costs[tall, wide, top // CELL >> tall, left // CELL >> wide] = _trial_costs(planes, patches, tile, settings)
    return _cheapest_partition(costs + _SHAPE_BITS, coarseness, tile.height, tile.width)


def _trial_costs(planes: np.ndarray, patches: np.ndarray, tile: Tile, settings: Settings) -> np.ndarray:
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


class _Model(NamedTuple):
    weight: float  # at frequency 0
    octaves: float  # that the weight rises by, up to the highest frequency along an axis
    patch_bits: tuple[float, ...]  # for the shape, flags and means of a square, and of each doubling of its length
    fewest_strong: int  # a block with fewer strong coefficients is kept whole, and no other shape is tried


# A shape of infinite cost is not tried: it gains too little to be worth the time.
_FOR_THE_EYE = _Model(0.5, 2.4, (9, 9, np.inf, np.inf), 50)
_FOR_PSNR = _Model(0.65, 0.9, (7, 7, 15, np.inf), 15)


def _shape_costs(planes: np.ndarray, coarseness: np.ndarray, settings: Settings) -> np.ndarray:
    """TALL × WIDE × row × column, like `coarseness`: each patch's cost over all the planes, which are whole blocks."""
    weight, octaves, patch_bits, fewest_strong = _FOR_THE_EYE if settings.adaptive else _FOR_PSNR
    weights = weight * (np.exp2(octaves * RADII) * (RADII > 0)).astype(np.float32) / settings.step_table[0] ** 2
    overheads = len(planes) * np.take(patch_bits, _DOUBLINGS)
    shapes = np.array([shape for shape in _SHAPES if overheads[shape] < np.inf])
    costs = np.empty(coarseness.shape, np.float32)
    costs[:] = overheads[..., None, None]
    tables = shapes, _transforms(settings.lapped), weights.take(_COLUMNS, axis=1)
    halfways = np.empty((len(planes), _NUMBERS, BLOCK, BLOCK), np.float32)
    scratch = halfways, np.empty((BLOCK, BLOCK), np.float32), np.zeros((4, 2 * BLOCK), np.float32)
    leap = np.float32(_LEAP * settings.step)
    _fill_costs(costs, np.ascontiguousarray(planes), coarseness, *tables, *scratch, fewest_strong, leap)
    return costs


@cache
def _transforms(lapped: bool) -> np.ndarray:
    """For each side, the matrix that laps a block's line at every such side and takes cosines: a vector a column."""
    lappings = np.tile(np.eye(BLOCK, dtype=np.float32), (_NUMBERS, 1, 1))
    if lapped:
        for number, side in enumerate(SIDES):
            lap_evenly(lappings[number : number + 1], lapping_matrix(), DOWN, side, side)
    cosines = np.array([np.kron(np.eye(BLOCK // side), cosine_basis(side)) for side in SIDES])
    return np.ascontiguousarray((cosines @ lappings).swapaxes(1, 2), np.float32)


@kernel
def _fill_costs(
    costs: np.ndarray,
    planes: np.ndarray,
    coarseness: np.ndarray,
    shapes: np.ndarray,
    transforms: np.ndarray,
    weights: np.ndarray,
    halfways: np.ndarray,
    block: np.ndarray,
    lines: np.ndarray,
    fewest_strong: int,
    leap: np.float32,
) -> None:
    across = planes.shape[2] // BLOCK
    for number in range(planes.shape[1] // BLOCK * across):
        top, left = BLOCK * (number // across), BLOCK * (number % across)
        for index in range(len(shapes)):
            tall, wide = shapes[index, 0], shapes[index, 1]
            height, width = CELL << tall, CELL << wide
            own_weights = weights[height - CELL :, wide]
            row, column = top // height, left // width
            strong = leaps = 0
            for plane in range(len(planes)):
                halfway = halfways[plane, tall]
                if tall == wide:
                    _transform_columns(halfway, planes[plane, top:, left : left + BLOCK], transforms[tall], height)
                _transform_columns(block, halfway[:, :], transforms[wide], width)
                for y in range(0, BLOCK, height):
                    place = tall, wide, row + y // height
                    patches = costs[place][column:], coarseness[place][column:]
                    _add_row_of_patches(patches, block[y : y + height], own_weights, wide, lines)
                if index == 0:
                    strong += _count_strong(block, own_weights, coarseness[tall, wide, row, column])
                    leaps += _count_leaps(planes[plane, top:], left, leap)
            if index == 0 and strong < fewest_strong and not leaps:
                # The other shapes keep just their overheads, so a block at the plane's edge gets the fewest that fit.
                costs[tall, wide, row, column] = 0
                break


@inner
def _count_strong(block: np.ndarray, weights: np.ndarray, coarseness: int) -> int:
    count, least = 0, np.float32(_STRONG / _PER_ENERGY[coarseness])
    for y in range(BLOCK):
        row, own_weights = block[y], weights[y]
        for x in range(BLOCK):
            count += int(row[x] * row[x] * own_weights[x] > least)
    return count


@inner
def _count_leaps(rows: np.ndarray, left: int, leap: np.float32) -> int:
    count = 0
    for y in range(BLOCK - 1):
        upper, lower = rows[y, left:], rows[y + 1, left:]
        for x in range(BLOCK):
            count += int(abs(upper[x] - lower[x]) > leap)
    return count


@subroutine
def _transform_columns(out: np.ndarray, samples: np.ndarray, transform: np.ndarray, side: int) -> None:
    """Each column's coefficients, as a row of `out`. A patch's vectors reach only a little beyond it."""
    for start in range(0, BLOCK, side):
        first, last = max(start - REACH, 0), min(start + side + REACH, BLOCK)
        multiply(out[:, start : start + side], samples[first:last, :], transform[first:last, start:])


@inner
def _add_row_of_patches(
    patches: tuple[np.ndarray, np.ndarray],
    rows: np.ndarray,
    weights: np.ndarray,
    wide: int,
    lines: np.ndarray,
) -> None:
    """Every loop runs across the whole block, a column at a time, so that it becomes vector code."""
    costs, coarseness = patches
    factors, pairs, alone, shared = lines[0], lines[1], lines[2], lines[3]
    for x in range(BLOCK):
        factors[x], alone[x], shared[x] = _PER_ENERGY[coarseness[(x // CELL) >> wide]], 0, 0
    for y in range(0, len(rows), 2):
        upper, lower, upper_weights, lower_weights = rows[y], rows[y + 1], weights[y], weights[y + 1]
        for x in range(BLOCK):
            above = upper[x] * upper[x] * upper_weights[x] * factors[x]
            below = lower[x] * lower[x] * lower_weights[x] * factors[x]
            alone[x] += _logarithm(above) + _logarithm(below)
            pairs[x] = above + below
        for x in range(BLOCK):  # only the squares that start at an even column are used
            shared[x] += _logarithm(_SQUARE_WEIGHT * (pairs[x] + pairs[x + 1]))
    for x in range(0, BLOCK, 2):
        costs[(x // CELL) >> wide] += ((1 - _SHARED) * (alone[x] + alone[x + 1]) + 4 * _SHARED * shared[x]) / _BIT


@inner
def _logarithm(energy: float) -> np.float32:
    """About log2(1 + energy): a float's bits, read as an integer, are nearly its logarithm."""
    return np.float32(np.int32(np.float32(np.float32(1) + energy).view(np.int32) - _ONE))
