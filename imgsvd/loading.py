"""Reading any picture that the package knows, its own format included."""

from typing import BinaryIO

from imgsvd.codec.container import HEADER_BYTES, MAGIC, read_header
from imgsvd.files.images.readers.raster import Admit, Raster, frame_index
from imgsvd.files.images.readers.samples import make_unsigned
from imgsvd.files.images.reading import read_image
from imgsvd.files.source import Source, opened, peek
from imgsvd.picture import Picture, check_size


def load(source: Source, frame: int | None = None, *, admit: Admit = check_size) -> Picture:
    """Read a PNG, JPEG, WebP, TIFF, GIF, BMP, PNM, AVIF, HEIC or .isvd file. Its content decides which, not its name.

    Args:
        source: A path, or a file's bytes, or a binary file.
        frame: Which picture of an animation, or which page, slice or band of a stack, counted from 1.
            Without it you get the first, and `Picture.frames` says how many there are.
        admit: Called with the width and height before any pixel is decoded. It may refuse them by raising `Error`.

    Returns:
        A `Picture` with its metadata. Its `pixels` are upright, uint8 or uint16, and H×W or H×W×(2|3|4).

    Example:
        >>> load("sample_images/coffee.png").pixels.shape
        (400, 600, 3)
    """
    with opened(source) as file:
        if peek(file, len(MAGIC)) != MAGIC:
            return read_image(file, frame, admit=admit)
        return _read_isvd(file, frame, admit)


def _read_isvd(file: BinaryIO, frame: int | None, admit: Admit) -> Picture:
    """The codec is imported only here, so that other formats need not wait for it."""
    header = read_header(peek(file, HEADER_BYTES))
    index = frame_index(frame, header.frames or 1)
    admit(header.width, header.height)
    if not header.frames:
        from imgsvd.codec.decoder import decode_picture

        return decode_picture(file.read())
    from imgsvd.codec.stack.decoder import decode_whole_stack

    stack = decode_whole_stack(file.read(), frame=index + 1)
    raster = Raster(stack.pixels[0])
    make_unsigned(raster)
    return Picture(raster.samples, stack.metadata, header.frames, stack.file_bytes, (*raster.notices,), raster.altered)
