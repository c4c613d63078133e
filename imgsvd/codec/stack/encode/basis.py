"""The vectors of one group: the SVD of a sample, turned a little further to suit the coder.

The SVD puts the most energy in the fewest components. The coder's bits, though, follow the logarithm of the energy at
each place and frequency, so components cost least when they are busy in different places. A few Newton steps on the
model's cost find that: where things move, they gather each event's detail into a few components.
"""

from dataclasses import dataclass

import numpy as np

from imgsvd.codec.patch.encode.trellis import BIT_PRICE
from imgsvd.codec.stack.encode.model import costs, local_mean, sensitivities
from imgsvd.codec.stack.encode.rounding import round_vectors
from imgsvd.codec.stack.encode.sample import Sample
from imgsvd.codec.stack.matrix import gram_matrix, strongest_first

ROUNDS = 10
PULL = 100.0
DAMP = 2.0
KEEP = 1.0


@dataclass(frozen=True)
class Basis:
    """The components that repay their vectors, strongest first, and what the model makes of them."""

    sample: Sample
    vectors: np.ndarray  # rows × components, orthonormal
    stakes: np.ndarray  # as `round_vectors` takes them
    variances: np.ndarray  # those of the sample's coefficients in each component
    cost: float  # of the whole group


def singular_vectors(sample: Sample) -> np.ndarray:
    """The SVD with the strongest coefficients weighted down, as their bits grow far more slowly than their energy."""
    matrix = sample.matrix
    weighted = matrix / np.sqrt(np.einsum("ij,ij->j", matrix, matrix) + PULL * len(matrix))
    return strongest_first((weighted @ weighted.T).astype(np.float64))[1]


def assess(sample: Sample, vectors: np.ndarray, keep: float = 1.0) -> Basis:
    """Keep, of these orthonormal vectors, those that save over `keep` times what they cost to store."""
    rows, count = vectors.shape
    squares = np.square(sample.projected(vectors))
    variances = local_mean(squares)
    energies = sample.scale * squares.sum(axis=(1, 2, 3), dtype=np.float64)
    coded_costs = sample.scale * costs(variances).sum(axis=(1, 2, 3), dtype=np.float64)
    # An error in a vector leaks its component into all the other directions, the dropped ones too.
    exposure = (sensitivities(variances).sum(axis=0) + (rows - count)) / rows
    stakes = sample.scale * (squares.reshape(count, exposure.size) @ exposure.ravel()).astype(np.float64)
    own_costs = round_vectors(vectors.T, stakes, sample.frames.shape[3])[1]
    kept = np.flatnonzero(energies / BIT_PRICE - coded_costs > keep * KEEP * own_costs)
    kept = kept[np.argsort(-energies[kept], kind="stable")]
    if count == rows:
        outside = np.delete(energies, kept).sum()
    else:
        outside = sample.scale * np.square(sample.matrix).sum(dtype=np.float64) - energies[kept].sum()
    cost = float(max(outside, 0) / BIT_PRICE + coded_costs[kept].sum() + own_costs[kept].sum())
    return Basis(sample, vectors[:, kept], stakes[kept], variances[kept], cost)


def refine(sample: Sample, vectors: np.ndarray, rounds: int) -> np.ndarray:
    """Turn every pair of vectors at once, each by a Newton step on the cost as if the others stood still."""
    count = vectors.shape[1]
    if count < 2:
        return vectors
    spectra, identity = sample.projected(vectors), np.eye(count)
    for _ in range(rounds):
        squares = np.square(spectra)
        weights = sensitivities(local_mean(squares)).reshape(count, -1)
        matrix = spectra.reshape(count, -1)
        leaks = (weights @ squares.reshape(count, -1).T).astype(np.float64)
        weights *= matrix
        slopes = (weights @ matrix.T).astype(np.float64)
        slopes, curvatures = slopes - slopes.T, leaks + leaks.T - np.diag(leaks) - np.diag(leaks)[:, None]
        angles = slopes / (np.abs(curvatures) + DAMP * np.abs(slopes) + 1)
        turn = np.linalg.solve(identity + angles / 2, identity - angles / 2)  # Cayley's: always a rotation
        vectors, spectra = vectors @ turn.T, (turn.astype(np.float32) @ matrix).reshape(spectra.shape)
    return vectors


def with_unseen(basis: Basis) -> Basis:
    """Add components for whatever the frames hold and the sample missed, such as a small object in one of them."""
    sample, (rows, count) = basis.sample, basis.vectors.shape
    if count == rows:
        return basis
    dropped = np.linalg.qr(basis.vectors, "complete")[0][:, count:] if count else np.eye(rows)
    energies, turn = strongest_first(dropped.T @ gram_matrix(sample.frames, sample.means) @ dropped / sample.unit**2)
    vectors = dropped @ turn
    seen = sample.scale * np.square(sample.projected(vectors)).sum(axis=(1, 2, 3))
    chance = (1 + np.sqrt(rows / sample.matrix.shape[1])) ** 2  # by which noise alone can differ in a sample
    excess = energies - 1.2 * chance * seen
    new = excess > 30 * rows + 100
    variances = np.concatenate([basis.variances, local_mean(np.square(sample.projected(vectors[:, new])))])
    stakes = np.append(basis.stakes, energies[new])
    return Basis(sample, np.hstack([basis.vectors, vectors[:, new]]), stakes, variances, basis.cost)


def choose_guides(basis: Basis) -> np.ndarray:
    """For each component, the earlier one whose sizes go up and down most like its own."""
    count = basis.vectors.shape[1]
    if count < 3:
        return np.zeros(count, np.int64)
    sizes = np.log1p(np.square(basis.sample.projected(basis.vectors)))
    sizes = (sizes - sizes.mean(axis=3, keepdims=True)).reshape(count, -1)
    products = sizes @ sizes.T
    lengths = np.sqrt(np.diag(products)) + 1e-9
    # The one just before takes the fewest bits to name.
    likeness = products / np.outer(lengths, lengths) + 0.02 * np.eye(count, k=-1)
    return np.asarray(np.where(np.tri(count, k=-1), likeness, -np.inf).argmax(axis=1))
