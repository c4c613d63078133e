"""JPEG at its best, as the rival in comparisons of codecs."""

import numpy as np
from imagecodecs import jpeg8_decode, jpeg8_encode


def optimised_jpeg(pixels: np.ndarray, quality: int) -> tuple[bytes, np.ndarray]:
    """A JPEG with optimised Huffman tables, of H×W or H×W×3 uint8 pixels, and the pixels that it decodes to.

    Pillow optimises inside a buffer of one byte a pixel, which the JPEG of a noisy picture overflows.
    """
    data = bytes(jpeg8_encode(np.ascontiguousarray(pixels), level=quality, optimize=True))
    return data, jpeg8_decode(data)
