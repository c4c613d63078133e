"""Putting one job's results in their places."""

import hashlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

from imgsvd.batch.outcome import Status
from imgsvd.batch.plan import Job, Plan
from imgsvd.files.atomic import Content, OutputExistsError, fill, write_files, write_stream


class Delivery(NamedTuple):
    status: Status  # "exists" if every file was there already
    lengths: list[int]
    files: tuple[Path, ...]


def deliver(job: Job, plan: Plan, contents: Mapping[Path | BinaryIO, Content]) -> Delivery:
    """Write all of a job's outputs or none, with the date of its input and no more open than that.

    When a batch resumes, an output that exists stays if it holds these very bytes, and is an error if it does not.
    """
    files = {output: content for output, content in contents.items() if isinstance(output, Path)}
    streams = {output: content for output, content in contents.items() if not isinstance(output, Path)}
    if streams:
        return Delivery("done", [write_stream(stream, content) for stream, content in streams.items()], ())
    kept = {path for path in files if plan.resumes and os.path.lexists(path)}
    for path in kept:
        if not _holds(path, files[path]):
            raise OutputExistsError(
                f"{path} exists, but is not what this input gives with these options; --force makes it again"
            )
    lengths = write_files(
        {path: content for path, content in files.items() if path not in kept},
        inputs=(*job.input_files, Path(job.name)) if job.frame_files else job.input_files,
        force=plan.force,
        date_ns=_latest_date(job.input_files),
        mirrored=plan.mirrored,
    )
    status: Status = "done" if lengths else "exists"
    return Delivery(status, [lengths[path] if path in lengths else path.stat().st_size for path in files], tuple(files))


def digest(path: Path) -> str | None:
    """A fingerprint of a file's content, or None if it cannot be read."""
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


def _latest_date(files: tuple[Path, ...]) -> int | None:
    return max((file.stat().st_mtime_ns for file in files if file.is_file()), default=None)
