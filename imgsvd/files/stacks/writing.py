"""A stack as a TIFF, a .npy file, or the files of a folder."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any, BinaryIO

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.images.export import write_image
from imgsvd.files.stacks.shown import as_shown
from imgsvd.picture import Picture
from imgsvd.stack import Stack

# A name comes from the file, which anyone may have made: it must not lead out of the folder, on any system.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]|^\.|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.IGNORECASE)


def write_stack(file: BinaryIO, stack: Stack, format: str) -> None:
    """Write "tiff" or "npy" to a new seekable file, in the shape that the stack's source had."""
    if format == "npy":
        was_one_image = stack.origin.get("shape") == list(stack.pixels.shape[1:]) and len(stack.pixels) == 1
        np.save(file, stack.pixels[0] if was_one_image else stack.pixels, allow_pickle=False)
        return
    from imgsvd.files.stacks import tiff

    tiff.write(file, stack)


def frame_format(stack: Stack) -> str:
    """The format that suits the frames as files of their own: TIFF if they need it or were in it, and else PNG."""
    were_tiffs = all(name.lower().endswith((".tif", ".tiff")) for name in stack.names)
    return "tiff" if were_tiffs or stack.pixels.dtype.kind != "u" else "png"


def frame_writers(stack: Stack, format: str, **options: Any) -> dict[str, Callable[[BinaryIO], None]]:
    """For each frame, a safe file name and the function that writes it. `options` are those of `write_image`."""
    if stack.pixels.dtype.kind != "u" and format != "tiff":
        raise Error(f"{format} cannot hold {stack.pixels.dtype.name} samples; use tiff or npy")

    def write(frame: np.ndarray, file: BinaryIO) -> None:
        if frame.dtype.kind == "u":
            write_image(file, Picture(as_shown(frame, stack.origin), stack.metadata), format, **options)
        else:
            write_stack(file, replace(stack, pixels=frame[None], origin={}), format)

    names = _file_names(stack, format)
    return {name: partial(write, frame) for name, frame in zip(names, stack.pixels, strict=True)}


def _file_names(stack: Stack, format: str) -> list[str]:
    names = []
    for name in stack.names:
        path = PurePosixPath(_UNSAFE.sub("_", name) or "_")
        stem, suffix = (path.stem, path.suffix) if stack.origin.get("format") == "folder" else (path.name, "")
        fits = suffix.lower() in (f".{format}", {"tiff": ".tif", "jpg": ".jpeg"}.get(format))
        names.append(stem + (suffix if fits else f".{format}"))
    if max(Counter(name.casefold() for name in names).values()) > 1:
        return [f"{number}-{name}" for number, name in enumerate(names, 1)]
    return names
