"""How close a copy is to its original.

Both are whole pixel arrays. Only colour is compared, and only where the original's alpha is not 0.
The work goes tile by tile, so memory does not grow with the image.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from imgsvd.errors import Error
from imgsvd.model.picture import Piece, peak, split_alpha
from imgsvd.model.strips import strips

_TILE_PIXELS = 2**15  # a tile's temporaries stay in the processor's cache
_BAND = 16  # outputs of the Gaussian blur for each matrix product: more would mostly multiply by zero
_WINDOW, _SIGMA = 11, 1.5
_K1, _K2 = 0.01, 0.03
_OUTLIERS = 0.005  # the share of the pixels at each end
_SAMPLED_SIDE = 300


class Errors(NamedTuple):
    """In the samples' own units."""

    mse: float  # the mean squared error
    mae: float  # the mean absolute error
    largest: float  # a whole number, unless the samples are floats

    @property
    def rmse(self) -> float:
        return math.sqrt(self.mse)


def errors(original: np.ndarray, copy: np.ndarray, holes: np.ndarray | None = None) -> Errors:
    """The errors of the visible colour values, except where `holes` is true. All are 0 if there is no such value."""
    return errors_of_pieces(original, [((slice(None), slice(None)), copy)], holes)


def errors_of_pieces(original: np.ndarray, pieces: Iterable[Piece], holes: np.ndarray | None = None) -> Errors:
    """The same for a copy that comes in pieces, so that it need never be whole in memory."""
    squares = total = largest = 0.0
    count = 0
    for area, piece in pieces:
        first, second, alpha = _colours(original[area], piece)
        for rows in strips(len(first), first.shape[1], _TILE_PIXELS):
            error = np.subtract(first[rows], second[rows], dtype=np.float64)
            error = error if holes is None else error[~holes[area][rows]]
            error = (error if alpha is None else error[alpha[rows] > 0]).ravel()
            np.abs(error, out=error)
            squares += float(np.einsum("i,i", error, error))
            total += float(error.sum())
            largest = max(largest, float(error.max(initial=0)))
            count += error.size
    is_whole = original.dtype.kind != "f" and largest.is_integer()
    return Errors(squares / (count or 1), total / (count or 1), int(largest) if is_whole else largest)


def mse(original: np.ndarray, copy: np.ndarray) -> float:
    return errors(original, copy).mse


def psnr(original: np.ndarray, copy: np.ndarray) -> float:
    """Peak signal-to-noise ratio in dB, against the full range of the original's type; infinite for an exact copy."""
    return psnr_from_mse(mse(original, copy), peak(original))


def psnr_from_mse(mse: float, peak: float) -> float:
    """The PSNR in dB that a mean squared error stands for."""
    return 10 * math.log10(peak**2 / mse) if mse > 0 else math.inf


def ssim(
    original: np.ndarray, copy: np.ndarray, data_range: float | None = None, holes: np.ndarray | None = None
) -> float:
    """Mean structural similarity (Wang et al., 2004): an 11×11 Gaussian window, σ = 1.5.

    `data_range` is the type's full range unless it is given, as it must be for floats and signed numbers.
    Along a side shorter than 11 the window is cut to fit. Hidden pixels, and those where the H×W `holes`
    is true, have no weight in any window.
    """
    first, second, alpha = _colours(original, copy)
    alpha = alpha if holes is None else ~holes
    down, across = (_blur_matrix(min(_WINDOW, side)) for side in first.shape[:2])
    overlap = (down.shape[1] - _BAND, across.shape[1] - _BAND)
    unit = data_range or peak(original)
    seen = first if holes is None or holes.all() else first[~holes]
    middle = unit / 2 if first.dtype == np.uint8 else float(seen.min()) / 2 + float(seen.max()) / 2
    total = weight = 0.0
    for tile in _tiles(first.shape, overlap):
        visible = None if alpha is None else (alpha[tile] > 0).astype(np.float32)
        coverage = None if visible is None else _blur(visible[None], down, across)[0]
        for channel in range(first.shape[2]):
            moments = _moments(first[tile][..., channel], second[tile][..., channel], middle, unit)
            if coverage is None:
                similarity = _similarity(_blur(moments, down, across), middle / unit)
                total += float(similarity.sum())
                weight += similarity.size
            else:
                local = _blur(moments * visible, down, across) / np.maximum(coverage, 1e-12)
                total += float((_similarity(local, middle / unit) * coverage).sum())
                weight += float(coverage.sum())
    return total / weight if weight else 1.0


def bulk_levels(image: np.ndarray) -> tuple[float, float]:
    """The darkest and lightest values of an image, but for a few dead or saturated pixels."""
    step = max(1, min(image.shape[:2]) // _SAMPLED_SIDE)
    low, high = np.quantile(image[::step, ::step].astype(np.float64), (_OUTLIERS, 1 - _OUTLIERS))
    return (float(low), float(high)) if low < high else (float(image.min()), float(image.max()))


def _colours(original: np.ndarray, copy: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    (first, alpha), (second, _) = split_alpha(original), split_alpha(copy)
    if first.shape != second.shape:
        raise Error(f"cannot compare pictures of the shapes {original.shape} and {copy.shape}")
    return first, second, alpha


def _tiles(shape: tuple[int, ...], overlap: tuple[int, int]) -> Iterator[tuple[slice, slice]]:
    """Overlapping parts, which between them hold each of SSIM's windows once."""
    columns = _TILE_PIXELS // _BAND
    for top in range(0, shape[0] - overlap[0], _BAND):
        for left in range(0, shape[1] - overlap[1], columns):
            yield slice(top, top + _BAND + overlap[0]), slice(left, left + columns + overlap[1])


def _moments(first: np.ndarray, second: np.ndarray, middle: float, unit: float) -> np.ndarray:
    """The pair's centred sum and its difference, then their squares: all that SSIM needs, and safe in float32."""
    working: type = np.float32 if first.itemsize <= 2 else np.float64  # which holds the samples, whatever their offset
    x: np.ndarray = first.astype(working)
    y: np.ndarray = second.astype(working)
    moments = np.empty((4, *x.shape), np.float32)
    np.multiply(x - y, 1 / unit, out=moments[1])
    x += y
    x -= 2 * middle
    np.multiply(x, 1 / unit, out=moments[0])
    np.square(moments[:2], out=moments[2:])
    return moments


def _similarity(local: np.ndarray, middle: float) -> np.ndarray:
    """Wang's formula with 2xy written as x² + y² − (x − y)², so that equal pictures give exactly 1."""
    mean_sum, mean_difference, square_sum, square_difference = local
    shift = mean_difference**2
    noise = square_difference - shift
    luminance = 1 - 2 * shift / ((mean_sum + 2 * middle) ** 2 + shift + 2 * _K1**2)
    structure = 1 - 2 * noise / (square_sum - mean_sum**2 + noise + 2 * _K2**2)
    return luminance * structure


def _blur_matrix(window: int) -> np.ndarray:
    """A banded matrix with the Gaussian in each row. BLAS applies it far faster than shifted sums would."""
    taps = np.exp(-0.5 * ((np.arange(window) - (window - 1) / 2) / _SIGMA) ** 2)
    return np.array([np.convolve(row, taps / taps.sum()) for row in np.eye(_BAND)], np.float32)


def _blur(maps: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Blur each map of one tile, keeping only the places where the whole window fits."""
    count, height, width = maps.shape
    rows, columns = height - down.shape[1] + _BAND, width - across.shape[1] + _BAND
    bands = -(-columns // _BAND)
    halfway = np.zeros((count, rows, (bands - 1) * _BAND + across.shape[1]), np.float32)
    np.matmul(down[:rows, :height], maps, out=halfway[..., :width])
    windows = sliding_window_view(halfway.reshape(count * rows, -1), across.shape[1], axis=1)[:, ::_BAND]
    blurred = np.empty((count * rows, bands, _BAND), np.float32)
    np.matmul(windows.swapaxes(0, 1), np.ascontiguousarray(across.T), out=blurred.swapaxes(0, 1))
    return blurred.reshape(count, rows, -1)[..., :columns]
