"""The vectors of one group: the SVD of a sample, turned a little further to suit the coder.

The SVD puts the most energy in the fewest components. The coder's bits, though, follow the logarithm of the energy at
each place and frequency, so components cost least when they are busy in different places. A few Newton steps on the
model's cost find that: where things move, they gather each event's detail into a few components.
"""

from dataclasses import dataclass

import numpy as np

from imgsvd.codec.patch.encode.trellis import BIT_PRICE
from imgsvd.codec.stack.encode.model import local_mean, plane_costs, sensitivities
from imgsvd.codec.stack.encode.rounding import round_vectors
from imgsvd.codec.stack.encode.sample import Sample
from imgsvd.codec.stack.matrix import gram_matrix, strongest_first

_STRONG = 100  # squared steps
_MOST_ROUNDS, _FEWEST_ROUNDS = 10, 4
_COLUMNS_A_VECTOR = 24  # with fewer, the turns would only fit the sample's noise
_WORK_A_SAMPLE = 400  # multiplications in one of a round's three matrix products, summed over the rounds
_DAMPING = 2  # keeps each Newton step under half a radian
_MOMENTUM = 0.55
_GROUP_BITS = 80  # for a group's sizes and means, and for its network's fresh start
_UNSEEN_ENERGY = 30  # squared steps a row: what a new component must hold to repay its vector
_FIRST_AS_GUIDE = 2.5  # the first component also says best where the detail is


@dataclass(frozen=True)
class Basis:
    """A group's components, strongest first, and what the model makes of them."""

    sample: Sample
    vectors: np.ndarray  # rows × components, orthonormal
    stakes: np.ndarray  # as `round_vectors` takes them
    cost: float = 0  # of the whole group
    coded_cost: float = 0  # the part of that which is in the components


def singular_vectors(sample: Sample) -> np.ndarray:
    """The SVD with the strongest coefficients weighted down, as their bits grow far more slowly than their energy."""
    weighted = weighted_down(sample.matrix, _STRONG)
    return strongest_first((weighted @ weighted.T).astype(np.float64))[1]


def weighted_down(matrices: np.ndarray, strong: float) -> np.ndarray:
    """Columns scaled so that one with more energy than `strong` for each row has no more say in an SVD."""
    energies = np.einsum("...ij,...ij->...j", matrices, matrices)[..., None, :]
    return np.asarray(matrices / np.sqrt(energies + strong * matrices.shape[-2]))


def assess(sample: Sample, vectors: np.ndarray, keep: float = 1.0) -> Basis:
    """Keep, of these orthonormal vectors, those that save over `keep` times what they cost to store."""
    rows, count = vectors.shape
    spectra = sample.projected(vectors)
    squares = np.square(spectra, out=spectra).reshape(count, sample.columns)
    variances = local_mean(spectra)
    energies = sample.scale * squares.sum(axis=1).astype(np.float64)
    coded_costs = sample.scale * plane_costs(variances)
    savings = energies / BIT_PRICE - coded_costs
    # An error in a vector leaks its component into all the other directions, the dropped ones too.
    active = np.flatnonzero(savings > 0.01 * rows + 10)
    exposure = (sensitivities(variances[active]).sum(axis=0).ravel() + (rows - len(active))) / rows
    stakes = sample.scale * (squares @ exposure).astype(np.float64)
    own_costs = np.full(count, np.inf)
    own_costs[active] = round_vectors(vectors.T[active], stakes[active], sample.frames.shape[3])[1]
    kept = np.flatnonzero(savings > keep * own_costs)
    kept = kept[np.argsort(-energies[kept], kind="stable")]
    dropped = np.delete(energies, kept).sum() + sample.energy_outside(vectors)
    coded_cost = float(coded_costs[kept].sum() + own_costs[kept].sum())
    return Basis(sample, vectors[:, kept], stakes[kept], coded_cost + dropped / BIT_PRICE + _GROUP_BITS, coded_cost)


def refine(basis: Basis) -> Basis:
    """Turn every pair of vectors at once, each by a Newton step on the cost as if the others stood still."""
    sample = basis.sample
    affordable = _WORK_A_SAMPLE * sample.frames.size / sample.columns  # rounds, times the square of the count
    count = min(len(basis.stakes), sample.columns // _COLUMNS_A_VECTOR, int(np.sqrt(affordable / _FEWEST_ROUNDS)))
    if count < 2:
        return assess(sample, basis.vectors)
    vectors, weak = basis.vectors[:, :count], basis.vectors[:, count:]
    spectra, identity, angles = sample.projected(vectors), np.eye(count), np.zeros((count, count))
    for _ in range(min(int(affordable / count**2), _MOST_ROUNDS)):
        matrix, squares = spectra.reshape(count, -1), np.square(spectra)
        weights = sensitivities(local_mean(squares)).reshape(count, -1)
        leaks = (weights @ squares.reshape(count, -1).T).astype(np.float64)
        weights *= matrix
        pulls = (weights @ matrix.T).astype(np.float64)
        slopes, curvatures = pulls - pulls.T, leaks + leaks.T - np.diag(leaks) - np.diag(leaks)[:, None]
        angles = _MOMENTUM * angles + slopes / (np.abs(curvatures) + _DAMPING * np.abs(slopes) + 1)
        turn = np.linalg.solve(identity + angles / 2, identity - angles / 2)  # Cayley's: always a rotation
        vectors, spectra = vectors @ turn.T, (turn.astype(np.float32) @ matrix).reshape(spectra.shape)
    return assess(sample, np.hstack([vectors, weak]))


def with_unseen(basis: Basis) -> Basis:
    """Add components for whatever the frames hold and the sample missed, such as a small object in one of them."""
    sample, (rows, count) = basis.sample, basis.vectors.shape
    if count == rows or sample.scale <= 1:
        return basis
    dropped = np.linalg.qr(basis.vectors, "complete")[0][:, count:]
    energies, turn = strongest_first(dropped.T @ gram_matrix(sample.frames, sample.means) @ dropped / sample.unit**2)
    vectors = dropped @ turn
    seen = sample.scale * np.square(sample.projected(vectors)).sum(axis=(1, 2, 3))
    chance = 1.2 * (1 + np.sqrt(rows / sample.columns)) ** 2  # how much more noise alone can have than its sample
    new = energies > chance * seen + _UNSEEN_ENERGY * rows
    return Basis(sample, np.hstack([basis.vectors, vectors[:, new]]), np.append(basis.stakes, energies[new]))


def choose_guides(basis: Basis) -> np.ndarray:
    """For each component, the earlier one whose multiples, chosen block by block, would predict most of it."""
    count = len(basis.stakes)
    if count < 3:
        return np.zeros(count, np.int64)
    spectra = basis.sample.projected(basis.vectors)
    spectra[:, 0, 0] = 0
    weights, values = (
        np.ascontiguousarray(array.reshape(count, -1, array.shape[3]).transpose(2, 0, 1))
        for array in (1 / (1 + local_mean(np.square(spectra))), spectra)
    )
    coded = np.where(np.abs(values) > 1, values, 0).swapaxes(1, 2)
    gains = (np.square((weights * values) @ coded) / (weights @ np.square(coded) + 1e-6)).sum(axis=0)
    gains[:, 0] *= _FIRST_AS_GUIDE
    return np.asarray(np.where(np.tri(count, k=-1), gains, -1).argmax(axis=1))
