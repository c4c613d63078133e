"""The choice of patch shapes: each shape is tried all over the first plane, and the cheapest cover is kept."""

import numpy as np

from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.jit.kernels import kernel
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
from imgsvd.codec.patch.lapping import DOWN, lap_evenly
from imgsvd.codec.patch.product import multiply
from imgsvd.codec.patch.settings import COARSENESS_FACTOR, FINEST_FOR_ANY_PATCH, Settings

Shape = tuple[int, int]  # TALL and WIDE

_SHAPES = [(tall, wide) for tall in range(len(SIDES)) for wide in range(len(SIDES))]
_COSINES = [cosine_basis(side).T.astype(np.float32, order="C") for side in SIDES]
_ONE = int(np.float32(1).view(np.int32))
_BIT = 2**15  # one bit, in the sums that `_add_bits` makes
_ENERGY_WEIGHT = 0.35  # a coefficient of c steps costs about log2(1 + this × c²)
_PATCH_BITS = 7  # for its shape, flags and means
_CAUTION = 0.2  # how far a patch's coarseness leans to its most delicate cells
_WHOLE, _STACKED, _ABREAST = range(3)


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
    if settings.step < FINEST_FOR_ANY_PATCH:
        costs = {(0, 0): np.zeros(coarseness.shape)}
    else:
        by_plane = [_shape_costs(plane, pooled, settings) for plane in planes]
        costs = {shape: np.sum([own[shape] for own in by_plane], axis=0) for shape in by_plane[0]}

    best: dict[Shape, np.ndarray] = {}
    winners = {}
    for tall, wide in _SHAPES:
        options = np.full((3, *pooled[tall, wide].shape), np.inf)
        options[_WHOLE] = costs.get((tall, wide), np.inf)
        # A patch may not cross the plane's edge, and those beyond it are free.
        options[_WHOLE, height // SIDES[tall] :] = options[_WHOLE, :, width // SIDES[wide] :] = np.inf
        options[_WHOLE, -(-height // SIDES[tall]) :] = options[_WHOLE, :, -(-width // SIDES[wide]) :] = 0
        if tall:
            options[_STACKED] = best[tall - 1, wide][::2] + best[tall - 1, wide][1::2]
        if wide:
            options[_ABREAST] = best[tall, wide - 1][:, ::2] + best[tall, wide - 1][:, 1::2]
        best[tall, wide], winners[tall, wide] = options.min(axis=0), options.argmin(axis=0)

    reached = {shape: np.full(winner.shape, shape == _SHAPES[-1]) for shape, winner in winners.items()}
    found = []
    for tall, wide in reversed(_SHAPES):
        choice = np.where(reached[tall, wide], winners[tall, wide], -1)
        if tall:
            reached[tall - 1, wide] |= (choice == _STACKED).repeat(2, axis=0)
        if wide:
            reached[tall, wide - 1] |= (choice == _ABREAST).repeat(2, axis=1)
        rows, columns = np.nonzero(choice[: height // SIDES[tall], : width // SIDES[wide]] == _WHOLE)
        patches = np.zeros((len(rows), COLUMNS), np.int64)
        patches[:, TOP], patches[:, LEFT] = rows * SIDES[tall], columns * SIDES[wide]
        patches[:, TALL], patches[:, WIDE] = tall, wide
        patches[:, COARSENESS] = pooled[tall, wide][rows, columns]
        found.append(patches)
    patches = np.concatenate(found)
    return patches[np.lexsort((patches[:, LEFT], patches[:, TOP]))]


def _pool(coarseness: np.ndarray) -> dict[Shape, np.ndarray]:
    """The coarseness of every possible patch: a mean in which the cells that bear least count most."""
    means = {(0, 0): np.exp2(-_CAUTION * coarseness)}
    for tall, wide in _SHAPES[1:]:
        halves = means[tall, wide - 1].T if wide else means[tall - 1, wide]
        mean = (halves[::2] + halves[1::2]) / 2
        means[tall, wide] = mean.T if wide else mean
    return {
        shape: np.rint(-np.log2(mean) / _CAUTION).clip(0, MOST_COARSENESS).astype(int) for shape, mean in means.items()
    }


def _shape_costs(plane: np.ndarray, coarseness: dict[Shape, np.ndarray], settings: Settings) -> dict[Shape, np.ndarray]:
    """A guess at the bits, and the error in bits, of each patch of each shape that is at most twice as long as wide."""
    width = plane.shape[1]
    weights = _ENERGY_WEIGHT / settings.step_table[0] ** 2
    factors = (COARSENESS_FACTOR**-2).astype(np.float32)
    columns, rows = plane.T.copy(), np.empty_like(plane)
    strip = np.empty((BLOCK, width), np.float32)
    costs = {}
    for wide, side in reversed(list(enumerate(SIDES))):
        if side < BLOCK:
            lap_evenly(columns[None], settings.lapping, DOWN, side, 2 * side)
        _transform_rows(rows, columns, _COSINES[wide])
        for tall, length in reversed(list(enumerate(SIDES))[max(wide - 1, 0) :]):
            if length < BLOCK:
                lap_evenly(rows[None], settings.lapping, DOWN, length, 2 * length)
            if tall > wide + 1:
                continue
            weight = weights[length - CELL : 2 * length - CELL, side - CELL : 2 * side - CELL].copy()
            weight[0, 0] = 0
            factor = factors[coarseness[tall, wide]].repeat(side, axis=1)
            sums = np.zeros(factor.shape, np.int32)
            _add_bits(sums, rows, _COSINES[tall], np.tile(weight, width // side), factor, strip)
            costs[tall, wide] = sums.reshape(len(sums), -1, side).sum(axis=2) / _BIT + _PATCH_BITS
    return costs


@kernel
def _transform_rows(rows: np.ndarray, columns: np.ndarray, basis: np.ndarray) -> None:
    for x in range(0, len(columns), len(basis)):
        multiply(rows[:, x : x + len(basis)], columns[x : x + len(basis), :], basis)


@kernel
def _add_bits(
    sums: np.ndarray, rows: np.ndarray, basis: np.ndarray, weights: np.ndarray, factors: np.ndarray, strip: np.ndarray
) -> None:
    """Transform the columns, and add up log2(1 + weight × factor × coefficient²) down each patch."""
    length = len(basis)
    for index in range(len(sums)):
        multiply(strip[:length, :], basis[:length, :], rows[index * length :])
        total, factor = sums[index], factors[index]
        for y in range(length):
            row, weight = strip[y], weights[y]
            for x in range(len(row)):
                # A float's bits, read as an integer, are nearly its logarithm.
                energy = np.float32(np.float32(1) + row[x] * row[x] * weight[x] * factor[x])
                total[x] += (energy.view(np.int32) - _ONE) >> 8
