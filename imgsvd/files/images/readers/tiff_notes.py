"""What the tags of a TIFF page say about its picture."""

import re
from typing import BinaryIO

from tifffile import TiffPage

from imgsvd.files.metadata.exif import Exif, Resolution
from imgsvd.files.metadata.notes import Notes
from imgsvd.files.metadata.tiff_tags import TagReader
from imgsvd.files.tiff.description import imagej_units_in_a_centimetre
from imgsvd.model.picture import Metadata

_XMP, _IPTC, _PHOTOSHOP, _PROFILE = 700, 33723, 34377, 34675
_FIRST_PRIVATE = 32768  # the tags below it are the format's own
_CARRIED = {_IPTC, _PHOTOSHOP, _PROFILE, 34665, 34853}  # the last two point to the EXIF and GPS directories
_LAYOUT = {32995, 32996, 32997, 32998, 50838, 50674}
_NAMES = {
    **dict.fromkeys((33550, 33922, 34264, 34735, 34736, 34737), "the georeferencing"),
    37724: "Photoshop's layers",
    50839: "ImageJ's labels and overlays",
}


def described(file: BinaryIO, page: TiffPage) -> tuple[Metadata, Notes]:
    tags = TagReader(file).directory(page.offset)[0]
    blocks = {tag: entry.data for tag, entry in tags.items()}
    exif = Exif.read(file, page.offset)
    notes = Notes(iptc=blocks.get(_IPTC, b""))
    notes.add_photoshop(blocks.get(_PHOTOSHOP, b""))
    for tag in tags.keys() - _CARRIED - _LAYOUT - exif.main.keys():
        if tag >= _FIRST_PRIVATE:
            notes.dropped.append(_NAMES.get(tag, f"the TIFF tag {tag}"))
    notes.dropped.sort()

    description = exif.layout_description
    if description and not re.fullmatch(rb'\{"shape": [^:]*\}[ \0]*', description):
        notes.dropped.append("the description of the file's frames")
        # ImageJ names the unit of the resolution there, so the scale is carried on in inches.
        if units := imagej_units_in_a_centimetre(page):
            across, down = page.resolution
            notes.resolution = Resolution(across * units * 2.54, down * units * 2.54)
    return Metadata(icc=blocks.get(_PROFILE), exif=exif.to_bytes(), xmp=blocks.get(_XMP)), notes
