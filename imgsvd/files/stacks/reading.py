"""Which inputs are measurements, and reading them as stacks."""

import os
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from imgsvd.errors import Error
from imgsvd.files.images.readers.raster import SampleError
from imgsvd.files.images.reading import SIGNATURE_BYTES, check_not_foreign, format_of, read_image
from imgsvd.files.source import Source, about, length, opened, peek
from imgsvd.files.stacks.arrays import is_npy, read_npy
from imgsvd.files.stacks.envi import cube_files, read_envi
from imgsvd.files.stacks.folder import frame_paths as frame_paths
from imgsvd.files.stacks.folder import read_folder
from imgsvd.model.stack import AdmitStack, Stack, check_stack_size


def read_stack(source: Source, *, axes: str | None = None, admit: AdmitStack = check_stack_size) -> Stack:
    """A TIFF, a .npy file, an ENVI cube or a folder of images. `axes` are those of a .npy file."""
    if isinstance(source, str | os.PathLike):
        with about(os.fspath(source)):
            if Path(source).is_dir():
                return read_folder(Path(source), admit)
            if files := cube_files(Path(source)):
                return read_envi(*files, admit)
    with opened(source) as file:
        if is_npy(file):
            stack = read_npy(file, axes, admit)
        elif _is_tiff(file):
            from imgsvd.files.tiff import reading as tiff

            stack = tiff.read(file, admit)
        else:
            check_not_foreign(file)
            raise Error("a stack is a TIFF, a .npy file, an ENVI cube or a folder of images, and this is none of them")
        return replace(stack, file_bytes=length(file))


def is_cube(source: Source) -> bool:
    """Whether it names one of the two files of an ENVI cube."""
    if not isinstance(source, str | os.PathLike):
        return False
    with about(os.fspath(source)):
        return cube_files(Path(source)) is not None


def is_measurement(file: BinaryIO, has_sidecar: bool = False) -> bool:
    """Whether the file is for another program rather than for the eye, and so must come back whole."""
    if not _is_tiff(file):
        return has_sidecar or is_npy(file)
    from imgsvd.files.tiff import reading as tiff

    return tiff.is_measurement(file, has_sidecar)


def holds_stack(file: BinaryIO) -> bool:
    """Whether it is a .npy file, a TIFF with like pages or with bands, or a TIFF whose values no picture can hold."""
    if not _is_tiff(file):
        return is_npy(file)
    from imgsvd.files.tiff import reading as tiff

    try:
        if tiff.count_pictures(file) > 1:
            return True
        if tiff.is_measurement(file):
            read_image(file)
    except Error as error:  # any other fault is for the reader of pictures to explain
        return isinstance(error, SampleError)
    finally:
        file.seek(0)
    return False


def _is_tiff(file: BinaryIO) -> bool:
    return format_of(peek(file, SIGNATURE_BYTES)) == "TIFF"
