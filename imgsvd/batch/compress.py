"""Compressing one input, be it a picture or a stack."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from imgsvd.api.coding import approximate
from imgsvd.api.loading import load
from imgsvd.api.reading import Reading
from imgsvd.api.subject import Measures, Subject
from imgsvd.batch.delivery import deliver
from imgsvd.batch.outcome import Outcome, Written
from imgsvd.batch.plan import Job, Plan
from imgsvd.batch.schedule import Lease
from imgsvd.codec.target import Target
from imgsvd.errors import Error
from imgsvd.files.images.colour import over_white, to_8_bits
from imgsvd.files.images.export import format_notices, image_bytes
from imgsvd.files.metadata.policy import without_location
from imgsvd.linalg.rank import Rank, resolve_ranks
from imgsvd.model.metrics import largest_error, mse, psnr_from_mse
from imgsvd.model.picture import Picture, peak, split_alpha
from imgsvd.model.stack import Stack


@dataclass(frozen=True, kw_only=True)
class Compress:
    """The task. Without a target, an input is skipped unless its file comes out smaller."""

    target: Target
    ranks: Sequence[Rank] = ()  # each takes the place of the target's rank in turn
    frame: int | None = None
    axes: str | None = None
    no_data: float | None = None
    resize: int | None = None
    gray: bool = False
    strip: bool = False
    keep_location: bool = False
    image_format: str | None = None  # to write the rank-k picture itself, in place of its factors

    @property
    def several_each(self) -> bool:
        return len(set(self.ranks)) > 1

    def __call__(self, job: Job, plan: Plan, lease: Lease) -> Outcome:
        def admit(frames: int, width: int, height: int) -> None:
            if not self.several_each:
                plan.check(job.output)
            lease.admit(frames * width, height)

        subject = Reading(self.target, self.frame, self.axes, self.no_data).subject(job.source, admit)
        subject = subject.prepared(gray=self.gray, resize=self.resize, strip=self.strip)
        _check_no_page_is_lost(subject.image)
        ranks, notices = resolve_ranks(self.ranks, subject.matrix_shape, self.target.block)
        outputs = [_rank_name(job.output, rank) for rank in ranks] if self.several_each else [job.output]
        plan.check(*outputs)

        targets = [replace(self.target, rank=rank) for rank in ranks] or [self.target]
        options: dict[str, Any] = {"keep_location": self.keep_location, "threads": lease.threads}
        if self.image_format:
            data, lost = _rank_image(subject.image, targets[0], self.image_format, self.keep_location)
            files, notices = [data], notices + lost
        else:
            options["decomposition"] = subject.decompose(targets[-1]) if ranks else None
            files = [subject.encode(target, **options, progress=lease.progress) for target in targets]
        input_bytes = subject.image.file_bytes
        outcome = Outcome(job.name, "done", input_bytes=input_bytes, size=subject.size, frames=subject.frames)
        if not self.target.is_given:
            outcome = replace(outcome, kind=subject.kind())
            if _is_no_gain(len(files[0]), input_bytes, job.output):
                return replace(outcome, status="skipped", message=_why_skipped(outcome, len(files[0])))

        notices += subject.image.notices
        if not self.keep_location and (notice := subject.location_notice()):
            notices.append(notice)
        written = []
        for output, data, target in zip(outputs, files, targets, strict=True):
            measures = (
                _measure_image(subject, data) if self.image_format else subject.measure(data, threads=lease.threads)
            )
            path = output if isinstance(output, Path) else None
            written.append(Written(path, len(data), target.rank, measures.layout, measures))
            notices += measures.notices
        status, _, paths = deliver(job, plan, dict(zip(outputs, files, strict=True)))
        if status == "exists":
            return Outcome(job.name, status, files=paths)
        return replace(outcome, outputs=tuple(written), notices=tuple(dict.fromkeys(notices)), files=paths)


def _check_no_page_is_lost(image: Picture | Stack) -> None:
    if isinstance(image, Stack) and image.origin.other_pages and not image.shell:
        advice = "leave out --strip, --gray and --resize, or choose a page with --frame"
        raise Error(f"its pages are unlike, and only the whole file keeps them all; {advice}")


def _rank_image(picture: Picture | Stack, target: Target, format: str, keep_location: bool) -> tuple[bytes, list[str]]:
    """The rank-k picture as an ordinary image, and what that format loses."""
    if isinstance(picture, Stack):
        raise Error("an ordinary image cannot hold a stack; choose a frame with --frame, or use imgsvd sweep --stack")
    assert target.rank
    pixels = approximate(picture, target.rank, block=target.block, chroma_rank=target.chroma_rank)
    result = Picture(pixels, picture.metadata if keep_location else without_location(picture.metadata))
    return image_bytes(result, format), format_notices(result, format)


def _measure_image(subject: Subject[Any], data: bytes) -> Measures:
    """The file is read back. Where its format has changed the depth or dropped alpha, so is the original."""
    pixels, copy = subject.image.pixels, load(data).pixels
    exact = np.array_equal(copy, pixels) and not subject.is_changed and not subject.image.altered
    pixels = to_8_bits(pixels) if copy.dtype != pixels.dtype else pixels
    pixels = over_white(pixels) if split_alpha(copy)[1] is None else pixels
    error = mse(pixels, copy := np.atleast_3d(copy)[..., : split_alpha(pixels)[0].shape[2]])
    return Measures("image", psnr_from_mse(error, peak(pixels)), math.sqrt(error), largest_error(pixels, copy), exact)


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
