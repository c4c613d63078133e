"""Whole decompositions, what their singular values predict, and what is measured at a ladder of ranks."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from imgsvd.api.encode import encode_image
from imgsvd.codec.target import Target
from imgsvd.linalg.svd import Factors, truncated_svd
from imgsvd.model.picture import Picture, split_alpha
from imgsvd.parallel import usable_cores

# Dense where the slider is fine. A file's size is nearly linear between these.
_LADDER = (*range(1, 11), 12, 15, 20, 25, 30, 40, 50, 60, 80, 100, 150, 230, 350)


@dataclass(frozen=True)
class Spectrum:
    """What the singular values alone say of each rank from 0 to full, pooled over the channels."""

    energy: np.ndarray  # the share of Σσ² kept
    sigma_share: np.ndarray  # the share of Σσ kept
    error: np.ndarray  # ‖A − A_k‖ / ‖A‖, by Eckart and Young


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


def spectrum_of(channels: Sequence[Factors]) -> Spectrum:
    sigmas = np.array([factors.s for factors in channels])
    lost_energy = _share_left_out(sigmas**2)
    return Spectrum(1 - lost_energy, 1 - _share_left_out(sigmas), np.sqrt(lost_energy))


def _share_left_out(values: np.ndarray) -> np.ndarray:
    # Summed from the small end, so that a tiny remainder is not lost in the total's rounding.
    tails = np.append(np.cumsum(values.sum(axis=0)[::-1])[::-1], 0)
    return tails / (tails[0] or 1)


def measure_ladder(picture: Picture, channels: Sequence[Factors]) -> list[Rung]:
    """Write a real rank file, and subtract the rank-k matrix from the picture, at each rung up to full rank."""
    matrices = np.moveaxis(split_alpha(picture.pixels)[0], 2, 0).astype(float)
    size = np.linalg.norm(matrices) or 1
    full = len(channels[0].s)

    def measure(rank: int) -> Rung:
        residual = matrices - [layer_sum(factors, rank) for factors in channels]
        file = encode_image(picture, Target(rank=rank), decomposition=channels)
        return Rung(rank, len(file), float(np.linalg.norm(residual) / size))

    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(measure, [*(rank for rank in _LADDER if rank < full), full]))


def layer_sum(factors: Factors, rank: int) -> np.ndarray:
    """The rank-k matrix, before rounding."""
    return (factors.u[:, :rank] * factors.s[:rank]) @ factors.vt[:rank]
