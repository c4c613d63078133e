"""The truncated singular value decomposition of any real matrix."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.errors import Error
from imgsvd.linalg.krylov import block_krylov, is_worthwhile
from imgsvd.linalg.rank import resolve_ranks


class Factors(NamedTuple):
    """A ≈ (u * s) @ vt, strongest component first.

    Args:
        u: m×k, with orthonormal columns.
        s: The k singular values.
        vt: k×n, with orthonormal rows.

    Example:
        >>> u, s, vt = truncated_svd([[1, 2], [2, 4]], 1)
        >>> ((u * s) @ vt).round(9).tolist()
        [[1.0, 2.0], [2.0, 4.0]]
    """

    u: np.ndarray
    s: np.ndarray
    vt: np.ndarray


def truncated_svd(matrix: ArrayLike, rank: int) -> Factors:
    """The strongest components of a matrix. The result is the same on every run.

    Args:
        matrix: m×n real numbers. A float32 matrix gives float32 factors, whose squared error is within about 0.05%
            of the least possible. Any other gives float64 factors, to float64 accuracy.
        rank: k, how many components. A rank above min(m, n) becomes that, with a warning.

    Returns:
        u (m×k), s (k) and vt (k×n). Each row of vt has its largest entry positive.

    Example:
        >>> u, s, vt = truncated_svd([[3, 0], [0, 4], [0, 0]], 1)
        >>> u.shape, s.tolist(), vt.shape
        ((3, 1), [4.0], (1, 2))
    """
    values = _as_matrix(matrix)
    rank = rank_that_fits(rank, values.shape)
    single = values.dtype == np.float32
    return solve(values, rank, np.float32 if single else np.float64, exact_vectors=not single)


def rank_that_fits(rank: int, shape: tuple[int, ...]) -> int:
    """Check a caller's rank, and warn if it has to be lowered to the smaller side."""
    (fitted,), notices = resolve_ranks([rank], shape)
    for notice in notices:
        warnings.warn(notice, stacklevel=3)
    return fitted


def solve(matrix: np.ndarray, rank: int, precision: type[np.floating], *, exact_vectors: bool) -> Factors:
    """Choose a solver for a checked matrix and rank. `block_krylov` explains `exact_vectors`."""
    found = None
    if is_worthwhile(matrix.shape, rank):
        found = block_krylov(matrix.astype(precision, copy=False), rank, exact_vectors=exact_vectors)
    return signed(*(found or _lapack(matrix, rank)))


def signed(u: np.ndarray, s: np.ndarray, vt: np.ndarray) -> Factors:
    """The same factors, with the signs that `sign_rule` gives the rows of vt."""
    signs = sign_rule(vt)
    return Factors(u * signs, s, vt * signs[:, None])


def sign_rule(rows: np.ndarray) -> np.ndarray:
    """For each row, the ±1 that makes its largest entry positive.

    The first entry wins a near-tie, so that rounding cannot flip a vector such as (1, −1)/√2.
    """
    sizes = np.abs(rows)
    near_largest = sizes >= sizes.max(axis=1, keepdims=True) * (1 - np.sqrt(np.finfo(rows.dtype).eps))
    leaders = rows[np.arange(len(rows)), near_largest.argmax(axis=1)]
    return np.where(leaders < 0, -1, 1).astype(rows.dtype)


def _lapack(matrix: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    finite = np.isfinite(matrix)
    if not finite.all():
        row, column = np.unravel_index(finite.argmin(), matrix.shape)
        raise Error(
            f"the matrix holds {matrix[row, column]} at row {row}, column {column} (counting from 0); "
            "replace or remove it"
        )
    precision = np.float32 if matrix.dtype == np.float32 else np.float64
    u, s, vt = np.linalg.svd(matrix.astype(precision, copy=False), full_matrices=False)
    return u[:, :rank], s[:rank], vt[:rank]


def _as_matrix(matrix: ArrayLike) -> np.ndarray:
    if np.ma.is_masked(matrix):
        raise Error("the matrix has masked entries; fill or remove them")
    try:
        values = np.asarray(matrix)
    except ValueError:
        raise Error("the matrix's rows must all have the same length") from None
    if values.dtype.kind not in "biuf":
        raise Error(f"the matrix must hold real numbers, not {values.dtype}")
    if values.ndim != 2 or values.size == 0:
        raise Error(f"a matrix has two dimensions and at least one entry, but the shape is {values.shape}")
    return values
