"""The restoration filter's weights: fitted by least squares, then rounded to balance their bits against the error."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from imgsvd.codec.jit.kernels import inner, kernel, vector_twin
from imgsvd.codec.patch.encode.trellis import BIT_PRICE
from imgsvd.codec.patch.geometry import CELL
from imgsvd.codec.patch.restoration import (
    COLOUR_TERMS,
    FIRST_TERMS,
    GATES,
    MARGIN,
    MOST_LEVEL,
    SQUARE,
    TERM_COUNT,
    Term,
    each_term,
    enlarged,
    gates,
    term_values,
)

_UNKNOWNS = TERM_COUNT * GATES
EQUATIONS = (_UNKNOWNS, _UNKNOWNS + 1)
_PRECISIONS = np.arange(8, 20)
_STRIP_CELLS = 512  # so that the products stay in the processor's cache
_ZERO_BITS = 0.7  # roughly what a weight of 0 takes
_RIDGE = 20  # in squared steps: holds to zero the weights that the picture says little about


def _pairs(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of `count` things once, a row each, and a square table of the row in which any two are found."""
    first, second = np.triu_indices(count)
    table = np.empty((count, count), int)
    table[first, second] = table[second, first] = np.arange(len(first))
    return np.stack([first, second], axis=1), table


# The error counts as one more term, and a gate that is always open as one more gate.
_TERM_PAIRS, _TERM_PAIR = _pairs(TERM_COUNT + 1)
_GATE_PAIRS, _GATE_PAIR = _pairs(GATES + 1)


def moments(decoded: np.ndarray, original: np.ndarray, per_step: np.ndarray, every: int = 1) -> np.ndarray:
    """Each plane's normal equations for one region, with errors counted in steps. `decoded` has a margin.

    With `every` above 1, they are estimated from one strip in so many.
    """
    decoded, original, per_step = map(np.ascontiguousarray, (decoded, original, per_step))
    scale = enlarged(per_step, CELL // SQUARE)
    openings = np.concatenate([gates(decoded[0], per_step).swapaxes(0, 1) * scale, scale[None]])
    sums = np.zeros((len(decoded), len(_TERM_PAIRS), len(_GATE_PAIRS)))
    terms = np.empty((TERM_COUNT + 2, CELL, original.shape[2]), np.float32)
    cells = max(_STRIP_CELLS // every // per_step.shape[1], 1)
    rows = range(0, len(per_step), cells * every)
    for row in rows:
        # A square's samples share their gates, so their products are summed first, and gated once.
        strip = openings[:, CELL // SQUARE * row : CELL // SQUARE * (row + cells)].reshape(GATES + 1, -1)
        gate_products = strip[_GATE_PAIRS[:, 0]] * strip[_GATE_PAIRS[:, 1]]
        products = np.empty((len(_TERM_PAIRS), strip.shape[1]), np.float32)
        for plane in range(len(decoded)):
            _square_products(products, decoded, original, per_step, plane, row, terms)
            sums[plane] += products @ gate_products.T
    sums *= len(per_step) / sum(len(per_step[row : row + cells]) for row in rows)
    term, gate = np.append(np.indices((TERM_COUNT, GATES)).reshape(2, -1), [[TERM_COUNT], [GATES]], axis=1)
    return sums[:, _TERM_PAIR[term[:-1, None], term], _GATE_PAIR[gate[:-1, None], gate]]


def _terms_twin(table: list[Term], out: Any, first: Any, own: Any, per_step: Any) -> None:
    with out.shape[1].loop() as y, per_step.shape[1].loop() as cell:

        def sample(plane: int, down: int, across: int) -> Any:
            return (first, own)[plane].load(y + (MARGIN + down), cell * CELL + (MARGIN + across), lanes=CELL)

        for term, value in enumerate(each_term(table, sample, per_step.load(0, cell))):
            out.store(term, y, cell * CELL, value=value)


def _term_writer(table: list[Term]) -> Callable[..., None]:
    @vector_twin(partial(_terms_twin, table))
    def write(out: np.ndarray, first: np.ndarray, own: np.ndarray, per_step: np.ndarray) -> None:
        """The terms in the first row of cells."""
        out[:TERM_COUNT] = list(term_values(table, first, own, per_step[:1]))

    return write


_write_first_terms, _write_colour_terms = _term_writer(FIRST_TERMS), _term_writer(COLOUR_TERMS)


@kernel
def _square_products(
    products: np.ndarray,
    decoded: np.ndarray,
    original: np.ndarray,
    per_step: np.ndarray,
    plane: int,
    first_row: int,
    terms: np.ndarray,
) -> None:
    """For each pair of terms, their product summed over each square, in as many rows of cells as `products` holds."""
    width = original.shape[2]
    for line in range(products.shape[1] // (width // SQUARE)):
        top = CELL * first_row + SQUARE * line
        if top % CELL == 0:
            if plane:
                _write_colour_terms(terms, decoded[0, top:], decoded[plane, top:], per_step[top // CELL :])
            else:
                _write_first_terms(terms, decoded[0, top:], decoded[0, top:], per_step[top // CELL :])
        for y in range(top, top + SQUARE):
            for x in range(width):
                terms[TERM_COUNT, y % CELL, x] = original[plane, y, x] - decoded[plane, y + MARGIN, x + MARGIN]
        for pair in range(len(_TERM_PAIRS)):
            one, other = terms[_TERM_PAIRS[pair, 0], top % CELL :], terms[_TERM_PAIRS[pair, 1], top % CELL :]
            _sum_squares(products[pair, line * (width // SQUARE) :], one, other, terms[TERM_COUNT + 1, 0])


@inner
def _sum_squares(sums: np.ndarray, one: np.ndarray, other: np.ndarray, columns: np.ndarray) -> None:
    for x in range(len(columns)):
        columns[x] = (
            one[0, x] * other[0, x] + one[1, x] * other[1, x] + one[2, x] * other[2, x] + one[3, x] * other[3, x]
        )
    for x in range(len(columns) // SQUARE):
        sums[x] = columns[4 * x] + columns[4 * x + 1] + columns[4 * x + 2] + columns[4 * x + 3]


def fit_levels(equations: np.ndarray) -> np.ndarray:
    """The levels, as `weights_of` takes them, for equations summed over the picture."""
    return np.array([_fit_plane(plane[:, :-1], plane[:, -1]) for plane in equations])


def _fit_plane(gram: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Round one weight at a time, and let the ones still to come make up for it; at several precisions at once."""
    # The small multiple of the trace covers float32's rounding, which could otherwise leave the matrix indefinite.
    upper = np.linalg.cholesky(gram + np.eye(_UNKNOWNS) * (_RIDGE + 1e-3 * np.diag(gram) + 1e-7 * np.trace(gram))).T
    wanted = np.tile(np.linalg.solve(upper.T, target), (len(_PRECISIONS), 1))
    unfiltered = wanted[0] @ wanted[0]
    if unfiltered < BIT_PRICE * _ZERO_BITS * _UNKNOWNS:
        return np.zeros(1 + _UNKNOWNS, np.int64)
    levels = np.zeros(wanted.shape, np.int64)
    _round_in_turn(levels, wanted, np.ascontiguousarray(upper.T), 2.0 ** (-_PRECISIONS / 2))
    costs = (wanted**2).sum(axis=1) + BIT_PRICE * (_ZERO_BITS + 2 * np.log2(1 + np.abs(levels))).sum(axis=1)
    best = costs.argmin()
    return np.append(_PRECISIONS[best], levels[best]) * (costs[best] < unfiltered)


@kernel
def _round_in_turn(levels: np.ndarray, wanted: np.ndarray, lower: np.ndarray, units: np.ndarray) -> None:
    """Fill in the levels for each unit, from the last to the first. `wanted` is left holding what they miss."""
    for row in range(len(units)):
        for index in range(_UNKNOWNS - 1, -1, -1):
            value, stride = wanted[row, index], lower[index, index] * units[row]
            level = min(max(np.rint(value / stride), -MOST_LEVEL), MOST_LEVEL)
            if value * value - (value - level * stride) * (value - level * stride) >= 2 * BIT_PRICE:
                levels[row, index] = level
                for other in range(index + 1):
                    wanted[row, other] -= level * units[row] * lower[index, other]
