"""Runs a task on the files of a folder, skips those that were done before, and copies the others if asked."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from imgsvd.batch.delivery import Outcome, deliver, digest
from imgsvd.batch.plan import Batch, Job, Output
from imgsvd.batch.schedule import Lease, Task
from imgsvd.errors import Error
from imgsvd.files.atomic import OutputExistsError, content_bytes
from imgsvd.files.metadata.location import sidecar_without_location
from imgsvd.files.metadata.policy import LOCATION_DROPPED
from imgsvd.files.source import about

_COPIED = ("copied unchanged, so any location or other metadata is still there",)


def mirroring(task: Task, batch: Batch) -> Task:
    """The task, with copying and with what -r remembers. Its `repr` must give all its settings."""
    with_copies = partial(_convert_or_copy, task)
    if not batch.recursive:
        return with_copies
    receipts = _Receipts(min(batch.mirrored, default=Path()), repr((task, batch.copy_rest)))

    def unless_done(job: Job, batch: Batch, lease: Lease) -> Outcome:
        if not _has_plain_inputs(job):
            return with_copies(job, batch, lease)
        key = receipts.key(job)
        if batch.resumes and receipts.is_done(key):
            return Outcome(job.name, "exists")
        outcome = with_copies(job, batch, lease)
        if outcome.status != "failed":
            receipts.add(key, outcome.files)
        return outcome

    return unless_done


def _has_plain_inputs(job: Job) -> bool:
    """Whether they can be read a second time, which a pipe cannot."""
    return bool(job.input_files) and all(map(os.path.isfile, job.input_files))


def _convert_or_copy(task: Task, job: Job, batch: Batch, lease: Lease) -> Outcome:
    if job.only_copies:
        return _copied(job, batch, Outcome(job.name, "skipped"))
    try:
        with about(job.name):
            outcome = task(job, batch, lease)
    except Error as error:
        if isinstance(error, OutputExistsError) or not batch.copy_rest or not _has_plain_inputs(job):
            raise
        outcome = Outcome(job.name, "failed", str(error))
    return _copied(job, batch, outcome) if batch.copy_rest and outcome.status in ("skipped", "failed") else outcome


def _copied(job: Job, batch: Batch, outcome: Outcome) -> Outcome:
    sources: dict[Output, Path] = {job.copy_of(file): file for file in job.input_files}
    batch.check(*sources)
    dates = {copy: file.stat().st_mtime_ns for copy, file in sources.items() if file.is_file()}
    cleaned = _without_location(Path(job.name)) if batch.drops_location and job.goes_elsewhere else None
    contents = {copy: cleaned or partial(_copy, file) for copy, file in sources.items()}
    status, lengths, files = deliver(job, batch, contents, dates)
    outcome = replace(outcome, notices=(LOCATION_DROPPED,)) if cleaned else replace(outcome, advice=_COPIED)
    outcome = replace(outcome, copy=job.copy, files=files)
    if outcome.status == "failed":
        return outcome
    if status == "exists":
        return Outcome(job.name, "exists", files=files)
    return replace(outcome, status="copied", input_bytes=sum(lengths))


def _without_location(file: Path) -> bytes | None:
    """What to copy in place of a sidecar that says where a photo was taken."""
    if file.name.lower().endswith(".aux.xml"):
        text = content_bytes(partial(_copy, file))
        if (cleaned := sidecar_without_location(text)) != text:
            return cleaned
    return None


def _copy(source: Path, file: BinaryIO) -> None:
    try:
        original = source.open("rb")
    except OSError as error:
        raise Error(f"cannot be read ({error.strerror})") from error
    with original:
        shutil.copyfileobj(original, file)


class _Receipts:
    """A record of which content gave which outputs in one tree, so that a second run need not make them to compare.

    Dates and sizes cannot tell, since a file can be replaced by another that has the same ones. The record has a line
    for each job and lies in the user's cache folder. Losing it costs only time.
    """

    def __init__(self, tree: Path, settings: str) -> None:
        from platformdirs import user_cache_path

        self._path = user_cache_path("imgsvd") / "receipts" / _hash(os.path.realpath(tree))
        self._settings = settings
        self._outputs: dict[str, dict[str, str | None]] = {}
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a line that an interrupt cut short
                    self._outputs.update(json.loads(line))

    def key(self, job: Job) -> str:
        """It changes with the input's content, the settings, and where the output goes."""
        inputs = [(file.name, digest(file)) for file in job.input_files]
        return _hash((inputs, self._settings, os.path.realpath(str(job.output))))

    def is_done(self, key: str) -> bool:
        """Whether the job was done before, and its outputs are still as they were written."""
        outputs = self._outputs.get(key, {})
        return bool(outputs) and all(known and digest(Path(name)) == known for name, known in outputs.items())

    def add(self, key: str, outputs: Iterable[Path]) -> None:
        receipt = {os.path.realpath(path): digest(path) for path in outputs}
        if receipt and receipt != self._outputs.get(key):
            with suppress(OSError):
                self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
                with self._path.open("a") as file:
                    file.write("\n" + json.dumps({key: receipt}))


def _hash(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
