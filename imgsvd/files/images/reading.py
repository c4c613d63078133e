"""Image files to upright pictures. A file's content decides which reader it gets."""

from dataclasses import replace
from importlib import import_module

from imgsvd.errors import Error
from imgsvd.files.raster import Admit, decoding, upright_picture
from imgsvd.files.signatures import check_not_foreign, format_of
from imgsvd.files.source import Source, length, opened
from imgsvd.model.picture import Picture, check_size

# The module that has each format's `read_png` or the like. Only the one that is needed is imported.
_READERS = {
    "PNG": "images.png",
    "JPEG": "images.jpeg",
    "TIFF": "tiff.reading",
    **dict.fromkeys(("WebP", "GIF", "BMP", "PNM"), "images.pillow"),
    **dict.fromkeys(("AVIF", "HEIC"), "images.heif"),
}


def read_image(source: Source, frame: int | None = None, *, admit: Admit = check_size) -> Picture:
    """Read an image file, upright. `frame` counts from 1.

    `admit` gets the stored width and height before any pixel is decoded, and after the check against the limit.
    """

    def checked(width: int, height: int) -> None:
        check_size(width, height)
        admit(width, height)

    with opened(source) as file:
        file_bytes, name = length(file), format_of(file)
        if name is None:
            check_not_foreign(file)
            raise Error(f"this is not an image in a known format; convert it to one of {', '.join(_READERS)}")
        read = getattr(import_module(f"imgsvd.files.{_READERS[name]}"), f"read_{name.lower()}")
        with decoding(name):
            return replace(upright_picture(read(file, frame, checked), name), file_bytes=file_bytes)
