"""The header, sections, chunks and tiles."""

import io
import struct
import zlib
from typing import NamedTuple

HEADER = struct.Struct("<4s5BIIHB")
TILE = 512


class Header(NamedTuple):
    magic: bytes
    version: int
    layout: int
    basis: int
    channels: int
    depth: int
    width: int
    height: int
    rank: int
    sections: int

    @property
    def colour_channels(self):
        return 1 if self.channels < 3 else 3

    @property
    def peak(self):
        return 2**self.depth - 1


def read_chunk(file):
    length = 0
    for place in range(6):
        (byte,) = file.read(1)
        length += (byte & 127) << (7 * place)
        if byte < 128:
            break
    return file.read(length)


def chunks(payload):
    file = io.BytesIO(payload)
    while file.tell() < len(payload):
        yield read_chunk(file)


def check_sum(file, start):
    covered = file.getvalue()[start : file.tell()]
    assert file.read(4) == struct.pack("<I", zlib.crc32(covered))


def read_container(data):
    """The header, and each section's payload by its tag."""
    file = io.BytesIO(data)
    header = Header(*HEADER.unpack(file.read(HEADER.size)))
    assert (header.magic, header.version) == (b"ISVD", 1)
    check_sum(file, 0)
    sections = {}
    for _ in range(header.sections):
        start = file.tell()
        tag = file.read(1).decode("ascii")
        sections[tag] = read_chunk(file)
        check_sum(file, start)
    assert not file.read()
    return header, sections


def read_metadata(data):
    """The optional sections that are present, by name."""
    _, sections = read_container(data)
    readers = {
        "i": ("icc", zlib.decompress),
        "s": ("srgb", lambda payload: payload == b""),
        "g": ("gamma", lambda payload: struct.unpack("<d", payload)[0]),
        "e": ("exif", zlib.decompress),
        "x": ("xmp", zlib.decompress),
    }
    return {name: read(sections[tag]) for tag, (name, read) in readers.items() if tag in sections}


def tiles(height, width):
    """Each tile's top, left, height and width."""
    for top in range(0, height, TILE):
        for left in range(0, width, TILE):
            yield top, left, min(TILE, height - top), min(TILE, width - left)
