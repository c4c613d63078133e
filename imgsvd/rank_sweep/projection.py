"""A stack at rank k: its matrix A projected on its first left singular vectors, a strip at a time."""

import numpy as np

from imgsvd.codec.stack.matrix import rows_of, strips
from imgsvd.codec.stack.rank import decompose_stack, matrix_shape
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import Spectrum
from imgsvd.model.stack import with_channels

_ALL_VECTORS = 1024  # rows: up to here, all the vectors cost no more than a few
_FEWEST_VECTORS = 20  # enough for the figure of the components
_GRAM_ZERO = 5e-8  # of σ₁: the root of an eigenvalue that is only rounding


def decompose_with_spectrum(pixels: np.ndarray, rank: int) -> tuple[np.ndarray, Spectrum]:
    """At least `rank` left singular vectors, and as many singular values as come with them."""
    scheme = Scheme(*matrix_shape(pixels))
    length = min(scheme.matrix_shape)
    u, values = decompose_stack(
        pixels, length if scheme.height <= _ALL_VECTORS else min(max(rank, _FEWEST_VECTORS), length)
    )
    values[values <= _GRAM_ZERO * values[0]] = 0
    lost = 0.0 if len(values) == length or not values[-1] else projected(pixels, u)[1]
    return u, Spectrum(values[None, None], scheme, float(values @ values) * lost / (1 - lost))


def projected(pixels: np.ndarray, u: np.ndarray, holes: np.ndarray | None = None) -> tuple[np.ndarray, float]:
    """A_k = U UᵀA as samples of the stack's own type, and ‖A − A_k‖² ÷ ‖A‖² before rounding, outside the holes."""
    result = np.empty(pixels.shape, pixels.dtype)
    frames, residual, whole = with_channels(pixels), 0.0, 0.0
    for strip in strips(frames):
        rows = rows_of(frames[:, *strip.area], np.float64)
        product = u @ (u.T @ rows)
        if holes is None:
            error = rows - product
        else:
            valid = 1 - rows_of(with_channels(holes)[:, *strip.area], np.float64)
            rows, error = rows * valid, (rows - product) * valid
        residual, whole = residual + float(np.vdot(error, error)), whole + float(np.vdot(rows, rows))
        planes = _as_samples(product, pixels.dtype).reshape(len(frames), -1, strip.height, strip.width)
        with_channels(result)[:, *strip.area] = np.moveaxis(planes, 1, 3)
    return result, residual / (whole or 1)


def _as_samples(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Clipped to the type's range, and rounded unless it is floats."""
    if dtype.kind == "f":
        return values.clip(np.finfo(dtype).min, np.finfo(dtype).max, out=values)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.rint(values, out=values).clip(low, high - (high >> 53), out=values)  # a float64 would round `high` up


def component_images(pixels: np.ndarray, u: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The rows of Vᵀ that belong to these vectors and singular values, as k×H×W images."""
    frames = with_channels(pixels)
    images = np.empty((len(values), *frames.shape[1:3]), np.float32)
    weights = (u / np.where(values, values, 1)).T
    for strip in strips(frames):
        part = weights @ rows_of(frames[:, *strip.area], np.float64)
        images[:, *strip.area] = part.reshape(-1, strip.height, strip.width)
    return images
