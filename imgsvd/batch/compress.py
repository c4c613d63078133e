"""Compressing one input, be it a picture or a stack."""

import os
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import BinaryIO

from imgsvd.batch.delivery import deliver
from imgsvd.batch.outcome import Outcome
from imgsvd.batch.plan import Job, Plan
from imgsvd.batch.reading import read_input
from imgsvd.batch.schedule import Lease
from imgsvd.batch.settings import Settings
from imgsvd.batch.subjects import PictureSubject, StackSubject
from imgsvd.linalg.rank import resolve_ranks
from imgsvd.stack import Stack


@dataclass(frozen=True)
class Compress:
    """The task. Without a target, an input is skipped unless its file comes out smaller."""

    settings: Settings

    def __call__(self, job: Job, plan: Plan, lease: Lease) -> Outcome:
        settings = self.settings

        def admit(frames: int, width: int, height: int) -> None:
            if not settings.several_each:
                plan.check(job.output)
            lease.admit(frames * width, height)

        read = read_input(job, settings, admit)
        subject = StackSubject(read, settings) if isinstance(read, Stack) else PictureSubject(read, settings)
        ranks, too_high = resolve_ranks(settings.ranks, subject.matrix_shape)
        outputs = [_rank_name(job.output, rank) for rank in ranks] if settings.several_each else [job.output]
        plan.check(*outputs)

        files = subject.rank_files(ranks, lease) if ranks else [subject.file(lease)]
        outcome = Outcome(job.name, "done", input_bytes=read.file_bytes, size=subject.size, frames=subject.frames)
        if not settings.has_target:
            outcome = replace(outcome, kind=subject.kind())
            if _is_no_gain(len(files[0]), read.file_bytes, job.output):
                return replace(outcome, status="skipped", message=_why_skipped(outcome, len(files[0])))
        written = tuple(
            subject.measure(data, lease)._replace(path=output if isinstance(output, Path) else None, rank=rank)
            for output, data, rank in zip_longest(outputs, files, ranks)
        )
        status, _, paths = deliver(job, plan, dict(zip(outputs, files, strict=True)))
        if status == "exists":
            return Outcome(job.name, status, files=paths)
        return replace(outcome, outputs=written, notices=(*too_high, *subject.notices), files=paths)


def _rank_name(output: Path | BinaryIO, rank: int) -> Path:
    assert isinstance(output, Path)  # the plan gives no stream several files
    return output.with_stem(f"{output.stem}-rank-{rank:03}")


def _is_no_gain(length: int, input_bytes: int | None, output: Path | BinaryIO) -> bool:
    """A pipe must get its file, and an older output must not stay as if it were this input's."""
    may_go_without = isinstance(output, Path) and not os.path.lexists(output)
    return may_go_without and input_bytes is not None and length >= input_bytes


def _why_skipped(outcome: Outcome, length: int) -> str:
    if outcome.kind == "photo":
        way, advice = "at quality 75", "give -q 75 to write it anyway, or a lower -q"
    else:
        way, advice = "stored exactly", "give --lossless to write it anyway, or a target such as -q 75"
    cause = f"{way} it would take {length:,} bytes, and it has only {outcome.input_bytes:,}"
    return f"{outcome.name}: skipped: {cause}; {advice}"
