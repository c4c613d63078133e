"""A TIFF from its shell and its samples. `shell.py` makes the layout. A *segment* is a strip or a tile."""

import struct
from bisect import bisect_left, insort
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, product
from math import prod
from typing import Any, BinaryIO

import numpy as np
from imagecodecs import bitorder_encode, deflate_encode, floatpred_encode, packints_encode

from imgsvd.errors import Error
from imgsvd.model.shell import FileShell, ShellFile, Span, merge_spans, most_cut_bytes, spans_between, write_array
from imgsvd.model.stack import Stack, with_channels
from imgsvd.parallel import usable_cores

_SHORT, _LONG, _LONG8 = (3, "H"), (4, "I"), (16, "Q")  # TIFF's type, and `struct`'s
_SEGMENTS_AT_ONCE = 64
# A cloud-optimised GeoTIFF promises an order of its tiles, and has this flag for programs that move them.
_IN_ORDER, _MOVED = b"KNOWN_INCOMPATIBLE_EDITION=NO\n ", b"KNOWN_INCOMPATIBLE_EDITION=YES\n"

HORIZONTAL, FLOATING_POINT = 2, 3  # TIFF's predictors
_LARGEST_SPARE_TILE = 2**26  # in bytes, of a tile that is larger than its page


def check_layout(layout: dict[str, Any], stack: Stack) -> None:
    """Refuse one that would make far more bytes than the samples have, so that a small file cannot fill a disk."""
    if layout["order"] not in ("<", ">"):
        raise ValueError("it has no byte order")
    total = 0
    for page, planes in _pages(stack, layout):
        if "segment" in page:
            rows, columns = page.get("size", planes.shape[2:])
            total += padded_bytes(stored_samples(planes[..., :rows, :columns], page.get("separate", False)), page)
    if total > most_cut_bytes(stack.pixels.nbytes):
        raise ValueError("its tiles are nearly all padding")


def rebuild_tiff(file: BinaryIO, shell: FileShell, stack: Stack) -> None:
    check_layout(shell.layout, stack)
    layout, written = shell.layout, []
    order, moved = layout["order"], []
    for page, planes in _pages(stack, layout):
        if "start" in page:
            start = shell.check_span(page["start"], planes.nbytes)
            file.seek(start)
            for slice in planes.reshape(-1, page.get("depth", 1), *planes.shape[1:]):
                write_array(file, stored_samples(slice, page.get("separate", False)), planes.dtype.newbyteorder(order))
            written.append((start, start + planes.nbytes))
        elif "starts" in page:
            for data, start, count in zip(
                _segments(planes, page, layout), page["starts"], page["counts"], strict=False
            ):
                file.seek(shell.check_span(start, 0))
                written.append((start, start + file.write(data[: min(count, shell.length - start)])))
        elif page.get("moved"):
            moved.append((page, planes))
    for start, piece in shell.pieces():  # last, so that the file's own bytes win where both exist
        file.seek(start)
        written.append((start, start + file.write(piece)))
    if not moved:
        return

    mover = _Mover(file, shell, merge_spans(written), order)
    with ThreadPoolExecutor(usable_cores()) as pool:
        for page, planes in moved:
            if "size" in page:
                holes = None if stack.holes is None else _planes(stack.holes, layout)[page["plane"]]
                planes = _overview(planes, holes, stack.survey.no_data, *page["size"])
            mover.move(page, _segments(planes, page | {"reversed": False}, layout), pool)
    if (flag := ShellFile.of(shell).read(1024).find(_IN_ORDER)) >= 0:
        file.seek(flag)
        file.write(_MOVED)


def _planes(pixels: np.ndarray, layout: dict[str, Any]) -> np.ndarray:
    """A view of the frames as planes × bands × H × W."""
    frames = np.moveaxis(with_channels(pixels), 3, 1)
    return frames.reshape(-1, layout["bands"], *frames.shape[2:])


def _pages(stack: Stack, layout: dict[str, Any]) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    """Each page with its planes, and then each overview with those of the page that it shows."""
    planes, first = _planes(stack.pixels, layout), 0
    for page in layout["pages"]:
        yield page, planes[first : (first := first + page.get("planes", 1))]
    if first != len(planes) or len(layout["overviews"]) > 64 * first:
        raise ValueError("it has other pages than frames")
    yield from ((page, planes[page["plane"]][None]) for page in layout["overviews"])


def _segments(planes: np.ndarray, page: dict[str, Any], layout: dict[str, Any]) -> Iterator[bytes]:
    """A page's segments. Those that the file leaves out, as GDAL does with empty tiles, have no bytes."""
    if layout["bits"] == 1:  # a stack holds such pages as 0 for black and 255 for white
        planes = (planes > 127) != layout["inverted"]
    empty = set(page.get("empty", ()))
    made = segments(stored_samples(planes, page.get("separate", False)), page, layout["order"], layout["bits"])
    return (b"" if number in empty else in_fill_order(data, page) for number, data in enumerate(made))


def _overview(planes: np.ndarray, holes: np.ndarray | None, no_data: list[Any], rows: int, columns: int) -> np.ndarray:
    """The mean of the valid samples under each new pixel. Where its middle one is a hole, it is that hole."""
    _, bands, height, width = planes.shape
    if not (1 <= rows <= height and 1 <= columns <= width):
        raise ValueError("an overview is larger than its page")
    tops, lefts = np.arange(rows + 1) * height // rows, np.arange(columns + 1) * width // columns
    middles = (lefts[:-1] + lefts[1:]) // 2
    small = np.empty((1, bands, rows, columns), planes.dtype)
    for row in range(rows):
        strip = planes[0, :, tops[row] : tops[row + 1]]
        valid = np.ones(strip.shape, bool) if holes is None else ~holes[:, tops[row] : tops[row + 1]]
        sums = np.add.reduceat(np.where(valid, strip, 0).sum(axis=1, dtype=np.float64), lefts[:-1], axis=1)
        means = sums / np.add.reduceat(valid.sum(axis=1), lefts[:-1], axis=1).clip(1)
        means = (means if planes.dtype.kind == "f" else np.rint(means)).astype(planes.dtype)
        middle = strip.shape[1] // 2
        is_mean = valid[:, middle, middles] & ~np.isin(means, no_data)
        small[0, :, row] = np.where(is_mean, means, strip[:, middle, middles])
    return small


class _Mover:
    """Puts segments in the room that the old ones left, or else at the end, and points their directories to them."""

    def __init__(self, file: BinaryIO, shell: FileShell, taken: list[Span], order: str) -> None:
        self._file, self._shell, self._order, self._end = file, shell, order, taken[-1][1]
        self._rooms = sorted((stop - start, start) for start, stop in spans_between(taken, self._end))
        self._word = _LONG8 if shell.layout["big"] else _LONG

    def move(self, page: dict[str, Any], made: Iterator[bytes], pool: ThreadPoolExecutor) -> None:
        def packed(data: bytes) -> bytes:
            return in_fill_order(bytes(deflate_encode(data)) if data and page.get("deflated") else data, page)

        starts, counts = [], []
        while batch := list(islice(made, _SEGMENTS_AT_ONCE)):
            for data in pool.map(packed, batch):
                starts.append(self._put(data) if data else 0)
                counts.append(len(data))
        for place, values in zip(page["lists"], (starts, counts), strict=True):
            self._set(place, self._word, values)
        for place, values in page.get("changes", ()):
            self._set(place, _SHORT, values)

    def _put(self, data: bytes) -> int:
        needed = len(data) + 1  # so that it can start on an even place
        if (number := bisect_left(self._rooms, (needed, 0))) < len(self._rooms):
            size, start = self._rooms.pop(number)
            insort(self._rooms, (size - needed, start + needed))
        else:
            start, self._end = self._end, self._end + needed
        if self._word == _LONG and start + needed > 2**32:
            raise Error("packed again, its samples would pass the 4 GB of a classic TIFF; use --format npy")
        self._file.seek(start := start + start % 2)
        self._file.write(data)
        return start

    def _set(self, place: int, kind: tuple[int, str], values: list[int]) -> None:
        """Give the entry of a directory that lies at `place` a new type and new values."""
        word, data = self._word[1], struct.pack(f"{self._order}{len(values)}{kind[1]}", *values)
        size = struct.calcsize(self._order + word)
        field = data if len(data) <= size else struct.pack(self._order + word, self._put(data))
        self._file.seek(self._shell.check_span(place, 4 + 2 * size) + 2)
        self._file.write(struct.pack(f"{self._order}H{word}{size}s", kind[0], len(values), field))


def stored_samples(planes: np.ndarray, is_separate: bool) -> np.ndarray:
    """Depth × bands × H × W samples as separate bands × depth × H × W × interleaved bands."""
    return planes.swapaxes(0, 1)[..., None] if is_separate else np.moveaxis(planes, 1, 3)[None]


def padded_bytes(stored: np.ndarray, page: dict[str, Any]) -> int:
    """The bytes that a page's samples take in whole tiles. The layout is untrusted input."""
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
        return floatpred_encode(np.ascontiguousarray(part), axis=2).tobytes()
    if predictor:
        part = np.diff(part, axis=2, prepend=np.zeros_like(part[:, :, :1]))
    return part.astype(order + part.dtype.char, copy=False).tobytes()


def _packed(part: np.ndarray, bits: int) -> bytes:
    """Samples that do not fill whole bytes, highest bit first. Each row starts on a byte."""
    rows = part.reshape(-1, part.shape[2] * part.shape[3])
    if bits == 1:
        return np.packbits(rows, axis=1).tobytes()
    return bytes(packints_encode(np.minimum(rows, 2**bits - 1, order="C"), bits, runlen=rows.shape[1]))


def in_fill_order(data: bytes, page: dict[str, Any]) -> bytes:
    return bytes(bitorder_encode(data)) if page.get("reversed") else data
