"""TIFF's directories of tags, which are also the form of EXIF. Values stay bytes, so that copying changes none."""

import os
import struct
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from imgsvd.errors import Error

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")  # classic and BigTIFF, in each byte order
ASCII, SHORT, LONG, RATIONAL = 2, 3, 4, 5
_WHOLE_NUMBERS = {1: "B", 3: "H", 4: "I", 13: "I", 16: "Q", 18: "Q"}
_ITEM_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 18: 8, 129: 1}


class Entry(NamedTuple):
    """The value of one tag."""

    kind: int
    data: bytes
    offset: int | None = None  # where the data lies in the file, if outside its directory


Directory = dict[int, Entry]


class TagError(Error):
    """A directory that cannot be read."""

    def __init__(self) -> None:
        super().__init__("the file is cut short or damaged (its TIFF tags are unreadable); copy or export it again")


class TagReader:
    """Reads the directories of one file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._length = file, file.seek(0, os.SEEK_END)
        signature = self._read(0, 4)
        if signature not in SIGNATURES:
            raise TagError
        self.order = "<" if signature.startswith(b"II") else ">"
        self._count, self._word = ("Q", "Q") if b"+" in signature else ("H", "I")
        self._word_bytes = struct.calcsize(self.order + self._word)
        (self.first,) = self._unpack(self._word, self._word_bytes)

    def directory(self, offset: int) -> tuple[Directory, int]:
        """The readable entries at `offset`, and the offset of the next directory, or 0."""
        (count,) = self._unpack(self._count, offset)
        start = offset + struct.calcsize(self.order + self._count)
        layout = struct.Struct(f"{self.order}HH{self._word}{self._word_bytes}s")
        entries, room = {}, self._length  # entries that overlap must not add up to more than the file
        for tag, kind, items, field in layout.iter_unpack(self._read(start, count * layout.size)):
            size = items * _ITEM_BYTES.get(kind, 0)
            (place,) = struct.unpack(self.order + self._word, field)
            if 0 < size <= self._word_bytes:
                entries[tag] = Entry(kind, field[:size])
            elif 0 < size <= min(room, self._length - place):
                entries[tag] = Entry(kind, self._read(place, size), place)
                room -= size
        end = start + count * layout.size
        return entries, self._unpack(self._word, end)[0] if end + self._word_bytes <= self._length else 0

    def directory_bytes(self, offset: int) -> int:
        """The length of the directory at `offset`, without the pointer to the next."""
        (count,) = self._unpack(self._count, offset)
        return struct.calcsize(self.order + self._count) + count * (4 + 2 * self._word_bytes)

    def numbers(self, directory: Directory, tag: int) -> tuple[int, ...]:
        """The whole numbers under a tag; none if it is absent or of another kind."""
        return _whole_numbers_in(self.order, directory.get(tag))

    def number(self, directory: Directory, tag: int) -> int:
        """The first of `numbers`, or 0."""
        return next(iter(self.numbers(directory, tag)), 0)

    def child(self, parent: Directory, tag: int) -> Directory:
        """The directory that a tag points to. It is empty if there is no readable one."""
        with suppress(TagError):
            return self.directory(offset)[0] if (offset := self.number(parent, tag)) else {}
        return {}

    def _unpack(self, code: str, offset: int) -> tuple[int, ...]:
        return struct.unpack(self.order + code, self._read(offset, struct.calcsize(self.order + code)))

    def _read(self, offset: int, size: int) -> bytes:
        if offset + size > self._length:
            raise TagError
        self._file.seek(offset)
        return self._file.read(size)


def whole_number(order: str, kind: int, value: int) -> Entry:
    """An entry of one SHORT or LONG."""
    return Entry(kind, struct.pack(order + _WHOLE_NUMBERS[kind], value))


def rational(order: str, value: float) -> Entry:
    """An entry of one positive number below 2³², as a fraction over a power of ten."""
    denominator = 1
    while value * denominator % 1 > 1e-6 and max(value, 1) * denominator < 4e8:
        denominator *= 10
    return Entry(RATIONAL, struct.pack(f"{order}II", round(value * denominator), denominator))


def real_numbers(order: str, entry: Entry | None) -> tuple[float, ...]:
    """The numbers in an entry of any unsigned kind. A fraction over zero counts as 0."""
    if entry and entry.kind == RATIONAL:
        return tuple(top / bottom if bottom else 0 for top, bottom in struct.iter_unpack(f"{order}II", entry.data))
    return _whole_numbers_in(order, entry)


def _whole_numbers_in(order: str, entry: Entry | None) -> tuple[int, ...]:
    if entry is None or entry.kind not in _WHOLE_NUMBERS:
        return ()
    return tuple(value for (value,) in struct.iter_unpack(order + _WHOLE_NUMBERS[entry.kind], entry.data))


def pack_header(order: str, first: int) -> bytes:
    """The 8 bytes that start a classic TIFF whose first directory is at `first`."""
    return SIGNATURES[order == ">"] + struct.pack(f"{order}I", first)


def pack_directory(order: str, directory: Directory, offset: int) -> bytes:
    """A last directory and its long values, to be written at the even `offset`.

    An entry with an offset of its own is only pointed to: the caller writes it there.
    """
    table, values = struct.pack(f"{order}H", len(directory)), bytearray()
    values_start = offset + 2 + 12 * len(directory) + 4
    for tag, entry in sorted(directory.items()):
        field = entry.data
        if len(field) > 4:
            field = struct.pack(f"{order}I", entry.offset or values_start + len(values))
            if not entry.offset:
                values += entry.data + bytes(len(entry.data) % 2)
        table += struct.pack(f"{order}HHI4s", tag, entry.kind, len(entry.data) // _ITEM_BYTES[entry.kind], field)
    return table + bytes(4) + values
