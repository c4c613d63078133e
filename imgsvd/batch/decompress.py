"""Decompressing or testing one file. A codec is imported only once the file has passed its checks."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from imgsvd.api.prepare import prepared
from imgsvd.api.stack_file import StackFile
from imgsvd.batch.delivery import Outcome, Written, deliver, export
from imgsvd.batch.plan import Batch, Job, Output, plan_batch
from imgsvd.batch.schedule import Lease
from imgsvd.codec.container import HEADER_BYTES, Header, read_file, read_header, read_origin
from imgsvd.errors import Error
from imgsvd.files.atomic import Content
from imgsvd.files.images.colour import size_within
from imgsvd.files.images.export import check_format, format_notices
from imgsvd.files.raster import frame_index
from imgsvd.files.source import length, opened, peek
from imgsvd.files.stacks.envi import output_paths
from imgsvd.files.stacks.pictures import to_picture
from imgsvd.files.stacks.writing import frame_format, frame_writers, write_stack
from imgsvd.files.tree import is_safe_suffix
from imgsvd.model.origin import Origin
from imgsvd.model.picture import Picture, as_picture
from imgsvd.model.stack import Stack

_WHOLE_STACK_FORMATS = ("tiff", "npy", "envi")
_FAR_LARGER, _NOTICEABLE_BYTES = 4, 100_000
_TO_SEND = (
    "the image keeps full quality, so it is far larger than its .isvd file; "
    "for a small file to send, give --format jpg and --size, ideally to imgsvd compress with the original"
)


class _Result(NamedTuple):
    place: Output  # the one file, or the folder of a stack's frames
    contents: dict[Output, Content]
    size: tuple[int, int]
    notices: list[str]
    frames: int | None = None
    quality: int | None = None
    is_export: bool = False  # whether it is an image for looking at
    dates: Sequence[int] = ()  # that the source's files had


@dataclass(frozen=True, kw_only=True)
class Decompress:
    """The task. Without a `format`, a picture becomes a PNG, and a stack what it came from."""

    format: str | None = None
    rank: int | None = None
    frame: int | None = None
    quality: int | None = None
    size: int | None = None
    resize: int | None = None

    def plan(self, inputs: Sequence[str], output: str | None, **options: Any) -> Batch:
        """`options` are those of `plan_batch`."""
        return plan_batch(
            inputs,
            output,
            suffix=f".decoded.{self.format or 'png'}",
            wanted=lambda path: path.suffix.lower() == ".isvd",
            copy_sidecars=self._takes_all and not self.format,
            **options,
        )

    def __call__(self, job: Job, batch: Batch, lease: Lease) -> Outcome:
        header, data = self._read(job, lease)
        result = (self._stack if header.frames else self._picture)(data, job, batch, lease)
        batch.check(*result.contents)
        dates = result.dates if len(result.contents) > 1 else ()
        own_dates = dict(zip(result.contents, dates, strict=True)) if len(dates) == len(result.contents) else None
        status, lengths, files = deliver(job, batch, result.contents, own_dates)
        if status == "exists":
            return Outcome(job.name, status, files=files)
        path = result.place if isinstance(result.place, Path) else None
        is_far_larger = sum(lengths) > max(_FAR_LARGER * len(data), _NOTICEABLE_BYTES)
        written = Written(path, sum(lengths), self.rank or header.rank or None, header.layout, quality=result.quality)
        return Outcome(
            job.name,
            "done",
            input_bytes=len(data),
            size=result.size,
            frames=result.frames,
            outputs=(written,),
            notices=tuple(result.notices),
            advice=(_TO_SEND,) if result.is_export and is_far_larger and not (self.quality or self.size) else (),
            files=files,
        )

    def test(self, job: Job, batch: Batch, lease: Lease) -> Outcome:
        """The task for --test. It rebuilds a measurement's files in memory, which checks their hashes."""
        header, data = self._read(job, lease)
        if not header.frames:
            _decoded_picture(data, None, lease)
        elif (file := StackFile(data)).has_shell:
            for write in file.source_writers(None, lease.threads, lease.progress):
                write(io.BytesIO())
        else:
            file.whole(None, lease.threads, lease.progress, with_shell=False)
        size = header.width, header.height
        return Outcome(job.name, "done", input_bytes=len(data), size=size, frames=header.frames or None)

    @property
    def _takes_all(self) -> bool:
        return not (self.frame or self.resize or self.rank)

    def _read(self, job: Job, lease: Lease) -> tuple[Header, bytes]:
        with opened(job.source) as file:
            header = read_header(peek(file, HEADER_BYTES))  # so that a huge foreign file is not read whole
            if self.format not in (None, "npy", "envi"):
                check_format(*size_within(header.width, header.height, self.resize), self.format)
            lease.admit(header.width * (1 if self.frame else header.frames or 1), header.height)
            return header, file.read(length(file))  # without a length, it would be in memory twice

    def _picture(self, data: bytes, job: Job, batch: Batch, lease: Lease) -> _Result:
        frame_index(self.frame, 1)
        format = self.format or "png"
        own = self._own_names(read_origin(read_file(data)[1]), 1, job, batch) if format == "png" else []
        output = own[0] if own else _file_for(job, batch, format)
        result = self._image(_decoded_picture(data, self.rank, lease), format, output)
        return result._replace(is_export=False) if own else result

    def _image(self, picture: Picture, format: str, output: Output) -> _Result:
        picture = prepared(picture, resize=self.resize)
        if format == "envi":
            raise Error("this is a picture, and only a cube that came from ENVI goes back to that; give -o a .png")
        if format == "npy":
            return _Result(output, {output: partial(np.save, arr=picture.pixels)}, picture.size, _npy_notices(picture))
        content, quality, notices = export(picture, format, self.quality, self.size)
        return _Result(output, {output: content}, picture.size, notices, quality=quality, is_export=True)

    def _stack(self, data: bytes, job: Job, batch: Batch, lease: Lease) -> _Result:
        file = StackFile(data)
        format = self._format_for(file, job)
        is_whole, is_own = format in _WHOLE_STACK_FORMATS, format == file.origin.source_format
        is_one = self.frame is not None or (len(file.pictures) == 1 and not file.has_other_pages)
        is_other_page = self.frame is not None and file.has_other_pages and file.fits_pictures
        if is_other_page or (is_one and not is_whole and not is_own):
            output = _file_for(job, batch, format)
            picture = as_picture(file.picture(self.frame, self.rank, lease.threads))
            return self._image(picture, format, output)._replace(frames=1)

        own = self._own_names(file.origin, 2 if format == "envi" else 1, job, batch) if is_own else []
        if is_whole:
            place = own[0] if own else _file_for(job, batch, format)
        else:
            place = _folder_for(job, batch, own, len(file.pictures))
        with_shell = is_own and file.has_shell and not (self.frame or self.resize)
        if with_shell and is_whole:
            places = output_paths(place, file.shell) if format == "envi" and isinstance(place, Path) else [place]
            writers = file.source_writers(self.rank, lease.threads, lease.progress)
            size, frames = (file.header.width, file.header.height), file.header.frames
            return _Result(
                place, dict(zip(own or places, writers, strict=True)), size, [], frames, dates=file.origin.dates
            )
        if self.frame:
            stack = file.frames(self.frame, self.rank, lease.threads)
        else:
            stack = file.whole(self.rank, lease.threads, lease.progress, with_shell=with_shell)
        stack = prepared(stack, resize=self.resize)

        notices = [] if with_shell or self.frame or not file.has_shell else [_without_shell(file)]
        contents: dict[Output, Content]
        if isinstance(place, Path) and not is_whole:
            by_name = frame_writers(
                stack, frame_format(stack) if is_own else format, quality=self.quality, size=self.size
            )
            contents = {place / name: writer for name, writer in by_name.items()}
            notices += (
                [] if is_own else format_notices(to_picture(Stack(stack.pixels[:1, :1, :1], stack.metadata)), format)
            )
        else:
            contents = {place: partial(write_stack, stack=stack, format=format)}
            notices = notices or (_npy_notices(stack) if format == "npy" else [])
        return _Result(place, contents, stack.size, notices, len(stack.pixels), dates=file.origin.dates)

    def _format_for(self, file: StackFile, job: Job) -> str:
        """The format that was asked for, or else the nearest to the stack's own. It may be "folder"."""
        own, is_file = file.origin.source_format, isinstance(job.output, Path)
        is_whole_cube = own == "envi" and file.has_shell and not (self.frame or self.resize)
        if self.frame and not file.has_other_pages:
            frame_index(self.frame, len(file.pictures))
        if self.format:
            format = self.format
        elif self.frame and file.fits_pictures:
            format = "png"
        elif (own == "envi" and not is_whole_cube) or (own == "folder" and (self.frame or not is_file)):
            format = "tiff"
        else:
            format = own
        if format == "envi" and not (is_whole_cube and is_file):
            raise Error("only a whole cube that came from ENVI goes back to its two files; give -o a .tiff or a .npy")
        if format not in (*_WHOLE_STACK_FORMATS, "folder") and not file.fits_pictures:
            raise Error(f"{format} cannot hold {file.header.dtype.name} samples; use tiff or npy")
        return format

    def _own_names(self, origin: Origin, count: int, job: Job, batch: Batch) -> list[Path]:
        """The names that a measurement's `count` files had, if it is restored whole and into another folder."""
        suffixes, stem = origin.suffixes, Path(job.name).stem
        are_safe = len(suffixes) == len({*map(str.casefold, suffixes)}) == count and all(map(is_safe_suffix, suffixes))
        if not (are_safe and self._takes_all and job.goes_elsewhere):
            return []
        stem = next((stem.removesuffix(each) for each in suffixes if each and stem.endswith(each)), stem)  # a.tif.isvd
        paths = [job.copy_of(Path(stem + suffix)) for suffix in suffixes] if stem.strip(".") else []
        if not batch.claim(job, *paths):
            return []
        if origin.format != "folder":
            batch.check(*paths)
        return paths


def _decoded_picture(data: bytes, rank: int | None, lease: Lease) -> Picture:
    from imgsvd.codec.picture.decoder import decode_picture

    return decode_picture(data, rank, threads=lease.threads)


def _file_for(job: Job, batch: Batch, format: str) -> Output:
    """The planned output, with the format's suffix unless the user chose the name."""
    output = job.output
    if isinstance(output, Path) and output != batch.destination:
        output = output.with_suffix(".hdr" if format == "envi" else f".{format}")
    batch.check(output)
    return output


def _folder_for(job: Job, batch: Batch, own: list[Path], frames: int) -> Path:
    """The folder that -o names, if this is its only input, and else one of its own."""
    if not isinstance(job.output, Path) or (job.output == batch.destination and job.output.suffix):
        raise Error(f"it holds {frames} frames; choose one with --frame, or give -o a folder, a .tiff or a .npy")
    if batch.destination and len(batch.jobs) == 1 and not batch.recursive:
        return batch.destination
    return own[0] if own else job.output.with_suffix("")


def _without_shell(file: StackFile) -> str:
    others = " and its other pages" if file.has_other_pages else ""
    return f"this holds the frames, but not the original's descriptions{others}; its own format gives back everything"


def _npy_notices(image: Picture | Stack) -> list[str]:
    metadata = image.metadata
    has_more = metadata.icc or metadata.gamma or metadata.exif or metadata.xmp
    return ["a .npy file holds only the samples, so the metadata is dropped; tiff keeps it"] if has_more else []
