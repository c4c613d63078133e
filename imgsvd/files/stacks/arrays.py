"""Files that hold one array as it lies in memory: NumPy's .npy, and the data of an ENVI cube."""

import math
from dataclasses import replace
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from imgsvd.errors import Error
from imgsvd.files.source import length, peek
from imgsvd.model.axes import frames_of, stack_of_array, unfolded
from imgsvd.model.mapped import can_map, mapped_frames
from imgsvd.model.shell import FileShell, Shell, write_array
from imgsvd.model.stack import AdmitStack, Stack, check_sample_type, check_stack_shape


def is_npy(file: BinaryIO) -> bool:
    return peek(file, len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX


def read_npy(file: BinaryIO, axes: str | None, admit: AdmitStack, mapped: bool) -> Stack:
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
    except (ValueError, SyntaxError, TokenError) as error:
        raise Error("the .npy file is damaged or cut short; save or copy it again") from error
    stack = read_array(
        file, file.tell(), shape, dtype, axes, admit, "the .npy file", mapped=mapped, is_fortran=is_fortran
    )
    return replace(stack, origin=replace(stack.origin, format="npy"))


def read_array(
    file: BinaryIO,
    start: int,
    shape: tuple[int, ...],
    dtype: np.dtype,
    axes: str | None,
    admit: AdmitStack,
    name: str,
    *,
    mapped: bool,
    is_fortran: bool = False,
) -> Stack:
    """The array that begins at the byte `start`, with the rest of the file as its shell."""
    check_sample_type(dtype)
    order, frames_shape = frames_of(shape, axes)
    check_stack_shape(frames_shape, admit)
    stop, size = start + math.prod(shape) * dtype.itemsize, length(file)
    if stop > size:
        raise Error(f"{name} is damaged or cut short: it has {size:,} bytes of {stop:,}; save or copy it again")
    stored_shape = shape[::-1] if is_fortran else shape
    order = [len(shape) - 1 - axis for axis in order] if is_fortran else order
    layout = {"format": "array", "start": start, "dtype": dtype.str, "shape": list(stored_shape), "order": order}
    if mapped and can_map(layout, frames_shape, dtype):
        stored: np.ndarray = np.memmap(file, dtype, "r", start, stored_shape)
        pixels = mapped_frames(file.name, layout, frames_shape, dtype)
    else:
        stored, pixels = np.empty(stored_shape, dtype), None
        file.seek(start)
        file.readinto(stored.reshape(-1).view(np.uint8))  # type: ignore[attr-defined]
    stack = stack_of_array(stored.T if is_fortran else stored, axes, pixels)
    shell = FileShell.read(file, size, [(start, stop)], layout).with_hash_of(file)
    return replace(stack, shell=Shell([shell]).of(stack.pixels))


def rebuild_array(file: BinaryIO, shell: FileShell, stack: Stack) -> None:
    layout: dict[str, Any] = shell.layout
    for start, piece in shell.pieces():
        file.seek(start)
        file.write(piece)
    if "start" in layout:
        file.seek(shell.check_span(layout["start"], stack.pixels.nbytes))
        write_array(file, unfolded(stack.pixels, layout), np.dtype(layout["dtype"]))
