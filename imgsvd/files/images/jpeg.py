"""JPEG: its pixels, what its segments say, and the pictures that phones and stereo cameras append (CIPA DC-007).

libjpeg fills what is missing with gray and carries on, and its bindings hide its warnings. So a picture is decoded
twice, the second time with filler after its coded data. The two differ only if the decoder ran out of real data.
A progressive, arithmetic-coded scan of a regular pattern may leave out very many final zeros, which look like a cut.
"""

import io
import re
import struct
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, cycle, product
from typing import BinaryIO

import numpy as np
from imagecodecs import jpeg8_decode

from imgsvd.files.metadata import exif, jpeg_xmp
from imgsvd.files.metadata.iptc import as_text
from imgsvd.files.metadata.notes import CONTENT_CREDENTIALS
from imgsvd.files.metadata.tiff_tags import TagError, TagReader
from imgsvd.files.raster import GAIN_MAP_DROPPED, Admit, Raster, convert_cmyk, frame_index, widened
from imgsvd.model.picture import Metadata

# What each kind of segment starts with.
_JFIF, _PROFILE, _PHOTOSHOP, _INDEX = b"JFIF\0", b"ICC_PROFILE\0", b"Photoshop 3.0\0", b"MPF\0"
_READ = (_JFIF, _PROFILE, _PHOTOSHOP, _INDEX, exif.PREFIX, jpeg_xmp.PREFIX, jpeg_xmp.EXTENSION_PREFIX)
_ABOUT_THE_FILE = (b"JFXX", b"AVI1", b"Adobe", b"urn:iso:std:iso:ts:21496", b"AROT")  # coding, thumbnails, gain maps
_APP11 = 0xEB  # which holds Content Credentials

_ENTRIES = 0xB002
_PADDING = 2**16  # the most that cameras put before an appended picture
_PREVIEW, _MULTI_FRAME, _PRIMARY = 1, 2, 3  # classes of appended picture; a maker's own kinds have 0
_GAIN_MAP = rb"(?i)gain-?map|urn:iso:std:iso:ts:21496"

_APP0, _ADOBE, _COMMENT = 0xE0, 0xEE, 0xFE
_SCAN, _START, _END = 0xDA, 0xD8, 0xD9
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE, _ARITHMETIC = (0xC2, 0xCA), (0xC9, 0xCA, 0xCB)  # kinds of frame
_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd7\xff])")  # not a stuffed byte, a restart or padding
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_FILLER = bytes(number * 167 % 255 for number in range(1, 65))  # any mixed bytes but FF, which starts a marker
_OMITTED_ZEROS = bytes(16)  # an arithmetic coder leaves out the zeros at the end of its data


@dataclass
class Stream:
    width: int = 0
    height: int = 0
    depth: int = 8
    channels: int = 0
    extras: list[tuple[int, int, bytes]] = field(default_factory=list)  # each APPn's and COM's marker, offset and data
    parts: list[tuple[bytes, bytes]] = field(default_factory=list)  # what the decoder needs: segments, with their data
    kind: int = 0  # the marker of the frame, which tells how it is coded
    end: int = 0  # the offset of what follows the picture
    is_blurred: bool = False  # whether a progressive picture was closed before its last scans

    def decode(self) -> tuple[np.ndarray, bool]:
        """H×W×(1|3|4) samples at the stream's own depth, and whether the decoder ran out of data."""
        with ThreadPoolExecutor(1) as pool:
            filled = pool.submit(self._pixels, filled=True)
            pixels = self._pixels(filled=False)
        # Row by row, because comparing them whole would take a third picture's memory.
        ran_out = any(row.tobytes() != other.tobytes() for row, other in zip(pixels, filled.result(), strict=True))
        if ran_out and not (self.kind in _ARITHMETIC and self.kind in _PROGRESSIVE):
            raise ValueError("some of its pixels are missing")
        return np.atleast_3d(pixels), ran_out

    def _pixels(self, filled: bool) -> np.ndarray:
        filler, first = _FILLER, 0
        if self.kind in _ARITHMETIC:  # a cut is in the last scan, and an earlier one may omit any number of zeros
            filler, first = _OMITTED_ZEROS + _FILLER, len(self.parts) - 1
        parts = (
            segment + (_filled(coded, filler) if filled and coded and number >= first else coded)
            for number, (segment, coded) in enumerate(self.parts)
        )
        space = {1: "GRAY", 3: "RGB", 4: "CMYK"}[self.channels]
        return jpeg8_decode(b"".join([b"\xff\xd8", *parts, b"\xff\xd9"]), outcolorspace=space)


def read_jpeg(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    data = file.read()
    stream = _parse(data)
    pictures, notices, attached_bytes = _pictures(data, stream)
    rest = data[stream.end :]
    if offset := pictures[frame_index(frame, len(pictures))]:
        stream = _parse(data, offset)
    admit(stream.width, stream.height)
    samples, ran_out = stream.decode()
    if ran_out:
        notices.append("the arithmetic-coded JPEG may be cut short; look at the end of the picture")
    raster = Raster(widened(samples, 2**stream.depth - 1), frames=len(pictures), notices=notices)
    _describe(raster, stream)
    raster.drop_rest(rest, attached_bytes)
    if stream.channels == 4:
        np.invert(raster.samples, out=raster.samples)  # in Adobe's CMYK, 255 means no ink
        convert_cmyk(raster)
    if stream.is_blurred:
        raster.notices.append("the progressive JPEG was closed before its last scans, so it lacks its finest detail")
    return raster


def _payloads(stream: Stream, prefix: bytes) -> list[bytes]:
    return [data[len(prefix) :] for marker, _, data in stream.extras if data.startswith(prefix) and marker != _COMMENT]


def _describe(raster: Raster, stream: Stream) -> None:
    profile = b"".join(part[2:] for part in sorted(_payloads(stream, _PROFILE)))  # each starts with its number
    packet = next(iter(_payloads(stream, jpeg_xmp.PREFIX)), b"")
    block = b"".join(_payloads(stream, exif.PREFIX))
    raster.metadata, notes = Metadata(profile or None, exif=block or None, xmp=packet or None), raster.notes
    notes.add_photoshop(b"".join(_payloads(stream, _PHOTOSHOP)))
    if parts := _payloads(stream, jpeg_xmp.EXTENSION_PREFIX):
        notes.extended_xmp = jpeg_xmp.joined(packet, parts)
        if not notes.extended_xmp:
            notes.dropped.append("extended XMP that belongs to an earlier version of the file")
    for header in _payloads(stream, _JFIF)[:1]:
        unit, across, down = struct.unpack_from(">2xBHH", header.ljust(7, b"\0"))
        scale = 2.54 if unit == 2 else 1
        notes.resolution = exif.Resolution(across * scale, down * scale, per_inch=unit != 0)
    has_credentials = any(marker == _APP11 and b"c2pa" in data for marker, _, data in stream.extras)
    for marker, _, data in stream.extras:
        if marker == _COMMENT:
            notes.texts.append(("Comment", as_text(data)))
        elif marker == _APP11 and has_credentials:
            notes.dropped.append(CONTENT_CREDENTIALS)
        elif data.strip(b"\0") and not data.startswith(_READ + _ABOUT_THE_FILE):
            notes.dropped.append(f"a maker's own segment APP{marker - _APP0}")
            raster.other_bytes += len(data)


def _pictures(data: bytes, first: Stream) -> tuple[list[int], list[str], int]:
    """The offset of each picture that counts as a frame, notices of the others, and the bytes of all but the first."""
    xmp = b"".join(_payloads(first, jpeg_xmp.PREFIX))
    pictures, notices = [0], [GAIN_MAP_DROPPED] if xmp and re.search(_GAIN_MAP, xmp) else []
    appended = _appended(first)
    known_bytes = len(data) if notices and not appended else sum(size + _PADDING for _, size, _ in appended)
    for kind, _, offset in appended:
        if kind in (_MULTI_FRAME, _PRIMARY):
            pictures.append(offset)
        elif re.search(_GAIN_MAP, data[offset : offset + 65536]):
            notices.append(GAIN_MAP_DROPPED)
        elif kind != _PREVIEW and not notices and _is_like(first, data, offset):
            pictures.append(offset)
        elif kind != _PREVIEW and not notices:
            notices.append("an attached image (a preview, a depth map or a gain map) is dropped")
    return pictures, list(dict.fromkeys(notices)), known_bytes


def _appended(first: Stream) -> list[tuple[int, int, int]]:
    """The class, the length and the offset of each picture after the first."""
    try:
        start, index = next((start, data) for _, start, data in first.extras if data.startswith(_INDEX))
        reader = TagReader(io.BytesIO(index.removeprefix(_INDEX)))
        entries = list(struct.iter_unpack(f"{reader.order}III4x", reader.directory(reader.first)[0][_ENTRIES].data))
    except (StopIteration, KeyError, TagError, struct.error):
        return []
    return [((flags >> 16) & 0xFF, size, start + len(_INDEX) + offset) for flags, size, offset in entries[1:]]


def _is_like(first: Stream, data: bytes, offset: int) -> bool:
    """Whether an unlabelled picture has the first one's size and colours, and so may matter as much."""
    try:
        other = _parse(data, offset)
    except (ValueError, struct.error):  # editors cut the attachments off and leave the index
        return False
    return (other.width, other.height, other.channels) == (first.width, first.height, first.channels)


def _filled(coded: bytes, filler: bytes) -> bytes:
    """A scan with filler after each restart interval and at its end. The restart markers are numbered again."""
    intervals = (interval.rstrip(b"\xff") for interval in _RESTART.split(coded))
    restarts = cycle(filler + bytes([0xFF, 0xD0 + number]) for number in range(8))
    return b"".join(chain(*zip(intervals, restarts, strict=False), [_FILLER]))


def _parse(data: bytes, start: int = 0) -> Stream:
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
        if marker >= _APP0:
            stream.extras.append((marker, first, payload))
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
        elif marker <= _APP0 or marker == _ADOBE:  # those two say what the components mean
            stream.parts.append((data[match.start() : position], b""))
    has_end_marker = data.startswith(b"\xff\xd9", position)
    stream.end, stream.is_blurred = position + 2 * has_end_marker, bool(awaited)
    if not stream.kind or unseen or (awaited and not has_end_marker):
        raise ValueError("it ends before its last scan")
    return stream


def _add_scan(stream: Stream, data: bytes, start: int, header_end: int) -> int:
    """Add a scan's header and its coded data, and give the offset of the next marker."""
    following = _MARKER.search(data, header_end)
    # Zeros at the end of a file are where an unfinished download stopped.
    coded = data[header_end : following.start()] if following else data[header_end:].rstrip(b"\0")
    if not coded and stream.kind not in _ARITHMETIC:
        raise ValueError("a scan is empty")
    if not following and stream.kind in _ARITHMETIC:  # only the marker tells its omitted zeros from lost data
        raise ValueError("its last scan has no end")
    stream.parts.append((data[start:header_end], coded))
    return following.start() if following else len(data)
