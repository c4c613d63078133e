"""The vectors of one group: the SVD of a subset, turned a little further to suit the coder.

The SVD puts the most energy in the fewest components. The coder's bits, though, follow the logarithm of the energy at
each place and frequency, so components cost least when they are busy in different places. A few Newton steps on the
model's cost find that: where things move, they gather each event's detail into a few components.
"""

from dataclasses import dataclass

import numpy as np

from imgsvd.codec.cosine import cosine_basis, to_cosine
from imgsvd.codec.patch.encode.trellis import BIT_PRICE
from imgsvd.codec.stack.encode.model import Subset, local_mean, plane_costs, sensitivities
from imgsvd.codec.stack.mixing import COSINES, DELTAS, MOST_COSINE_FRAMES, MOST_PRECISION, PLAIN, Vectors
from imgsvd.linalg.stack import gram_matrix, strongest_first

_STRONG = 100  # squared steps
_MOST_ROUNDS, _FEWEST_ROUNDS = 10, 4
_COLUMNS_A_VECTOR = 24  # with fewer, the turns would only fit the subset's noise
_WORK_A_SAMPLE = 400  # multiplications in one of a round's three matrix products, summed over the rounds
_DAMPING = 2  # keeps each Newton step under half a radian
_MOMENTUM = 0.55
_GROUP_BITS = 80  # for a group's sizes and means, and for restarting its entropy model
_UNSEEN_ENERGY = 30  # squared steps a row: the least for which a new component saves more than its vector costs
_COARSENESS = 1.25  # times the spacing that the rule below gives, which makes files a little smaller
_ROUNDING = 0.4  # under a half, since a smaller level takes fewer bits
_LEAST_STAKE = 4  # for each row: keeps the vectors near enough to orthonormal
_LARGEST_LEVEL = 2.0**40
_VECTOR_BITS = 24  # for its precision, form and guide, and the start and end of its component's stream


@dataclass(frozen=True)
class Basis:
    """A group's components, strongest first, and what the model makes of them."""

    subset: Subset
    vectors: np.ndarray  # rows × components, orthonormal
    stakes: np.ndarray  # as `round_vectors` takes them
    cost: float = 0  # of the whole group
    coded_cost: float = 0  # the part of that which is in the components


def singular_vectors(subset: Subset) -> np.ndarray:
    """The SVD with the strongest coefficients weighted down, as their bits grow far more slowly than their energy."""
    weighted = weighted_down(subset.matrix, _STRONG)
    return strongest_first((weighted @ weighted.T).astype(np.float64))[1]


def weighted_down(matrices: np.ndarray, strong: float) -> np.ndarray:
    """Columns scaled so that none counts in an SVD for more than an energy of `strong` in each row."""
    energies = np.einsum("...ij,...ij->...j", matrices, matrices)[..., None, :]
    return np.asarray(matrices / np.sqrt(energies + strong * matrices.shape[-2]))


def assess(subset: Subset, vectors: np.ndarray, keep: float = 1.0) -> Basis:
    """Keep, of these orthonormal vectors, those that save over `keep` times what they cost to store."""
    rows, count = vectors.shape
    spectra = subset.projected(vectors)
    squares = np.square(spectra, out=spectra).reshape(count, subset.columns)
    variances = local_mean(spectra)
    energies = subset.scale * squares.sum(axis=1).astype(np.float64)
    coded_costs = subset.scale * plane_costs(variances)
    savings = energies / BIT_PRICE - coded_costs
    # An error in a vector leaks its component into all the other directions, the dropped ones too.
    active = np.flatnonzero(savings > 0.01 * rows + 10)
    exposure = (sensitivities(variances[active]).sum(axis=0).ravel() + (rows - len(active))) / rows
    stakes = subset.scale * (squares @ exposure).astype(np.float64)
    own_costs = np.full(count, np.inf)
    own_costs[active] = round_vectors(vectors.T[active], stakes[active], subset.frames.shape[3])[1]
    kept = np.flatnonzero(savings > keep * own_costs)
    kept = kept[np.argsort(-energies[kept], kind="stable")]
    dropped = np.delete(energies, kept).sum() + subset.energy_outside(vectors)
    coded_cost = float(coded_costs[kept].sum() + own_costs[kept].sum())
    return Basis(subset, vectors[:, kept], stakes[kept], coded_cost + dropped / BIT_PRICE + _GROUP_BITS, coded_cost)


def refine(basis: Basis) -> Basis:
    """Turn every pair of vectors at once, each by a Newton step on the cost with the others held fixed."""
    subset = basis.subset
    affordable = _WORK_A_SAMPLE * subset.frames.size / subset.columns  # rounds, times the square of the count
    count = min(len(basis.stakes), subset.columns // _COLUMNS_A_VECTOR, int(np.sqrt(affordable / _FEWEST_ROUNDS)))
    if count < 2:
        return assess(subset, basis.vectors)
    vectors, weak = basis.vectors[:, :count], basis.vectors[:, count:]
    spectra, identity, angles = subset.projected(vectors), np.eye(count), np.zeros((count, count))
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
    return assess(subset, np.hstack([vectors, weak]))


def with_unseen(basis: Basis) -> Basis:
    """Add components for whatever the frames hold and the subset missed, such as a small object in one of them."""
    subset, (rows, count) = basis.subset, basis.vectors.shape
    if count == rows or subset.scale <= 1:
        return basis
    dropped = np.linalg.qr(basis.vectors, "complete")[0][:, count:]
    energies, turn = strongest_first(dropped.T @ gram_matrix(subset.frames, subset.means) @ dropped / subset.unit**2)
    vectors = dropped @ turn
    seen = subset.scale * np.square(subset.projected(vectors)).sum(axis=(1, 2, 3))
    chance = 1.2 * (1 + np.sqrt(rows / subset.columns)) ** 2  # how much more noise alone can have than its subset
    new = energies > chance * seen + _UNSEEN_ENERGY * rows
    return Basis(subset, np.hstack([basis.vectors, vectors[:, new]]), np.append(basis.stakes, energies[new]))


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
