"""A job's results: putting them in their places, and the record of what became of its input."""

import hashlib
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from imgsvd.api.measure import Measures
from imgsvd.batch.plan import Batch, Job, Output
from imgsvd.files.atomic import Content, OutputExistsError, fill, write_files, write_stream
from imgsvd.files.images.export import format_notices, image_within, write_image
from imgsvd.model.picture import Picture

Status = Literal["done", "exists", "copied", "skipped", "failed"]

_VERY_LOW_QUALITY = 25


class Written(NamedTuple):
    """One output."""

    path: Path | None  # None for standard output
    length: int
    rank: int | None = None
    layout: str | None = None
    measures: Measures | None = None  # only `compress` has them
    quality: int | None = None  # that --size chose for an ordinary image


@dataclass(frozen=True, slots=True)
class Outcome:
    name: str
    status: Status
    message: str | None = None  # why it is not done
    input_bytes: int | None = None  # None if only one frame of the file was taken
    size: tuple[int, int] | None = None  # width and height
    frames: int | None = None  # of a stack
    kind: str | None = None  # with no target: "photo", "drawing" or "measurement"
    outputs: tuple[Written, ...] = ()
    copy: Path | None = None  # where the input itself was copied to
    notices: tuple[str, ...] = ()  # of what was lost or changed
    advice: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()  # those on the disk that stand for the input


class Delivery(NamedTuple):
    status: Status  # "exists" if every file was there already
    lengths: list[int]
    files: tuple[Path, ...]


def export(
    picture: Picture, format: str, quality: float | None = None, size: int | None = None
) -> tuple[Content, int | None, list[str]]:
    """A picture as an ordinary image file, the quality that `size` allowed, and notices of what is lost."""
    notices = format_notices(picture, format)
    if not size:
        return partial(write_image, picture=picture, format=format, quality=quality), None, notices
    data, fitting = image_within(picture, format, size)
    if fitting < _VERY_LOW_QUALITY:
        notices.append("it fits only at a very low quality; fewer pixels, by --resize, would look far better")
    return data, fitting, notices


def deliver(
    job: Job, batch: Batch, contents: Mapping[Output, Content], dates: Mapping[Output, int] | None = None
) -> Delivery:
    """Write all of a job's outputs or none. Each has its input's permissions, and its date unless `dates` has one.

    When a batch resumes, an output that exists stays if it holds these very bytes, and is an error if it does not.
    """
    files = {output: content for output, content in contents.items() if isinstance(output, Path)}
    streams = {output: content for output, content in contents.items() if not isinstance(output, Path)}
    if streams:
        return Delivery("done", [write_stream(stream, content) for stream, content in streams.items()], ())
    kept = {path for path in files if batch.resumes and os.path.lexists(path)}
    for path in kept:
        if not _holds(path, files[path]):
            cause = "exists, but is not what this input gives with these options; --force makes it again"
            raise OutputExistsError(path, f"{path} {cause}")
    latest = max(job.input_dates(), default=None)
    lengths = write_files(
        {path: content for path, content in files.items() if path not in kept},
        inputs=(*job.input_files, Path(job.name)) if job.frame_files else job.input_files,
        force=batch.force,
        dates={path: (dates or {}).get(path, latest) for path in files},
        mirrored=batch.mirrored,
    )
    status: Status = "done" if lengths else "exists"
    return Delivery(status, [lengths[path] if path in lengths else path.stat().st_size for path in files], tuple(files))


def digest(path: Path) -> str | None:
    """The hash of a file's content, or None if it cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _holds(path: Path, content: Content) -> bool:
    with tempfile.TemporaryFile() as file:
        fill(file, content)
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest() == digest(path)
