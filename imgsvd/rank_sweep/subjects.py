"""The files that a sweep is asked for: reading them, naming them, and what will be written for each."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from imgsvd.errors import Error
from imgsvd.files.images.export import check_format
from imgsvd.files.source import about
from imgsvd.files.stacks.reading import frame_paths
from imgsvd.linalg.rank import Rank, resolve_ranks
from imgsvd.picture import Picture
from imgsvd.rank_sweep.folder import Outputs
from imgsvd.rank_sweep.request import Zoom, check_zoom
from imgsvd.stack import Stack
from imgsvd.subjects.loading import is_stack, load, load_stack


def read_subject(path: Path, frame: int | None, as_stack: bool) -> Picture | Stack:
    """A stack, or else one picture. One frame of several is told apart from its file, whose size is not its own."""
    if as_stack:
        return load_stack(path)
    if path.is_dir():
        raise Error("this is a folder; name the images in it, or add --stack to sweep them as one stack")
    try:
        picture = load(path, frame)
    except Error as error:
        if frame is None and is_stack(path):
            raise Error("this holds a stack, and no ordinary picture; add --stack to sweep it") from error
        raise
    if picture.frames == 1:
        return picture
    notices = list(picture.notices)
    if frame is None:
        choice = " (--frame N chooses another, and --stack sweeps them together)" if is_stack(path) else ""
        notices.append(f"the file holds {picture.frames} pictures; using only the first{choice}")
    return replace(picture, frames=1, file_bytes=None, notices=tuple(notices))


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


def planned_paths(
    subject: Picture | Stack, ranks: Iterable[Rank], zoom: Zoom | None, outputs: Outputs, folder: Path
) -> list[Path]:
    """The files to come, but for the ranks that an energy will choose. It refuses options that do not suit."""
    if isinstance(subject, Stack):
        from imgsvd.rank_sweep.stacks import fitted_ranks, written_format

        check_zoom(zoom, subject.pixels.shape[2], subject.pixels.shape[1])
        return outputs.paths(folder, fitted_ranks(ranks, subject)[0], written_format(subject))
    height, width = subject.pixels.shape[:2]
    check_format(width, height, outputs.format)
    check_zoom(zoom, width, height)
    return outputs.paths(folder, resolve_ranks(ranks, (height, width))[0])
