"""The files that a sweep is asked for: reading them, and naming them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from imgsvd.api.loading import is_stack, load, load_stack
from imgsvd.errors import Error
from imgsvd.files.source import about
from imgsvd.files.stacks.reading import frame_paths
from imgsvd.model.axes import array_of_stack
from imgsvd.model.picture import Picture, check_size
from imgsvd.model.stack import Stack

_IS_STACK = "this holds a stack, and no ordinary picture; add --stack to sweep it"


def read_input(path: Path, frame: int | None, as_stack: bool, axes: str | None = None) -> Picture | Stack | np.ndarray:
    """A stack, or else one picture or matrix. One frame of several has no `file_bytes`, as the file is not its own."""
    if as_stack:
        return load_stack(path, axes=axes)
    if path.is_dir():
        raise Error("this is a folder; name the images in it, or add --stack to sweep them as one stack")
    try:
        picture = load(path, frame)
    except Error:
        if frame is None and is_stack(path):
            return _read_array(path)
        raise
    if picture.frames == 1:
        return picture
    notices = list(picture.notices)
    if frame is None:
        choice = " (--frame N chooses another, and --stack sweeps them together)" if is_stack(path) else ""
        notices.append(f"the file holds {picture.frames} pictures; using only the first{choice}")
    return replace(picture, frames=1, file_bytes=None, notices=tuple(notices))


def _read_array(path: Path) -> Stack | np.ndarray:
    """One frame, or a .npy file that is H×W×(3|4), which is how NumPy's users save a colour picture."""

    def admit(frames: int, width: int, height: int, channels: int) -> None:
        is_colour = path.suffix.lower() == ".npy" and channels == 1 and width in (3, 4)
        if frames * channels > 1 and not is_colour:
            raise Error(_IS_STACK)
        check_size(width, height)

    stack = load_stack(path, admit=admit)
    if len(stack.pixels) == 1:
        return stack
    if array_of_stack(stack).ndim != 3:
        raise Error(_IS_STACK)
    return stack.pixels


def files_of(path: Path, as_stack: bool) -> list[Path]:
    """What must not be replaced, and what no output may be more open than."""
    if as_stack and path.is_dir():
        with about(path):
            return [path, *frame_paths(path)]
    return [path]


def names_of(paths: Sequence[Path], frame: int | None) -> list[str]:
    """What figures and tables call each image: its file's name, or its path where two would be alike."""
    names = [path.absolute().name for path in paths]
    distinct = [name if names.count(name) == 1 else str(path) for name, path in zip(names, paths, strict=True)]
    return distinct if frame is None else [f"{name}, frame {frame}" for name in distinct]
