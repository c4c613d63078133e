"""IPTC's older, binary captions (IIM), and the block of Photoshop resources that holds them in a JPEG."""

import re
import struct
from collections.abc import Iterator

IPTC_RESOURCE = 0x0404
PATH_RESOURCES = range(2000, 3000)

_APPLICATION_RECORD, _RECORD_VERSION = 2, 0
# The XMP property that IPTC's photo metadata standard pairs with each dataset.
_PROPERTIES = {
    5: "dc:title",
    10: "photoshop:Urgency",
    15: "photoshop:Category",
    20: "photoshop:SupplementalCategories",
    25: "dc:subject",
    40: "photoshop:Instructions",
    65: "xmp:CreatorTool",
    80: "dc:creator",
    85: "photoshop:AuthorsPosition",
    90: "photoshop:City",
    92: "Iptc4xmpCore:Location",
    95: "photoshop:State",
    100: "Iptc4xmpCore:CountryCode",
    101: "photoshop:Country",
    103: "photoshop:TransmissionReference",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights",
    120: "dc:description",
    122: "photoshop:CaptionWriter",
}
_DATES = {(55, 60): "photoshop:DateCreated", (62, 63): "xmp:CreateDate"}  # by the datasets of a day and its time


def photoshop_resources(block: bytes) -> dict[int, bytes]:
    """Each resource by its number, up to the first that is cut short."""
    resources, start = {}, 0
    while block.startswith(b"8BIM", start) and start + 12 <= len(block):
        number, name_length = struct.unpack_from(">HB", block, start + 4)
        start += 8 + name_length - name_length % 2  # a name and its length fill an even number of bytes
        length = int.from_bytes(block[start : start + 4])
        resources[number] = block[start + 4 : start + 4 + length]
        start += 4 + length + length % 2
    return resources


def as_xmp(block: bytes) -> tuple[dict[str, list[str]], list[int]]:
    """The values of a block by their XMP names, and the numbers of the datasets that have no such name."""
    values: dict[int, list[str]] = {}
    for record, number, data in _datasets(block):
        if record == _APPLICATION_RECORD and number != _RECORD_VERSION and (text := as_text(data)):
            values.setdefault(number, []).append(text)
    properties = {name: values.pop(number) for number, name in _PROPERTIES.items() if number in values}
    for (day, time), name in _DATES.items():
        if date := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", values.get(day, [""])[0]):
            del values[day]
            clock = re.match(r"(\d\d)(\d\d)(\d\d)(?:([+-]\d\d)(\d\d))?", values.pop(time, [""])[0])
            hour = "T" + ":".join(clock.groups()[:3]) if clock else ""
            zone = f"{clock[4]}:{clock[5]}" if clock and clock[4] else ""
            properties[name] = ["-".join(date.groups()) + hour + zone]
    return properties, sorted(values)


def as_text(data: bytes) -> str:
    """Captions and comments rarely state their encoding: they are UTF-8, or else from older Western programs."""
    try:
        return data.decode().strip("\0 \r\n")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace").strip("\0 \r\n")


def _datasets(block: bytes) -> Iterator[tuple[int, int, bytes]]:
    start = 0
    while block.startswith(b"\x1c", start) and start + 5 <= len(block):
        record, number, length = struct.unpack_from(">xBBH", block, start)
        start += 5
        if length >= 0x8000:  # the rest of it says how many bytes the real length takes
            end = start + length - 0x8000
            start, length = end, int.from_bytes(block[start:end])
        yield record, number, block[start : start + length]
        start += length
