"""Energy, Σσ²: how much of it each rank leaves out, pooled over a picture's colour channels."""

from collections.abc import Sequence

import numpy as np

from imgsvd.linalg.approximation import decompose, product_strips
from imgsvd.linalg.krylov import is_worthwhile
from imgsvd.linalg.svd import Factors
from imgsvd.picture import split_alpha


def residual_energy(pixels: np.ndarray, factors: Sequence[Factors], rank: int) -> float:
    """‖A − A_k‖², measured entry by entry before rounding. At rank 0 it is the whole energy."""
    colour, _ = split_alpha(pixels)
    energy = 0.0
    for channel, channel_factors in enumerate(factors):
        for rows, strip in product_strips(channel_factors, rank):
            strip -= colour[rows, :, channel]
            energy += float(np.square(strip, out=strip).sum(dtype=np.float64))
    whole = sum(float(s @ s) for _, s, _ in factors)
    return energy if energy > _rounding_share(pixels) * whole else 0.0


def tail_energies(pixels: np.ndarray, factors: Sequence[Factors]) -> np.ndarray:
    """Σσᵢ² over i > k, for k from 0 to the factors' rank: by Eckart and Young, the squared error at each rank.

    It is summed from the weak end, since subtracting from the whole energy would leave only rounding.
    """
    energies = np.sum([s.astype(np.float64) ** 2 for _, s, _ in factors], axis=0)
    tails = np.append(energies, residual_energy(pixels, factors, len(energies)))[::-1].cumsum()[::-1]
    return np.where(tails > _rounding_share(pixels) * tails[0], tails, 0.0)


def decompose_for_energy(pixels: np.ndarray, share: float, least_rank: int) -> tuple[list[Factors], int]:
    """Factors of at least `least_rank` components, and among them the smallest rank that keeps `share` of Σσ²."""
    rank = least_rank
    while True:
        # Where the dense solver would run, it finds every component for the same price.
        factors = decompose(pixels, rank if is_worthwhile(pixels.shape[:2], rank) else min(pixels.shape[:2]))
        tails = tail_energies(pixels, factors)
        enough = tails[1:] <= (1 - share) * tails[0]
        if enough.any():
            return factors, int(enough.argmax()) + 1
        rank *= 2


def _rounding_share(pixels: np.ndarray) -> float:
    """The share of the energy that float64 cannot tell from none."""
    return (max(*pixels.shape, 100) * float(np.finfo(np.float64).eps)) ** 2
