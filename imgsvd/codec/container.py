"""The .isvd container: a header, then sections, each under its own checksum."""

import struct
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from imgsvd.codec.chunks import prefixed, read_prefixed
from imgsvd.errors import DamagedFileError, Error
from imgsvd.picture import Metadata, check_size

MAGIC = b"ISVD"
VERSION = 1
MAX_METADATA_BYTES = 16_000_000  # for each of the profile, EXIF and XMP

# After the magic and the version: each field's name, its `struct` code and, where it is a choice, its meanings.
HEADER_FIELDS: tuple[tuple[str, str, dict[int, Any] | None], ...] = (
    ("layout", "B", {0: "patch", 1: "rank"}),
    ("basis", "B", {0: "svd", 1: "cosine"}),
    ("channels", "B", {count: count for count in (1, 2, 3, 4)}),
    ("depth", "B", {8: 8, 16: 16}),
    ("width", "I", None),
    ("height", "I", None),
    ("rank", "H", None),
)
SECTION_TAGS = {
    "factors": b"F",
    "settings": b"S",
    "bases": b"B",
    "restoration": b"R",
    "patches": b"P",
    "alpha": b"A",
    "icc": b"i",
    "srgb": b"s",
    "gamma": b"g",
    "exif": b"e",
    "xmp": b"x",
}
_SECTION_NAMES = {tag: name for name, tag in SECTION_TAGS.items()}
_LAYOUT_SECTIONS = {"rank": {"factors"}, "patch": {"settings", "restoration", "patches"}}
_DEFLATED = ("icc", "exif", "xmp")
_METADATA_SECTIONS = {*_DEFLATED, "srgb", "gamma"}

_HEADER = struct.Struct("<4sB" + "".join(code for _, code, _ in HEADER_FIELDS) + "B")  # ends with the section count
_CHECKSUM_BYTES = 4
_GAMMA = struct.Struct("<d")
HEADER_BYTES = _HEADER.size + _CHECKSUM_BYTES


@dataclass(frozen=True)
class Header:
    layout: str
    basis: str
    channels: int  # alpha included
    depth: int
    width: int
    height: int
    rank: int  # 0 in the patch layout

    @property
    def has_alpha(self) -> bool:
        return self.channels in (2, 4)

    @property
    def colour_channels(self) -> int:
        return self.channels - self.has_alpha

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(f"uint{self.depth}")


@dataclass(frozen=True)
class Description:
    header: Header
    metadata: Metadata
    parts: dict[str, int]  # where the bytes went; they sum to the file's length


def write_file(header: Header, sections: dict[str, bytes]) -> bytes:
    values = []
    for name, _, meanings in HEADER_FIELDS:
        value = getattr(header, name)
        values.append(value if meanings is None else next(code for code in meanings if meanings[code] == value))
    blocks = [_HEADER.pack(MAGIC, VERSION, *values, len(sections))]
    blocks += [SECTION_TAGS[name] + prefixed(payload) for name, payload in sections.items()]
    return b"".join(block + _checksum(block) for block in blocks)


def read_header(data: bytes) -> Header:
    """Check and read the header, which is a file's first `HEADER_BYTES` bytes."""
    if data[: len(MAGIC)] != MAGIC:
        raise Error("this is not an .isvd file" if len(data) else "the file is empty")
    if len(data) < HEADER_BYTES:
        raise DamagedFileError("it is cut short")
    _, version, *values, _ = _HEADER.unpack_from(data)
    if version != VERSION:
        raise Error(f"the file is damaged, or its format version ({version}) needs a newer imgsvd")
    if _checksum(data[: _HEADER.size]) != data[_HEADER.size : HEADER_BYTES]:
        raise DamagedFileError("the header fails its checksum")
    fields: dict[str, Any] = {}
    for (name, _, meanings), value in zip(HEADER_FIELDS, values, strict=True):
        if meanings is not None and value not in meanings:
            raise DamagedFileError(f"the header's {name} is {value}")
        fields[name] = value if meanings is None else meanings[value]
    header = Header(**fields)
    check_size(header.width, header.height)
    ranks = range(1, min(header.width, header.height) + 1) if header.layout == "rank" else [0]
    if header.rank not in ranks:
        raise DamagedFileError(f"the header's rank is {header.rank}")
    return header


def read_file(data: bytes) -> tuple[Header, dict[str, memoryview]]:
    """Check every checksum, and give the header and each section's payload."""
    header = read_header(data)
    view, position = memoryview(data), HEADER_BYTES
    sections = {}
    for _ in range(data[_HEADER.size - 1]):
        payload, end = read_prefixed(view, position + 1)
        if end + _CHECKSUM_BYTES > len(view):
            raise DamagedFileError("it is cut short")
        if _checksum(view[position:end]) != view[end : end + _CHECKSUM_BYTES]:
            raise DamagedFileError("a section fails its checksum")
        name = _SECTION_NAMES.get(bytes(view[position : position + 1]))
        if name is None or name in sections:
            raise DamagedFileError("a section is unknown or repeated")
        sections[name], position = payload, end + _CHECKSUM_BYTES
    if position != len(view):
        raise DamagedFileError("bytes follow its end")
    if sections.keys() - _METADATA_SECTIONS != _picture_sections(header):
        raise DamagedFileError("its sections do not match its header")
    return header, sections


def describe(data: bytes) -> Description:
    """Check a whole file, and say what it holds without decoding its pixels."""
    header, sections = read_file(data)
    payloads = {name: len(payload) for name, payload in sections.items() if len(payload)}
    return Description(header, read_metadata(sections), {"container": len(data) - sum(payloads.values()), **payloads})


def metadata_sections(metadata: Metadata) -> dict[str, bytes]:
    sections = {}
    for name in _DEFLATED:
        if value := getattr(metadata, name):
            if len(value) > MAX_METADATA_BYTES:
                raise Error(f"the {name.upper()} data is over the limit of {MAX_METADATA_BYTES // 10**6} MB; strip it")
            sections[name] = zlib.compress(value, 9)
    if metadata.srgb:
        sections["srgb"] = b""
    if metadata.gamma and _is_gamma(metadata.gamma):
        sections["gamma"] = _GAMMA.pack(metadata.gamma)
    return sections


def read_metadata(sections: dict[str, memoryview]) -> Metadata:
    fields: dict[str, Any] = {name: _inflate(name, sections[name]) for name in _DEFLATED if name in sections}
    if "gamma" in sections:
        if len(sections["gamma"]) != _GAMMA.size or not _is_gamma(gamma := _GAMMA.unpack(sections["gamma"])[0]):
            raise DamagedFileError("its gamma is out of range")
        fields["gamma"] = gamma
    return Metadata(srgb="srgb" in sections, **fields)


def _picture_sections(header: Header) -> set[str]:
    optional = {"alpha": header.has_alpha, "bases": header.layout == "patch" and header.basis == "svd"}
    return _LAYOUT_SECTIONS[header.layout] | {name for name, present in optional.items() if present}


def _is_gamma(value: float) -> bool:
    return 0 < value * 100_000 < 2**32  # what PNG can hold


def _inflate(name: str, payload: memoryview) -> bytes:
    stream = zlib.decompressobj()
    try:
        value = stream.decompress(payload, MAX_METADATA_BYTES + 1)
    except zlib.error:
        value = b""
    if not stream.eof or stream.unused_data or not 0 < len(value) <= MAX_METADATA_BYTES:
        raise DamagedFileError(f"its {name.upper()} data is unreadable")
    return value


def _checksum(block: bytes | memoryview) -> bytes:
    return zlib.crc32(block).to_bytes(_CHECKSUM_BYTES, "little")
