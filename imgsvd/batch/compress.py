"""Compressing one input, be it a picture or a stack."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from imgsvd.api.encode import decompose, encode_image, encoding_notices
from imgsvd.api.library import approximate
from imgsvd.api.measure import measure, measure_export
from imgsvd.api.open import holds_images, open_image
from imgsvd.api.prepare import Image, as_rows, for_rank, is_matrix, prepared, to_stack
from imgsvd.batch.delivery import Outcome, Written, deliver, export
from imgsvd.batch.plan import Batch, Job, Output, plan_batch
from imgsvd.batch.schedule import Lease
from imgsvd.codec.container import origin_sections, read_file, read_header, write_file
from imgsvd.codec.target import Target
from imgsvd.errors import Error
from imgsvd.files.atomic import content_bytes
from imgsvd.files.metadata.policy import without_location
from imgsvd.files.stacks.envi import other_file
from imgsvd.files.stacks.folder import frame_paths
from imgsvd.files.stacks.pictures import picture_frames, to_picture
from imgsvd.files.tree import is_sidecar
from imgsvd.linalg.rank import Rank, resolve_ranks
from imgsvd.model.origin import Origin
from imgsvd.model.picture import Picture, as_picture
from imgsvd.model.stack import Stack


class _File(NamedTuple):
    data: bytes
    notices: list[str]
    quality: int | None = None  # that --size chose for an ordinary image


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
    image_format: str | None = None  # to write an ordinary image, in place of an .isvd file

    def plan(self, inputs: Sequence[str], output: str | None, *, stack: bool, **options: bool) -> Batch:
        """With `stack`, a folder is one input. `options` are those of `plan_batch`."""
        return plan_batch(
            inputs,
            output,
            suffix=f".{self.image_format or 'isvd'}",
            wanted=_is_input,
            files_beside=other_file,
            frames_of=frame_paths if stack else None,
            several_each=self._several_each,
            copy_sidecars=self._keeps_all,
            **options,
        )

    def __call__(self, job: Job, batch: Batch, lease: Lease) -> Outcome:
        dates = job.input_dates()
        image, is_changed = self._prepared(self._open(job, batch, lease), job)
        if self._is_exact and isinstance(image, Picture) and (cause := _why_no_picture(image)):
            return Outcome(job.name, "skipped", f"{job.name}: skipped: {cause}", input_bytes=image.file_bytes)
        ranks, notices = resolve_ranks(self.ranks, image.matrix_shape, self.target.block)
        targets = [replace(self.target, rank=rank) for rank in ranks] or [self.target]
        outputs = [_rank_name(job.output, rank) for rank in ranks] if self._several_each else [job.output]
        batch.check(*outputs)

        files = self._exported(image, targets) if self.image_format else self._encoded(image, targets, job, lease)
        frames = len(image.pixels) if isinstance(image, Stack) else None
        kind = None if self.target.is_given or self.image_format else _kind(image, files[0].data)
        outcome = Outcome(job.name, "done", input_bytes=image.file_bytes, size=image.size, frames=frames, kind=kind)
        copy_would_do = batch.copy_rest and self._is_exact and self._keeps_all
        if (kind or copy_would_do) and _is_no_gain(len(files[0].data), image.file_bytes, job.output):
            return replace(outcome, status="skipped", message=_why_skipped(outcome, len(files[0].data)))

        notices += [
            *image.notices,
            *encoding_notices(image, targets[0], keep_location=self.keep_location, source=job.source),
        ]
        written = []
        for output, file, target in zip(outputs, files, targets, strict=True):
            if self.image_format:
                measures = measure_export(_one_picture(image), file.data)
            else:
                measures = measure(image, file.data, threads=lease.threads)
            measures = measures._replace(exact=False) if is_changed else measures
            path = output if isinstance(output, Path) else None
            written.append(Written(path, len(file.data), target.rank, measures.layout, measures, file.quality))
            notices += [*file.notices, *measures.notices]
        if job.input_dates() != dates:  # mapped frames are read several times, and must be the same each time
            raise Error("it changed while it was being compressed; wait until it is complete, and try again")
        status, _, paths = deliver(job, batch, {output: file.data for output, file in zip(outputs, files, strict=True)})
        if status == "exists":
            return Outcome(job.name, status, files=paths)
        return replace(outcome, outputs=tuple(written), notices=tuple(dict.fromkeys(notices)), files=paths)

    @property
    def _several_each(self) -> bool:
        return len(set(self.ranks)) > 1

    @property
    def _is_exact(self) -> bool:
        """Whether the input should come back as it is."""
        return (self.target.is_lossless or not self.target.is_given) and not self.image_format

    @property
    def _keeps_name(self) -> bool:
        """Whether a measurement may come back under its own name, which a part or a smaller copy must not."""
        return not (self.frame or self.resize or self.gray or self.image_format)

    @property
    def _keeps_all(self) -> bool:
        """Whether the descriptions stay too, and so the sidecars."""
        return self._keeps_name and not self.strip

    def _open(self, job: Job, batch: Batch, lease: Lease) -> Image:
        def admit(frames: int, width: int, height: int, channels: int) -> None:
            if not self._several_each:
                batch.check(job.output)
            lease.admit(frames * width, height)

        options: dict[str, Any] = {"frame": self.frame, "axes": self.axes, "no_data": self.no_data, "admit": admit}
        as_it_is = self._is_exact and not (self.gray or self.resize or self.strip)
        image = open_image(job.source, with_shell=as_it_is, mapped=as_it_is and isinstance(job.source, Path), **options)
        if self.image_format and not self.ranks:
            image = _one_picture(image)
        elif image.altered and self.target.has_bound and isinstance(job.source, Path):
            image = open_image(job.source, with_shell=True, **options)  # only a stack holds CMYK as it is stored
        if isinstance(image, Picture) and image.frames > 1:
            held = f"it holds {image.frames} pictures, which are no stack"
            raise Error(f"{held}; choose one with --frame 1 to {image.frames}")
        if image.altered and self.target.has_bound:
            raise Error("reading it converts its samples, so no bound on their error can be kept; use -q or --psnr")
        return image

    def _prepared(self, source: Image, job: Job) -> tuple[Image, bool]:
        """The image to encode, and whether its samples were changed."""
        image = prepared(source, gray=self.gray, resize=self.resize, strip=self.strip)
        is_changed = image.pixels is not source.pixels
        if isinstance(image, Stack) and image.origin.other_pages and not image.shell:
            advice = "leave out --strip, --gray and --resize, or choose a page with --frame"
            raise Error(f"its pages are unlike, and only the whole file keeps them all; {advice}")
        if isinstance(image, Stack) and self._keeps_name:
            image = _with_file_details(image, job, with_dates=not self.strip)
        if self.ranks:
            image = for_rank(image)
            image = as_rows(to_stack(image)) if is_matrix(image) else image
        return image, is_changed

    def _encoded(self, image: Image, targets: list[Target], job: Job, lease: Lease) -> list[_File]:
        options: dict[str, Any] = {"keep_location": self.keep_location, "threads": lease.threads}
        options["decomposition"] = decompose(image, targets[-1]) if self.ranks else None
        files = [encode_image(image, target, **options, progress=lease.progress) for target in targets]
        if isinstance(image, Picture) and self._keeps_name:
            files = [_with_png_suffix(data, image, job, self.target.size) for data in files]
        return [_File(data, self._sidecar_notices(job, image)) for data in files]

    def _exported(self, image: Image, targets: list[Target]) -> list[_File]:
        assert self.image_format
        picture, files = as_picture(_one_picture(image), keep_hidden=self.target.is_lossless), []
        metadata = picture.metadata if self.keep_location else without_location(picture.metadata)
        for target in targets:
            pixels = picture.pixels
            if target.rank:
                pixels = approximate(picture, target.rank, block=target.block, chroma_rank=target.chroma_rank)
            content, quality, lost = export(Picture(pixels, metadata), self.image_format, target.quality, target.size)
            files.append(_File(content_bytes(content), lost, quality))
        return files

    def _sidecar_notices(self, job: Job, image: Image) -> list[str]:
        if not job.sidecars:
            return []
        kinds = " and ".join(dict.fromkeys(file.suffix.lower() for file in job.sidecars))
        if not (self._keeps_all and job.goes_elsewhere):
            return [f"the .isvd file does not hold the {kinds} beside it, which GDAL reads with it; keep that too"]
        if isinstance(image, Picture) and not job.name.lower().endswith(".png"):
            return [f"it will come back as a PNG of another name, so GDAL will not find its {kinds}; keep it too"]
        return []


def _is_input(path: Path) -> bool:
    """Whether to compress a file that was found in a folder. An ENVI cube is found by its header."""
    suffix = path.suffix.lower()
    if suffix == ".isvd" or is_sidecar(path) or (suffix != ".hdr" and other_file(path)):
        return False
    with suppress(Error):
        return holds_images(path)
    return False


def _one_picture(image: Image) -> Picture:
    if isinstance(image, Picture):
        return image
    if len(picture_frames(len(image.pixels), image.origin)) > 1 or image.origin.other_pages:
        raise Error("an ordinary image cannot hold a stack; choose a frame with --frame, or use imgsvd sweep --stack")
    return to_picture(image)


def _with_file_details(stack: Stack, job: Job, with_dates: bool) -> Stack:
    """With the suffixes that `decompress` gives back, and the dates of several files. One file's is its output's."""
    is_own_format = stack.origin.format or stack.origin.page
    if not is_own_format or not isinstance(job.source, Path) or job.source.suffix.lower() == ".isvd":
        return stack
    if job.frame_files:
        files, suffixes = [*job.frame_files], [""]
    else:
        files = sorted(job.input_files, key=lambda file: file.suffix.lower() != ".hdr")
        suffixes = [file.name[len(job.source.stem) :] for file in files]
    dates = [file.stat().st_mtime_ns for file in files] if with_dates and len(files) > 1 else []
    return replace(stack, origin=replace(stack.origin, suffixes=suffixes, dates=dates))


def _with_png_suffix(data: bytes, picture: Picture, job: Job, most_bytes: int | None) -> bytes:
    """A picture comes back as a PNG. So a measurement that was one, such as a depth map, can have its name back."""
    suffix = Path(job.name).suffix
    if suffix.lower() != ".png" or not (job.sidecars or _kind(picture, data) == "measurement"):
        return data
    header, sections = read_file(data)
    parts = {name: bytes(payload) for name, payload in sections.items()}
    named = write_file(header, parts | origin_sections(Origin(suffixes=[suffix])))
    return data if most_bytes and len(named) > most_bytes else named


def _kind(image: Image, data: bytes) -> str:
    """What an input was taken for."""
    from imgsvd.codec.picture.encoder import kind_of

    if read_header(data).layout == "patch":
        return "photo"
    return "measurement" if isinstance(image, Stack) or kind_of(image) == "measurement" else "drawing"


def _rank_name(output: Output, rank: int) -> Path:
    assert isinstance(output, Path)  # several files never go to a stream
    return output.with_stem(f"{output.stem}-rank-{rank:03}")


def _is_no_gain(length: int, input_bytes: int | None, output: Output) -> bool:
    """Never true of a pipe, which needs its file, or where skipping would leave an older output in place."""
    may_go_without = isinstance(output, Path) and not os.path.lexists(output)
    return may_go_without and input_bytes is not None and length >= input_bytes


def _why_no_picture(picture: Picture) -> str | None:
    """Some files are mostly other data. A thermal camera's JPEG keeps its temperatures beside a preview."""
    if 2 * picture.other_bytes <= (picture.file_bytes or math.inf):
        return None
    held = f"{picture.other_bytes:,} of its {picture.file_bytes:,} bytes are not the picture, and would be lost"
    return f"{held}; to keep only the picture, give a target such as -q 75"


def _why_skipped(outcome: Outcome, length: int) -> str:
    way, advice = "stored exactly", "; give --lossless to write it anyway, or a target such as -q 75"
    if outcome.kind == "photo":
        way, advice = "at quality 75", "; give -q 75 to write it anyway, or a lower -q"
    cause = f"{way} it would take {length:,} bytes, and it has only {outcome.input_bytes:,}"
    return f"{outcome.name}: skipped: {cause}{advice if outcome.kind else ''}"
