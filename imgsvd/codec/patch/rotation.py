"""Orthonormal matrices as a few small integers.

A matrix is stored as the reflections that carry each coordinate axis onto its row, one after another. Any integers
give an orthonormal matrix, a row that is near its axis gives zeros, and each row has the precision that it deserves.
"""

from typing import NamedTuple

import numpy as np

MOST_PRECISION = 24


class Rotation(NamedTuple):
    precisions: np.ndarray  # for each row but the last; 0 leaves the row as it is
    levels: np.ndarray  # size × size, of which the part above the diagonal is used

    def matrix(self) -> np.ndarray:
        rows = np.eye(len(self.levels))
        for index in np.flatnonzero(self.precisions):
            reflect(rows[index:], self.levels[index, index + 1 :] * slope_step(self.precisions[index]))
        return rows


def stored_entries(precisions: np.ndarray) -> np.ndarray:
    """Where the levels that a file holds are."""
    size = len(precisions) + 1
    return np.triu(np.ones((size, size), bool), 1) & (np.append(precisions, 0) > 0)[:, None]


def slope_step(precision: np.ndarray) -> np.ndarray:
    return 2.0 ** (-precision / 2)


def reflect(rows: np.ndarray, slopes: np.ndarray) -> None:
    normal = np.append(1, slopes)
    rows -= np.outer(2 * normal / (normal @ normal), normal @ rows)
    rows[0] *= -1
