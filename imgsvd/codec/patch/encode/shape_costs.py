"""A guess at what every possible patch would cost, in bits and in error counted as bits, without coding any."""

from functools import cache
from typing import NamedTuple

import numpy as np

from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.jit.kernels import inner, kernel, subroutine
from imgsvd.codec.patch.geometry import BLOCK, CELL, SIDES
from imgsvd.codec.patch.lapping import DOWN, REACH, lap_evenly, lapping_matrix
from imgsvd.codec.patch.product import multiply
from imgsvd.codec.patch.settings import COARSENESS_FACTOR, RADII, Settings

# A coefficient of c steps has the energy weight × c², and costs about log2(1 + energy). But the range coder guesses a
# size from its neighbours', so a share of the cost follows the energy of a square of four instead.
_SHARED = 0.4
_SQUARE_WEIGHT = np.float32(0.63)


class _Model(NamedTuple):
    weight: float  # at frequency 0
    octaves: float  # that the weight rises by, up to the highest frequency along an axis
    patch_bits: tuple[float, ...]  # for the shape, flags and means of a square, and of each doubling of its length
    fewest_strong: int  # a block with fewer strong coefficients is kept whole, and no other shape is tried


# A shape of infinite cost is not tried: it gains too little to be worth the time.
_FOR_THE_EYE = _Model(0.5, 2.4, (9, 9, np.inf, np.inf), 50)
_FOR_PSNR = _Model(0.65, 0.9, (7, 7, 15, np.inf), 15)

_STRONG = 1.5  # the energy of a coefficient that is likely to be coded
_LEAP = 5  # in steps: a speck, such as a star, has no strong coefficient in a whole block, but it leaps by this much

_NUMBERS = len(SIDES)
_DOUBLINGS = np.abs(np.subtract(*np.indices((_NUMBERS, _NUMBERS))))
# Squares go first, from the largest, and the other shapes reuse their first pass.
_SHAPES = sorted(np.ndindex(_NUMBERS, _NUMBERS), key=lambda shape: (_DOUBLINGS[shape], -shape[0]))
_ONE = int(np.float32(1).view(np.int32))
_BIT = 2**23  # one bit, in what `_logarithm` gives
_PER_ENERGY = (COARSENESS_FACTOR**-2).astype(np.float32)
# For each side, the step table's column that each column of a block of such patches has.
_COLUMNS = np.array([side - CELL + np.arange(BLOCK) % side for side in SIDES])


def shape_costs(planes: np.ndarray, coarseness: np.ndarray, settings: Settings) -> np.ndarray:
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
