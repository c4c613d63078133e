"""The textbook SVD of a stack: of the matrix with a row for each frame and colour, with no means taken off."""

import numpy as np

from imgsvd.codec.stack.matrix import gram_matrix, rows_of, strips, strongest_first
from imgsvd.codec.stack.mixing import MOST_ENTRIES
from imgsvd.errors import Error
from imgsvd.linalg.svd import sign_rule
from imgsvd.model.stack import with_channels

_LARGEST_GRAM = 1024  # rows; beyond this, its eigenvectors take longer than an iteration for the first few
_IMPRECISE = 1e-6  # of the first energy. Smaller ones, as under a large offset, are found again without the first
_SPARE_VECTORS, _MOST_ROUNDS, _SETTLED = 10, 30, 1e-3


def matrix_shape(pixels: np.ndarray) -> tuple[int, int]:
    frames, height, width, channels = with_channels(pixels).shape
    return frames * channels, height * width


def check_entries(rows: int, rank: int) -> None:
    if (entries := rows * (rank + 1)) > MOST_ENTRIES:
        raise Error(f"rank {rank} takes {entries:,} weights, over the limit of {MOST_ENTRIES:,}; choose a lower rank")


def decompose_stack(pixels: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """The first left singular vectors of a stack and its singular values, without a copy of it in floats.

    Args:
        pixels: N×H×W or N×H×W×3 samples. Row `frame × C + channel` of the matrix is that plane's pixels.
        rank: How many vectors to give, up to the matrix's smaller side.

    Returns:
        u, which is N·C × rank, and the singular values: all of them up to 1,024 rows, and otherwise `rank` of them.

    Example:
        >>> ramp = np.arange(4, dtype=np.uint8).reshape(2, 2)
        >>> u, s = decompose_stack(np.stack([3 * ramp, 4 * ramp]), 1)
        >>> u.ravel().round(3).tolist(), round(float(s[0] ** 2))
        ([0.6, 0.8], 350)
    """
    frames, (rows, columns) = with_channels(pixels), matrix_shape(pixels)
    check_entries(rows, rank)
    if rows <= _LARGEST_GRAM:
        energies, vectors = strongest_first(gram_matrix(frames))
        if rows > 1 and energies[1] < _IMPRECISE * energies[0]:
            parts = (vectors[:, 1:].T @ rows_of(frames[:, *strip.area], np.float64) for strip in strips(frames))
            energies[1:], turn = strongest_first(np.asarray(sum(part @ part.T for part in parts)))
            vectors[:, 1:] = vectors[:, 1:] @ turn
        energies = energies[:columns]
    else:
        energies, vectors = _subspace_iteration(frames, rank)
    u = vectors[:, :rank]
    return u * sign_rule(u.T), np.sqrt(energies)


def _subspace_iteration(frames: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Multiply a few vectors by A Aᵀ again and again, until the error that they leave has stopped falling."""
    rows, columns = matrix_shape(frames)
    count = min(rank + max(rank // 2, _SPARE_VECTORS), rows, columns)
    product, left_out = np.random.default_rng(0).standard_normal((rows, count)), np.inf
    for _ in range(_MOST_ROUNDS):
        basis, product, total = np.linalg.qr(product)[0], np.zeros((rows, count)), 0.0
        for strip in strips(frames):
            part = rows_of(frames[:, *strip.area], np.float64)
            product += part @ (part.T @ basis)
            total += float(np.einsum("ij,ij", part, part))
        energies, turn = strongest_first(basis.T @ product)
        before, left_out = left_out, total - energies[:rank].sum()
        if before - left_out <= _SETTLED * max(left_out, 1e-10 * total):
            break
    return energies[:rank], basis @ turn
