"""The leading singular triplets of a large matrix, by block Krylov iteration (Musco and Musco, 2015).

Two orthonormal bases grow in turn, each by the other's newest block times A or Aᵀ (Golub and Kahan). The small core
matrix UᵀAV is then decomposed densely. The work is a few thin products, so it is linear in the number of entries.
Blocks and bases hold one vector a row.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator, default_rng

Triplets = tuple[np.ndarray, np.ndarray, np.ndarray]

_OVERSAMPLING = 4
_NARROWEST_BLOCK = 16  # a narrower product is no quicker, since reading the matrix is its whole cost
_QUICKEST_BLOCK = 32  # many steps of this width need fewer vectors in all than a few wide ones
_SKETCH_ROWS = 4  # for each vector of the start
_SMALL_WORK = 2**30  # m·n·min(m, n) of a 1024² matrix: up to here LAPACK takes a moment, and is exact
_ENERGY_TOLERANCE = 5e-4  # of the squared error: 0.002 dB
_VALUE_TOLERANCE = 1e-3  # of a singular value, over two steps; what remains after them is far less
_ROUNDING = 1e-6  # of σ₁: less than this is float32 rounding


def is_worthwhile(shape: tuple[int, ...], rank: int) -> bool:
    """Whether the matrix is large, and leaves room for the usual four blocks a side and one more."""
    rows, columns = shape
    return rows * columns * min(shape) > _SMALL_WORK and 5 * _wide_block(rank) <= _basis_limit(shape)


def block_krylov(matrix: np.ndarray, rank: int, *, exact_vectors: bool) -> Triplets | None:
    """u, s and vt in the matrix's own precision, or None if it is not finite or a dense solver would be quicker.

    With `exact_vectors` it runs until every triplet satisfies Av = σu and Aᵀu = σv to rounding. Without, it stops
    once the approximation no longer improves, which is far sooner where neighbouring singular values are close.
    """
    if exact_vectors:
        return _until_exact(matrix, rank)
    if rank > 1.5 * _QUICKEST_BLOCK:
        width = max(_QUICKEST_BLOCK, rank // 3)
        triplets = _until_settled(matrix, rank, width)
        if triplets is None or not _has_equal_values(triplets[1], width, spread=0.1):
            return triplets
    return _until_settled(matrix, rank, _wide_block(rank))


def leading_values(matrix: np.ndarray, count: int, rank: int) -> Triplets | None:
    """`count` singular values, each converged, with the vectors of the first `rank`; or None, as `block_krylov`."""
    before = np.zeros(count)
    for left, core, right in _growing_bases(matrix, _QUICKEST_BLOCK):
        if len(left) == len(right) and len(left) >= 1.75 * count:
            values = np.sqrt(_energies(core)[:count])
            if (values - before <= _VALUE_TOLERANCE * values + _ROUNDING / 10 * values[0]).all():
                u, s, vt = _ritz_triplets(left, core, right, count, rank)
                return None if _has_equal_values(s, _QUICKEST_BLOCK, spread=_VALUE_TOLERANCE) else (u, s, vt)
            before = values
    return None


def _until_exact(matrix: np.ndarray, rank: int) -> Triplets | None:
    next_test = 0.0
    for left, core, right in _growing_bases(matrix, _wide_block(rank)):
        if len(left) >= next_test:
            next_test = 1.25 * len(left)  # this test costs more than a step, so long runs make it less often
            triplets = _ritz_triplets(left, core, right, rank, rank)
            if _are_exact(matrix, *triplets):
                return triplets
    return None


def _until_settled(matrix: np.ndarray, rank: int, width: int) -> Triplets | None:
    kept: list[float] = []
    for left, core, right in _growing_bases(matrix, width):
        if min(core.shape) < 1.5 * rank:
            continue
        energies = _energies(core)
        kept.append(energies[:rank].sum())
        # The energy past the rank is a lower bound on the squared error, and needs no inexact subtraction.
        if _has_settled(kept, _ENERGY_TOLERANCE * energies[rank:].sum(), _ROUNDING**2 * energies[0]):
            return _ritz_triplets(left, core, right, rank, rank)
    return None


def _energies(core: np.ndarray) -> np.ndarray:
    return np.linalg.eigvalsh(core.T @ core)[::-1].clip(0)


def _has_equal_values(values: np.ndarray, width: int, spread: float) -> bool:
    """Whether `width` values are nearly equal. The method finds at most that many equal ones, so it may miss some."""
    firsts, lasts = values[: 1 - width], values[width - 1 :]
    return bool(((lasts > (1 - spread) * firsts) & (lasts > _ROUNDING * values[0])).any())


def _wide_block(rank: int) -> int:
    return max(rank + _OVERSAMPLING, _NARROWEST_BLOCK)


def _basis_limit(shape: tuple[int, ...]) -> int:
    return 2 * min(shape) // 3


def _start(matrix: np.ndarray, width: int, random: Generator) -> np.ndarray:
    """The first block: the strongest directions among some randomly weighted sums of the matrix's rows.

    It takes one quick pass over the matrix, and saves two products compared with a random start. Plain sums would suit
    pictures even better, but a pattern that alternates from row to row cancels in them, and would be missed.
    """
    count = min(_SKETCH_ROWS * width, len(matrix))
    weights = random.standard_normal(len(matrix), dtype=matrix.dtype)
    with np.errstate(invalid="ignore", over="ignore"):
        sketch = np.array([weights[first::count] @ matrix[first::count] for first in range(count)], np.float64)
        sketch /= np.abs(sketch).max() or 1
    if not np.isfinite(sketch).all():
        return random.standard_normal((width, matrix.shape[1]))
    return np.linalg.eigh(sketch @ sketch.T)[1][:, ::-1][:, :width].T @ sketch


def _growing_bases(matrix: np.ndarray, width: int) -> Iterator[Triplets]:
    """U, UᵀAV and V after each product, until the bases reach their limit or a product is not finite."""
    random = default_rng(0)
    start = _start(matrix, width, random)
    # This side's basis grows next. The sides swap after every step, and the matrix and the core turn with them.
    this = np.empty((0, len(matrix)), matrix.dtype)
    other = newest = _orthonormal_block(start, start[:0], random).astype(matrix.dtype)
    core = np.empty((0, width))
    for step in range(2 * (_basis_limit(matrix.shape) // width) - 1):
        with np.errstate(invalid="ignore", over="ignore"):
            product = newest @ matrix.T
        if not np.isfinite(product).all():
            return
        newest = _orthonormal_block(product, this, random)
        this = np.vstack([this, newest])
        core = np.pad(core, [(0, width), (0, 0)])
        core[-2 * width :, -width:] = this[-2 * width :] @ product.T  # block bidiagonal: the rest is zero
        yield (other, core.T, this) if step % 2 else (this, core, other)
        this, other, core, matrix = other, this, core.T, matrix.T


def _orthonormal_block(block: np.ndarray, basis: np.ndarray, random: Generator) -> np.ndarray:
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
    # supplies the missing directions, and Householder QR stays accurate however small they are.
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
    if len(kept) < 3:
        return False
    before, last = np.diff(kept[-3:])
    return bool(last <= rounding or last**2 <= tolerance * (before - last))


def _are_exact(matrix: np.ndarray, u: np.ndarray, s: np.ndarray, vt: np.ndarray) -> bool:
    residuals = np.hstack([vt @ matrix.T - (u * s).T, u.T @ matrix - vt * s[:, None]]) / (s[0] or 1)
    return bool(np.linalg.norm(residuals, axis=1).max() <= max(matrix.shape) * np.finfo(matrix.dtype).eps)


def _ritz_triplets(left: np.ndarray, core: np.ndarray, right: np.ndarray, count: int, rank: int) -> Triplets:
    """`count` values, and the vectors of the first `rank`."""
    u, s, vt = (part.astype(left.dtype) for part in np.linalg.svd(core, full_matrices=False))
    return left.T @ u[:, :rank], s[:count], vt[:rank] @ right
