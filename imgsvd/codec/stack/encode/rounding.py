"""Vectors to levels, each at the precision that it deserves and in the form that stores it best."""

import numpy as np

from imgsvd.codec.cosine import cosine_basis, to_cosine
from imgsvd.codec.patch.encode.trellis import BIT_PRICE
from imgsvd.codec.stack.groups import COSINES, DELTAS, MOST_COSINE_FRAMES, MOST_PRECISION, PLAIN, Vectors

_COARSENESS = 1.25  # than the rule below gives, which measures a little better
_ROUNDING = 0.4  # under a half, since a smaller level takes fewer bits
_LEAST_STAKE = 4  # for each row: keeps the vectors near enough to orthonormal
_LARGEST_LEVEL = 2.0**40
_VECTOR_BITS = 24  # for its precision, form and guide, and the start and end of its component's stream


def round_vectors(vectors: np.ndarray, stakes: np.ndarray, channels: int) -> tuple[Vectors, np.ndarray]:
    """Count × rows vectors as a file holds them, and about what each costs: its bits, and its error in bits.

    An error e in an entry adds about its vector's stake × e² squared steps of error to the frames.
    A spacing δ adds stake × δ² / 12 and takes −log2(δ) bits, and the sum of the two is least at the one chosen here.
    """
    count, rows = vectors.shape
    by_colour = (vectors.reshape(count, rows // channels, channels) @ cosine_basis(channels).T).swapaxes(1, 2)
    stakes = np.maximum(stakes, _LEAST_STAKE * rows)
    spacings = _COARSENESS * np.sqrt(6 * BIT_PRICE / np.log(2) / stakes)
    spacings = np.maximum(spacings, np.linalg.norm(vectors, axis=1) / _LARGEST_LEVEL)
    precisions = np.rint(-2 * np.log2(spacings)).clip(0, MOST_PRECISION).astype(np.int64)
    options = {PLAIN: by_colour, DELTAS: by_colour}
    if 2 < rows // channels <= MOST_COSINE_FRAMES:
        options[COSINES] = to_cosine(by_colour)
    exact = np.stack(list(options.values()))
    # A vector that is just one frame, or one cosine, needs no fractions.
    precisions = np.where(np.abs(exact - np.rint(exact)).max(axis=(2, 3)) < 1e-9, 0, precisions)
    scales = 2.0 ** (precisions[:, :, None, None] / 2)
    levels = np.trunc(exact * scales + np.copysign(_ROUNDING, exact))
    errors = stakes * np.square(levels / scales - exact).sum(axis=(2, 3))
    levels[DELTAS] = np.diff(levels[DELTAS], prepend=0)
    costs = _entry_bits(levels).sum(axis=(2, 3)) + errors / BIT_PRICE + _VECTOR_BITS
    forms = costs.argmin(axis=0)
    best = forms, np.arange(count)
    return Vectors(levels[best].astype(np.int64), precisions[best], forms), costs[best]


def _entry_bits(levels: np.ndarray) -> np.ndarray:
    return np.where(levels, 3.4 + 1.15 * np.log2(np.maximum(np.abs(levels), 1)), 0.3)
