"""A stack as a new TIFF or .npy file, or as the files of a folder."""

import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import Any, BinaryIO

import numpy as np

from imgsvd.errors import DamagedFileError, Error
from imgsvd.files.images.export import FORMAT_BY_SUFFIX, write_image
from imgsvd.files.stacks.pictures import one_picture, only_frames, picture_frames, to_picture
from imgsvd.files.stacks.shell import write_from_shell
from imgsvd.files.tree import is_safe_suffix
from imgsvd.model.axes import array_of_stack
from imgsvd.model.picture import as_picture
from imgsvd.model.stack import Stack

Writer = Callable[[BinaryIO], None]

PICTURE_TYPES = (np.uint8, np.uint16, bool)  # the samples that ordinary images can hold

# A frame's name is untrusted input, and must not lead out of the folder.
_UNSAFE = r"[\x00-\x1f\x7f\ud800-\udc7f\udd00-\udfff/\\]|^\."
_UNSAFE_ON_WINDOWS = r'[:*?"<>|]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))'


def write_stack(file: BinaryIO, stack: Stack, format: str) -> None:
    """Write "tiff" or "npy" to a new seekable file, in the shape that the stack's source had."""
    if format != "npy":
        from imgsvd.files.tiff.writing import write_tiff

        return write_tiff(file, stack)
    array, shape = np.asarray(array_of_stack(stack)), stack.origin.shape
    if shape == list(array.shape[1:]) and len(array) == 1:
        array = array[0]
    elif shape == [*array.shape[1:], len(array)] and len(picture_frames(len(array), stack.origin)) == 1:
        array = np.moveaxis(array, 0, -1)
    np.save(file, array, allow_pickle=False)


def frame_format(stack: Stack) -> str:
    """The format that suits the frames as files of their own: TIFF if they need it or were in it, and else PNG."""
    were_tiffs = all(name.lower().endswith((".tif", ".tiff")) for name in stack.names)
    return "tiff" if were_tiffs or stack.shell or stack.pixels.dtype not in PICTURE_TYPES else "png"


def source_writers(stack: Stack) -> list[Writer]:
    """For a stack with a shell, the function that writes each of the files that it came from."""
    assert stack.shell
    if stack.origin.format == "folder":
        return list(frame_writers(stack, "tiff").values())
    if len(stack.shell.files) != (2 if stack.origin.format == "envi" else 1):
        raise DamagedFileError("its shell does not fit its frames")
    return [partial(write_from_shell, shell=shell, stack=stack) for shell in stack.shell.files]


def frame_writers(stack: Stack, format: str, **options: Any) -> dict[str, Writer]:
    """For each picture, a safe file name and the function that writes it. `options` are those of `write_image`."""
    if stack.pixels.dtype not in PICTURE_TYPES and format != "tiff":
        raise Error(f"{format} cannot hold {stack.pixels.dtype.name} samples; use tiff or npy")
    pictures = picture_frames(len(stack.pixels), stack.origin)
    if stack.shell and len(stack.shell.files) != len(pictures):
        raise DamagedFileError("its shell does not fit its frames")

    def write(number: int, file: BinaryIO) -> None:
        frames = pictures[number]  # `picture_of` would list all the pictures again for each file
        part = only_frames(stack, frames)
        if stack.shell:
            write_from_shell(file, stack.shell.files[number], part)
        elif stack.pixels.dtype in PICTURE_TYPES:
            write_image(file, as_picture(to_picture(one_picture(part, frames))), format, **options)
        else:
            write_stack(file, one_picture(part, frames), format)

    names = stack.names if len(pictures) == len(stack.pixels) else [str(n + 1) for n in range(len(pictures))]
    names = [_file_name(name, format, stack) for name in names]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{number}-{name}" for number, name in enumerate(names, 1)]
    return {name: partial(write, number) for number, name in enumerate(names)}


def _file_name(frame_name: str, format: str, stack: Stack) -> str:
    """A folder's frame keeps its own suffix if it comes back as its own file, or if the suffix suits the format."""
    unsafe = f"{_UNSAFE}|{_UNSAFE_ON_WINDOWS}" if sys.platform == "win32" else _UNSAFE
    path = PurePosixPath(re.sub(unsafe, "_", frame_name, flags=re.IGNORECASE) or "_")
    if stack.origin.format != "folder":
        return f"{path}.{format}"
    keeps_suffix = is_safe_suffix(path.suffix) if stack.shell else FORMAT_BY_SUFFIX.get(path.suffix.lower()) == format
    return path.name if keeps_suffix else f"{path.stem}.{format}"
