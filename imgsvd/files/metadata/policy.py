"""Which of a picture's EXIF and XMP is kept. A block that cannot be read might hide a place, so it is dropped."""

import io
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from imgsvd.files.metadata.exif import PREFIX, Exif, Resolution
from imgsvd.files.metadata.location import without_gps_text
from imgsvd.files.metadata.tiff_tags import TagError
from imgsvd.model.picture import Metadata

if TYPE_CHECKING:
    from imgsvd.files.metadata.xmp import Xmp

LOCATION_DROPPED = "the location where the photo was taken is dropped; --keep-location keeps it"


def stripped(metadata: Metadata) -> Metadata:
    """Without EXIF and XMP, but for the resolution. What the colours mean stays."""
    exif = parse_exif(metadata)
    return with_blocks(metadata, exif.only_resolution() if exif else None, None)


def without_location(metadata: Metadata) -> Metadata:
    """Without GPS data, named places, and whatever could hide them: maker notes, thumbnails, unreadable blocks."""
    exif, xmp = parse(metadata)
    if exif:
        exif.drop_location()
        exif.drop_stale()
    if xmp:
        xmp.drop(lambda name: name.is_place or name.is_stale)
    return _without_gps_text(with_blocks(metadata, exif, xmp))


def _without_gps_text(metadata: Metadata) -> Metadata:
    """A converter may have copied the position into a description or a comment."""
    exif, xmp = (block and without_gps_text(block) for block in (metadata.exif, metadata.xmp))
    return replace(metadata, exif=exif, xmp=xmp)


def has_location(metadata: Metadata) -> bool:
    """Whether the EXIF or the XMP openly states a place."""
    exif, xmp = parse(metadata)
    is_in_text = _without_gps_text(metadata) != metadata
    return bool(is_in_text or (exif and exif.has_position) or (xmp and xmp.has(lambda name: name.is_place)))


def location_notice(metadata: Metadata) -> str | None:
    """What `without_location` would take away, if a user might miss it."""
    if has_location(metadata):
        return LOCATION_DROPPED
    exif = parse_exif(metadata)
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
    exif = parse_exif(metadata)
    return exif.resolution if exif else None


def pixel_aspect(metadata: Metadata) -> float:
    """A pixel's width ÷ its height."""
    stated = resolution(metadata)
    return stated.down / stated.across if stated else 1.0


def for_upright(metadata: Metadata, width: int, height: int, *, transposed: bool = False) -> Metadata:
    """The metadata for upright pixels in a new file: no orientation, no thumbnail, no pointer to a gain map.

    `transposed` says that turning them upright swapped rows and columns.
    """
    exif, xmp = parse(metadata)
    if exif:
        exif.drop_stale()
        exif.set_size(width, height)
        if transposed and (stated := exif.resolution) and stated.across != stated.down:
            exif.set_resolution(stated._replace(across=stated.down, down=stated.across))
    if xmp:
        xmp.drop(lambda name: name.is_stale)
    return with_blocks(metadata, exif, xmp)


def parse_xmp(packet: bytes | None) -> "Xmp | None":
    """The packet, if there is a readable one."""
    if not packet:
        return None
    from imgsvd.files.metadata.xmp import Xmp  # here, so that only a file with XMP loads the XML parser

    return Xmp.parse(packet)


def parse_exif(metadata: Metadata) -> Exif | None:
    with suppress(TagError):
        return Exif.read(io.BytesIO(metadata.exif.removeprefix(PREFIX))) if metadata.exif else None
    return None


def parse(metadata: Metadata) -> tuple[Exif | None, "Xmp | None"]:
    return parse_exif(metadata), parse_xmp(metadata.xmp)


def with_blocks(metadata: Metadata, exif: Exif | None, xmp: "Xmp | None") -> Metadata:
    """The inverse of `parse`."""
    return replace(metadata, exif=exif.to_bytes() if exif else None, xmp=xmp.to_bytes() if xmp else None)
