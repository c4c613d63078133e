"""A stack at rank k: its matrix A projected on its first left singular vectors, a strip at a time."""

import numpy as np

from imgsvd.codec.stack.matrix import rows_of, strips, with_channels
from imgsvd.codec.stack.rank import decompose_stack, matrix_shape
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import Spectrum

_FEWEST_VECTORS = 20  # enough for the figure of the components
_GRAM_ZERO = 5e-8  # of σ₁: the root of an eigenvalue that is only rounding


def decompose_with_spectrum(pixels: np.ndarray, rank: int) -> tuple[np.ndarray, Spectrum]:
    """At least `rank` left singular vectors, and as many singular values as come with them."""
    length = min(matrix_shape(pixels))
    u, values = decompose_stack(pixels, min(max(rank, _FEWEST_VECTORS), length))
    values[values <= _GRAM_ZERO * values[0]] = 0
    is_whole = len(values) == length or not values[-1]
    return u, Spectrum(values[None, None], Scheme(*matrix_shape(pixels)), 0.0 if is_whole else projected(pixels, u)[1])


def projected(pixels: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, float]:
    """U UᵀA as samples of the stack's own type, and its squared error before they were rounded."""
    result = np.empty(pixels.shape, pixels.dtype)
    frames, residual = with_channels(pixels), 0.0
    for strip in strips(frames):
        rows = rows_of(frames[:, *strip.area], np.float64)
        product = u @ (u.T @ rows)
        rows -= product
        residual += float(np.vdot(rows, rows))
        if pixels.dtype.kind != "f":
            np.rint(product, out=product).clip(np.iinfo(pixels.dtype).min, np.iinfo(pixels.dtype).max, out=product)
        planes = product.reshape(len(frames), -1, strip.height, strip.width)
        with_channels(result)[:, *strip.area] = np.moveaxis(planes, 1, 3)
    return result, residual


def component_images(pixels: np.ndarray, u: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The rows of Vᵀ that belong to these vectors and singular values, as k×H×W images."""
    frames = with_channels(pixels)
    images = np.empty((len(values), *frames.shape[1:3]), np.float32)
    weights = (u / np.where(values, values, 1)).T
    for strip in strips(frames):
        part = weights @ rows_of(frames[:, *strip.area], np.float64)
        images[:, *strip.area] = part.reshape(-1, strip.height, strip.width)
    return images
