"""JPEG with optimised tables, to compare the rank files with."""

from bisect import bisect_left

import numpy as np
from imagecodecs import jpeg8_decode, jpeg8_encode

from imgsvd.files.images.colour import to_8_bits
from imgsvd.model.metrics import mse
from imgsvd.model.picture import join_alpha, peak, split_alpha

_QUALITIES = range(1, 101)
_LONGEST_SIDE = 65_500
_STRIP = 32  # rows: two of JPEG's blocks of colour
_FEWEST_SAMPLES, _FEWEST_STRIPS = 300_000, 6


def optimised_jpeg(pixels: np.ndarray, quality: int) -> tuple[bytes, np.ndarray]:
    """A JPEG with optimised Huffman tables, of H×W or H×W×3 uint8 pixels, and the pixels that it decodes to.

    Pillow is not used, because its buffer for optimising is too small for the JPEG of a noisy picture.
    """
    data = _encoded(pixels, quality)
    return data, jpeg8_decode(data)


class EqualJpeg:
    """Finds the JPEG of a picture that is as close to it as some copy is.

    On a large picture the errors are compared on evenly spread strips, and only the chosen JPEG is made in full.
    """

    def __init__(self, pixels: np.ndarray) -> None:
        self._pixels, rows = pixels, np.arange(len(pixels))
        every = max(1, min(pixels.size // _FEWEST_SAMPLES, len(pixels) // (_STRIP * _FEWEST_STRIPS)))
        self._rows = rows[rows // _STRIP % every == every // 2]
        # JPEG blends the colour of a strip's outer rows with that of the next strip, so those rows are not compared.
        self._inner = np.s_[:] if every == 1 else (self._rows + 1) % _STRIP > 1
        self._sample = _as_jpeg_takes(pixels[self._rows])
        self._compared = pixels[self._rows[self._inner]]
        self._errors: dict[int, float] = {}  # by quality

    def size(self, copy: np.ndarray) -> int | None:
        """The bytes at the lowest quality that has at least the copy's PSNR.

        None if that PSNR is above the best JPEG's or below the worst one's.
        """
        if max(self._pixels.shape[:2]) > _LONGEST_SIDE:
            return None
        error = mse(self._compared, copy[self._rows[self._inner]])
        if error > self._error_at(_QUALITIES[0]):
            return None
        index = bisect_left(_QUALITIES, True, key=lambda quality: self._error_at(quality) <= error)
        return len(_encoded(_as_jpeg_takes(self._pixels), _QUALITIES[index])) if index < len(_QUALITIES) else None

    def _error_at(self, quality: int) -> float:
        if quality not in self._errors:
            decoded = jpeg8_decode(jpeg8_encode(self._sample, level=quality))[self._inner]
            self._errors[quality] = mse(self._compared, decoded * self._pixels.dtype.type(peak(self._pixels) // 255))
        return self._errors[quality]


def _as_jpeg_takes(pixels: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(to_8_bits(join_alpha(split_alpha(pixels)[0], None)))


def _encoded(pixels: np.ndarray, quality: int) -> bytes:
    return bytes(jpeg8_encode(np.ascontiguousarray(pixels), level=quality, optimize=True))
