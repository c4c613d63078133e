"""Runs a task on the files of a folder, skips those that were done before, and copies the others if asked."""

import os
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from imgsvd.batch.delivery import deliver
from imgsvd.batch.outcome import Outcome
from imgsvd.batch.plan import Job, Plan
from imgsvd.batch.schedule import Lease, Task
from imgsvd.errors import Error
from imgsvd.files.atomic import Content, OutputExistsError
from imgsvd.files.source import about

_COPIED = "copied unchanged, so with any location or other metadata"


def mirroring(task: Task, plan: Plan) -> Task:
    """The task, with --copy-rest and with what -r remembers. Its `repr` must give all its settings."""
    with_copies = partial(_convert_or_copy, task)
    if not plan.recursive:
        return with_copies
    from imgsvd.batch.receipts import Receipts

    receipts = Receipts(min(plan.mirrored, default=Path()), repr(task))

    def unless_done(job: Job, plan: Plan, lease: Lease) -> Outcome:
        if not _has_plain_inputs(job):
            return with_copies(job, plan, lease)
        key = receipts.key(job)
        if plan.resumes and receipts.is_done(key):
            return Outcome(job.name, "exists")
        outcome = with_copies(job, plan, lease)
        if outcome.status != "failed":
            receipts.add(key, outcome.files)
        return outcome

    return unless_done


def _has_plain_inputs(job: Job) -> bool:
    """Whether they can be read a second time, which a pipe cannot."""
    return bool(job.input_files) and all(map(os.path.isfile, job.input_files))


def _convert_or_copy(task: Task, job: Job, plan: Plan, lease: Lease) -> Outcome:
    if job.only_copies:
        return _copied(job, plan, Outcome(job.name, "skipped"))
    try:
        with about(job.name):
            outcome = task(job, plan, lease)
    except Error as error:
        if isinstance(error, OutputExistsError) or not job.copy or not _has_plain_inputs(job):
            raise
        outcome = Outcome(job.name, "failed", str(error))
    return _copied(job, plan, outcome) if job.copy and outcome.status in ("skipped", "failed") else outcome


def _copied(job: Job, plan: Plan, outcome: Outcome) -> Outcome:
    assert job.copy
    copies: dict[Path | BinaryIO, Content] = {
        job.copy / file.name if job.frame_files else job.copy.with_name(file.name): partial(_copy, file)
        for file in job.input_files
    }
    plan.check(*copies)
    status, lengths, files = deliver(job, plan, copies)
    if outcome.status == "failed":
        return replace(outcome, copy=job.copy, notices=(_COPIED,))
    if status == "exists":
        return Outcome(job.name, "exists", files=files)
    return replace(outcome, status="copied", input_bytes=sum(lengths), copy=job.copy, notices=(_COPIED,), files=files)


def _copy(source: Path, file: BinaryIO) -> None:
    try:
        original = source.open("rb")
    except OSError as error:
        raise Error(f"cannot be read ({error.strerror})") from error
    with original:
        shutil.copyfileobj(original, file)
