"""Reading an input as what it is, a picture or a stack."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from imgsvd.errors import Error
from imgsvd.files.images.readers.raster import SampleError, frame_index
from imgsvd.files.images.reading import SIGNATURE_BYTES, format_of
from imgsvd.files.source import Source, opened, peek
from imgsvd.files.stacks.origin import origin_of_one
from imgsvd.files.stacks.reading import frame_paths
from imgsvd.files.stacks.shown import as_shown
from imgsvd.picture import Picture
from imgsvd.stack import Stack, check_stack_size
from imgsvd.subjects.loading import is_stack, load, load_stack
from imgsvd.subjects.picture import PictureSubject
from imgsvd.subjects.stack import StackSubject

Admit = Callable[[int, int, int], None]  # gets the frames, width and height before any pixel is read

_NO_BOUND = "reading it converts its samples, so no bound on their error can be kept; use -q or --psnr"


def as_subject(image: Picture | Stack) -> PictureSubject | StackSubject:
    return StackSubject(image) if isinstance(image, Stack) else PictureSubject(image)


def read_subject(source: Source, frame: int | None, has_bound: bool, admit: Admit) -> PictureSubject | StackSubject:
    """The whole input, or the frame asked for. One frame of several has no `file_bytes`."""
    if not (isinstance(source, Path) and source.is_dir()):
        return as_subject(_read_file(source, frame, has_bound, admit))
    if frame is None:
        stack = _read_stack(source, None, admit)
        if stack.altered and has_bound:
            raise Error(_NO_BOUND)
        return as_subject(stack)
    paths = frame_paths(source)
    return as_subject(_read_file(paths[frame_index(frame, len(paths))], None, has_bound, admit))


def _read_file(source: Source, frame: int | None, has_bound: bool, admit: Admit) -> Picture | Stack:
    with opened(source) as file:
        format = format_of(peek(file, SIGNATURE_BYTES))
        if (frame is None or format is None) and is_stack(file):
            return _read_stack(file, frame, admit)
        try:
            picture = load(file, frame, admit=lambda width, height: admit(1, width, height))
        except SampleError:
            return _read_stack(_rewound(file), frame, admit)
        if picture.frames > 1 and frame is None:
            held = f"it holds {picture.frames} pictures, which are no stack"
            raise Error(f"{held}; choose one with --frame 1 to {picture.frames}")
        if picture.altered and has_bound:
            # Floats are rounded to make a picture, and only a stack holds them as they are.
            if format == "TIFF" and isinstance(stack := _read_stack(_rewound(file), frame, admit), Stack):
                return stack
            raise Error(_NO_BOUND)
    return replace(picture, file_bytes=None) if picture.frames > 1 else picture


def _read_stack(source: Source, frame: int | None, admit: Admit) -> Picture | Stack:
    def checked(frames: int, width: int, height: int, channels: int) -> None:
        check_stack_size(frames, width, height, channels)
        frame_index(frame, frames)
        admit(frames, width, height)

    stack = load_stack(source, admit=checked)
    if frame is None:
        return stack
    pixels, file_bytes = stack.pixels[frame - 1].copy(), stack.file_bytes if len(stack.pixels) == 1 else None
    if pixels.dtype.kind == "u":
        return Picture(as_shown(pixels, stack.origin), stack.metadata, file_bytes=file_bytes, notices=stack.notices)
    return replace(stack, pixels=pixels[None], origin=origin_of_one(stack.origin, pixels.shape), file_bytes=file_bytes)


def _rewound(file: BinaryIO) -> BinaryIO:
    file.seek(0)
    return file
