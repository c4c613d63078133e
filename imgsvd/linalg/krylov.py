"""The leading singular triplets of a large matrix, by block Krylov iteration (Musco and Musco, 2015).

Two orthonormal bases grow a block at a time, each from the other's newest block times A or Aᵀ (Golub–Kahan).
The small core matrix UᵀAV is then decomposed densely. The work is a few thin products, so it is linear in the
number of entries. Bases hold one vector a row.
"""

import numpy as np

Triplets = tuple[np.ndarray, np.ndarray, np.ndarray]

_OVERSAMPLING = 8
_SMALL_WORK = 2**30  # m·n·min(m, n) of a 1024² matrix: up to here LAPACK takes a moment, and is exact
_ENERGY_TOLERANCE = 1e-2
_ROUNDING_ENERGY = 1e-12  # of σ₁²: a gain this small is float32 rounding
_RESIDUAL_TOLERANCE = 1e-13  # of σ₁


def is_worthwhile(shape: tuple[int, ...], rank: int) -> bool:
    """Whether the matrix is large, and leaves room for the usual four blocks and one more."""
    rows, columns = shape
    return rows * columns * min(shape) > _SMALL_WORK and 5 * (rank + _OVERSAMPLING) <= _basis_limit(shape)


def block_krylov(matrix: np.ndarray, rank: int, *, exact_vectors: bool) -> Triplets | None:
    """u, s and vt in the matrix's own precision, or None if it is not finite or a dense solver would be quicker.

    With `exact_vectors` it runs until every triplet satisfies Av = σu to rounding. Without, it stops once the
    approximation no longer improves, which is far sooner where neighbouring singular values are close.
    """
    random = np.random.default_rng(0)
    width = rank + _OVERSAMPLING
    left, right = (np.empty((0, side), matrix.dtype) for side in matrix.shape)
    core = np.empty((0, 0))
    newest = random.standard_normal((width, matrix.shape[1]), dtype=matrix.dtype)
    kept, next_test = 0.0, 0.0

    while len(left) + width <= _basis_limit(matrix.shape):
        with np.errstate(invalid="ignore", over="ignore"):
            image = newest @ matrix.T
        if not np.isfinite(image).all():
            return None
        left = np.vstack([left, _orthonormal_block(image, left, random)])
        image = left[-width:] @ matrix
        newest = _orthonormal_block(image, right, random)
        right = np.vstack([right, newest])
        core = np.pad(core, (0, width))
        core[-width:, -2 * width :] = image @ right[-2 * width :].T  # block bidiagonal: the rest is zero

        if len(core) < next_test:
            continue
        next_test = 1.15 * len(core)  # a test costs the cube of the core's side, so long runs test less often
        if exact_vectors:
            u, s, vt = _ritz_triplets(left, core, right, rank)
            if np.abs(vt @ matrix.T - (u * s).T).max() * np.sqrt(len(u)) <= _RESIDUAL_TOLERANCE * s[0]:
                return u, s, vt
        else:
            energies = np.linalg.eigvalsh(core @ core.T)[::-1]
            gain, kept = energies[:rank].sum() - kept, energies[:rank].sum()
            # The energy past the rank is a lower bound on the squared error, and is free of cancellation.
            if gain <= _ENERGY_TOLERANCE * energies[rank:].sum() + _ROUNDING_ENERGY * energies[0]:
                return _ritz_triplets(left, core, right, rank)
    return None


def _basis_limit(shape: tuple[int, ...]) -> int:
    return min(shape) // 2


def _ritz_triplets(left: np.ndarray, core: np.ndarray, right: np.ndarray, rank: int) -> Triplets:
    u, s, vt = (part.astype(left.dtype) for part in np.linalg.svd(core))
    return left.T @ u[:, :rank], s[:rank], vt[:rank] @ right


def _orthonormal_block(block: np.ndarray, basis: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """As many orthonormal rows as the block has, orthogonal to the basis, and spanning what the block adds to it."""
    rounding = float(np.finfo(block.dtype).eps)
    block = block / (np.abs(block).max() or 1)  # so that its Gram matrix cannot overflow
    normalised = False
    while True:
        block = block - (block @ basis.T) @ basis
        precise = block.astype(np.float64, copy=False)
        gram = precise @ precise.T
        if normalised and np.abs(gram - np.eye(len(gram))).max() < 16 * rounding:
            return block
        try:
            lower = np.linalg.cholesky(gram)
        except np.linalg.LinAlgError:
            lower = np.zeros_like(gram)
        lengths = lower.diagonal()
        if lengths.min() > 1e-6 * lengths.max() and (not normalised or lengths.min() > 0.5):
            block = np.linalg.inv(lower).astype(block.dtype) @ block
            if normalised:
                return block
        else:
            # The rows are dependent, as for a flag or a blank page. Noise below rounding supplies new directions.
            noise = random.standard_normal(block.shape) * rounding * (np.abs(precise).max() or 1)
            block = np.linalg.qr((precise + noise).T)[0].T.astype(block.dtype)
        normalised = True
