"""The restoration filter: a last pass that takes out ringing and colour bleed. The encoder fits it to the picture.

It adds twelve weighted terms to each sample. A term adds up the differences between the sample and two opposite
neighbours in one plane. Each difference fades out as the same difference in a guide plane grows, so that the filter
can smooth along an edge without crossing it.

The weights follow the strength and the direction of the gradient. They are blended by smooth *gates*, and not picked
by class, so that rounding on another machine cannot tip a sample into another filter.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from imgsvd.codec.entropy.adaptive import read_integers, write_integers
from imgsvd.codec.jit.kernels import kernel, vector_twin
from imgsvd.codec.patch.geometry import CELL, COARSENESS
from imgsvd.codec.patch.settings import COARSENESS_FACTOR
from imgsvd.codec.patch.syntax import claim_cells
from imgsvd.codec.tiles import Tile
from imgsvd.errors import DamagedFileError

MARGIN = 4
MOST_CHANGE = 2  # in steps: a filter that was fitted on a subset cannot do much harm where the picture is unlike it
SQUARE = 4  # the side of the squares that share weights
FIRST, OWN = range(2)  # planes
LANES = 2 * CELL  # samples that are filtered at once

_PAIRS = [(0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0), (3, 3), (3, -3)]

GATES = 9
MOST_PRECISION = 24
MOST_LEVEL = 2**15 - 1
_ACTIVITIES = np.array([-1, 1, 3], np.float32)  # log2 of the gradient, in steps, at which each gate is fully open
_PRODUCTS = (0, 0), (1, 1), (0, 1)  # of the gradient across and the gradient down
_FAINTEST = np.float32(0.05)  # a gradient's square, in steps, under which it has no direction


class Term(NamedTuple):
    down: int
    across: int
    plane: int  # whose differences are added up
    guide: int  # the plane whose differences fade them
    fade: float  # for each quantiser step of difference


FIRST_TERMS = [Term(*pair, FIRST, FIRST, fade) for fade in (0, 0.375) for pair in _PAIRS[:6]]
COLOUR_TERMS = [
    *(Term(*pair, plane, plane, 0) for plane in (OWN, FIRST) for pair in _PAIRS[:2]),
    *(Term(*pair, OWN, OWN, 0.375) for pair in _PAIRS[4:6]),
    *(Term(*pair, OWN, FIRST, 0.5) for pair in _PAIRS[2:]),
]
TERM_COUNT = len(FIRST_TERMS)


def enlarged(values: np.ndarray, factor: int) -> np.ndarray:
    return values.repeat(factor, axis=0).repeat(factor, axis=1)


def each_term(table: list[Term], sample: Callable[[int, int, int], Any], per_step: Any) -> Iterator[Any]:
    """Each term, on whatever `sample(plane, down, across)` gives: arrays, or vectors in a kernel."""
    for down, across, plane, guide, fade in table:
        parts = []
        for offset in ((down, across), (-down, -across)):
            part = sample(plane, *offset) - sample(plane, 0, 0)
            if fade:
                part = part * (abs(sample(guide, *offset) - sample(guide, 0, 0)) * (per_step * -fade) + 1).clip(0)
            parts.append(part)
        yield parts[0] + parts[1]


def term_values(table: list[Term], first: np.ndarray, own: np.ndarray, per_step: np.ndarray) -> Iterator[np.ndarray]:
    """Each term inside the margin of two planes. `per_step` is 1 / step in each cell."""
    height, width = (CELL * cells for cells in per_step.shape)

    def sample(plane: int, down: int, across: int) -> np.ndarray:
        return (first, own)[plane][MARGIN + down :, MARGIN + across :][:height, :width]

    return each_term(table, sample, enlarged(per_step, CELL))


def _sum_twin(table: list[Term], out: Any, first: Any, own: Any, per_step: Any, weights: Any) -> None:
    with out.shape[0].loop() as y, (out.shape[1] // LANES).loop() as index:
        x = index * LANES

        def sample(plane: int, down: int, across: int) -> Any:
            return (first, own)[plane].load(y + (MARGIN + down), x + (MARGIN + across), lanes=LANES)

        def weight(term: int) -> Any:
            return weights.load(y // SQUARE, term, x // SQUARE, lanes=LANES // SQUARE).repeat(SQUARE)

        inverse = per_step.load(y // CELL, x // CELL, lanes=LANES // CELL).repeat(CELL)
        total: Any = sum(value * weight(term) for term, value in enumerate(each_term(table, sample, inverse)))
        most = MOST_CHANGE / inverse
        out.store(y, x, value=sample(OWN, 0, 0) + total.clip(most * -1, most))


def _summer(table: list[Term]) -> Callable[..., None]:
    @vector_twin(partial(_sum_twin, table))
    def add_up(out: np.ndarray, first: np.ndarray, own: np.ndarray, per_step: np.ndarray, weights: np.ndarray) -> None:
        values = enumerate(term_values(table, first, own, per_step))
        total = sum(value * enlarged(weights[:, index], SQUARE) for index, value in values)
        most = MOST_CHANGE / enlarged(per_step, CELL)
        out[:] = own[MARGIN:-MARGIN, MARGIN:-MARGIN] + np.clip(total, -most, most)

    return add_up


_add_first_terms, _add_colour_terms = _summer(FIRST_TERMS), _summer(COLOUR_TERMS)


@kernel
def _add_terms(out: np.ndarray, planes: np.ndarray, plane: int, per_step: np.ndarray, weights: np.ndarray) -> None:
    """Set `out` to a plane, less its margin, plus its terms. Its width is a multiple of `LANES`.

    `weights` is square rows × terms × square columns.
    """
    if plane:
        _add_colour_terms(out, planes[0], planes[plane], per_step, weights)
    else:
        _add_first_terms(out, planes[0], planes[0], per_step, weights)


def restore(planes: np.ndarray, per_step: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Filter planes that have a margin all round, and give them without it. `weights` is planes × terms × gates."""
    if not weights.any():
        return planes[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    if per_step.shape[1] * CELL % LANES:
        wider = np.pad(planes, [(0, 0), (0, 0), (0, CELL)]), np.pad(per_step, [(0, 0), (0, 1)], "edge")
        return restore(*wider, weights)[..., :-CELL]
    restored = np.empty((len(planes), *(CELL * cells for cells in per_step.shape)), np.float32)
    openings = gates(planes[0], per_step)
    for plane, out in enumerate(restored):
        _add_terms(out, planes, plane, per_step, weights[plane] @ openings)
    return restored


def inverse_steps(patches: np.ndarray, tile: Tile, step: float) -> np.ndarray:
    """One over the quantiser step, in each cell of a tile."""
    per_step = np.empty((tile.height // CELL, tile.width // CELL), np.float32)
    _paint(per_step, patches, 1 / (step * COARSENESS_FACTOR[patches[:, COARSENESS]]))
    return per_step


@kernel
def _paint(cells: np.ndarray, patches: np.ndarray, values: np.ndarray) -> None:
    for number in range(len(patches)):
        claim_cells(cells, patches[number], values[number])


def gates(first: np.ndarray, per_step: np.ndarray) -> np.ndarray:
    """For each square, three levels of activity times three directions: square rows × gates × square columns."""
    rows, columns = (cells * CELL // SQUARE for cells in per_step.shape)
    products = np.empty((3, rows, columns * SQUARE), np.float32)
    _gradient_products(products, first)
    sums = (products.reshape(-1, SQUARE) @ np.ones(SQUARE, np.float32)).reshape(3, rows, columns)
    xx, yy, xy = sums * enlarged((per_step / SQUARE) ** 2, CELL // SQUARE)
    energy = xx + yy + _FAINTEST
    activity = (np.log2(energy) / 2).clip(_ACTIVITIES[0], _ACTIVITIES[-1])
    levels = np.maximum(1 - np.abs(activity[:, None] - _ACTIVITIES[:, None]) / 2, 0)
    directions = np.stack([np.ones_like(energy), (xx - yy) / energy, 2 * xy / energy], axis=1)
    return (levels[:, :, None] * directions[:, None]).reshape(len(energy), GATES, -1)


def _add_products_twin(products: Any, first: Any) -> None:
    with products.shape[1].loop() as row, (products.shape[2] // CELL).loop() as cell:

        def sample(down: int, across: int) -> Any:
            return first.load(row * SQUARE + (MARGIN + down), cell * CELL + (MARGIN + across), lanes=CELL)

        gradients = [(sample(y, 1) - sample(y, -1), sample(y + 1, 0) - sample(y - 1, 0)) for y in range(SQUARE)]
        for index, (one, other) in enumerate(_PRODUCTS):
            products.store(index, row, cell * CELL, value=sum(pair[one] * pair[other] for pair in gradients))


@vector_twin(_add_products_twin)
def _add_products(products: np.ndarray, first: np.ndarray) -> None:
    down, across = (2 * slope[MARGIN:-MARGIN, MARGIN:-MARGIN] for slope in np.gradient(first))
    pair = across, down
    for out, (one, other) in zip(products, _PRODUCTS, strict=True):
        out[:] = (pair[one] * pair[other]).reshape(len(out), SQUARE, -1).sum(axis=1)


@kernel
def _gradient_products(products: np.ndarray, first: np.ndarray) -> None:
    """The products xx, yy and xy of the gradient's parts, each summed down the columns of a row of squares."""
    _add_products(products, first)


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
