"""Orthonormal matrices as a few small integers.

A matrix is stored as the reflections that carry each coordinate axis onto its row, one after another. Any integers
give an orthonormal matrix, a row that is near its axis gives zeros, and each row has the precision that it deserves.
"""

from typing import NamedTuple

import numpy as np

MOST_PRECISION = 24
# Roughly what it takes to store a row at all, a zero in it, and a level of 1.
_ROW_BITS, _ZERO_BITS, _LEVEL_BITS = 14, 0.5, 6


class Rotation(NamedTuple):
    precisions: np.ndarray  # for each row but the last; 0 leaves the row as it is
    levels: np.ndarray  # size × size, of which the part above the diagonal is used

    def matrix(self) -> np.ndarray:
        rows = np.eye(len(self.levels))
        for index in np.flatnonzero(self.precisions):
            _reflect(rows[index:], self.levels[index, index + 1 :] * _step(self.precisions[index]))
        return rows


def stored_entries(precisions: np.ndarray) -> np.ndarray:
    """Where the levels that a file holds are."""
    size = len(precisions) + 1
    return np.triu(np.ones((size, size), bool), 1) & (np.append(precisions, 0) > 0)[:, None]


def approximate_rotation(target: np.ndarray, stakes: np.ndarray) -> Rotation:
    """The rotation nearest to `target` that is worth its bits.

    Turning row i toward row j by an angle θ wastes about `stakes[i, j]` × θ² bits in the coefficients.
    """
    size = len(target)
    rotation = Rotation(np.zeros(size - 1, np.int64), np.zeros((size, size), np.int64))
    rows = np.eye(size)
    candidates = np.arange(1, MOST_PRECISION + 1)
    steps = _step(candidates)[:, None]
    for index in np.flatnonzero(stakes[:-1].any(axis=1)):
        wanted = rows[index:] @ target[index]
        slopes = np.copysign(1, wanted[0]) * wanted[1:] / (np.linalg.norm(wanted) + abs(wanted[0]) + 1e-12)
        stake = 4 * stakes[index, index + 1 :]  # a slope is half an angle
        dropped = stake * slopes**2
        if dropped.sum() < _ROW_BITS + _LEVEL_BITS:
            continue
        levels = np.rint(slopes / steps)
        costs = stake * (slopes - levels * steps) ** 2 + _LEVEL_BITS + 1.5 * np.log2(np.maximum(np.abs(levels), 1))
        totals = np.minimum(costs, dropped + _ZERO_BITS).sum(axis=1) + _ROW_BITS
        best = int(totals.argmin())
        if totals[best] < dropped.sum():
            rotation.precisions[index] = candidates[best]
            rotation.levels[index, index + 1 :] = np.where(costs[best] < dropped + _ZERO_BITS, levels[best], 0)
            _reflect(rows[index:], rotation.levels[index, index + 1 :] * steps[best])
    return rotation


def _step(precision: np.ndarray) -> np.ndarray:
    return 2.0 ** (-precision / 2)


def _reflect(rows: np.ndarray, slopes: np.ndarray) -> None:
    normal = np.append(1, slopes)
    rows -= np.outer(2 * normal / (normal @ normal), normal @ rows)
    rows[0] *= -1
