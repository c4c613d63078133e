"""JPEG: what its segments say, and the further pictures that phones and stereo cameras append (CIPA DC-007)."""

import io
import re
import struct
from typing import BinaryIO

import numpy as np

from imgsvd.files.images.readers import jpeg_stream
from imgsvd.files.images.readers.jpeg_stream import APP0, COMMENT, Stream
from imgsvd.files.images.readers.raster import GAIN_MAP_DROPPED, Admit, Raster, frame_index
from imgsvd.files.images.readers.samples import convert_cmyk, widened
from imgsvd.files.metadata import exif, jpeg_xmp
from imgsvd.files.metadata.iptc import as_text
from imgsvd.files.metadata.notes import Notes
from imgsvd.files.metadata.tiff_tags import TagError, TagReader
from imgsvd.model.picture import Metadata

# What each kind of segment starts with.
_JFIF, _PROFILE, _PHOTOSHOP, _INDEX = b"JFIF\0", b"ICC_PROFILE\0", b"Photoshop 3.0\0", b"MPF\0"
_READ = (_JFIF, _PROFILE, _PHOTOSHOP, _INDEX, exif.PREFIX, jpeg_xmp.PREFIX, jpeg_xmp.EXTENSION_PREFIX)
_ABOUT_THE_FILE = (b"JFXX", b"AVI1", b"Adobe", b"urn:iso:std:iso:ts:21496", b"AROT")  # coding, thumbnails, gain maps
_CONTENT_CREDENTIALS = 0xEB

_ENTRIES = 0xB002
_PREVIEW, _MULTI_FRAME, _PRIMARY = 1, 2, 3  # classes of appended picture; a maker's own kinds have 0
_GAIN_MAP = rb"(?i)gain-?map|urn:iso:std:iso:ts:21496"
_MOTION = rb"(MotionPhoto|MicroVideo)(=[\"']|>)1"


def read_jpeg(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    data = file.read()
    stream = jpeg_stream.parse(data)
    pictures, notices = _pictures(data, stream)
    if offset := pictures[frame_index(frame, len(pictures))]:
        stream = jpeg_stream.parse(data, offset)
    admit(stream.width, stream.height)
    raster = Raster(widened(stream.decode(), 2**stream.depth - 1), *_described(stream), frames=len(pictures))
    if stream.channels == 4:
        np.invert(raster.samples, out=raster.samples)  # Adobe stores no ink as 255
        convert_cmyk(raster)
    if stream.is_blurred:
        notices.append("the progressive JPEG was closed before its last scans, so it lacks its finest detail")
    raster.notices += notices
    return raster


def _payloads(stream: Stream, prefix: bytes) -> list[bytes]:
    return [data[len(prefix) :] for marker, _, data in stream.notes if data.startswith(prefix) and marker != COMMENT]


def _described(stream: Stream) -> tuple[Metadata, Notes]:
    profile = b"".join(part[2:] for part in sorted(_payloads(stream, _PROFILE)))  # each starts with its number
    packet = next(iter(_payloads(stream, jpeg_xmp.PREFIX)), b"")
    metadata = Metadata(profile or None, exif=b"".join(_payloads(stream, exif.PREFIX)) or None, xmp=packet or None)

    notes = Notes()
    notes.add_photoshop(b"".join(_payloads(stream, _PHOTOSHOP)))
    if parts := _payloads(stream, jpeg_xmp.EXTENSION_PREFIX):
        notes.extended_xmp = jpeg_xmp.joined(packet, parts)
        if not notes.extended_xmp:
            notes.dropped.append("extended XMP that belongs to an earlier version of the file")
    for header in _payloads(stream, _JFIF)[:1]:
        unit, across, down = struct.unpack_from(">2xBHH", header.ljust(7, b"\0"))
        scale = 2.54 if unit == 2 else 1
        notes.resolution = exif.Resolution(across * scale, down * scale, per_inch=unit != 0)
    for marker, _, data in stream.notes:
        if marker == COMMENT:
            notes.texts.append(("Comment", as_text(data)))
        elif marker == _CONTENT_CREDENTIALS and b"c2pa" in data:
            notes.dropped.append("the Content Credentials, which vouch only for the original file")
        elif data.strip(b"\0") and not data.startswith(_READ + _ABOUT_THE_FILE):
            notes.dropped.append(f"a maker's own segment APP{marker - APP0}")
    return metadata, notes


def _pictures(data: bytes, first: Stream) -> tuple[list[int], list[str]]:
    """The offset of each picture that counts as a frame, and notices of whatever else follows the first."""
    xmp = b"".join(_payloads(first, jpeg_xmp.PREFIX))
    pictures, notices = [0], [GAIN_MAP_DROPPED] if xmp and re.search(_GAIN_MAP, xmp) else []
    appended = _appended(first)
    for kind, offset in appended:
        if kind in (_MULTI_FRAME, _PRIMARY):
            pictures.append(offset)
        elif re.search(_GAIN_MAP, data[offset : offset + 65536]):
            notices.append(GAIN_MAP_DROPPED)
        elif kind != _PREVIEW and not notices and _is_like(first, data, offset):
            pictures.append(offset)
        elif kind != _PREVIEW and not notices:
            notices.append("an attached image (a preview, a depth map or a gain map) is dropped")
    if (xmp and re.search(_MOTION, xmp)) or data.find(b"MotionPhoto_Data", first.end) >= 0:
        notices.append("the motion photo's video is dropped; the still picture is kept")
    if not appended and not notices and data[first.end :].strip(b"\0\xff\r\n"):
        notices.append("the data that follows the picture in its file is dropped")
    return pictures, list(dict.fromkeys(notices))


def _appended(first: Stream) -> list[tuple[int, int]]:
    """The class and the offset of each picture after the first."""
    try:
        start, index = next((start, data) for _, start, data in first.notes if data.startswith(_INDEX))
        reader = TagReader(io.BytesIO(index.removeprefix(_INDEX)))
        entries = list(struct.iter_unpack(f"{reader.order}III4x", reader.directory(reader.first)[0][_ENTRIES].data))
    except (StopIteration, KeyError, TagError, struct.error):
        return []
    return [((attributes >> 16) & 0xFF, start + len(_INDEX) + offset) for attributes, _, offset in entries[1:]]


def _is_like(first: Stream, data: bytes, offset: int) -> bool:
    """Whether an unlabelled picture has the first one's size and colours, and so may matter as much."""
    try:
        other = jpeg_stream.parse(data, offset)
    except (ValueError, struct.error):  # editors cut the attachments off and leave the index
        return False
    return (other.width, other.height, other.channels) == (first.width, first.height, first.channels)
