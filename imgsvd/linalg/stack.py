"""The SVD of a stack: of the matrix A with a row for each frame and colour, and a column for each pixel.

A is read a few columns at a time, so that it is never whole in memory as floats. Frames are N×H×W×C here.
"""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import Spectrum
from imgsvd.linalg.svd import sign_rule
from imgsvd.model.stack import with_channels
from imgsvd.model.strips import strips

_AREA_SAMPLES = 2**19
_FEWEST_COLUMNS = 512  # matrix products on fewer are slow
_LARGEST_GRAM = 1024  # rows; beyond this, finding all the eigenvectors takes longer than an iteration for the first few
_FEWEST_VECTORS = 20  # enough for a figure of the components
_INEXACT = 1e-6  # of the first eigenvalue. If the second is smaller, the rest are found again without the first
_GRAM_ZERO = 5e-8  # of σ₁: a singular value of 0 can come out this large
_SPARE_VECTORS, _MOST_ROUNDS, _SETTLED = 10, 30, 1e-3


def areas(frames: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """The rows and columns of parts that are small enough to hold as floats for all the frames at once."""
    count, height, width, channels = frames.shape
    pixels = max(_AREA_SAMPLES // (count * channels), _FEWEST_COLUMNS)
    if pixels < width:
        return product(strips(height, 1, math.isqrt(pixels)), strips(width, 1, math.isqrt(pixels)))
    return product(strips(height, width, pixels), [slice(0, width)])


def rows_of(frames: np.ndarray, dtype: type[np.floating]) -> np.ndarray:
    """A copy of N×H×W×C samples as an N·C × H·W matrix."""
    return np.moveaxis(frames, 3, 1).astype(dtype, order="C").reshape(len(frames) * frames.shape[3], -1)


def working_type(dtype: np.dtype) -> type[np.floating]:
    """A type in which samples can be shifted and scaled without harm, whatever their size."""
    return np.float64 if dtype.kind == "f" else np.float32


def centred_rows(frames: np.ndarray, means: np.ndarray, unit: float) -> np.ndarray:
    """The same in float32, less the rows' means, and in this unit."""
    rows = rows_of(frames, working_type(frames.dtype))
    rows -= means[:, None].astype(rows.dtype)
    rows *= 1 / unit
    return rows.astype(np.float32, copy=False)


def gram_matrix(frames: np.ndarray, means: np.ndarray | float = 0.0) -> np.ndarray:
    """A Aᵀ in float64, after subtracting each row's mean. Its eigenvectors are A's left singular vectors."""
    gram = np.zeros((len(frames) * frames.shape[3],) * 2)
    for area in areas(frames):
        rows = rows_of(frames[:, *area], np.float64)
        rows -= np.reshape(means, (-1, 1))
        gram += rows @ rows.T
    return gram


def strongest_first(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squared singular values and the left singular vectors, a column each, from one Gram matrix or several."""
    energies, vectors = np.linalg.eigh(gram)
    return energies[..., ::-1].clip(0), np.ascontiguousarray(vectors[..., ::-1])


def decompose_stack(pixels: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """The first left singular vectors of a stack, and its singular values. No means are taken off.

    Args:
        pixels: N×H×W or N×H×W×3 samples. Row `frame × C + channel` of the matrix is that plane's pixels.
        rank: How many vectors to give, up to the matrix's smaller side.

    Returns:
        u, which is N·C × rank, and the singular values: all of them up to 1,024 rows, and otherwise `rank` of them.

    Example:
        >>> ramp = np.arange(4, dtype=np.uint8).reshape(2, 2)
        >>> u, s = decompose_stack(np.stack([3 * ramp, 4 * ramp]), 1)
        >>> u.ravel().round(3).tolist(), round(float(s[0] ** 2))
        ([0.6, 0.8], 350)
    """
    frames, (rows, columns) = with_channels(pixels), _matrix_shape(pixels)
    if rows <= _LARGEST_GRAM:
        energies, vectors = strongest_first(gram_matrix(frames))
        if rows > 1 and energies[1] < _INEXACT * energies[0]:
            parts = (vectors[:, 1:].T @ rows_of(frames[:, *area], np.float64) for area in areas(frames))
            energies[1:], turn = strongest_first(np.asarray(sum(part @ part.T for part in parts)))
            vectors[:, 1:] = vectors[:, 1:] @ turn
        energies = energies[:columns]
    else:
        energies, vectors = _subspace_iteration(frames, rank)
    u = vectors[:, :rank]
    return u * sign_rule(u.T), np.sqrt(energies)


def stack_spectrum(pixels: np.ndarray, rank: int) -> tuple[np.ndarray, Spectrum]:
    """At least `rank` left singular vectors, and as many singular values as come with them."""
    scheme = Scheme(*_matrix_shape(pixels))
    length = min(scheme.matrix_shape)
    u, values = decompose_stack(
        pixels, length if scheme.height <= _LARGEST_GRAM else min(max(rank, _FEWEST_VECTORS), length)
    )
    values[values <= _GRAM_ZERO * values[0]] = 0
    lost = 0.0 if len(values) == length or not values[-1] else projected(pixels, u)[1]
    return u, Spectrum(values[None, None], scheme, float(values @ values) * lost / (1 - lost))


def projected(pixels: np.ndarray, u: np.ndarray, holes: np.ndarray | None = None) -> tuple[np.ndarray, float]:
    """A_k = U UᵀA as samples of the stack's own type, and ‖A − A_k‖² ÷ ‖A‖² before rounding, outside the holes."""
    result = np.empty(pixels.shape, pixels.dtype)
    frames, residual, whole = with_channels(pixels), 0.0, 0.0
    for area in areas(frames):
        rows = rows_of(frames[:, *area], np.float64)
        copy = u @ (u.T @ rows)
        if holes is None:
            error = rows - copy
        else:
            valid = 1 - rows_of(with_channels(holes)[:, *area], np.float64)
            rows, error = rows * valid, (rows - copy) * valid
        residual, whole = residual + float(np.vdot(error, error)), whole + float(np.vdot(rows, rows))
        planes = _as_samples(copy, pixels.dtype).reshape(len(frames), -1, *frames[0][area].shape[:2])
        with_channels(result)[:, *area] = np.moveaxis(planes, 1, 3)
    return result, residual / (whole or 1)


def component_images(pixels: np.ndarray, u: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The rows of Vᵀ that belong to these vectors and singular values, as k×H×W images."""
    frames = with_channels(pixels)
    images = np.empty((len(values), *frames.shape[1:3]), np.float32)
    weights = (u / np.where(values, values, 1)).T
    for area in areas(frames):
        part = weights @ rows_of(frames[:, *area], np.float64)
        images[:, *area] = part.reshape(images[:, *area].shape)
    return images


def _subspace_iteration(frames: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Multiply a few vectors by A Aᵀ again and again, until the error that they leave has stopped falling."""
    rows, columns = _matrix_shape(frames)
    count = min(rank + max(rank // 2, _SPARE_VECTORS), rows, columns)
    grown, left_out = np.random.default_rng(0).standard_normal((rows, count)), np.inf
    for _ in range(_MOST_ROUNDS):
        basis, grown, total = np.linalg.qr(grown)[0], np.zeros((rows, count)), 0.0
        for area in areas(frames):
            part = rows_of(frames[:, *area], np.float64)
            grown += part @ (part.T @ basis)
            total += float(np.einsum("ij,ij", part, part))
        energies, turn = strongest_first(basis.T @ grown)
        before, left_out = left_out, total - energies[:rank].sum()
        if before - left_out <= _SETTLED * max(left_out, 1e-10 * total):
            break
    return energies[:rank], basis @ turn


def _matrix_shape(pixels: np.ndarray) -> tuple[int, int]:
    frames, height, width, channels = with_channels(pixels).shape
    return frames * channels, height * width


def _as_samples(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Clipped to the type's range, and rounded unless it is floats."""
    if dtype.kind == "f":
        return values.clip(np.finfo(dtype).min, np.finfo(dtype).max, out=values)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.rint(values, out=values).clip(low, high - (high >> 53), out=values)  # a float64 would round `high` up
