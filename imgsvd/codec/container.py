"""The .isvd container: a header, then sections, each under its own checksum."""

import json
import math
import re
import struct
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from imgsvd.codec.chunks import inflate, length_prefix, read_prefixed
from imgsvd.errors import DamagedFileError, Error, NewerFileError
from imgsvd.model.origin import Origin
from imgsvd.model.picture import Metadata, check_size
from imgsvd.model.stack import MAX_FRAMES

MAGIC = b"ISVD"
MAX_METADATA_BYTES = 16_000_000  # for each of the profile, EXIF, XMP and a stack's origin
CODED_TYPES = ("uint8", "uint16", "int16", "float32")  # what the layouts themselves hold
SAMPLE_FORMATS = {"u": "uint", "i": "int", "f": "float", "b": "bool"}  # by NumPy's kind

# After the magic and the version: each field's name, its `struct` code and, where it is a choice, its meanings.
HEADER_FIELDS: tuple[tuple[str, str, dict[int, Any] | None], ...] = (
    ("layout", "B", {0: "patch", 1: "rank", 2: "exact", 3: "stack"}),
    ("basis", "B", {0: "svd", 1: "cosine"}),
    ("channels", "B", {count: count for count in (1, 2, 3, 4)}),
    ("depth", "B", {8: 8, 16: 16, 32: 32, 64: 64}),
    ("width", "I", None),
    ("height", "I", None),
    ("rank", "H", None),
    ("frames", "I", None),
    ("sample_format", "B", {0: "uint", 1: "int", 2: "float", 3: "bool"}),
)
_FIELDS_BY_VERSION = {1: HEADER_FIELDS[:-2], 2: HEADER_FIELDS, 3: HEADER_FIELDS, 4: HEADER_FIELDS}
_MOST_SAMPLES = {2: 2_000_000_000, 3: 2_000_000_000, 4: 8_000_000_000}  # in a stack, by version
_VERSION_BY_LAYOUT = {"patch": 1, "rank": 1, "exact": 2, "stack": 2}

# A reader must know every upper-case tag in a file, and skips the lower-case ones that it does not know.
SECTION_TAGS = {
    "factors": b"F",
    "settings": b"S",
    "bases": b"B",
    "restoration": b"R",
    "patches": b"P",
    "alpha": b"A",
    "samples": b"X",
    "mixing": b"M",
    "components": b"C",
    "values": b"V",
    "scaling": b"T",
    "holes": b"H",
    "noise": b"N",
    "shell": b"z",
    "palette": b"p",
    "icc": b"i",
    "srgb": b"s",
    "gamma": b"g",
    "exif": b"e",
    "xmp": b"x",
    "origin": b"o",
}
_SECTION_NAMES = {tag: name for name, tag in SECTION_TAGS.items()}
_LAYOUT_SECTIONS = {
    "rank": {"factors"},
    "patch": {"settings", "restoration", "patches"},
    "exact": {"samples"},
    "stack": {"mixing", "components"},
}
_DEFLATED = ("icc", "exif", "xmp")
_METADATA_SECTIONS = {*_DEFLATED, "srgb", "gamma", "origin", "shell", "palette"}
_VERSION_BY_SECTION = {"values": 3, "scaling": 3, "holes": 3, "shell": 3, "noise": 4}

# Each ends with the number of sections.
_HEADERS = {
    version: struct.Struct("<4sB" + "".join(code for _, code, _ in fields) + "B")
    for version, fields in _FIELDS_BY_VERSION.items()
}
_CHECKSUM_BYTES = 4
_GAMMA = struct.Struct("<d")
HEADER_BYTES = _HEADERS[2].size + _CHECKSUM_BYTES  # enough for any version's header


@dataclass(frozen=True)
class Header:
    layout: str
    basis: str
    channels: int  # alpha included
    depth: int
    width: int
    height: int
    rank: int  # 0 in every layout but the rank layout
    frames: int = 0  # 0 for a picture, and 1 or more for a stack
    sample_format: str = "uint"
    version: int = 0  # left at 0, it becomes the first version that had the layout

    def __post_init__(self) -> None:
        object.__setattr__(self, "version", self.version or _VERSION_BY_LAYOUT[self.layout])

    @property
    def has_alpha(self) -> bool:
        return self.channels in (2, 4)

    @property
    def colour_channels(self) -> int:
        return self.channels - self.has_alpha

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(bool if self.sample_format == "bool" else f"{self.sample_format}{self.depth}")

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return max(self.frames, 1), self.height, self.width, self.channels


@dataclass(frozen=True)
class Description:
    header: Header
    metadata: Metadata
    parts: dict[str, int]  # where the bytes went; they sum to the file's length


def stack_header(frames: np.ndarray, sections: Collection[str]) -> Header:
    """For N×H×W×C frames, in the lowest version that has room for them and has sections of these names."""
    count, height, width, channels = frames.shape
    layout, kind = "exact" if "samples" in sections else "stack", SAMPLE_FORMATS[frames.dtype.kind]
    version = max([2 if frames.size <= _MOST_SAMPLES[2] else 4, *(_VERSION_BY_SECTION.get(n, 2) for n in sections)])
    return Header(layout, "svd", channels, 8 * frames.itemsize, width, height, 0, count, kind, version)


def write_file(header: Header, sections: dict[str, bytes]) -> bytes:
    return b"".join(file_parts(header, sections))


def file_parts(header: Header, sections: dict[str, bytes]) -> list[bytes]:
    values = []
    for name, _, meanings in _FIELDS_BY_VERSION[header.version]:
        value = getattr(header, name)
        values.append(value if meanings is None else next(code for code in meanings if meanings[code] == value))
    start = _HEADERS[header.version].pack(MAGIC, header.version, *values, len(sections))
    parts = [start, _checksum(start)]
    for name, payload in sections.items():
        label = SECTION_TAGS[name] + length_prefix(len(payload))
        parts += label, payload, _checksum(label, payload)
    return parts


def read_header(data: bytes) -> Header:
    """Check and read the header, which is within a file's first `HEADER_BYTES` bytes."""
    if data[: len(MAGIC)] != MAGIC:
        raise Error("this is not an .isvd file" if len(data) else "the file is empty")
    if len(data) <= len(MAGIC):
        raise DamagedFileError("it is cut short")
    if (version := data[len(MAGIC)]) not in _HEADERS:
        raise Error(f"the file is damaged, or its format version ({version}) needs a newer imgsvd")
    end = _HEADERS[version].size
    if len(data) < end + _CHECKSUM_BYTES:
        raise DamagedFileError("it is cut short")
    if _checksum(data[:end]) != data[end : end + _CHECKSUM_BYTES]:
        raise DamagedFileError("the header fails its checksum")
    _, _, *values, _ = _HEADERS[version].unpack_from(data)
    fields: dict[str, Any] = {}
    for (name, _, meanings), value in zip(_FIELDS_BY_VERSION[version], values, strict=True):
        if meanings is not None and value not in meanings:
            raise NewerFileError(f"{name.replace('_', ' ')} ({value})")
        fields[name] = value if meanings is None else meanings[value]
    header = Header(**fields, version=version)
    _check_header(header)
    return header


def read_file(data: bytes) -> tuple[Header, dict[str, memoryview]]:
    """Check every checksum, and give the header and each section's payload."""
    header = read_header(data)
    header_end = _HEADERS[header.version].size
    view, position = memoryview(data), header_end + _CHECKSUM_BYTES
    sections = {}
    for _ in range(data[header_end - 1]):
        payload, end = read_prefixed(view, position + 1)
        if end + _CHECKSUM_BYTES > len(view):
            raise DamagedFileError("it is cut short")
        if _checksum(view[position:end]) != view[end : end + _CHECKSUM_BYTES]:
            raise DamagedFileError("a section fails its checksum")
        tag, position = bytes(view[position : position + 1]), end + _CHECKSUM_BYTES
        if (name := _SECTION_NAMES.get(tag)) in sections:
            raise DamagedFileError("a section is repeated")
        if name:
            sections[name] = payload
        elif not tag.islower():
            raise NewerFileError(f"section {tag.decode('latin-1')!a}")
    if position != len(view):
        raise DamagedFileError("bytes follow its end")
    if sections.keys() - _METADATA_SECTIONS != _picture_sections(header) | _stack_sections(header, sections):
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


def origin_sections(origin: Origin) -> dict[str, bytes]:
    if not origin:
        return {}
    text = json.dumps(dict(origin), separators=(",", ":"), allow_nan=False).encode()
    if len(text) > MAX_METADATA_BYTES:
        raise Error(f"the stack's description is over the limit of {MAX_METADATA_BYTES // 10**6} MB; strip it")
    return {"origin": zlib.compress(text, 9)}


def read_origin(sections: dict[str, memoryview]) -> Origin:
    try:  # NaN and Infinity are no JSON, and `int` refuses them
        origin = json.loads(_inflate("origin", sections["origin"]), parse_constant=int) if "origin" in sections else {}
    except (ValueError, RecursionError):
        origin = None
    if not isinstance(origin, dict):
        raise DamagedFileError("its description of the frames is unreadable")
    return Origin.of(origin)


def _check_header(header: Header) -> None:
    if header.version not in (_VERSION_BY_LAYOUT[header.layout], 3, 4):
        raise DamagedFileError(f"version {header.version} has no {header.layout} layout")
    check_size(header.width, header.height)
    if header.frames:
        if math.prod(header.shape) > (most := _MOST_SAMPLES[header.version]) or header.frames > MAX_FRAMES:
            raise Error(f"the stack is over the limit of {MAX_FRAMES:,} frames or {most:,} samples")
        name = f"{header.sample_format}{header.depth}"
        is_type = name in CODED_TYPES if header.version < 3 else not re.fullmatch("float8|bool[^8].*", name)
        is_known = is_type and not header.has_alpha and header.layout in ("exact", "stack")
    else:
        is_known = header.sample_format == "uint" and header.depth <= 16 and header.layout != "stack"
    if not is_known:
        raise DamagedFileError("the header's fields do not go together")
    ranks = range(1, min(header.width, header.height) + 1) if header.layout == "rank" else [0]
    if header.rank not in ranks:
        raise DamagedFileError(f"the header's rank is {header.rank}")


def _picture_sections(header: Header) -> set[str]:
    optional = {
        "alpha": header.has_alpha and header.layout != "exact",
        "bases": header.layout == "patch" and header.basis == "svd",
    }
    return _LAYOUT_SECTIONS[header.layout] | {name for name, present in optional.items() if present}


def _stack_sections(header: Header, present: Collection[str]) -> set[str]:
    """Those that versions 3 and 4 add to a stack, where the header and the other sections allow or need them."""
    if header.version < 3 or not header.frames:
        return set()
    if header.layout == "exact" and "values" in present:
        return {"values", "holes"}.intersection(present)
    needed = set() if header.dtype.name in CODED_TYPES else {"scaling"}
    if header.version >= 4 and header.layout == "stack" and "noise" in present:
        needed = {"scaling", "noise"}
    return needed | {"scaling", "holes"}.intersection(present)


def _is_gamma(value: float) -> bool:
    return 0 < value * 100_000 < 2**32  # what PNG can hold


def _inflate(name: str, payload: memoryview) -> bytes:
    return inflate(payload, MAX_METADATA_BYTES, name.upper())


def _checksum(*parts: bytes | memoryview) -> bytes:
    return reduce(lambda value, part: zlib.crc32(part, value), parts, 0).to_bytes(_CHECKSUM_BYTES, "little")
