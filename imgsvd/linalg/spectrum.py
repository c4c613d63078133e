"""A picture's singular values, and its energy, Σσ²: how much each rank leaves out, pooled over the colour channels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from imgsvd.linalg.approximation import decompose_blocks, dense_channel, product_strips, rounded_for
from imgsvd.linalg.krylov import leading_values
from imgsvd.linalg.scheme import TO_RGB, Scheme
from imgsvd.linalg.svd import Factors, signed
from imgsvd.model.picture import split_alpha
from imgsvd.parallel import side_by_side

FEWEST_VALUES = 300  # how many singular values to find, if a picture is too large to find them all
_LARGEST_DENSE_SIDE = 1500  # the smaller side, which is shorter than this in every picture of up to 2 megapixels
_FLOAT32_NOISE = 1e-4  # of σ₁: float32 gives a smaller value fewer than three digits


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The leading singular values of the matrices of a picture or a stack. Its curves start at rank 1.

    Args:
        per_matrix: Channels × blocks × count, strongest first. Without blocks, each channel is one.
        scheme: What the matrices are.
        beyond: The energy of the singular values that are not among these.
        rgb_tails: With a chroma rank, the squared errors in RGB, which do not follow from the singular values.

    Example:
        >>> Spectrum(np.array([[[4.0, 3.0]]]), Scheme(2, 2)).energies.tolist()
        [0.64, 1.0]
    """

    per_matrix: np.ndarray
    scheme: Scheme
    beyond: float = 0.0
    rgb_tails: np.ndarray | None = None

    @cached_property
    def values(self) -> np.ndarray:
        """Channels × count. With blocks, each is the root mean square over them."""
        return np.sqrt(np.square(self.per_matrix).mean(axis=1)) if self.scheme.block else self.per_matrix[:, 0]

    @property
    def count(self) -> int:
        return int(self.per_matrix.shape[2])

    @property
    def length(self) -> int:
        """How many singular values a matrix has, which may be more than the count."""
        return min(self.scheme.matrix_shape)

    @cached_property
    def tails(self) -> np.ndarray:
        """Σσᵢ² over i > k, for k from 0 to the count: by Eckart and Young, the squared error at each rank.

        It is summed from the smallest value up, since subtracting from the whole energy would lose the small ones.
        """
        if self.rgb_tails is not None:
            return self.rgb_tails
        return np.append(np.square(self.per_matrix).sum(axis=(0, 1)), self.beyond)[::-1].cumsum()[::-1]

    @property
    def errors(self) -> np.ndarray:
        """‖A − A_k‖ / ‖A‖ in the Frobenius norm."""
        return np.sqrt(self.tails[1:] / (self.tails[0] or 1))

    def relative_errors(self, norm: Literal["fro", 2]) -> np.ndarray:
        """‖A − A_k‖ / ‖A‖ in either norm. Several channels count as the diagonal blocks of one matrix."""
        return self.spectral_errors / (self.per_matrix.max() or 1) if norm == 2 else self.errors

    @property
    def energies(self) -> np.ndarray:
        """The share of Σσ² that is kept."""
        return 1 - self.tails[1:] / (self.tails[0] or 1)

    @property
    def sigma_shares(self) -> np.ndarray:
        """The share of Σσ that is kept. It is NaN unless all the singular values are known."""
        sums = self.per_matrix.sum(axis=1).cumsum(axis=1)
        kept, whole = np.take_along_axis(sums, self._channel_ranks - 1, 1).sum(axis=0), sums[:, -1].sum()
        return np.full(self.count, np.nan) if self.beyond else 1 - (whole - kept) / (whole or 1)

    @property
    def spectral_errors(self) -> np.ndarray:
        """σₖ₊₁, the largest over the matrices. It is NaN where that value is not known."""
        largest = np.pad(self.per_matrix.max(axis=1), ((0, 0), (0, 1)), constant_values=np.nan if self.beyond else 0)
        return np.asarray(np.take_along_axis(largest, self._channel_ranks, 1).max(axis=0))

    def rank_within(self, squared_error: float) -> int | None:
        """The smallest rank with at most this squared error, or None if more singular values are needed."""
        enough = self.tails[1:] <= squared_error
        return int(enough.argmax()) + 1 if enough.any() else None

    @property
    def _channel_ranks(self) -> np.ndarray:
        return np.transpose([self.scheme.ranks(rank) for rank in range(1, self.count + 1)])


def decompose_with_spectrum(
    pixels: np.ndarray, rank: int, scheme: Scheme | None = None
) -> tuple[list[Factors], Spectrum]:
    """At least `rank` components of each channel, and all their singular values or at least the first 300."""
    scheme = scheme or Scheme.of(pixels)
    colour, length = split_alpha(pixels)[0], min(scheme.matrix_shape)
    if scheme.chroma_rank:  # its errors are computed from the vectors, so every singular value needs them
        rank = max(rank, FEWEST_VALUES) if _is_large(scheme.matrix_shape, rank) else length
    rank = min(rank, length)

    def solve(plane: np.ndarray) -> tuple[Factors, np.ndarray]:
        return decompose_blocks(scheme.blocks(plane), rank) if scheme.block else _channel(plane, rank)

    found = list(side_by_side(solve, scheme.planes(colour), scheme.height * scheme.width))
    factors = [channel_factors for channel_factors, _ in found]
    count = rank if scheme.chroma_rank else min(values.shape[-1] for _, values in found)
    values = np.array([values[..., :count].reshape(-1, count) for _, values in found], np.float64)
    values[values <= _rounding(pixels) * values.max()] = 0
    spectrum = Spectrum(values, scheme)
    if count < length and values[..., -1].any():
        # Each channel's error at this rank is the energy of its later singular values, found or not.
        planes = zip(scheme.planes(colour), factors, strict=True)
        left_out = sum(residual_energy(plane, [each], rank) for plane, each in planes)
        spectrum = replace(spectrum, beyond=max(left_out - float(np.square(values[..., rank:]).sum()), 0.0))
    if scheme.chroma_rank:
        spectrum = replace(spectrum, rgb_tails=_rgb_tails(colour, factors, spectrum))
    return factors, spectrum


def residual_energy(
    pixels: np.ndarray,
    factors: Sequence[Factors],
    rank: int,
    scheme: Scheme | None = None,
    out: np.ndarray | None = None,
) -> float:
    """‖A − A_k‖², measured entry by entry before rounding. On the way, `out` is filled with what `rebuild` gives."""
    colour, _ = split_alpha(pixels)
    energy = 0.0
    for rows, strips in product_strips(factors, rank, scheme or Scheme.of(pixels)):
        for channel, strip in enumerate(strips):
            error = strip - colour[rows, :, channel]
            energy += float(np.vecdot(error, error).sum(dtype=np.float64))
            if out is not None:
                out[rows, :, channel] = rounded_for(out, strip)
    whole = sum(float(np.vdot(s, s)) for _, s, _ in factors)
    return energy if energy > _rounding(pixels) ** 2 * whole else 0.0


def _rgb_tails(colour: np.ndarray, factors: Sequence[Factors], spectrum: Spectrum) -> np.ndarray:
    """‖A − A_k‖² in R, G and B for k from 0, where the factors are of Y, Cb and Cr.

    Those three are not at right angles in RGB, so their errors do not simply add. A_k is a sum of layers, each a colour
    times σuvᵀ, and ‖A − ΣL‖² = ‖A‖² − 2 Σ⟨A, L⟩ + ΣΣ⟨L, L′⟩.
    """
    ranks = spectrum.scheme.ranks(spectrum.count)
    us = np.hstack([u[:, :rank] * s[:rank] for (u, s, _), rank in zip(factors, ranks, strict=True)], dtype=np.float64)
    vt = np.vstack([vt[:rank] for (_, _, vt), rank in zip(factors, ranks, strict=True)], dtype=np.float64)
    colours = np.repeat(TO_RGB, ranks, axis=1)
    whole, with_picture = 0.0, np.zeros(len(vt))
    for channel, weights in enumerate(colours):
        plane = colour[..., channel].astype(np.float64)
        whole += float(np.vdot(plane, plane))
        with_picture += weights * np.vecdot(us.T @ plane, vt)
    with_each_other = (colours.T @ colours) * (us.T @ us) * (vt @ vt.T)
    is_kept = np.concatenate([np.arange(rank) for rank in ranks]) < np.arange(spectrum.count + 1)[:, None]
    tails = whole - 2 * is_kept @ with_picture + np.vecdot(is_kept @ with_each_other, is_kept)
    return np.where(np.append(1, spectrum.spectral_errors) == 0, 0, tails.clip(0))


def _channel(channel: np.ndarray, rank: int) -> tuple[Factors, np.ndarray]:
    if _is_large(channel.shape, rank):
        for precision in (np.float32, np.float64) if channel.dtype == np.uint8 else (np.float64,):
            found = leading_values(channel.astype(precision), max(rank, FEWEST_VALUES), rank)
            if found is None:
                break
            u, values, vt = found
            if precision is np.float64 or values[-1] >= _FLOAT32_NOISE * values[0]:
                return signed(u, values[:rank], vt), values
    if channel.dtype.kind == "u":
        return dense_channel(channel, rank)
    u, values, vt = np.linalg.svd(channel, full_matrices=False)
    return signed(u[:, :rank], values[:rank], vt[:rank]), values


def _is_large(shape: tuple[int, ...], rank: int) -> bool:
    """Whether finding only the leading singular values saves much time."""
    return min(shape) > max(_LARGEST_DENSE_SIDE, 4 * max(rank, FEWEST_VALUES))


def _rounding(pixels: np.ndarray) -> float:
    """The share of σ₁ below which a singular value is only float64's rounding error."""
    return max(*pixels.shape, 100) * float(np.finfo(np.float64).eps)
