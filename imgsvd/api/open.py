"""The one place that decides what an input is. Its content decides, and never its name.

A folder, an ENVI cube, a .npy file and any TIFF but a plain picture are measurements, and open as a `Stack` with their
samples as stored. Every other image opens as a `Picture`, upright and in the colours that it stands for.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from imgsvd.api.picture import Picture as PublicPicture
from imgsvd.api.prepare import Image, for_rank, is_colour_array, with_no_data
from imgsvd.api.stack_file import StackFile
from imgsvd.codec.container import HEADER_BYTES, MAGIC, read_header
from imgsvd.errors import Error
from imgsvd.files.images.reading import read_image
from imgsvd.files.raster import Admit, SampleError, frame_index
from imgsvd.files.signatures import check_not_foreign, format_of
from imgsvd.files.source import Source, about, length, opened, peek
from imgsvd.files.stacks.arrays import is_npy, read_npy
from imgsvd.files.stacks.envi import cube_files, read_envi
from imgsvd.files.stacks.folder import frame_paths, read_folder
from imgsvd.files.stacks.pictures import bands_of, picture_frames, picture_of, to_picture
from imgsvd.files.tree import IMAGE_SUFFIXES, has_sidecar, is_folder
from imgsvd.model.picture import check_size
from imgsvd.model.stack import AdmitStack, Stack, check_stack_size

AdmitImage = Callable[[int, int, int, int], object]  # gets the frames, width, height and channels, and may refuse them


def open_image(
    source: Source,
    *,
    frame: int | None = None,
    axes: str | None = None,
    no_data: float | None = None,
    with_shell: bool = False,
    mapped: bool = False,
    admit: AdmitImage = check_stack_size,
) -> Image:
    """Read any input as what it is, or one of its pictures, counted from 1.

    `with_shell` opens a plain TIFF as a stack too, so that it can come back as itself. With `mapped`, the frames of
    a large uncompressed file stay in that file, where only the exact coder can use them. `admit` is called before any
    sample is read.
    """
    return with_no_data(_open(source, frame, axes, with_shell, admit, mapped and not frame)[0], no_data)


def open_picture(
    source: Source,
    frame: int | None = None,
    *,
    axes: str | None = None,
    advice: str = "",
    admit: AdmitImage = check_stack_size,
) -> Image:
    """One picture of any input, as `for_rank` gives it. If none is chosen it is the first, and a notice says so."""
    image, count = _open(source, frame or 1, axes, False, admit)
    if count > 1 and frame is None:
        notice = f"it holds {count} pictures, and only the first is used{advice}"
        image = replace(image, notices=(*image.notices, notice))
    return for_rank(image)


def holds_images(path: Path) -> bool:
    """Whether a file or a folder is one for `open_image`. A broken image is told by its name."""
    if path.suffix.lower() in (*IMAGE_SUFFIXES, ".npy", ".isvd") or _is_several_files(path):
        return True
    with opened(path) as file:
        return _format(file) not in (None, "PNM")  # a table whose first row is labelled P1 starts as a PNM does


def input_files(path: Path) -> list[Path]:
    """An input, with a folder's frames or a cube's two files. No output may replace these or be more open than them."""
    return [path, *(frame_paths(path) if is_folder(path) else cube_files(path) or ())]


def load(source: Source, frame: int | None = None, *, admit: Admit = check_size) -> PublicPicture:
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
            return PublicPicture.of(read_image(file, frame, admit=admit))
        header = read_header(peek(file, HEADER_BYTES))
        admit(header.width, header.height)
        if header.frames:
            return PublicPicture.of(replace(StackFile(file.read()).picture(frame), is_measurement=True))
        frame_index(frame, 1)
        from imgsvd.codec.picture.decoder import decode_picture

        return PublicPicture.of(decode_picture(file.read()))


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
    return _read_stack(source, axes, admit, mapped=False)


def _read_stack(source: Source, axes: str | None, admit: AdmitStack, mapped: bool) -> Stack:
    if isinstance(source, str | os.PathLike) and _is_several_files(source):
        with about(os.fspath(source)):
            cube = None if is_folder(source) else cube_files(Path(source))
            return read_envi(*cube, admit, mapped) if cube else read_folder(Path(source), admit)
    with opened(source) as file:
        format = _format(file)
        if format == "npy":
            return replace(read_npy(file, axes, admit, mapped), file_bytes=length(file))
        if format == "TIFF":
            from imgsvd.files.tiff.reading import read

            return replace(read(file, admit, mapped), file_bytes=length(file))
        if format == "isvd stack":
            header = read_header(peek(file, HEADER_BYTES))
            admit(header.frames, header.width, header.height, header.channels)
            return StackFile(file.read()).whole(with_shell=True)
        check_not_foreign(file)
        raise Error("a stack is a TIFF, a .npy file, an ENVI cube or a folder of images, and this is none of them")


def _open(
    source: Source, frame: int | None, axes: str | None, with_shell: bool, admit: AdmitImage, mapped: bool = False
) -> tuple[Image, int]:
    """The input or its chosen picture, and how many pictures it holds."""

    def checked(frames: int, width: int, height: int, channels: int) -> None:
        check_stack_size(frames, width, height, channels)
        admit(frames, width, height, channels)

    def as_stack(source: Source) -> tuple[Image, int]:
        stack = _read_stack(source, axes, checked, mapped)
        if frame and not axes and is_colour_array(stack):
            frame_index(frame, 1)
            return stack, 1
        count = len(picture_frames(len(stack.pixels), stack.origin))
        if frame is None:
            return stack, count
        if stack.origin.other_pages:
            raise Error("its pages are unlike, and this one is no ordinary picture; use the whole file instead")
        return _chosen(picture_of(stack, frame_index(frame, count)), count), count

    if isinstance(source, str | os.PathLike) and frame and is_folder(source):
        with about(os.fspath(source)):
            paths = frame_paths(Path(source))
            return _open(paths[frame_index(frame, len(paths))], 1, axes, False, admit)[0], len(paths)
    if _is_several_files(source):
        return as_stack(source)
    with_sidecar = isinstance(source, str | os.PathLike) and has_sidecar(Path(source))
    with opened(source) as file:
        format = _format(file)
        if format == "isvd stack" and frame and not (stored := StackFile(file.read())).has_other_pages:
            checked(1, stored.header.width, stored.header.height, stored.header.channels)
            return _chosen(stored.frames(frame), len(stored.pictures)), len(stored.pictures)
        file.seek(0)
        if _is_stack(file, format, frame, with_shell or with_sidecar):
            return as_stack(file)
        try:
            picture = load(file, frame, admit=lambda width, height: checked(1, width, height, 1))
        except SampleError:
            file.seek(0)
            return as_stack(file)
        if format == "TIFF" and picture.rounding[0]:  # only a stack holds floats as they are
            file.seek(0)
            return as_stack(file)
    count = picture.frames
    if frame and count > 1:
        picture = replace(picture, frames=1, file_bytes=None)
    return replace(picture, is_measurement=True) if with_sidecar else picture, count


def _format(file: BinaryIO) -> str | None:
    if peek(file, len(MAGIC)) == MAGIC:
        return "isvd stack" if read_header(peek(file, HEADER_BYTES)).frames else "isvd"
    return "npy" if is_npy(file) else format_of(file)


def _is_several_files(source: Source) -> bool:
    """Whether it names a folder, or one of the two files of an ENVI cube."""
    if not isinstance(source, str | os.PathLike):
        return False
    with about(os.fspath(source)):
        return is_folder(source) or cube_files(Path(source)) is not None


def _is_stack(file: BinaryIO, format: str | None, frame: int | None, even_if_plain: bool) -> bool:
    """Whether to read all of a file's frames. A chosen one is read alone, if a picture can hold its samples."""
    if format != "TIFF":
        return format == "npy" or (format == "isvd stack" and not frame)
    from imgsvd.files.tiff.reading import is_beyond_pictures, is_plain_picture

    return is_beyond_pictures(file) if frame else even_if_plain or not is_plain_picture(file)


def _chosen(one: Stack, count: int) -> Image:
    """The stack of one picture among `count`. It becomes a `Picture` if that changes no sample."""
    one = one if count == 1 else replace(one, file_bytes=None)
    if one.pixels.dtype.name in ("uint8", "uint16") and not bands_of(one.origin).is_scaled and one.holes is None:
        picture = replace(to_picture(one), is_measurement=True)
        return one if picture.altered else picture
    return one
