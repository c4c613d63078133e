"""Decompressing one file. A codec is imported only once the file has passed its checks."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from imgsvd.api.prepare import prepared
from imgsvd.api.stack_file import StackFile
from imgsvd.batch.delivery import deliver
from imgsvd.batch.outcome import Outcome, Written
from imgsvd.batch.plan import Job, Plan
from imgsvd.batch.schedule import Lease
from imgsvd.codec.container import HEADER_BYTES, read_header
from imgsvd.errors import DamagedFileError, Error
from imgsvd.files.atomic import Content
from imgsvd.files.images.colour import size_within
from imgsvd.files.images.export import check_format, format_notices, image_within, write_image
from imgsvd.files.raster import frame_index
from imgsvd.files.source import opened, peek
from imgsvd.files.stacks.envi import output_paths
from imgsvd.files.stacks.pictures import to_picture
from imgsvd.files.stacks.shell import write_from_shell
from imgsvd.files.stacks.writing import frame_format, frame_writers, write_stack
from imgsvd.model.picture import Picture, as_picture
from imgsvd.model.stack import Stack

_WHOLE_STACK_FORMATS = ("tiff", "npy", "envi")
_VERY_LOW_QUALITY = 25
_FAR_LARGER, _NOTICEABLE_BYTES = 4, 100_000

Output = Path | BinaryIO


class _Result(NamedTuple):
    place: Output  # the one file, or the folder of a stack's frames
    contents: dict[Output, Content]
    size: tuple[int, int]
    notices: list[str]
    frames: int | None = None
    quality: int | None = None
    is_export: bool = False  # whether it is an image for looking at


@dataclass(frozen=True, kw_only=True)
class Decompress:
    """The task. Without a `format`, a picture becomes a PNG, and a stack what it came from."""

    format: str | None = None
    rank: int | None = None
    frame: int | None = None
    quality: int | None = None
    size: int | None = None
    resize: int | None = None

    def __call__(self, job: Job, plan: Plan, lease: Lease) -> Outcome:
        with opened(job.source) as file:
            header = read_header(peek(file, HEADER_BYTES))  # so that a huge foreign file is not read whole
            if self.format not in (None, "npy", "envi"):
                check_format(*size_within(header.width, header.height, self.resize), self.format)
            lease.admit(header.width * (1 if self.frame else header.frames or 1), header.height)
            data = file.read()
        result = (
            self._stack(StackFile(data), job, plan, lease) if header.frames else self._picture(data, job, plan, lease)
        )
        status, lengths, files = deliver(job, plan, result.contents)
        if status == "exists":
            return Outcome(job.name, status, files=files)
        notices, path = result.notices, result.place if isinstance(result.place, Path) else None
        is_far_larger = sum(lengths) > max(_FAR_LARGER * len(data), _NOTICEABLE_BYTES)
        if result.is_export and is_far_larger and not (self.quality or self.size):
            way = "for a small file to send, give --format jpg or avif with -q or --size"
            notices.append(f"the image keeps full quality, so it is far larger than its .isvd file; {way}")
        written = Written(path, sum(lengths), self.rank or header.rank or None, header.layout, quality=result.quality)
        return Outcome(
            job.name,
            "done",
            input_bytes=len(data),
            size=result.size,
            frames=result.frames,
            outputs=(written,),
            notices=tuple(notices),
            files=files,
        )

    def _picture(self, data: bytes, job: Job, plan: Plan, lease: Lease) -> _Result:
        frame_index(self.frame, 1)
        output = _file_for(job, plan, format := self.format or "png")
        from imgsvd.codec.picture.decoder import decode_picture

        return self._image(decode_picture(data, self.rank, threads=lease.threads), format, output)

    def _image(self, picture: Picture, format: str, output: Output) -> _Result:
        picture = prepared(picture, resize=self.resize)
        if format == "envi":
            raise Error("this is a picture, and only a cube that came from ENVI goes back to that; give -o a .png")
        if format == "npy":
            return _Result(output, {output: partial(np.save, arr=picture.pixels)}, picture.size, _npy_notices(picture))
        notices = format_notices(picture, format)
        if not self.size:
            content = partial(write_image, picture=picture, format=format, quality=self.quality)
            return _Result(output, {output: content}, picture.size, notices, is_export=True)
        data, quality = image_within(picture, format, self.size)
        if quality < _VERY_LOW_QUALITY:
            notices.append("it fits only at a very low quality; fewer pixels, by --resize, would look far better")
        return _Result(output, {output: data}, picture.size, notices, quality=quality)

    def _stack(self, file: StackFile, job: Job, plan: Plan, lease: Lease) -> _Result:
        own = file.origin.source_format
        is_carried = file.has_shell and not (self.frame or self.resize)
        is_image = file.header.dtype in (np.uint8, np.uint16, bool)
        if self.frame and not file.has_other_pages:
            frame_index(self.frame, len(file.pictures))
        if self.format:
            format = self.format
        elif self.frame and is_image:
            format = "png"
        elif own == "envi" and not is_carried:
            format = "tiff"
        else:
            format = "tiff" if own == "folder" and (self.frame or not isinstance(job.output, Path)) else own
        if format == "envi" and not (own == "envi" and is_carried and isinstance(job.output, Path)):
            raise Error("only a whole cube that came from ENVI goes back to its two files; give -o a .tiff or a .npy")

        if format not in (*_WHOLE_STACK_FORMATS, "folder") and not is_image:
            raise Error(f"{format} cannot hold {file.header.dtype.name} samples; use tiff or npy")
        is_one = self.frame is not None or (len(file.pictures) == 1 and not file.has_other_pages)
        is_other_page = self.frame is not None and file.has_other_pages and is_image
        if is_other_page or (is_one and format not in (*_WHOLE_STACK_FORMATS, "folder")):
            output = _file_for(job, plan, format)
            shown = as_picture(file.picture(self.frame, self.rank, lease.threads))
            return self._image(shown, format, output)._replace(frames=1)

        is_whole = format in _WHOLE_STACK_FORMATS
        place = _file_for(job, plan, format) if is_whole else _folder_for(job, plan, len(file.pictures))
        is_carried &= format == own
        if self.frame:
            stack = file.frames(self.frame, self.rank, lease.threads)
        else:
            stack = file.whole(self.rank, lease.threads, lease.progress, with_shell=is_carried)
        stack = prepared(stack, resize=self.resize)
        notices = [] if is_carried or self.frame or not file.has_shell else [_without_shell(file)]
        contents = self._whole(stack, format, place) if is_whole else self._frames(stack, format, place)
        if format == "npy" and not notices and not is_carried:
            notices = _npy_notices(stack)
        elif not is_whole and format != "folder":
            notices += format_notices(to_picture(Stack(stack.pixels[:1, :1, :1], stack.metadata)), format)
        plan.check(*contents)
        return _Result(place, contents, stack.size, notices, len(stack.pixels))

    def _whole(self, stack: Stack, format: str, place: Output) -> dict[Output, Content]:
        if not stack.shell:
            return {place: partial(write_stack, stack=stack, format=format)}
        places = output_paths(place, stack.shell) if format == "envi" and isinstance(place, Path) else (place,)
        if len(places) != len(stack.shell.files):
            raise DamagedFileError("its shell does not fit its frames")
        pairs = zip(places, stack.shell.files, strict=True)
        return {each: partial(write_from_shell, shell=shell, stack=stack) for each, shell in pairs}

    def _frames(self, stack: Stack, format: str, folder: Output) -> dict[Output, Content]:
        assert isinstance(folder, Path)
        format = frame_format(stack) if format == "folder" else format
        writers = frame_writers(stack, format, quality=self.quality, size=self.size)
        return {folder / name: writer for name, writer in writers.items()}


def _file_for(job: Job, plan: Plan, format: str) -> Output:
    """The plan's name for the output, with the format's suffix unless the user chose the name."""
    output = job.output
    if isinstance(output, Path) and output != plan.destination:
        output = output.with_suffix(".hdr" if format == "envi" else f".{format}")
    plan.check(output)
    return output


def _folder_for(job: Job, plan: Plan, frames: int) -> Path:
    """The folder that -o names, if this is its only input, and else one of its own."""
    if not isinstance(job.output, Path) or (job.output == plan.destination and job.output.suffix):
        raise Error(f"it holds {frames} frames; choose one with --frame, or give -o a folder, a .tiff or a .npy")
    if plan.destination and len(plan.jobs) == 1 and not plan.recursive:
        return plan.destination
    return job.output.with_suffix("")


def _without_shell(file: StackFile) -> str:
    others = " and its other pages" if file.has_other_pages else ""
    return f"this holds the frames, but not the source's descriptions{others}; its own format gives back everything"


def _npy_notices(image: Picture | Stack) -> list[str]:
    metadata = image.metadata
    has_more = metadata.icc or metadata.gamma or metadata.exif or metadata.xmp
    return ["a .npy file holds only the samples, so the metadata is dropped; tiff keeps it"] if has_more else []
