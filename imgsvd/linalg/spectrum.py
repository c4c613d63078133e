"""A picture's singular values, and its energy, Σσ²: how much each rank leaves out, pooled over the colour channels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgsvd.linalg.approximation import dense_channel, product_strips
from imgsvd.linalg.krylov import leading_values
from imgsvd.linalg.side_by_side import side_by_side
from imgsvd.linalg.svd import Factors, signed
from imgsvd.picture import split_alpha

FEWEST_VALUES = 300  # of a picture that is too large for all of them
_LARGEST_DENSE_SIDE = 1500  # the smaller side, which is shorter than this in every picture of up to 2 megapixels
_FLOAT32_NOISE = 1e-4  # of σ₁: float32 gives a smaller value fewer than three digits


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The leading singular values of one or more matrices of one shape.

    Args:
        values: Matrices × count, strongest first.
        length: How many singular values each matrix has, which may be more than the count.
        beyond: The energy of those that are not among the values.

    Example:
        >>> Spectrum(np.array([[4.0, 3.0]]), 2).energies.tolist()
        [0.64, 1.0]
    """

    values: np.ndarray
    length: int
    beyond: float = 0.0

    @property
    def tails(self) -> np.ndarray:
        """Σσᵢ² over i > k, for k from 0 to the count: by Eckart and Young, the squared error at each rank.

        It is summed from the weak end, since subtracting from the whole energy would leave only rounding.
        """
        return np.append(np.square(self.values).sum(axis=0), self.beyond)[::-1].cumsum()[::-1]

    @property
    def errors(self) -> np.ndarray:
        """‖A − A_k‖ / ‖A‖, from rank 1 on."""
        tails = self.tails
        return np.sqrt(tails[1:] / (tails[0] or 1))

    @property
    def energies(self) -> np.ndarray:
        """The share of Σσ² that is kept, from rank 1 on."""
        tails = self.tails
        return 1 - tails[1:] / (tails[0] or 1)

    def rank_for(self, share: float) -> int | None:
        """The smallest rank that keeps this share of the energy, or None if it lies beyond the values."""
        tails = self.tails
        enough = tails[1:] <= (1 - share) * tails[0]
        return int(enough.argmax()) + 1 if enough.any() else None


def decompose_with_spectrum(pixels: np.ndarray, rank: int) -> tuple[list[Factors], Spectrum]:
    """The first `rank` components of each colour channel, and all their singular values or at least the first 300."""
    colour, _ = split_alpha(pixels)
    length = min(colour.shape[:2])
    rank = min(rank, length)
    channels = list(np.moveaxis(colour, 2, 0))
    found = list(side_by_side(lambda channel: _channel(channel, rank), channels, channels[0].size))
    factors = [channel_factors for channel_factors, _ in found]
    count = min(len(values) for _, values in found)
    values = np.array([values[:count] for _, values in found], np.float64)
    values[values <= _rounding(pixels) * values[:, :1]] = 0
    if count == length or not values[:, -1].any():
        return factors, Spectrum(values, length)
    beyond = residual_energy(pixels, factors, rank) - float(np.square(values[:, rank:]).sum())
    return factors, Spectrum(values, length, max(beyond, 0.0))


def residual_energy(pixels: np.ndarray, factors: Sequence[Factors], rank: int) -> float:
    """‖A − A_k‖², measured entry by entry before rounding."""
    colour, _ = split_alpha(pixels)
    energy = 0.0
    for channel, channel_factors in enumerate(factors):
        for rows, strip in product_strips(channel_factors, rank):
            strip -= colour[rows, :, channel]
            energy += float(np.vecdot(strip, strip).sum(dtype=np.float64))
    whole = sum(float(s @ s) for _, s, _ in factors)
    return energy if energy > _rounding(pixels) ** 2 * whole else 0.0


def _channel(channel: np.ndarray, rank: int) -> tuple[Factors, np.ndarray]:
    count = max(rank, FEWEST_VALUES)
    if min(channel.shape) > max(_LARGEST_DENSE_SIDE, 4 * count):
        for precision in (np.float32, np.float64) if channel.dtype == np.uint8 else (np.float64,):
            found = leading_values(channel.astype(precision), count, rank)
            if found is None:
                break
            u, values, vt = found
            if precision is np.float64 or values[-1] >= _FLOAT32_NOISE * values[0]:
                return signed(u, values[:rank], vt), values
    return dense_channel(channel, rank)


def _rounding(pixels: np.ndarray) -> float:
    """The share of σ₁ that float64 cannot tell from none."""
    return max(*pixels.shape, 100) * float(np.finfo(np.float64).eps)
