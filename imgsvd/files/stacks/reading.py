"""Which inputs are stacks, and reading them."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from imgsvd.cores import usable_cores
from imgsvd.errors import Error
from imgsvd.files.images.readers.raster import SampleError
from imgsvd.files.images.reading import SIGNATURE_BYTES, format_of, read_image
from imgsvd.files.metadata.policy import stripped
from imgsvd.files.source import Source, about, length, opened, peek
from imgsvd.files.tree import is_image, natural_key
from imgsvd.picture import join_alpha, peak, split_alpha
from imgsvd.stack import AdmitStack, Stack, as_stack, check_sample_type, check_stack_shape, check_stack_size


def read_stack(source: Source, *, admit: AdmitStack = check_stack_size) -> Stack:
    """A TIFF, a .npy file or a folder of images as a stack."""
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        with about(os.fspath(source)):
            return as_stack(_read_folder(Path(source), admit))
    with opened(source) as file:
        if _is_npy(file):
            stack = _read_npy(file, admit)
        elif _is_tiff(file):
            from imgsvd.files.stacks import tiff

            stack = tiff.read(file, admit)
        else:
            raise Error("a stack is a TIFF, a .npy file or a folder of images, and this is none of them")
        return as_stack(replace(stack, file_bytes=length(file)))


def holds_stack(source: Source) -> bool:
    """Whether a file is a .npy, a TIFF with like pages or with bands, or a TIFF whose values no picture can hold."""
    with opened(source) as file:
        if not _is_tiff(file):
            return _is_npy(file)
        from imgsvd.files.stacks import tiff

        try:
            frames, is_signed = tiff.survey(file)
            if frames == 1 and is_signed:
                file.seek(0)
                read_image(file)
        except Error as error:  # any other fault is for the picture's reader to explain
            return isinstance(error, SampleError)
        finally:
            file.seek(0)
        return frames > 1


def frame_paths(folder: Path) -> list[Path]:
    """The images in a folder, in natural order, without hidden files."""
    try:
        paths = [path for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")]
    except OSError as error:
        raise Error(f"cannot be read ({error.strerror or error})") from error
    return sorted(filter(is_image, paths), key=natural_key)


def _is_npy(file: BinaryIO) -> bool:
    return peek(file, len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX


def _is_tiff(file: BinaryIO) -> bool:
    return format_of(peek(file, SIGNATURE_BYTES)) == "TIFF"


def _read_npy(file: BinaryIO, admit: AdmitStack) -> Stack:
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        check_sample_type(dtype)
        frames_shape = (1, *shape) if len(shape) == 2 else shape
        check_stack_shape(frames_shape, admit)
        file.seek(0)
        pixels = npy.read_array(file, allow_pickle=False)
    except Error:
        raise
    except (ValueError, SyntaxError, TokenError) as error:
        raise Error("the .npy file is damaged or cut short; save or copy it again") from error
    return Stack(pixels.reshape(frames_shape), origin={"format": "npy", "shape": list(shape)})


def _read_folder(folder: Path, admit: AdmitStack) -> Stack:
    paths = frame_paths(folder)
    if not paths:
        raise Error("there is no image in this folder")
    first = _read_frame(paths[0])
    check_stack_shape((len(paths), *first.pixels.shape[1:]), admit)
    pixels = np.empty((len(paths), *first.pixels.shape[1:]), first.pixels.dtype)

    def place(number: int) -> tuple[tuple[str, ...], bool]:
        frame = _read_frame(paths[number]) if number else first
        if _kind(frame) != _kind(first):
            kinds = f"{paths[0].name} is {_kind(first)} and {paths[number].name} is {_kind(frame)}"
            raise Error(f"{kinds}, and a stack's frames must be alike")
        if (frame.metadata.icc, frame.metadata.gamma) != (first.metadata.icc, first.metadata.gamma):
            raise Error(f"{paths[0].name} and {paths[number].name} have different colour profiles; give them one")
        pixels[number] = frame.pixels[0]
        return frame.notices, frame.altered

    with ThreadPoolExecutor(usable_cores()) as pool:
        notices, altered = zip(*pool.map(place, range(len(paths))), strict=True)
    origin = {"format": "folder", "names": [path.name for path in paths]}
    file_bytes = sum(path.stat().st_size for path in paths)
    return Stack(pixels, first.metadata, origin, file_bytes, tuple(dict.fromkeys(chain(*notices))), any(altered))


def _read_frame(path: Path) -> Stack:
    """A stack of one, with only the metadata that all of a folder's frames can share."""
    with opened(path) as file:
        stack = _signed_frame(file) or _picture_frame(file)
    metadata, notices = stripped(stack.metadata), stack.notices
    if metadata != stack.metadata or stack.origin.keys() - {"shape", "axes", "page"}:
        notices += ("a stack keeps its frames' names, colours and resolution, but not each one's own metadata",)
    return Stack(stack.pixels, metadata, notices=notices, altered=stack.altered)


def _signed_frame(file: BinaryIO) -> Stack | None:
    """A signed or float TIFF with its own values, which reading it as a picture would round."""
    if not _is_tiff(file):
        return None
    from imgsvd.files.stacks import tiff

    frames, is_signed = tiff.survey(file)
    return tiff.read(file, check_stack_size) if frames == 1 and is_signed else None


def _picture_frame(file: BinaryIO) -> Stack:
    file.seek(0)
    picture = read_image(file)
    colour, alpha = split_alpha(picture.pixels)
    if picture.frames > 1:
        raise Error(f"it holds {picture.frames} pictures, and each file of a stack must hold one")
    if alpha is not None and alpha.min() < peak(alpha):
        raise Error("it has transparency, which a stack cannot hold; compress the folder with -r instead")
    return Stack(join_alpha(colour, None)[None], picture.metadata, notices=picture.notices, altered=picture.altered)


def _kind(stack: Stack) -> str:
    height, width, *channels = stack.pixels.shape[1:]
    return f"{width}×{height} {'colour' if channels else 'gray'} {stack.pixels.dtype.name}"
