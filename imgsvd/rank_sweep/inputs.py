"""The files that a sweep is asked for: reading them, and naming them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from imgsvd.errors import Error
from imgsvd.files.source import about
from imgsvd.files.stacks.reading import frame_paths
from imgsvd.picture import Picture, check_size
from imgsvd.stack import Stack
from imgsvd.subjects.loading import is_stack, load, load_stack


def read_input(path: Path, frame: int | None, as_stack: bool) -> Picture | Stack:
    """A stack, or else one picture or matrix. One frame of several has no `file_bytes`, as the file is not its own."""
    if as_stack:
        return load_stack(path)
    if path.is_dir():
        raise Error("this is a folder; name the images in it, or add --stack to sweep them as one stack")
    try:
        picture = load(path, frame)
    except Error:
        if frame is None and is_stack(path):
            return load_stack(path, admit=_admit_matrix)
        raise
    if picture.frames == 1:
        return picture
    notices = list(picture.notices)
    if frame is None:
        choice = " (--frame N chooses another, and --stack sweeps them together)" if is_stack(path) else ""
        notices.append(f"the file holds {picture.frames} pictures; using only the first{choice}")
    return replace(picture, frames=1, file_bytes=None, notices=tuple(notices))


def _admit_matrix(frames: int, width: int, height: int, channels: int) -> None:
    if frames * channels > 1:
        raise Error("this holds a stack, and no ordinary picture; add --stack to sweep it")
    check_size(width, height)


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
