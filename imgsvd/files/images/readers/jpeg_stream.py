"""One JPEG picture: its segments, where it really ends, and its pixels if they are all there.

Decoders fill what is missing with gray and carry on, so the pixels come from one that reports libjpeg's warnings.
"""

import re
import struct
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import simplejpeg

APP0, ADOBE, COMMENT = 0xE0, 0xEE, 0xFE
_SCAN, _START, _END = 0xDA, 0xD8, 0xD9
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SEQUENTIAL, _PROGRESSIVE = (0xC0, 0xC1, 0xC9), (0xC2, 0xCA)  # kinds of frame
_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd7\xff])")  # not a stuffed byte, a restart or padding
_DAMAGE = re.compile(r"premature end|bad \w+ code|instead of RST|progression", re.IGNORECASE)


@dataclass
class Stream:
    width: int = 0
    height: int = 0
    depth: int = 8
    channels: int = 0
    notes: list[tuple[int, int, bytes]] = field(default_factory=list)  # the marker, offset and data of APPn and COM
    parts: list[bytes | memoryview] = field(default_factory=list)  # the segments that decoding needs
    end: int = 0  # the offset of what follows the picture
    has_end_marker: bool = False
    is_blurred: bool = False  # whether a progressive picture was closed before its last scans

    def decode(self) -> np.ndarray:
        """H×W×(1|3|4), at the stream's own depth."""
        data = b"".join([b"\xff\xd8", *self.parts, b"\xff\xd9"])
        space = {1: "GRAY", 3: "RGB", 4: "CMYK"}[self.channels]
        try:
            return simplejpeg.decode_jpeg(data, space)
        except ValueError as error:
            if _DAMAGE.search(str(error)) or not (self.has_end_marker or "extraneous bytes" in str(error)):
                raise
        from imagecodecs import jpeg8_decode  # which allows harmless flaws, any chroma subsampling, and 12 bits

        return np.atleast_3d(jpeg8_decode(data, outcolorspace=space))


def parse(data: bytes, start: int = 0) -> Stream:
    """The picture that starts at an offset. It ends with its last scan, whether or not a marker says so."""
    if not data.startswith(b"\xff\xd8", start):
        raise ValueError("a picture is missing")
    stream, position, kind = Stream(), start + 2, 0
    awaited: set[tuple[int, int]] = set()  # each component's coefficients, until their last bit has come
    unseen: set[int] = set()  # the components that have had no scan
    while (not kind or awaited) and (match := _MARKER.search(data, position)) and match[1][0] not in (_START, _END):
        marker, first = match[1][0], match.end() + 2
        position = match.end() + max(int.from_bytes(data[match.end() : first]), 2)
        payload = data[first:position]
        if marker >= APP0:
            stream.notes.append((marker, first, payload))
        if marker in _FRAMES:
            kind, unseen = marker, set(payload[6::3])
            stream.depth, stream.height, stream.width, stream.channels = struct.unpack_from(">BHHB", payload)
            awaited = set(product(unseen, range(64)))
        if marker == _SCAN:
            components, (lowest, highest, bits) = payload[1:-3:2], payload[-3:]
            unseen -= set(components)
            if kind not in _PROGRESSIVE:
                awaited -= set(product(components, range(64)))
            elif bits % 16 == 0:
                awaited -= set(product(components, range(lowest, highest + 1)))
            position = _add_scan(stream, data, match.start(), position, kind)
        elif marker <= APP0 or marker == ADOBE:  # those two say what the components mean
            stream.parts.append(data[match.start() : position])
    stream.has_end_marker = data.startswith(b"\xff\xd9", position)
    stream.end, stream.is_blurred = position + 2 * stream.has_end_marker, bool(awaited)
    if not kind or unseen or (awaited and not stream.has_end_marker):
        raise ValueError("it ends before its last scan")
    return stream


def _add_scan(stream: Stream, data: bytes, start: int, header_end: int, kind: int) -> int:
    """Add a scan's header and its coded data, and give the offset of the next marker."""
    header = data[start:header_end]
    # A sequential scan ignores its last three bytes. Some phones get them wrong, and that warning would hide others.
    stream.parts.append(header[:-3] + b"\0\x3f\0" if kind in _SEQUENTIAL else header)
    if following := _MARKER.search(data, header_end):
        stream.parts.append(memoryview(data)[header_end : following.start()])
        return following.start()
    stream.parts.append(data[header_end:].rstrip(b"\0"))  # zeros are where an unfinished download stopped
    return len(data)
