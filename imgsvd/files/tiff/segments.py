"""A page's samples as the bytes of its strips or tiles, before any compression."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Any

import numpy as np

from imgsvd.model.strips import strips

HORIZONTAL, FLOATING_POINT = 2, 3  # TIFF's predictors
_LARGEST_SPARE_TILE = 2**26  # in bytes, of a tile that is larger than its page


def stored_samples(planes: np.ndarray, is_separate: bool) -> np.ndarray:
    """Depth × bands × H × W samples as separate bands × depth × H × W × interleaved bands."""
    return planes.swapaxes(0, 1)[..., None] if is_separate else np.moveaxis(planes, 1, 3)[None]


def padded_bytes(stored: np.ndarray, page: dict[str, Any]) -> int:
    """What a page's samples come to in whole tiles. A layout may have been made by anyone."""
    size, pixel = [int(side) for side in page["segment"]], stored.shape[4] * stored.itemsize
    if not page.get("tiled"):
        return stored.nbytes
    if min(size) < 1 or prod(size) * pixel > 4 * stored.nbytes + _LARGEST_SPARE_TILE:
        raise ValueError("its tiles are too large")
    sides = (-(-length // side) * side for length, side in zip(stored.shape[1:4], size, strict=True))
    return len(stored) * prod(sides) * pixel


def segments(stored: np.ndarray, page: dict[str, Any], order: str, bits: int) -> Iterator[bytes]:
    """Each strip or tile in turn, as the page's entry in a shell's layout describes them."""
    depth, rows, columns = size = page["segment"]
    if not 1 <= bits <= 8 * stored.itemsize:
        raise ValueError(f"its samples have {bits} bits")
    starts = (range(0, length, step) for length, step in zip(stored.shape, (1, *size), strict=False))
    for band, plane, top, left in product(*starts):
        part = stored[band, plane : plane + depth, top : top + rows, left : left + columns]
        if page.get("tiled") and list(part.shape[:3]) != size:
            part = np.pad(part, [(0, whole - own) for whole, own in zip(size, part.shape, strict=False)] + [(0, 0)])
        yield _packed(part, bits) if bits != 8 * part.itemsize else _predicted(part, page.get("predictor"), order)


def _predicted(part: np.ndarray, predictor: int | None, order: str) -> bytes:
    if predictor == FLOATING_POINT:
        # In each row come all the highest bytes, then all the next, and each less the one a pixel before it.
        rows = np.ascontiguousarray(part, part.dtype.newbyteorder(">")).view(np.uint8)
        planes = rows.reshape(*part.shape[:2], -1, part.itemsize).swapaxes(2, 3)
        part = planes.reshape(*part.shape[:2], -1, part.shape[3])
    if predictor:
        part = np.diff(part, axis=2, prepend=np.zeros_like(part[:, :, :1]))
    return part.astype(order + part.dtype.char, copy=False).tobytes()


def _packed(part: np.ndarray, bits: int) -> bytes:
    """Samples that take no whole number of bytes, highest bit first. Each row starts on a byte."""
    rows = part.reshape(-1, part.shape[2] * part.shape[3])
    if bits == 1:
        return np.packbits(rows, axis=1).tobytes()
    packed = []
    for strip in strips(*rows.shape):
        wide = np.minimum(rows[strip], 2**bits - 1).astype(rows.dtype.newbyteorder(">"), order="C")
        digits = np.unpackbits(wide[..., None].view(np.uint8), axis=2)[..., -bits:]
        packed.append(np.packbits(digits.reshape(len(digits), -1), axis=1).tobytes())
    return b"".join(packed)


def in_fill_order(data: bytes, page: dict[str, Any]) -> bytes:
    if not page.get("reversed"):
        return data
    return np.packbits(np.unpackbits(np.frombuffer(data, np.uint8)), bitorder="little").tobytes()
