"""A stack as a new TIFF or .npy file, or as the files of a folder."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any, BinaryIO

import numpy as np

from imgsvd.errors import DamagedFileError, Error
from imgsvd.files.images.export import write_image
from imgsvd.files.stacks.pictures import picture_frames, picture_of, to_picture
from imgsvd.files.stacks.shell import write_from_shell
from imgsvd.model.axes import array_of_stack
from imgsvd.model.picture import as_picture
from imgsvd.model.stack import Stack

Writer = Callable[[BinaryIO], None]

# A name comes from the file, which anyone may have made: it must not lead out of the folder, on any system.
_UNSAFE = re.compile(
    r'[\x00-\x1f\x7f\ud800-\udc7f\udd00-\udfff/\\:*?"<>|]|^\.|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.IGNORECASE
)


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


def is_shown(stack: Stack) -> bool:
    """Whether its frames can be ordinary images and keep their values."""
    return stack.pixels.dtype in (np.uint8, np.uint16, bool)


def frame_format(stack: Stack) -> str:
    """The format that suits the frames as files of their own: TIFF if they need it or were in it, and else PNG."""
    were_tiffs = all(name.lower().endswith((".tif", ".tiff")) for name in stack.names)
    return "tiff" if were_tiffs or stack.shell or not is_shown(stack) else "png"


def frame_writers(stack: Stack, format: str, **options: Any) -> dict[str, Writer]:
    """For each picture, a safe file name and the function that writes it. `options` are those of `write_image`."""
    if not is_shown(stack) and format != "tiff":
        raise Error(f"{format} cannot hold {stack.pixels.dtype.name} samples; use tiff or npy")
    pictures = picture_frames(len(stack.pixels), stack.origin)
    if stack.shell and len(stack.shell.files) != len(pictures):
        raise DamagedFileError("its shell does not fit its frames")

    def write(number: int, file: BinaryIO) -> None:
        one = picture_of(stack, number)
        if stack.shell:
            write_from_shell(file, stack.shell.files[number], replace(one, origin=stack.origin))
        elif is_shown(stack):
            write_image(file, as_picture(to_picture(one)), format, **options)
        else:
            write_stack(file, one, format)

    names = stack.names if len(pictures) == len(stack.pixels) else [str(n + 1) for n in range(len(pictures))]
    files = _file_names(names, format, have_suffixes=stack.origin.format == "folder")
    return {name: partial(write, number) for number, name in enumerate(files)}


def _file_names(frame_names: list[str], format: str, have_suffixes: bool) -> list[str]:
    names = []
    for name in frame_names:
        path = PurePosixPath(_UNSAFE.sub("_", name) or "_")
        stem, suffix = (path.stem, path.suffix) if have_suffixes else (path.name, "")
        fits = suffix.lower() in (f".{format}", {"tiff": ".tif", "jpg": ".jpeg"}.get(format))
        names.append(stem + (suffix if fits else f".{format}"))
    if max(Counter(name.casefold() for name in names).values()) > 1:
        return [f"{number}-{name}" for number, name in enumerate(names, 1)]
    return names
