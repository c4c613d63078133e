"""A camera's location in a file's shell. It is blanked in place, so that no other byte moves.

Converters copy the position from the EXIF to wherever they like. So it is looked for in three ways: through a TIFF's
directories, by its values in any other bytes, and by its names in any text. A map's georeferencing is left alone.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from imgsvd.files.metadata import iptc
from imgsvd.files.metadata.tiff_tags import SIGNATURES, Directory, Entry, TagError, TagReader
from imgsvd.model.shell import FileShell, ShellFile

_SUB_DIRECTORIES, _XMP, _IPTC, _PHOTOSHOP, _EXIF, _GPS, _MAKER_NOTE = 330, 700, 33723, 34377, 34665, 34853, 0x927C
_GPS_VERSION = 0
_COPIES_IN_PHOTOSHOP = 0x0422, 0x0423, 0x0424  # of the EXIF and the XMP
# IPTC's place codes and names, city, part of the city, state, and country. Their lengths follow in two bytes.
_IPTC_PLACE = re.compile(rb"\x1c\x02[\x1a\x1b\x5a\x5c\x5f\x64\x65]([\0-\x7f].)", re.DOTALL)
# The entry of a latitude or a longitude in each byte order, in classic TIFF and BigTIFF. The group is its offset.
_COORDINATE_ENTRIES = {
    "<I": rb"(?s)\x05\0\x03\0\0\0(?<=[\x02\x04\x14\x16]\0.{6})(.{4})",
    ">I": rb"(?s)\x05\0\0\0\x03(?<=\0[\x02\x04\x14\x16]\0.{5})(.{4})",
    "<Q": rb"(?s)\x05\0\x03\0{7}(?<=[\x02\x04\x14\x16]\0.{10})(.{8})",
    ">Q": rb"(?s)\x05\0{8}\x03(?<=\0[\x02\x04\x14\x16]\0.{9})(.{8})",
}
_COORDINATE_BYTES = 24  # degrees, minutes and seconds, each as a fraction
_NEARBY = 512  # a GPS directory's values lie within so many bytes of it

_ESCAPE = rb"&(?:amp;)?#?\w+;|\\u\w{4}|\\x\w\w"  # a character as XML, JSON or Python writes it
_NUMBER = rb"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
# A GPS field in text: its name, any markup before its value, and then all the numbers and signs up to the next word.
_GPS_FIELD = (
    rb"(?:GPS|Gps|gps)(?i:[ _.:]?(?:dest[ _]?)?(?:lat|lon|alt|pos|coord|info|tag)[a-z]*(?: ?\([a-z]+\))?)"
    rb"(?:(?i:</?(?:key|name|value|rdf:\w+)>|value)|" + _ESCAPE + rb"|[^\w<\0])*+"
    rb"((?:" + _ESCAPE + rb"|" + _NUMBER + rb"|(?:deg|[NSEW]|b(?=')|\\+[nt])(?![A-Za-z])|[^\w<\0])++)"
)

Patch = tuple[int, bytes]  # an offset in the file, and what to write there


def without_location(shell: FileShell) -> FileShell:
    """The same shell, if it has none."""
    data = bytearray(shell.data)
    with suppress(TagError):  # it is no TIFF
        for start, patch in _patches(TagReader(ShellFile.of(shell))):
            for into, own in shell.overlaps(start, len(patch)):
                data[into] = patch[own]
    for coordinate in set(_coordinates(shell)):
        swapped = struct.pack("<6I", *struct.unpack(">6I", coordinate))
        data = data.replace(coordinate, bytes(_COORDINATE_BYTES)).replace(swapped, bytes(_COORDINATE_BYTES))
    cleaned = without_gps_text(data)
    return shell if cleaned == shell.data else replace(shell, data=cleaned, sha256=None)


def without_gps_text(data: bytes | bytearray) -> bytes:
    """With 0 for each number that follows the name of a GPS field. The text keeps its length, and stays valid.

    Example:
        >>> without_gps_text(b'{"GPSLatitude": [12, 34.5], "ISO": 100}')
        b'{"GPSLatitude": [0 , 0   ], "ISO": 100}'
    """

    def zeroed(field: re.Match[bytes]) -> bytes:
        value = re.sub(b"(" + _ESCAPE + b")|" + _NUMBER, lambda found: found[1] or b"0".ljust(len(found[0])), field[1])
        return field[0].removesuffix(field[1]) + value

    result = bytearray(data)
    for characters in (slice(None), slice(0, None, 2), slice(1, None, 2)):  # ImageJ and Windows write UTF-16
        if b"gps" in (text := bytes(result[characters])).lower():
            result[characters] = re.sub(_GPS_FIELD, zeroed, text)
    return bytes(result)


def sidecar_without_location(text: bytes) -> bytes:
    """The text of an .aux.xml file, into which GDAL copies a photo's EXIF and XMP."""
    packet = rb"(?s)<x:xmpmeta.*?</x:xmpmeta>"
    return without_gps_text(re.sub(packet, lambda found: _xmp_without_places(found[0]) or found[0], text))


def _coordinates(shell: FileShell) -> Iterator[bytes]:
    """The values of every GPS directory, even one that nothing points to, or one inside an embedded JPEG."""
    for form, entry in _COORDINATE_ENTRIES.items():
        for found in re.finditer(entry, shell.data):
            (offset,) = struct.unpack(form, found[1])
            # The offset counts from the start of the file or, in an embedded block, from that block's own header.
            starts = [into.start for into, _ in shell.overlaps(offset, 1)]
            starts.append(shell.data.rfind(SIGNATURES[form[0] == ">"], 0, found.start()) + offset)
            values = (shell.data[at : at + _COORDINATE_BYTES] for at in starts if abs(at - found.start()) < _NEARBY)
            yield from (value for value in values if _is_angle(value, form[0]))


def _is_angle(value: bytes, order: str) -> bool:
    if len(value) != _COORDINATE_BYTES:
        return False
    parts = zip(struct.iter_unpack(f"{order}II", value), (180, 60, 60), strict=True)
    return any(struct.unpack("I4x" * 3, value)) and all(top <= most * bottom for (top, bottom), most in parts)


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
    for parent in (tags, reader.child(tags, _EXIF)):
        if (gps := reader.child(parent, _GPS)).keys() - {_GPS_VERSION}:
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
    blocks = [reader.child(tags, _EXIF).get(_MAKER_NOTE), *(_resource(tags, each) for each in _COPIES_IN_PHOTOSHOP)]
    return ((block.offset, bytes(len(block.data))) for block in blocks if block and block.offset)


def _resource(tags: Directory, number: int) -> Entry | None:
    block = tags.get(_PHOTOSHOP)
    if block and block.offset and (data := iptc.photoshop_resources(block.data).get(number)):
        return Entry(block.kind, data, block.offset + block.data.find(data))
    return None


def _xmp_without_places(packet: bytes) -> bytes | None:
    """As long as the packet, which XMP allows to end in spaces. None if it names no place."""
    from imgsvd.files.metadata.xmp import Xmp

    if not (xmp := Xmp.parse(packet)):
        return b" " * len(packet) if re.search(rb"(?i)GPS|latitude", packet) else None
    if not xmp.has(lambda name: name.is_place):
        return None
    xmp.drop(lambda name: name.is_place)
    cleaned = xmp.to_bytes() or b""
    return (cleaned if len(cleaned) <= len(packet) else b"").ljust(len(packet))
