"""The restoration filter's weights, by least squares, rounded to what is worth its bits."""

import numpy as np

from imgsvd.codec.patch.encode.trellis import BIT_PRICE
from imgsvd.codec.patch.geometry import CELL
from imgsvd.codec.patch.restoration import GATES, MOST_LEVEL, gates
from imgsvd.codec.patch.terms import COLOUR_TERMS, FIRST_TERMS, MARGIN, SQUARE, TERM_COUNT, enlarged, term_values

_UNKNOWNS = TERM_COUNT * GATES
EQUATIONS = (_UNKNOWNS, _UNKNOWNS + 1)
_PRECISIONS = np.arange(8, 20)
_STRIP_CELLS = 600  # so that the terms stay in the processor's cache
_ZERO_BITS = 0.7  # roughly what a weight of 0 takes
_RIDGE = 20  # in squared steps: holds to zero the weights that the picture says little about


def moments(decoded: np.ndarray, original: np.ndarray, per_step: np.ndarray) -> np.ndarray:
    """Each plane's normal equations for one region, with errors counted in steps. `decoded` has a margin."""
    equations = np.zeros((len(decoded), *EQUATIONS))
    cells = max(_STRIP_CELLS // per_step.shape[1], 1)
    for row in range(0, len(per_step), cells):
        top, bottom = CELL * row, CELL * (row + cells)
        strip = decoded[:, top : bottom + 2 * MARGIN], original[:, top:bottom], per_step[row : row + cells]
        equations += _strip_moments(*strip)
    return equations


def _strip_moments(decoded: np.ndarray, original: np.ndarray, per_step: np.ndarray) -> np.ndarray:
    scale = enlarged(per_step, CELL // SQUARE).reshape(-1, 1)
    openings = gates(decoded[0], per_step).swapaxes(1, 2).reshape(-1, GATES) * scale
    pairs = (openings[:, :, None] * openings[:, None]).reshape(len(openings), -1)
    equations = np.empty((len(decoded), *EQUATIONS))
    for plane, error in enumerate(original - decoded[:, MARGIN:-MARGIN, MARGIN:-MARGIN]):
        terms = term_values(COLOUR_TERMS if plane else FIRST_TERMS, decoded[0], decoded[plane], per_step)
        # A square's samples share their gates, so their products are summed first, and gated once.
        squares = _by_square([*terms, error])
        products = squares[:, :-1] @ squares.swapaxes(1, 2)
        gram = (pairs.T @ products[..., :-1].reshape(len(pairs), -1)).reshape(GATES, GATES, TERM_COUNT, TERM_COUNT)
        equations[plane, :, :-1] = gram.transpose(2, 0, 3, 1).reshape(_UNKNOWNS, _UNKNOWNS)
        equations[plane, :, -1] = (products[..., -1].T @ (openings * scale)).ravel()
    return equations


def _by_square(maps: list[np.ndarray]) -> np.ndarray:
    """Squares × maps × samples. A square's rows move as single elements, which is several times faster."""
    row = np.dtype((np.void, SQUARE * maps[0].itemsize))
    down, across = (length // SQUARE for length in maps[0].shape)
    squares = np.empty((down, across, len(maps), SQUARE), row)
    for index, values in enumerate(maps):
        squares[:, :, index] = values.view(row).reshape(down, SQUARE, across).swapaxes(1, 2)
    return squares.view(maps[0].dtype).reshape(down * across, len(maps), -1)


def fit_levels(equations: np.ndarray) -> np.ndarray:
    """The levels, as `weights_of` takes them, for equations summed over the picture."""
    return np.array([_fit_plane(plane[:, :-1], plane[:, -1]) for plane in equations])


def _fit_plane(gram: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Round one weight at a time, and let the ones still to come make up for it; at several precisions at once."""
    # The trace's share covers float32's rounding, which could otherwise leave the matrix indefinite.
    upper = np.linalg.cholesky(gram + np.eye(_UNKNOWNS) * (_RIDGE + 1e-3 * np.diag(gram) + 1e-7 * np.trace(gram))).T
    wanted = np.tile(np.linalg.solve(upper.T, target), (len(_PRECISIONS), 1))
    unfiltered = wanted[0] @ wanted[0]
    if unfiltered < BIT_PRICE * _ZERO_BITS * _UNKNOWNS:
        return np.zeros(1 + _UNKNOWNS, np.int64)
    units = 2.0 ** (-_PRECISIONS / 2)
    levels = np.zeros(wanted.shape, np.int64)
    for index in reversed(range(_UNKNOWNS)):
        stride = upper[index, index] * units
        level = np.rint(wanted[:, index] / stride).clip(-MOST_LEVEL, MOST_LEVEL)
        level[wanted[:, index] ** 2 - (wanted[:, index] - level * stride) ** 2 < 2 * BIT_PRICE] = 0
        levels[:, index] = level
        wanted -= (level * units)[:, None] * upper[:, index]
    costs = (wanted**2).sum(axis=1) + BIT_PRICE * (_ZERO_BITS + 2 * np.log2(1 + np.abs(levels))).sum(axis=1)
    best = costs.argmin()
    return np.append(_PRECISIONS[best], levels[best]) * (costs[best] < unfiltered)
