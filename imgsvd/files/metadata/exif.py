"""Parsing and writing EXIF. A tag that is dropped leaves no bytes behind."""

import re
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from imgsvd.files.metadata.tiff_tags import (
    ASCII,
    LONG,
    SHORT,
    Directory,
    Entry,
    TagReader,
    pack_directory,
    pack_header,
    rational,
    real_numbers,
    whole_number,
)

PREFIX = b"Exif\0\0"  # what JPEG puts before the TIFF header

_ORIENTATION, _MAKER_NOTE, _WIDTH, _HEIGHT = 0x0112, 0x927C, 0xA002, 0xA003
_PHOTO, _GPS, _INTEROPERABILITY = 0x8769, 0x8825, 0xA005  # each points to a directory
RESOLUTION_TAGS = _ACROSS, _DOWN, _UNIT = 0x011A, 0x011B, 0x0128
_NO_UNIT, _INCH, _CENTIMETRE = 1, 2, 3
_DESCRIPTION, MODEL, SOFTWARE = 0x010E, 0x0110, 0x0131
_WHITE_POINT, _PRIMARIES, _COLOUR_SPACE, _GAMMA, _RULES = 0x013E, 0x013F, 0xA001, 0xA500, 0x0001
_SRGB, _ADOBE_RGB, _UNCALIBRATED = 1, 2, 0xFFFF  # colour spaces; the second is not standard, but some makers use it
_GPS_VERSION = 0x0000
_JPEG_SEGMENT = 0xFFFF
_FIRST_PRIVATE = 0x8000
_OF_NO_INTEREST = {0x8773, 0xC4A5, 0xEA1C}  # a second copy of the profile, hints for Epson's printers, and padding

# Descriptions of how a TIFF's frames are arranged: ImageJ's, tifffile's, OME's and those of some microscopes.
LAYOUT_DESCRIPTION = (
    rb"(?s)ImageJ=|SCIFIO=|shape=|\{.*\"shape\":|.*<(\w+:)?OME[ >]|<MetaData>|state\.|frameNumbers ?=|Aperio "
)

# Tags of the first directory that describe the photograph rather than one file's layout of it: names, captions,
# resolution, dates, rights, and Windows' rating and keywords.
_DESCRIPTIVE = {
    *(0x010D, 0x010E, 0x010F, 0x0110, 0x011A, 0x011B, 0x011D, 0x0128, 0x0131, 0x0132, 0x013B, 0x013C, 0x8298),
    *(0x4746, 0x4749, *range(0x9C9B, 0x9CA0)),
}
# The tags that the EXIF standard defines for the camera's settings. Any other is a maker's own, and may hold anything.
_STANDARD = {
    *(0x829A, 0x829D, 0x8822, 0x8824, 0x8827, 0x8828, *range(0x8830, 0x8836), *range(0x9000, 0x9013), 0x9101, 0x9102),
    *(*range(0x9201, 0x920B), 0x9214, 0x9286, *range(0x9290, 0x9293), *range(0x9400, 0x9406), *range(0xA000, 0xA005)),
    *(*range(0xA20B, 0xA218), *range(0xA300, 0xA303), *range(0xA401, 0xA40D), 0xA420, *range(0xA430, 0xA43D)),
    *(*range(0xA460, 0xA463), 0xA500),
}


class Resolution(NamedTuple):
    """Pixels to a unit of length."""

    across: float
    down: float
    per_inch: bool = True  # otherwise there is no unit, and only the ratio counts

    @property
    def is_known(self) -> bool:
        """Many programs write 1 by 1, or zeros, for "unknown"."""
        if not all(1e-6 < value < 2**32 for value in (self.across, self.down)):
            return False
        return self.across != self.down or (self.per_inch and self.across != 1)


@dataclass
class Exif:
    """The directories of an EXIF block, without the thumbnail's."""

    order: str = "<"
    orientation: int | None = None
    main: Directory = field(default_factory=dict)
    photo: Directory = field(default_factory=dict)
    interoperability: Directory = field(default_factory=dict)
    gps: Directory = field(default_factory=dict)
    chromaticities: tuple[float, ...] = ()  # of white and the primaries, if the block says that it is not sRGB
    unknown_tags: tuple[int, ...] = ()  # private ones of the first directory, which are left out

    @classmethod
    def read(cls, file: BinaryIO, offset: int | None = None) -> "Exif":
        """Read the EXIF of a TIFF file's first directory, or of the one at `offset`."""
        reader = TagReader(file)
        main, _ = reader.directory(offset or reader.first)
        photo = reader.child(main, _PHOTO)
        interoperability = reader.child(photo, _INTEROPERABILITY)
        gps = reader.child(photo, _GPS) | reader.child(main, _GPS)
        main, photo = _only(main, main.keys() - {_PHOTO, _GPS}), _only(photo, photo.keys() - {_INTEROPERABILITY, _GPS})
        orientation = reader.number(main, _ORIENTATION) or None
        stated = (
            *real_numbers(reader.order, main.get(_WHITE_POINT)),
            *real_numbers(reader.order, main.get(_PRIMARIES)),
        )
        chromaticities = stated if reader.number(photo, _COLOUR_SPACE) == _UNCALIBRATED else ()
        kept = _only(main, _DESCRIPTIVE | _STANDARD | {_ORIENTATION})
        unknown = tuple(sorted(tag for tag in main.keys() - kept.keys() - _OF_NO_INTEREST if tag >= _FIRST_PRIVATE))
        return cls(
            reader.order, orientation, kept, photo, _only(interoperability, {1, 2}), gps, chromaticities, unknown
        )

    @property
    def is_adobe_rgb(self) -> bool:
        """Cameras say so by naming the rules R03, which are those for Adobe RGB in the DCF standard."""
        space, rules = self._number(self.photo, _COLOUR_SPACE), self.interoperability.get(_RULES)
        return space == _ADOBE_RGB or (space != _SRGB and rules is not None and rules.data.startswith(b"R03"))

    @property
    def gamma(self) -> float | None:
        """In PNG's sense, which is the inverse of EXIF's."""
        exponent = self._number(self.photo, _GAMMA)
        return 1 / exponent if exponent else None

    @property
    def layout_description(self) -> bytes | None:
        """The description, if it is about how a file's frames are arranged, and so would be false of any other file."""
        entry = self.main.get(_DESCRIPTION)
        return entry.data if entry and re.match(LAYOUT_DESCRIPTION, entry.data) else None

    @property
    def has_position(self) -> bool:
        """Whether the GPS directory says more than its own version."""
        return bool(self.gps.keys() - {_GPS_VERSION})

    @property
    def has_maker_data(self) -> bool:
        """Whether there are tags in a maker's own form, where cameras also record places."""
        return bool(self.photo.keys() - _STANDARD - _DESCRIPTIVE)

    @property
    def resolution(self) -> Resolution | None:
        """The resolution, if the block states a real one."""
        across, down, unit = (self._number(self.main, tag) for tag in RESOLUTION_TAGS)
        scale = 2.54 if unit == _CENTIMETRE else 1
        stated = Resolution(across * scale, down * scale, per_inch=unit != _NO_UNIT)
        return stated if stated.is_known else None

    @property
    def is_only_resolution(self) -> bool:
        return not (self.photo or self.gps or self.main.keys() - RESOLUTION_TAGS)

    def set_resolution(self, resolution: Resolution) -> None:
        self.main[_ACROSS] = rational(self.order, resolution.across)
        self.main[_DOWN] = rational(self.order, resolution.down)
        self.main[_UNIT] = whole_number(self.order, SHORT, _INCH if resolution.per_inch else _NO_UNIT)

    def add_text(self, tag: int, text: str) -> None:
        """Set a tag of the first directory, unless it is there."""
        self.main.setdefault(tag, Entry(ASCII, text.encode() + b"\0"))

    def only_resolution(self) -> "Exif":
        """A block with nothing else in it."""
        return Exif(self.order, main=_only(self.main, set(RESOLUTION_TAGS)) if self.resolution else {})

    def drop_location(self) -> None:
        """Keep only what is known not to record a place."""
        self.gps, self.photo = {}, _only(self.photo, _STANDARD | _DESCRIPTIVE)

    def set_size(self, width: int, height: int) -> None:
        """Correct the size that the block states, if it states one."""
        for tag, value in ((_WIDTH, width), (_HEIGHT, height)):
            if tag in self.photo:
                self.photo[tag] = whole_number(self.order, LONG, value)

    def drop_stale(self) -> None:
        """Drop what is true only of the old file: its orientation, its frames' layout, and a dummy resolution."""
        self.main.pop(_ORIENTATION, None)
        if self.layout_description:
            del self.main[_DESCRIPTION]
        if not self.resolution:
            self.main = _only(self.main, self.main.keys() - RESOLUTION_TAGS)

    def to_bytes(self) -> bytes | None:
        """The block from its TIFF header on, or None if nothing is left in it."""
        if not (self.main or self.photo or self.gps):
            return None
        # Many maker notes point into themselves from the start of the block, so they must stay where they were.
        note = self.photo.get(_MAKER_NOTE)
        pinned = (
            bytes(note.offset - 8) + note.data if note and note.offset and 8 <= note.offset < _JPEG_SEGMENT else b""
        )
        pinned += bytes(len(pinned) % 2)
        directories, first = self.pack(8 + len(pinned), {}, pin_maker_note=bool(pinned))
        return pack_header(self.order, first) + pinned + directories

    def pack(self, offset: int, extra: Directory, *, pin_maker_note: bool = False) -> tuple[bytes, int]:
        """The directories, to be written at `offset`, and where the main one then is.

        It gains the `extra` tags, whose values stay where they are in the file.
        """
        packed, pinned = bytearray(), {*extra, _MAKER_NOTE} if pin_maker_note else {*extra}

        def append(directory: Directory) -> int:
            place = offset + len(packed)
            movable = {tag: entry if tag in pinned else entry._replace(offset=None) for tag, entry in directory.items()}
            packed.extend(pack_directory(self.order, movable, place))
            return place

        def pointer(tag: int, directory: Directory) -> Directory:
            return {tag: whole_number(self.order, LONG, append(directory))} if directory else {}

        photo = self.photo | pointer(_INTEROPERABILITY, self.interoperability)
        first = append(self.main | extra | pointer(_PHOTO, photo) | pointer(_GPS, self.gps))
        return bytes(packed), first

    def _number(self, directory: Directory, tag: int) -> float:
        return next(iter(real_numbers(self.order, directory.get(tag))), 0)


def _only(directory: Directory, tags: set[int]) -> Directory:
    return {tag: entry for tag, entry in directory.items() if tag in tags}
