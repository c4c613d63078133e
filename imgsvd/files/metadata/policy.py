"""Which of a picture's EXIF and XMP travels on. What cannot be read cannot be vouched for, and is dropped."""

from contextlib import suppress
from dataclasses import replace

from imgsvd.files.metadata.exif import Exif, Resolution
from imgsvd.files.metadata.tiff_tags import TagError
from imgsvd.files.metadata.xmp import Xmp, XmpError, is_place, is_stale
from imgsvd.picture import Metadata


def stripped(metadata: Metadata) -> Metadata:
    """Without EXIF and XMP. What the colours mean stays."""
    return replace(metadata, exif=None, xmp=None)


def without_location(metadata: Metadata) -> Metadata:
    """Without GPS data, named places, and whatever could hide them: maker notes, thumbnails, unreadable blocks."""
    exif, xmp = parse(metadata)
    if exif:
        exif.drop_location()
        exif.drop_orientation()  # a picture's pixels are upright
    if xmp:
        xmp.drop(lambda name: is_place(name) or is_stale(name))
    return _with(metadata, exif, xmp)


def has_location(metadata: Metadata) -> bool:
    """Whether the EXIF or the XMP openly states a place."""
    exif, xmp = parse(metadata)
    return bool((exif and exif.has_position) or (xmp and xmp.has(is_place)))


def location_notice(metadata: Metadata) -> str | None:
    """What `without_location` would take away, if a user might miss it."""
    if has_location(metadata):
        return "the location where the photo was taken is dropped; --keep-location keeps it"
    exif, _ = parse(metadata)
    if exif and exif.has_maker_data:
        return "the camera maker's notes are dropped, as they can hold a location; --keep-location keeps them"
    return None


def orientation(metadata: Metadata) -> int:
    """How the stored pixels must be turned, as EXIF numbers it: 1 is not at all."""
    exif, xmp = parse(metadata)
    stated = (exif and exif.orientation) or (xmp and xmp.orientation) or 1
    return stated if stated <= 8 else 1


def resolution(metadata: Metadata) -> Resolution | None:
    """The resolution that the EXIF states."""
    exif, _ = parse(replace(metadata, xmp=None))
    return exif.resolution if exif else None


def for_upright(metadata: Metadata, width: int, height: int) -> Metadata:
    """As it suits upright pixels in a new file: no orientation, no thumbnail, no pointer to a gain map."""
    exif, xmp = parse(metadata)
    if exif:
        exif.drop_orientation()
        exif.set_size(width, height)
    if xmp:
        xmp.drop(is_stale)
    return _with(metadata, exif, xmp)


def parse(metadata: Metadata) -> tuple[Exif | None, Xmp | None]:
    """Each block, if it is there and readable."""
    exif = xmp = None
    with suppress(TagError):
        exif = Exif.parse(metadata.exif) if metadata.exif else None
    with suppress(XmpError):
        xmp = Xmp(metadata.xmp) if metadata.xmp else None
    return exif, xmp


def _with(metadata: Metadata, exif: Exif | None, xmp: Xmp | None) -> Metadata:
    return replace(metadata, exif=exif.to_bytes() if exif else None, xmp=xmp.to_bytes() if xmp else None)
