"""A camera's own location in a TIFF's shell. It is blanked where it lies, so that no other byte moves."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from imgsvd.files.metadata import iptc
from imgsvd.files.metadata.tiff_tags import Directory, Entry, TagError, TagReader
from imgsvd.model.shell import FileShell, ShellFile

_SUB_DIRECTORIES, _XMP, _IPTC, _PHOTOSHOP, _EXIF, _GPS, _MAKER_NOTE = 330, 700, 33723, 34377, 34665, 34853, 0x927C
_GPS_VERSION = 0
_COPIES_IN_PHOTOSHOP = 0x0422, 0x0423, 0x0424  # of the EXIF and the XMP
# IPTC's place codes and names, city, part of the city, state, and country. Their lengths follow in two bytes.
_IPTC_PLACE = re.compile(rb"\x1c\x02[\x1a\x1b\x5a\x5c\x5f\x64\x65]([\0-\x7f].)", re.DOTALL)

Patch = tuple[int, bytes]  # a place in the file, and what to write there


def without_location(shell: FileShell) -> FileShell:
    """The same shell, if it has none."""
    if shell.layout.get("format") != "tiff":
        return shell
    file = ShellFile.of(shell)
    if not (patches := list(_patches(TagReader(file)))):
        return shell
    data = bytearray(shell.data)
    for start, patch in patches:
        for into, own in shell.overlaps(start, len(patch)):
            data[into] = patch[own]
    return replace(shell, data=bytes(data), sha256=None)


def _patches(reader: TagReader) -> Iterator[Patch]:
    waiting, seen = [reader.first], {0}
    while waiting:
        if (offset := waiting.pop()) in seen:
            continue
        seen.add(offset)
        with suppress(TagError):
            tags, following = reader.directory(offset)
            waiting += following, *reader.numbers(tags, _SUB_DIRECTORIES)
            if patches := list(_open_places(reader, tags)):
                yield from patches
                yield from _hidden_places(reader, tags)


def _open_places(reader: TagReader, tags: Directory) -> Iterator[Patch]:
    for parent in (tags, _child(reader, tags, _EXIF)):
        if (gps := _child(reader, parent, _GPS)).keys() - {_GPS_VERSION}:
            offset = reader.number(parent, _GPS)
            yield offset, bytes(reader.directory_bytes(offset))
            yield from ((entry.offset, bytes(len(entry.data))) for entry in gps.values() if entry.offset)
    if (packet := tags.get(_XMP)) and packet.offset and (cleaned := _xmp_without_places(packet.data)):
        yield packet.offset, cleaned
    for block in filter(None, (tags.get(_IPTC), _resource(tags, iptc.IPTC_RESOURCE))):
        for found in _IPTC_PLACE.finditer(block.data):
            if block.offset and (text := block.data[found.end() :][: int.from_bytes(found[1])]).strip():
                yield block.offset + found.end(), b" " * len(text)


def _hidden_places(reader: TagReader, tags: Directory) -> Iterator[Patch]:
    """A file that states its place openly may repeat it where only the maker's programs can read it."""
    blocks = [_child(reader, tags, _EXIF).get(_MAKER_NOTE), *(_resource(tags, each) for each in _COPIES_IN_PHOTOSHOP)]
    return ((block.offset, bytes(len(block.data))) for block in blocks if block and block.offset)


def _child(reader: TagReader, parent: Directory, tag: int) -> Directory:
    with suppress(TagError):
        return reader.directory(offset)[0] if (offset := reader.number(parent, tag)) else {}
    return {}


def _resource(tags: Directory, number: int) -> Entry | None:
    block = tags.get(_PHOTOSHOP)
    if block and block.offset and (data := iptc.photoshop_resources(block.data).get(number)):
        return Entry(block.kind, data, block.offset + block.data.find(data))
    return None


def _xmp_without_places(packet: bytes) -> bytes | None:
    """As long as the packet, which XMP allows to end in spaces. None if it names no place."""
    from imgsvd.files.metadata.xmp import Xmp, XmpError

    try:
        xmp = Xmp(packet)
    except XmpError:
        return b" " * len(packet) if re.search(rb"(?i)GPS|latitude", packet) else None
    if not xmp.has(lambda name: name.is_place):
        return None
    xmp.drop(lambda name: name.is_place)
    cleaned = xmp.to_bytes() or b""
    return (cleaned if len(cleaned) <= len(packet) else b"").ljust(len(packet))
