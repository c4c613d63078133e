"""Low-rank approximation as a lecture gives it. Read this first: the other solvers do the same, only faster.

Every m×n matrix is a product A = UΣVᵀ. The columns of U and of V are orthonormal, and Σ is diagonal, with the
singular values σ₁ ≥ σ₂ ≥ … ≥ 0. So A is a sum of layers σᵢuᵢvᵢᵀ, strongest first. The first k layers add up to Aₖ,
and no matrix of rank k is closer to A (the theorem of Eckart and Young).
"""

import math

import numpy as np


def approximate(matrix: np.ndarray, k: int) -> np.ndarray:
    """Aₖ, the closest matrix of rank k: decompose, cut, and multiply again.

    >>> approximate(np.array([[3, 2, 2], [2, 3, -2]]), 1).round(9) + 0
    array([[2.5, 2.5, 0. ],
           [2.5, 2.5, 0. ]])
    """
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    return u[:, :k] @ np.diag(s[:k]) @ vt[:k]


def count_numbers(m: int, n: int, k: int) -> int:
    """How many numbers store Aₖ, where A needs mn. Each layer is a column of U, a singular value and a row of Vᵀ.

    >>> count_numbers(512, 512, 20), 512 * 512
    (20500, 262144)
    """
    return k * (m + 1 + n)


def frobenius_error(matrix: np.ndarray, k: int) -> float:
    """The root of the summed squares of A − Aₖ, predicted from the singular values that were cut: √(σₖ₊₁² + …).

    >>> frobenius_error(np.diag([12, 4, 3]), 1)
    5.0
    """
    s = np.linalg.svd(matrix, compute_uv=False)
    return math.hypot(*s[k:])


def spectral_error(matrix: np.ndarray, k: int) -> float:
    """The most that A − Aₖ stretches any vector. It is σₖ₊₁, the largest singular value that was cut.

    >>> spectral_error(np.diag([12, 4, 3]), 1)
    4.0
    """
    s = np.linalg.svd(matrix, compute_uv=False)
    return float(max(s[k:], default=0))
