"""A guess at what every possible patch would cost, in bits and in error counted as bits, without coding any."""

from functools import cache
from typing import NamedTuple

import numpy as np

from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.jit.kernels import inner, kernel, subroutine, widen
from imgsvd.codec.patch.geometry import BLOCK, CELL, SIDES
from imgsvd.codec.patch.lapping import DOWN, REACH, lap_evenly, lapping_matrix
from imgsvd.codec.patch.product import multiply
from imgsvd.codec.patch.settings import COARSENESS_FACTOR, Settings

# A coefficient of c steps has the energy weight × c², and costs about log2(1 + energy). But the range coder guesses a
# size from its neighbours', so a share of the cost follows the energy of a square of four instead.
_SHARED = 0.4
_SQUARE_WEIGHT = np.float32(0.63)


class _Model(NamedTuple):
    weight: float  # at frequency 0
    octaves: float  # that the weight rises by, up to the highest frequency along an axis
    patch_bits: tuple[float, ...]  # for the shape, flags and means of a square, and of each doubling of its length


# A shape of infinite cost is not tried: it gains too little to be worth the time.
_FOR_THE_EYE = _Model(0.5, 2.4, (9, 9, np.inf, np.inf))
_FOR_PSNR = _Model(0.65, 0.9, (7, 7, 15, np.inf))

_NUMBERS = len(SIDES)
_DOUBLINGS = np.abs(np.subtract(*np.indices((_NUMBERS, _NUMBERS))))
_ONE = int(np.float32(1).view(np.int32))
_BIT = 2**15  # one bit, in what `_logarithm` gives
_PER_ENERGY = (COARSENESS_FACTOR**-2).astype(np.float32)
_FREQUENCIES = np.concatenate([np.arange(side, dtype=np.float32) / side for side in SIDES])
_RADII = np.hypot(_FREQUENCIES[:, None], _FREQUENCIES)
# For each side, the step table's column that each column of a block of such patches has.
_COLUMNS = np.array([side - CELL + np.arange(BLOCK) % side for side in SIDES])


def shape_costs(planes: np.ndarray, coarseness: np.ndarray, settings: Settings) -> np.ndarray:
    """TALL × WIDE × row × column, like `coarseness`: each patch's cost over all the planes, which are whole blocks."""
    weight, octaves, patch_bits = _FOR_THE_EYE if settings.adaptive else _FOR_PSNR
    weights = weight * np.exp2(octaves * _RADII) * (_RADII > 0) / settings.step_table[0] ** 2
    costs = np.empty(coarseness.shape, np.float32)
    costs[:] = len(planes) * np.take(patch_bits, _DOUBLINGS)[..., None, None]
    scratch = np.empty((2, BLOCK, BLOCK), np.float32), np.empty(BLOCK, np.float32), np.empty((2, BLOCK), np.int32)
    for plane in np.ascontiguousarray(planes):
        _add_costs(costs, plane, _transforms(settings.lapped), weights.take(_COLUMNS, axis=1), coarseness, scratch)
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
def _add_costs(
    costs: np.ndarray,
    plane: np.ndarray,
    transforms: np.ndarray,
    weights: np.ndarray,
    coarseness: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    blocks, factors, sums = scratch
    halfway, block = blocks[0], blocks[1]
    for top in range(0, plane.shape[0], BLOCK):
        for left in range(0, plane.shape[1], BLOCK):
            for tall in range(_NUMBERS):
                height = CELL << tall
                _transform_columns(halfway, plane[top:, left : left + BLOCK], transforms[tall], height)
                for wide in range(_NUMBERS):
                    if costs[tall, wide, 0, 0] == np.inf:
                        continue
                    width = CELL << wide
                    _transform_columns(block, halfway[:, :], transforms[wide], width)
                    for y in range(0, BLOCK, height):
                        place = tall, wide, (top + y) // height
                        _add_row_of_patches(
                            costs[place][left // width :],
                            block[y : y + height],
                            weights[height - CELL :, wide],
                            coarseness[place][left // width :],
                            wide,
                            factors,
                            sums,
                        )


@subroutine
def _transform_columns(out: np.ndarray, samples: np.ndarray, transform: np.ndarray, side: int) -> None:
    """Each column's coefficients, as a row of `out`. A patch's vectors reach only a little beyond it."""
    for start in range(0, BLOCK, side):
        first, last = max(start - REACH, 0), min(start + side + REACH, BLOCK)
        multiply(out[:, start : start + side], samples[first:last, :], transform[first:last, start:])


@inner
def _add_row_of_patches(
    costs: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    coarseness: np.ndarray,
    wide: int,
    factors: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Work across the whole block, two rows and two columns at a time, so that the loops become vector code."""
    squares_a_patch = (CELL // 2) << wide
    for x in range(BLOCK // 2):
        factors[x], sums[0, x], sums[1, x] = _PER_ENERGY[coarseness[(2 * x // CELL) >> wide]], 0, 0
    for y in range(0, len(rows), 2):
        upper, lower, upper_weights, lower_weights = rows[y], rows[y + 1], weights[y], weights[y + 1]
        for x in range(BLOCK // 2):
            a, b = _energies(upper, upper_weights, 2 * x, factors[x])
            c, d = _energies(lower, lower_weights, 2 * x, factors[x])
            sums[0, x] += _logarithm(a) + _logarithm(b) + _logarithm(c) + _logarithm(d)
            sums[1, x] += _logarithm(_SQUARE_WEIGHT * (a + b + c + d))
    for patch in range(BLOCK // 2 // squares_a_patch):
        alone = shared = 0
        for x in range(patch * squares_a_patch, (patch + 1) * squares_a_patch):
            alone, shared = alone + widen(sums[0, x]), shared + widen(sums[1, x])
        costs[patch] += ((1 - _SHARED) * alone + 4 * _SHARED * shared) / _BIT


@inner
def _energies(row: np.ndarray, weights: np.ndarray, x: int, factor: float) -> tuple[float, float]:
    return row[x] * row[x] * weights[x] * factor, row[x + 1] * row[x + 1] * weights[x + 1] * factor


@inner
def _logarithm(energy: float) -> int:
    """About log2(1 + energy): a float's bits, read as an integer, are nearly its logarithm."""
    return (np.float32(np.float32(1) + energy).view(np.int32) - _ONE) >> 8
