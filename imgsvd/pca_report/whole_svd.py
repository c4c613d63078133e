"""All that the SVD says of one small matrix, for `imgsvd svd`."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from imgsvd.errors import Error
from imgsvd.linalg.svd import truncated_svd
from imgsvd.pca_report.subspaces import kernel_of

_MOST_COLUMNS = 4000  # the kernel of n columns may hold nearly n² numbers
_MOST_ENTRIES = _MOST_COLUMNS**2


@dataclass(frozen=True, eq=False)
class WholeSvd:
    """The thin SVD of an m×n matrix. A singular value that is only rounding error is 0."""

    matrix: np.ndarray
    u: np.ndarray
    s: np.ndarray
    vt: np.ndarray

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.s))

    def results(self, k: int | None) -> dict[str, Any]:
        """Everything, under the names that --json gives it. A basis has one vector a column."""
        u, s, vt, rank = self.u, self.s, self.vt, self.rank
        results = {"u": u, "s": s, "vt": vt, "rank": rank, "column_space": u[:, :rank], "kernel": kernel_of(vt[:rank])}
        if k is None:
            return results
        return results | {
            "k": k,
            "approximation": (u[:, :k] * s[:k]) @ vt[:k],
            "frobenius_error": math.hypot(*s[k:]),
            "spectral_error": float(s[k:].max(initial=0)),
        }


def whole_svd(matrix: np.ndarray) -> WholeSvd:
    if matrix.ndim == 2 and (matrix.shape[1] > _MOST_COLUMNS or matrix.size > _MOST_ENTRIES):
        raise Error(
            f"the matrix is {len(matrix):,}×{matrix.shape[1]:,}, and the limits are {_MOST_COLUMNS:,} columns and "
            f"{_MOST_ENTRIES // 10**6} million entries; imgsvd.truncated_svd takes larger ones in Python"
        )
    # As in NumPy's matrix_rank, what counts as rounding error depends on the precision that the entries came in.
    precision = np.finfo(np.float32 if matrix.dtype.name == "float32" else np.float64).eps
    matrix = matrix.astype(np.float64) if matrix.dtype.kind in "biuf" else matrix
    u, s, vt = truncated_svd(matrix, min(matrix.shape))
    if s[0] > 1e300:
        raise Error("the numbers are too large to work with; express them in other units")
    return WholeSvd(matrix, u, np.where(s > max(matrix.shape) * float(precision) * s[0], s, 0), vt)


def matrix_csv(matrix: np.ndarray) -> bytes:
    """Every digit and no header, so that any program reads it back as it was. A vector is one column."""
    rows = matrix.reshape(len(matrix), -1).tolist() if matrix.size else []
    return "".join(",".join(map(repr, row)) + "\r\n" for row in rows).encode()
