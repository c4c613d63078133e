"""The rank, column space and kernel of a small matrix."""

from typing import NamedTuple

import numpy as np

from imgsvd.linalg.pca import numerical_rank
from imgsvd.linalg.svd import sign_rule, truncated_svd


class Subspaces(NamedTuple):
    rank: int
    column_space: np.ndarray  # m×rank, orthonormal columns
    kernel: np.ndarray  # n×(n − rank), orthonormal columns


def subspaces(matrix: np.ndarray, rank: int | None = None) -> Subspaces:
    """Orthonormal bases from the SVD of an m×n matrix. Give `rank` where it is known better than the matrix shows."""
    u, s, vt = truncated_svd(matrix, min(matrix.shape))
    if rank is None:
        rank = numerical_rank(s, vt, np.abs(matrix).max(axis=0), len(matrix))
    return Subspaces(rank, u[:, :rank], kernel_of(vt[:rank]))


def kernel_of(row_space: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span all that is orthogonal to these rows. The thin SVD of a wide matrix lacks some."""
    kernel = np.linalg.qr(row_space.T, mode="complete").Q[:, len(row_space) :]
    return kernel * sign_rule(kernel.T)
