"""Reading any picture that the package knows, its own format included."""

from typing import BinaryIO

from imgsvd.codec.container import HEADER_BYTES, MAGIC, read_header
from imgsvd.files.images.readers.raster import Admit, frame_index
from imgsvd.files.images.reading import read_image
from imgsvd.files.source import Source, opened, peek
from imgsvd.picture import Picture, check_size


def load(source: Source, frame: int | None = None, *, admit: Admit = check_size) -> Picture:
    """Read a path, bytes or a binary file as upright uint8 or uint16 pixels, with their metadata.

    It reads PNG, JPEG, WebP, TIFF, GIF, BMP, PNM, AVIF, HEIC and .isvd, by content and not by name. Of several
    pictures it gives `frame`, counted from 1, or else the first; `Picture.frames` says how many there were.
    `admit(width, height)` is called before any pixel is decoded, and may refuse the size by raising `Error`.
    """
    with opened(source) as file:
        if peek(file, len(MAGIC)) != MAGIC:
            return read_image(file, frame, admit=admit)
        frame_index(frame, 1)
        return _read_isvd(file, admit)


def _read_isvd(file: BinaryIO, admit: Admit) -> Picture:
    header = read_header(peek(file, HEADER_BYTES))
    admit(header.width, header.height)
    from imgsvd.codec.decoder import decode_picture  # which loads Numba, and other formats need not wait for that

    return decode_picture(file.read())
