"""The files that a sweep is asked for: reading them, and naming them."""

from collections.abc import Sequence
from pathlib import Path

from imgsvd.api.open import load_stack, open_picture
from imgsvd.errors import Error
from imgsvd.files.source import about
from imgsvd.files.stacks.folder import frame_paths
from imgsvd.model.picture import Picture
from imgsvd.model.stack import Stack


def read_input(path: Path, frame: int | None, as_stack: bool, axes: str | None = None) -> Picture | Stack:
    if as_stack:
        return load_stack(path, axes=axes)
    if path.is_dir() and frame is None:
        raise Error("this is a folder; name the images in it, or add --stack to sweep them as one stack")
    return open_picture(path, frame, advice=" (--frame N chooses another, and --stack sweeps a stack's together)")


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
