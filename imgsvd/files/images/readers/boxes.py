"""The boxes of an AVIF or HEIC file, for the few properties that its decoder does not pass on."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from imgsvd.model.picture import check_size

Box = tuple[bytes, memoryview]  # its name and its content


@dataclass(frozen=True)
class Properties:
    """Those of the primary picture first, then those of its tiles, its alpha and the rest."""

    own: list[Box]
    others: list[Box]
    has_gain_map: bool

    def find(self, name: bytes, start: bytes = b"", *, own: bool = False) -> bytes | None:
        """What follows `start` in the first property of that name which begins so."""
        contents = (bytes(content) for other, content in (self.own if own else self.own + self.others) if other == name)
        return next((content[len(start) :] for content in contents if content.startswith(start)), None)


def properties(data: bytes) -> Properties:
    """Read them, and check every size among them: the decoders' own refusals do not name the cause."""
    top = dict(_boxes(memoryview(data)))
    meta = dict(_boxes(top.get(b"meta", memoryview(b""))[4:]))
    groups = dict(_boxes(meta.get(b"iprp", memoryview(b""))))
    every = list(_boxes(groups.get(b"ipco", memoryview(b""))))
    for name, content in every:
        if name == b"ispe":
            check_size(*struct.unpack_from(">4xII", content))
    numbers = _associations(groups[b"ipma"]).get(int.from_bytes(meta[b"pitm"][4:]), []) if b"pitm" in meta else []
    own = [every[number - 1] for number in numbers if 0 < number <= len(every)]
    auxiliary = b"".join(content for name, content in every if name == b"auxC")
    has_gain_map = b"\0\0tmap" in bytes(meta.get(b"iinf", b"")) or b"hdrgainmap" in auxiliary
    return Properties(own, every + _of_first_track(top), has_gain_map)


def _boxes(data: memoryview) -> Iterator[Box]:
    start = 0
    while start + 8 <= len(data):
        (size, name), header = struct.unpack_from(">I4s", data, start), 8
        if size == 1:
            (size,), header = struct.unpack_from(">Q", data, start + 8), 16
        end = start + size if size >= header else len(data)  # a size of 0 means "to the end"
        yield name, data[start + header : end]
        start = end


def _associations(table: memoryview) -> dict[int, list[int]]:
    """For each item, the numbers from 1 of its properties."""
    item_bytes, entry_bytes = 4 if table[0] else 2, 2 if table[3] % 2 else 1
    number_range = 2 ** (8 * entry_bytes - 1)  # the top bit says whether a property is essential
    associations, start = {}, 8
    while start + item_bytes < len(table):
        item, count = int.from_bytes(table[start : start + item_bytes]), table[start + item_bytes]
        first = start + item_bytes + 1
        start = first + count * entry_bytes
        entries = (int.from_bytes(table[at : at + entry_bytes]) for at in range(first, start, entry_bytes))
        associations[item] = [entry % number_range for entry in entries]
    return associations


def _of_first_track(boxes: dict[bytes, memoryview]) -> list[Box]:
    """An animation may have no primary picture. Its properties then follow the fields of its sample description."""
    children = list(boxes.items())
    for name, fields in {b"moov": 0, b"trak": 0, b"mdia": 0, b"minf": 0, b"stbl": 0, b"stsd": 8, b"av01": 78}.items():
        children = next((list(_boxes(content[fields:])) for other, content in children if other == name), [])
    return children
