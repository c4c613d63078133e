"""The lesson's data in the form that a page carries: JSON, and one block of bytes for the large arrays.

page/scripts/unpack.js is the inverse.
"""

import base64
import math
import zlib
from dataclasses import is_dataclass

import numpy as np

from imgsvd.files.images.export import image_bytes
from imgsvd.linalg.svd import Factors
from imgsvd.model.picture import Picture

# Rounding σu and σv to this step leaves each pixel, at any rank, an error with a standard deviation of at most
# step/√6. That is a tenth of the half level that would change a pixel, so the full sum rounds to the original.
_STEP = 1 / 8


def pack(data: object) -> tuple[object, bytes]:
    """The data as plain JSON values, and the deflated block that they refer to."""
    block = bytearray()
    facts = _plain(data, block)
    return facts, zlib.compress(block, 4)


def _plain(value: object, block: bytearray) -> object:
    match value:
        case Picture():
            height, width = value.pixels.shape[:2]
            url = "data:image/webp;base64," + base64.b64encode(image_bytes(value, "webp")).decode()
            return {"url": url, "width": width, "height": height}
        case Factors(u, s, vt):
            return {"u": _vectors(u.T, s, block), "s": s.tolist(), "v": _vectors(vt, s, block)}
        case np.ndarray() if value.dtype == np.uint8:
            return {"packed": "matrix", "start": _append(value.tobytes(), block), "shape": value.shape}
        case np.ndarray() if value.dtype == np.uint16:
            return {"packed": "deep matrix", "start": _append_16_bits(value, block), "shape": value.shape}
        case np.ndarray():
            return value.tolist()
        case list() | tuple():
            return [_plain(item, block) for item in value]
        case float() if math.isinf(value):
            return {"packed": "infinity"}
        case _ if is_dataclass(value):
            return {name: _plain(item, block) for name, item in vars(value).items()}
    return value


def _vectors(rows: np.ndarray, sigmas: np.ndarray, block: bytearray) -> object:
    """Each vector as whole multiples of its own step: from 8 bits, enough to draw it, to 16 for the strongest."""
    peaks = abs(rows).max(axis=1)
    with np.errstate(divide="ignore"):
        steps = np.clip(_STEP / sigmas, peaks / 32767, peaks / 127)
    multiples = np.rint(rows / np.where(peaks > 0, steps, 1)[:, None]).astype(np.int32)
    # With the sign in the lowest bit, most high bytes are zero.
    start = _append_16_bits(2 * abs(multiples) + (multiples < 0), block)
    return {"packed": "vectors", "start": start, "length": rows.shape[1], "steps": steps.tolist()}


def _append_16_bits(values: np.ndarray, block: bytearray) -> int:
    """The low bytes and then the high ones, which change slowly and so deflate well on their own."""
    return _append(np.stack([values % 256, values // 256]).astype(np.uint8).tobytes(), block)


def _append(data: bytes, block: bytearray) -> int:
    block.extend(data)
    return len(block) - len(data)
