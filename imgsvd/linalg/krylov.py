"""The leading singular triplets of a large matrix, by block Krylov iteration (Musco and Musco, 2015).

Two orthonormal bases grow in turn, each by the other's newest block times A or Aᵀ (Golub and Kahan). The small core
matrix UᵀAV is then decomposed densely. The work is a few thin products, so it is linear in the number of entries.
Blocks and bases hold one vector a row.
"""

from collections.abc import Iterator

import numpy as np

Triplets = tuple[np.ndarray, np.ndarray, np.ndarray]

_OVERSAMPLING = 4
_NARROWEST_BLOCK = 16  # a narrower product is no quicker, since reading the matrix is its whole cost
_SMALL_WORK = 2**30  # m·n·min(m, n) of a 1024² matrix: up to here LAPACK takes a moment, and is exact
_ENERGY_TOLERANCE = 5e-4  # of the squared error: 0.002 dB
_ROUNDING_ENERGY = 1e-12  # of σ₁²: a gain this small is float32 rounding


def is_worthwhile(shape: tuple[int, ...], rank: int) -> bool:
    """Whether the matrix is large, and leaves room for the usual four blocks a side and one more."""
    rows, columns = shape
    return rows * columns * min(shape) > _SMALL_WORK and 5 * _block_width(rank) <= _basis_limit(shape)


def block_krylov(matrix: np.ndarray, rank: int, *, exact_vectors: bool) -> Triplets | None:
    """u, s and vt in the matrix's own precision, or None if it is not finite or a dense solver would be quicker.

    With `exact_vectors` it runs until every triplet satisfies Av = σu and Aᵀu = σv to rounding. Without, it stops
    once the approximation no longer improves, which is far sooner where neighbouring singular values are close.
    """
    kept: list[float] = []
    next_test = 0.0
    for left, core, right in _growing_bases(matrix, _block_width(rank)):
        if exact_vectors:
            if len(left) < next_test:
                continue
            next_test = 1.25 * len(left)  # this test costs more than a step, so long runs make it less often
            triplets = _ritz_triplets(left, core, right, rank)
            if _are_exact(matrix, *triplets):
                return triplets
        else:
            energies = np.linalg.eigvalsh(core.T @ core)[::-1]
            kept.append(energies[:rank].sum())
            # The energy past the rank is a lower bound on the squared error, and is free of cancellation.
            if _has_settled(kept, _ENERGY_TOLERANCE * energies[rank:].sum(), _ROUNDING_ENERGY * energies[0]):
                return _ritz_triplets(left, core, right, rank)
    return None


def _block_width(rank: int) -> int:
    return max(rank + _OVERSAMPLING, _NARROWEST_BLOCK)


def _basis_limit(shape: tuple[int, ...]) -> int:
    return 2 * min(shape) // 3


def _growing_bases(matrix: np.ndarray, width: int) -> Iterator[Triplets]:
    """U, UᵀAV and V after each product, until the bases reach their limit or a product is not finite."""
    random = np.random.default_rng(0)
    # This side's basis grows next. The sides swap after every step, and the matrix and the core turn with them.
    this, other = (np.empty((0, side), matrix.dtype) for side in matrix.shape)
    core = np.empty((0, 0))
    newest = random.standard_normal((width, matrix.shape[1]), dtype=matrix.dtype)
    for step in range(2 * (_basis_limit(matrix.shape) // width)):
        with np.errstate(invalid="ignore", over="ignore"):
            product = newest @ matrix.T
        if not np.isfinite(product).all():
            return
        newest = _orthonormal_block(product, this, random)
        this = np.vstack([this, newest])
        core = np.pad(core, [(0, width), (0, 0)])
        if step > 0:  # the random start is no part of a basis
            core[-2 * width :, -width:] = this[-2 * width :] @ product.T  # block bidiagonal: the rest is zero
            yield (other, core.T, this) if step % 2 else (this, core, other)
        this, other, core, matrix = other, this, core.T, matrix.T


def _orthonormal_block(block: np.ndarray, basis: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """As many orthonormal rows as the block has, orthogonal to the basis, and spanning what the block adds to it.

    This is Cholesky QR, twice. The first round needs float64 for its Gram matrix, and only the basis's newest block,
    since the rest is orthogonal already but for rounding. The second round removes that rounding.
    """
    block = _without(block / (np.abs(block).max() or 1), basis[-len(block) :])  # scaled, so squares cannot overflow
    precise = block.astype(np.float64, copy=False)
    whitening = _inverse_cholesky(precise @ precise.T, least_length=1e-6 * np.linalg.norm(precise[0]))
    if whitening is not None:
        second = _without(whitening.astype(block.dtype) @ block, basis)
        whitening = _inverse_cholesky(second @ second.T, least_length=0.5)
        if whitening is not None:
            return whitening @ second

    # The rows depend on each other or on the basis, as for a flag or a blank page. Noise at the level of rounding
    # supplies the missing directions, and Householder QR does not mind how weak they are.
    rounding = np.finfo(block.dtype).eps
    for _ in range(3):
        precise = precise + random.standard_normal(block.shape) * rounding * (np.abs(precise).max() or 1)
        precise = np.linalg.qr(_without(precise, basis).T)[0].T
    return precise.astype(block.dtype)


def _without(block: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return block - (block @ basis.T) @ basis if len(basis) else block


def _inverse_cholesky(gram: np.ndarray, least_length: float | np.floating) -> np.ndarray | None:
    """The matrix that makes the rows orthonormal, or None if a row adds less than `least_length` to those above."""
    try:
        lower = np.linalg.cholesky(gram)
    except np.linalg.LinAlgError:
        return None
    return np.linalg.inv(lower) if lower.diagonal().min() > least_length else None


def _has_settled(kept: list[float], tolerance: float, rounding: float) -> bool:
    """Whether all later steps would gain less than the tolerance, if the gains go on shrinking at their last rate."""
    if len(kept) < 4:
        return False
    before, last = np.diff(kept[-3:])
    return bool(last <= rounding or last**2 <= tolerance * (before - last))


def _are_exact(matrix: np.ndarray, u: np.ndarray, s: np.ndarray, vt: np.ndarray) -> bool:
    residuals = np.hstack([vt @ matrix.T - (u * s).T, u.T @ matrix - vt * s[:, None]]) / (s[0] or 1)
    return bool(np.linalg.norm(residuals, axis=1).max() <= max(matrix.shape) * np.finfo(matrix.dtype).eps)


def _ritz_triplets(left: np.ndarray, core: np.ndarray, right: np.ndarray, rank: int) -> Triplets:
    u, s, vt = (part.astype(left.dtype) for part in np.linalg.svd(core, full_matrices=False))
    return left.T @ u[:, :rank], s[:rank], vt[:rank] @ right
