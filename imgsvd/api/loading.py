"""Reading any picture or stack that the package knows, its own format included."""

import os
from typing import BinaryIO

from imgsvd.api.stack_file import StackFile
from imgsvd.codec.container import HEADER_BYTES, MAGIC, read_header
from imgsvd.files.images.readers.raster import Admit, frame_index
from imgsvd.files.images.reading import read_image
from imgsvd.files.source import Source, opened, peek
from imgsvd.files.stacks.reading import holds_stack, is_cube, read_stack
from imgsvd.files.tree import is_folder
from imgsvd.model.picture import Picture, check_size
from imgsvd.model.stack import AdmitStack, Stack, check_stack_size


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


def load_stack(source: Source, *, axes: str | None = None, admit: AdmitStack = check_stack_size) -> Stack:
    """Read a TIFF's pages and bands, a .npy file, an ENVI cube, a folder of images, or a stack's .isvd file.

    Args:
        source: A path, or a file's bytes, or a binary file.
        axes: For a .npy file, a letter for each axis, as `encode_stack` takes them.
        admit: Called with the frames, width, height and channels before they are read. It may raise `Error`.

    Returns:
        A `Stack`, whose `pixels` are N×H×W or N×H×W×3 and have the file's own values and type.

    Example:
        >>> import imgsvd
        >>> imgsvd.load_stack("sample_images/indian-pines.tif").pixels.shape
        (40, 145, 145)
    """
    if isinstance(source, str | os.PathLike) and (is_folder(os.fspath(source)) or is_cube(source)):
        return read_stack(source, admit=admit)
    with opened(source) as file:
        if not _is_isvd_stack(file):
            return read_stack(file, axes=axes, admit=admit)
        from imgsvd.codec.stack.decoder import decode_frames

        header = read_header(peek(file, HEADER_BYTES))
        admit(header.frames, header.width, header.height, header.channels)
        return decode_frames(file.read(), with_shell=True)


def is_stack(source: Source) -> bool:
    """Whether a file is for `load_stack` rather than `load`."""
    if is_cube(source):
        return True
    with opened(source) as file:
        return _is_isvd_stack(file) or holds_stack(file)


def _is_isvd_stack(file: BinaryIO) -> bool:
    return peek(file, len(MAGIC)) == MAGIC and read_header(peek(file, HEADER_BYTES)).frames > 0


def _read_isvd(file: BinaryIO, frame: int | None, admit: Admit) -> Picture:
    """The codec is imported only here, so that other formats need not wait for it."""
    header = read_header(peek(file, HEADER_BYTES))
    admit(header.width, header.height)
    if header.frames:
        return StackFile(file.read()).picture(frame)
    frame_index(frame, 1)
    from imgsvd.codec.picture.decoder import decode_picture

    return decode_picture(file.read())
