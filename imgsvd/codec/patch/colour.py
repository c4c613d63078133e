"""Planes to pixels, along the colour axes that a file holds."""

import numpy as np

from imgsvd.codec.jit.kernels import kernel
from imgsvd.model.picture import peak


def to_pixels(planes: np.ndarray, colours: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """C×H×W planes, with the middle of the range at zero, as H×W×C pixels: rounded and clipped."""
    pixels = np.empty((*planes.shape[1:], len(planes)), dtype)
    middle, most = np.float32((peak(pixels) + 1) // 2 + 0.5), np.float32(peak(pixels))
    if len(planes) == 1:
        pixels[..., 0] = (planes[0] * colours[0, 0] + middle).clip(0, most)
    else:
        _mix(pixels.reshape(-1), planes.reshape(3, -1), tuple(colours.ravel()), middle, most)
    return pixels


@kernel
def _mix(out: np.ndarray, planes: np.ndarray, colours: tuple[float, ...], middle: np.float32, most: np.float32) -> None:
    for index in range(planes.shape[1]):
        a, b, c = planes[0, index], planes[1, index], planes[2, index]
        for channel in range(3):
            value = colours[3 * channel] * a + colours[3 * channel + 1] * b + colours[3 * channel + 2] * c + middle
            out[3 * index + channel] = np.int32(min(value, most)) if value > 0 else 0
