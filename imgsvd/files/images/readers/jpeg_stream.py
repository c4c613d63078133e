"""One JPEG picture: its segments, where it really ends, and its pixels if they are all there.

libjpeg fills what is missing with gray and carries on, and its bindings hide its warnings. So a picture is decoded
twice, the second time with filler after its coded data. The two differ only if the decoder ran out of real data.
"""

import re
import struct
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, cycle, product

import numpy as np
from imagecodecs import jpeg8_decode

APP0, ADOBE, COMMENT = 0xE0, 0xEE, 0xFE
_SCAN, _START, _END = 0xDA, 0xD8, 0xD9
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE, _ARITHMETIC = (0xC2, 0xCA), (0xC9, 0xCA, 0xCB)  # kinds of frame
_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd7\xff])")  # not a stuffed byte, a restart or padding
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_FILLER = bytes(number * 167 % 255 for number in range(1, 65))  # any mixed bytes but FF, which starts a marker


@dataclass
class Stream:
    width: int = 0
    height: int = 0
    depth: int = 8
    channels: int = 0
    notes: list[tuple[int, int, bytes]] = field(default_factory=list)  # the marker, offset and data of APPn and COM
    parts: list[tuple[bytes, bytes]] = field(default_factory=list)  # each segment needed, and any coded data after it
    kind: int = 0  # the marker of the frame, which tells how it is coded
    end: int = 0  # the offset of what follows the picture
    has_end_marker: bool = False
    is_blurred: bool = False  # whether a progressive picture was closed before its last scans

    def decode(self) -> np.ndarray:
        """H×W×(1|3|4), at the stream's own depth."""
        with ThreadPoolExecutor(1) as pool:
            filled = pool.submit(self._pixels, filled=True)
            pixels = self._pixels(filled=False)
        # Row by row, because comparing them whole would take a third picture's memory.
        if any(row.tobytes() != other.tobytes() for row, other in zip(pixels, filled.result(), strict=True)):
            raise ValueError("some of its pixels are missing")
        return np.atleast_3d(pixels)

    def _pixels(self, filled: bool) -> np.ndarray:
        filler = b"" if self.kind in _ARITHMETIC else _FILLER  # an arithmetic decoder reads on past whole data too
        parts = (segment + (_filled(coded, filler) if filled and coded else coded) for segment, coded in self.parts)
        space = {1: "GRAY", 3: "RGB", 4: "CMYK"}[self.channels]
        return jpeg8_decode(b"".join([b"\xff\xd8", *parts, b"\xff\xd9"]), outcolorspace=space)


def _filled(coded: bytes, filler: bytes) -> bytes:
    """A scan with filler after each restart interval, the restarts numbered in order, and one interval more."""
    intervals = (interval.rstrip(b"\xff") for interval in _RESTART.split(coded))
    restarts = cycle(filler + bytes([0xFF, 0xD0 + number]) for number in range(8))
    return b"".join(chain(*zip(intervals, restarts, strict=False), [_FILLER]))


def parse(data: bytes, start: int = 0) -> Stream:
    """The picture that starts at an offset. It ends with its last scan, whether or not a marker says so."""
    if not data.startswith(b"\xff\xd8", start):
        raise ValueError("a picture is missing")
    stream, position = Stream(), start + 2
    awaited: set[tuple[int, int]] = set()  # each component's coefficients, until their last bit has come
    lacking: dict[tuple[int, int], int] = {}  # how many low bits they lack, once a progressive scan has sent the rest
    unseen: set[int] = set()  # the components that have had no scan
    while (not stream.kind or awaited) and (match := _MARKER.search(data, position)):
        if match[1][0] in (_START, _END):
            break
        marker, first = match[1][0], match.end() + 2
        position = match.end() + max(int.from_bytes(data[match.end() : first]), 2)
        payload = data[first:position]
        if marker >= APP0:
            stream.notes.append((marker, first, payload))
        if marker in _FRAMES:
            stream.kind, unseen = marker, set(payload[6::3])
            stream.depth, stream.height, stream.width, stream.channels = struct.unpack_from(">BHHB", payload)
            awaited = set(product(unseen, range(64)))
        if marker == _SCAN:
            components, (lowest, highest, bits) = payload[1:-3:2], payload[-3:]
            unseen -= set(components)
            if stream.kind not in _PROGRESSIVE:
                lowest, highest, bits = 0, 63, 0  # whatever these bytes say, as some phones get them wrong
            sent = set(product(components, range(lowest, highest + 1)))
            if any(lacking.get(coefficient, 0) != bits // 16 for coefficient in sent):
                raise ValueError("a scan is missing")
            lacking |= dict.fromkeys(sent, bits % 16)
            if bits % 16 == 0:
                awaited -= sent
            position = _add_scan(stream, data, match.start(), position)
        elif marker <= APP0 or marker == ADOBE:  # those two say what the components mean
            stream.parts.append((data[match.start() : position], b""))
    stream.has_end_marker = data.startswith(b"\xff\xd9", position)
    stream.end, stream.is_blurred = position + 2 * stream.has_end_marker, bool(awaited)
    if not stream.kind or unseen or (awaited and not stream.has_end_marker):
        raise ValueError("it ends before its last scan")
    return stream


def _add_scan(stream: Stream, data: bytes, start: int, header_end: int) -> int:
    """Add a scan's header and its coded data, and give the offset of the next marker."""
    following = _MARKER.search(data, header_end)
    # Zeros at the end of a file are where an unfinished download stopped.
    coded = data[header_end : following.start()] if following else data[header_end:].rstrip(b"\0")
    if not coded and stream.kind not in _ARITHMETIC:
        raise ValueError("a scan is empty")
    stream.parts.append((data[start:header_end], coded))
    return following.start() if following else len(data)
