"""Decompressing one file. A codec is imported only once the file has passed its checks."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from imgsvd.batch.delivery import deliver
from imgsvd.batch.outcome import Outcome, Written
from imgsvd.batch.plan import Job, Plan
from imgsvd.batch.schedule import Lease
from imgsvd.codec.container import HEADER_BYTES, Header, read_file, read_header, read_origin
from imgsvd.errors import Error
from imgsvd.files.atomic import Content
from imgsvd.files.images.export import check_format, format_notices, write_image
from imgsvd.files.images.readers.raster import frame_index
from imgsvd.files.source import opened, peek
from imgsvd.files.stacks.origin import origin_of_one
from imgsvd.picture import Picture

_WHOLE_STACK_FORMATS = ("tiff", "npy")


class _Result(NamedTuple):
    place: Path | BinaryIO  # the one file, or the folder of a stack's frames
    contents: dict[Path | BinaryIO, Content]
    notices: list[str]


@dataclass(frozen=True)
class Decompress:
    """The task. Without a `format`, a picture becomes a PNG, and a stack what it came from."""

    format: str | None = None
    rank: int | None = None
    frame: int | None = None
    quality: int | None = None
    size: int | None = None

    def __call__(self, job: Job, plan: Plan, lease: Lease) -> Outcome:
        with opened(job.source) as file:
            header = read_header(peek(file, HEADER_BYTES))  # so that a huge foreign file is not read whole
            frame_index(self.frame, header.frames or 1)
            if self.format not in (None, "npy"):
                check_format(header.width, header.height, self.format)
            lease.admit(header.width * (1 if self.frame else header.frames or 1), header.height)
            data = file.read()
        decode = self._stack if header.frames else self._picture
        place, contents, notices = decode(data, header, job, plan, lease)
        status, lengths, files = deliver(job, plan, contents)
        if status == "exists":
            return Outcome(job.name, status, files=files)
        path = place if isinstance(place, Path) else None
        return Outcome(
            job.name,
            "done",
            input_bytes=len(data),
            size=(header.width, header.height),
            frames=(1 if self.frame else header.frames) if header.frames else None,
            outputs=(Written(path, sum(lengths), self.rank or header.rank or None, header.layout),),
            notices=tuple(notices),
            files=files,
        )

    def _picture(self, data: bytes, header: Header, job: Job, plan: Plan, lease: Lease) -> _Result:
        format = self.format or "png"
        output = _file_for(job, plan, format)
        from imgsvd.codec.decoder import decode_picture

        picture = decode_picture(data, self.rank, threads=lease.threads)
        if format == "npy":
            return _Result(output, {output: partial(np.save, arr=picture.pixels)}, _npy_notices(picture))
        content = partial(write_image, picture=picture, format=format, quality=self.quality, size=self.size)
        return _Result(output, {output: content}, format_notices(picture, format))

    def _stack(self, data: bytes, header: Header, job: Job, plan: Plan, lease: Lease) -> _Result:
        from imgsvd.files.stacks.origin import stack_format
        from imgsvd.files.stacks.writing import frame_format, frame_writers, write_stack

        is_one_frame = self.frame is not None or header.frames == 1
        origin = read_origin(read_file(data)[1])
        format = self.format or stack_format(origin)
        if not self.format and self.frame and header.sample_format == "uint":
            format = "png"
        elif format == "folder" and (self.frame or not isinstance(job.output, Path)):
            format = "tiff"
        in_one_file = format in _WHOLE_STACK_FORMATS or (is_one_frame and format != "folder")
        place = _file_for(job, plan, format) if in_one_file else _folder_for(job, plan, header.frames)
        from imgsvd.codec.stack.decoder import decode_whole_stack

        stack = decode_whole_stack(data, self.rank, frame=self.frame, threads=lease.threads, progress=lease.progress)
        first = Picture(stack.pixels[0], stack.metadata)
        if self.frame:
            stack = replace(stack, origin=origin_of_one(origin, first.pixels.shape))
        if format in _WHOLE_STACK_FORMATS:
            notices = _npy_notices(first) if format == "npy" else []
            return _Result(place, {place: partial(write_stack, stack=stack, format=format)}, notices)
        format = frame_format(stack) if format == "folder" else format
        writers = frame_writers(stack, format, quality=self.quality, size=self.size)
        notices = format_notices(first, format)
        if in_one_file:
            return _Result(place, dict.fromkeys([place], *writers.values()), notices)
        assert isinstance(place, Path)
        plan.check(*(place / name for name in writers))
        return _Result(place, {place / name: writer for name, writer in writers.items()}, notices)


def _file_for(job: Job, plan: Plan, format: str) -> Path | BinaryIO:
    """The plan's name for the output, with the format's suffix unless the user chose the name."""
    output = job.output
    if isinstance(output, Path) and output != plan.destination:
        output = output.with_suffix(f".{format}")
    plan.check(output)
    return output


def _folder_for(job: Job, plan: Plan, frames: int) -> Path:
    """The folder that -o names, if this is its only input, and else one of its own."""
    if not isinstance(job.output, Path) or (job.output == plan.destination and job.output.suffix):
        raise Error(f"it holds {frames} frames; choose one with --frame, or give -o a folder, a .tiff or a .npy")
    if plan.destination and len(plan.jobs) == 1 and not plan.recursive:
        return plan.destination
    return job.output.with_suffix("")


def _npy_notices(picture: Picture) -> list[str]:
    metadata = picture.metadata
    has_more = metadata.icc or metadata.gamma or metadata.exif or metadata.xmp
    return ["a .npy file holds only the samples, so the metadata is dropped; tiff keeps it"] if has_more else []
