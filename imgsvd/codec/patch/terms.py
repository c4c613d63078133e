"""The restoration filter's twelve terms, and their weighted sum.

A term looks at two opposite neighbours of a sample. It adds up their differences from the sample in a source plane,
each faded out as the difference in a guide plane grows, so that it can smooth along an edge without crossing it.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from imgsvd.codec.jit.kernels import kernel, vector_twin
from imgsvd.codec.patch.geometry import CELL

MARGIN = 4
MOST_CHANGE = 2  # in steps: a filter that was fitted on a sample cannot do much harm where the picture is unlike it
SQUARE = 4  # the side of the squares that share weights
FIRST, OWN = range(2)  # planes
LANES = 2 * CELL  # samples that are filtered at once


class Term(NamedTuple):
    down: int
    across: int
    source: int
    guide: int
    fade: float  # for each quantiser step of difference


_PAIRS = [(0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0), (3, 3), (3, -3)]
FIRST_TERMS = [Term(*pair, FIRST, FIRST, fade) for fade in (0, 0.375) for pair in _PAIRS[:6]]
COLOUR_TERMS = [
    *(Term(*pair, source, source, 0) for source in (OWN, FIRST) for pair in _PAIRS[:2]),
    *(Term(*pair, OWN, OWN, 0.375) for pair in _PAIRS[4:6]),
    *(Term(*pair, OWN, FIRST, 0.5) for pair in _PAIRS[2:]),
]
TERM_COUNT = len(FIRST_TERMS)


def enlarged(values: np.ndarray, factor: int) -> np.ndarray:
    return values.repeat(factor, axis=0).repeat(factor, axis=1)


def each_term(table: list[Term], sample: Callable[[int, int, int], Any], per_step: Any) -> Iterator[Any]:
    """Each term, on whatever `sample(plane, down, across)` gives: arrays, or vectors in a kernel."""
    for down, across, source, guide, fade in table:
        parts = []
        for offset in ((down, across), (-down, -across)):
            part = sample(source, *offset) - sample(source, 0, 0)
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
def add_terms(out: np.ndarray, planes: np.ndarray, plane: int, per_step: np.ndarray, weights: np.ndarray) -> None:
    """Set `out` to a plane, less its margin, plus its terms. Its width is a multiple of `LANES`.

    `weights` is square rows × terms × square columns.
    """
    if plane:
        _add_colour_terms(out, planes[0], planes[plane], per_step, weights)
    else:
        _add_first_terms(out, planes[0], planes[0], per_step, weights)
