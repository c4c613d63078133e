"""The job of `imgsvd svd`: the whole SVD of one small matrix, its subspaces, and the files that show them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from imgsvd.errors import Error
from imgsvd.linalg.svd import sign_rule, truncated_svd

SOMETIMES_WRITTEN = ("approximation.csv", "ellipse.png")
_MOST_COLUMNS = 4000  # the kernel of n columns may hold nearly n² numbers
_MOST_ENTRIES = _MOST_COLUMNS**2


class WholeSvd(NamedTuple):
    """The thin SVD of an m×n matrix. Past the rank, the singular values are 0. A basis has one vector a column."""

    u: np.ndarray
    s: np.ndarray
    vt: np.ndarray
    rank: int
    column_space: np.ndarray
    kernel: np.ndarray

    def results(self, k: int | None) -> dict[str, Any]:
        """Everything, under the names that --json gives it."""
        if k is None:
            return self._asdict()
        return self._asdict() | {
            "k": k,
            "approximation": (self.u[:, :k] * self.s[:k]) @ self.vt[:k],
            "frobenius_error": math.hypot(*self.s[k:]),
            "spectral_error": float(self.s[k:].max(initial=0)),
        }


def result_files(matrix: np.ndarray, results: dict[str, Any]) -> dict[str, Callable[[], bytes]]:
    """The name of each file that shows the results, and how to make it."""
    arrays = {name: value for name, value in results.items() if isinstance(value, np.ndarray)}
    files: dict[str, Callable[[], bytes]] = {f"{name}.csv": partial(_csv, value) for name, value in arrays.items()}
    if matrix.shape == (2, 2):
        from imgsvd.figures.ellipse import ellipse_figure
        from imgsvd.figures.style import figure_bytes

        files["ellipse.png"] = lambda: figure_bytes(ellipse_figure(matrix))
    return files


def check_size(matrix: np.ndarray) -> None:
    if matrix.ndim == 2 and (matrix.shape[1] > _MOST_COLUMNS or matrix.size > _MOST_ENTRIES):
        raise Error(
            f"the matrix is {len(matrix):,}×{matrix.shape[1]:,}, and the limits are {_MOST_COLUMNS:,} columns and "
            f"{_MOST_ENTRIES // 10**6} million entries; imgsvd.truncated_svd takes larger ones in Python"
        )


def whole_svd(matrix: np.ndarray, rank: int | None = None) -> WholeSvd:
    """Give the `rank` where it is known better than the matrix shows."""
    # As in NumPy's matrix_rank, what counts as rounding error depends on the precision that the entries came in.
    precision = np.finfo(np.float32 if matrix.dtype.name == "float32" else np.float64).eps
    matrix = matrix.astype(np.float64) if matrix.dtype.kind in "biuf" else matrix
    u, s, vt = truncated_svd(matrix, min(matrix.shape))
    if s[0] > 1e300:
        raise Error("the numbers are too large to work with; express them in other units")
    if rank is None:
        rank = int(np.count_nonzero(s > max(matrix.shape) * float(precision) * s[0]))
    s[rank:] = 0
    # The kernel is all that is orthogonal to the row space. A wide matrix's thin SVD lacks some of it, so we use QR.
    kernel = np.linalg.qr(vt[:rank].T, mode="complete").Q[:, rank:]
    return WholeSvd(u, s, vt, rank, u[:, :rank], kernel * sign_rule(kernel.T))


def _csv(matrix: np.ndarray) -> bytes:
    """Every digit and no header, so that any program reads it back as it was. A vector is one column."""
    rows = matrix.reshape(len(matrix), -1).tolist() if matrix.size else []
    return "".join(",".join(map(repr, row)) + "\r\n" for row in rows).encode()
