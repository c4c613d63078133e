"""A picture's whole SVD, and the real errors and file sizes at a ladder of ranks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgsvd.api.encode import encode_image
from imgsvd.codec.target import Target
from imgsvd.linalg.svd import Factors, truncated_svd
from imgsvd.model.picture import Picture, split_alpha
from imgsvd.parallel import thread_pool

# Closest at the low ranks, as on the slider. A file's size is nearly linear between these.
_LADDER = (*range(1, 11), 12, 15, 20, 25, 30, 40, 50, 60, 80, 100, 150, 230, 350)


@dataclass(frozen=True)
class Rung:
    """What was measured at one rank."""

    rank: int
    file_bytes: int
    error: float  # ‖A − A_k‖ / ‖A‖, by subtraction


def all_factors(matrix: np.ndarray) -> Factors:
    """The whole SVD. Past the matrix's rank LAPACK gives rounding noise and arbitrary vectors; here those are zero."""
    u, s, vt = truncated_svd(matrix, min(matrix.shape))
    real = s > s[0] * max(matrix.shape) * np.finfo(s.dtype).eps
    return Factors(u * real, s * real, vt * real[:, None])


def measure_ladder(picture: Picture, channels: Sequence[Factors]) -> list[Rung]:
    """Write a real rank file, and subtract the rank-k matrix from the picture, at each rung up to full rank."""
    matrices = np.moveaxis(split_alpha(picture.pixels)[0], 2, 0).astype(float)
    size = np.linalg.norm(matrices) or 1
    full = len(channels[0].s)

    def measure(rank: int) -> Rung:
        residual = matrices - [layer_sum(factors, rank) for factors in channels]
        file = encode_image(picture, Target(rank=rank), decomposition=channels)
        return Rung(rank, len(file), float(np.linalg.norm(residual) / size))

    with thread_pool(None) as parallel_map:
        return parallel_map(measure, [*(rank for rank in _LADDER if rank < full), full])


def layer_sum(factors: Factors, rank: int) -> np.ndarray:
    """The rank-k matrix, before rounding."""
    return (factors.u[:, :rank] * factors.s[:rank]) @ factors.vt[:rank]
