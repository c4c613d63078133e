"""Compressing one input, be it a picture or a stack."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from imgsvd.api.encode import decompose, encode_image, encoding_notices
from imgsvd.api.library import approximate
from imgsvd.api.measure import measure, measure_export
from imgsvd.api.open import open_image
from imgsvd.api.prepare import Image, as_rows, for_rank, is_matrix, prepared, to_stack
from imgsvd.batch.delivery import deliver
from imgsvd.batch.outcome import Outcome, Written
from imgsvd.batch.plan import Job, Plan
from imgsvd.batch.schedule import Lease
from imgsvd.codec.container import read_header
from imgsvd.codec.target import Target
from imgsvd.errors import Error
from imgsvd.files.images.export import format_notices, image_bytes
from imgsvd.files.metadata.policy import without_location
from imgsvd.linalg.rank import Rank, resolve_ranks
from imgsvd.model.picture import Picture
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

    @property
    def is_exact(self) -> bool:
        """Whether no loss was asked for."""
        return self.target.is_lossless or not self.target.is_given

    def __call__(self, job: Job, plan: Plan, lease: Lease) -> Outcome:
        source = self._open(job, plan, lease)
        image = prepared(source, gray=self.gray, resize=self.resize, strip=self.strip)
        is_changed = image.pixels is not source.pixels
        _check_no_page_is_lost(image)
        if self.ranks:
            image = for_rank(image)
            image = as_rows(to_stack(image)) if is_matrix(image) else image
        elif isinstance(image, Picture) and self.is_exact and (message := _why_no_picture(image)):
            return Outcome(job.name, "skipped", f"{job.name}: skipped: {message}", input_bytes=image.file_bytes)
        ranks, notices = resolve_ranks(self.ranks, image.matrix_shape, self.target.block)
        outputs = [_rank_name(job.output, rank) for rank in ranks] if self.several_each else [job.output]
        plan.check(*outputs)

        targets = [replace(self.target, rank=rank) for rank in ranks] or [self.target]
        options: dict[str, Any] = {"keep_location": self.keep_location, "threads": lease.threads}
        if self.image_format:
            data, lost = _rank_image(image, targets[0], self.image_format, self.keep_location)
            files, notices = [data], notices + lost
        else:
            options["decomposition"] = decompose(image, targets[-1]) if ranks else None
            files = [encode_image(image, target, **options, progress=lease.progress) for target in targets]
        input_bytes, frames = image.file_bytes, len(image.pixels) if isinstance(image, Stack) else None
        outcome = Outcome(job.name, "done", input_bytes=input_bytes, size=image.size, frames=frames)
        if not self.target.is_given:
            outcome = replace(outcome, kind=_kind(image, files[0]))
            if _is_no_gain(len(files[0]), input_bytes, job.output):
                return replace(outcome, status="skipped", message=_why_skipped(outcome, len(files[0])))

        notices += image.notices
        notices += encoding_notices(image, targets[0], keep_location=self.keep_location)
        written = []
        for output, data, target in zip(outputs, files, targets, strict=True):
            measures = (
                measure_export(image, data)
                if self.image_format and isinstance(image, Picture)
                else measure(image, data, threads=lease.threads)
            )
            measures = measures._replace(exact=False) if is_changed else measures
            path = output if isinstance(output, Path) else None
            written.append(Written(path, len(data), target.rank, measures.layout, measures))
            notices += measures.notices
        status, _, paths = deliver(job, plan, dict(zip(outputs, files, strict=True)))
        if status == "exists":
            return Outcome(job.name, status, files=paths)
        return replace(outcome, outputs=tuple(written), notices=tuple(dict.fromkeys(notices)), files=paths)

    def _open(self, job: Job, plan: Plan, lease: Lease) -> Image:
        def admit(frames: int, width: int, height: int, channels: int) -> None:
            if not self.several_each:
                plan.check(job.output)
            lease.admit(frames * width, height)

        options: dict[str, Any] = {"frame": self.frame, "axes": self.axes, "no_data": self.no_data, "admit": admit}
        keeps_frames = not (self.gray or self.resize or self.strip)
        image = open_image(job.source, with_shell=keeps_frames and self.is_exact, **options)
        if image.altered and self.target.has_bound and isinstance(job.source, Path):
            image = open_image(job.source, with_shell=True, **options)  # a stack holds a TIFF's inks as they are
        if isinstance(image, Picture) and image.frames > 1:
            held = f"it holds {image.frames} pictures, which are no stack"
            raise Error(f"{held}; choose one with --frame 1 to {image.frames}")
        if image.altered and self.target.has_bound:
            raise Error("reading it converts its samples, so no bound on their error can be kept; use -q or --psnr")
        return image


def _check_no_page_is_lost(image: Image) -> None:
    if isinstance(image, Stack) and image.origin.other_pages and not image.shell:
        advice = "leave out --strip, --gray and --resize, or choose a page with --frame"
        raise Error(f"its pages are unlike, and only the whole file keeps them all; {advice}")


def _rank_image(picture: Image, target: Target, format: str, keep_location: bool) -> tuple[bytes, list[str]]:
    """The rank-k picture as an ordinary image, and what that format loses."""
    if isinstance(picture, Stack):
        raise Error("an ordinary image cannot hold a stack; choose a frame with --frame, or use imgsvd sweep --stack")
    assert target.rank
    pixels = approximate(picture, target.rank, block=target.block, chroma_rank=target.chroma_rank)
    result = Picture(pixels, picture.metadata if keep_location else without_location(picture.metadata))
    return image_bytes(result, format), format_notices(result, format)


def _kind(image: Image, data: bytes) -> str:
    """What an input was taken for, when no target was given."""
    from imgsvd.codec.picture.encoder import kind_of

    if read_header(data).layout == "patch":
        return "photo"
    return "measurement" if isinstance(image, Stack) or kind_of(image) == "measurement" else "drawing"


def _why_no_picture(picture: Picture) -> str | None:
    """A thermal camera's JPEG, for one, keeps its temperatures beside a preview."""
    if 2 * picture.other_bytes <= (picture.file_bytes or math.inf):
        return None
    held = f"{picture.other_bytes:,} of its {picture.file_bytes:,} bytes are not the picture, and would be lost"
    return f"{held}; to keep only the picture, give a target such as -q 75"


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
