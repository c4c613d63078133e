"""Reading any picture that the package knows, its own format included."""

from imgsvd.files.images import read_image
from imgsvd.files.source import Source
from imgsvd.picture import Picture


def load(source: Source, frame: int | None = None) -> Picture:
    """Read a path, bytes or a binary file as upright uint8 or uint16 pixels, with their metadata.

    It reads PNG, JPEG, WebP, TIFF, GIF, BMP, PNM, AVIF, HEIC and .isvd, by content and not by name. Of several
    pictures it gives `frame`, counted from 1, or else the first; `Picture.frames` says how many there were.
    """
    return read_image(source, frame)
