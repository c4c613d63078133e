"""Compressing one file, and decompressing one.

The codec is imported only once an input has passed its checks: a refusal need not wait for Numba.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from imgsvd.batch.plan import Job, Plan
from imgsvd.batch.schedule import Lease, Outcome, Written
from imgsvd.codec.container import HEADER_BYTES, read_header
from imgsvd.errors import Error
from imgsvd.files.atomic import write_file, write_files, write_stream
from imgsvd.files.images.colour import to_gray
from imgsvd.files.images.export import check_format, format_notices, image_bytes, write_image
from imgsvd.files.metadata.policy import location_notice, stripped
from imgsvd.files.source import opened, peek
from imgsvd.linalg.approximation import decompose
from imgsvd.linalg.rank import Rank, resolve_ranks
from imgsvd.loading import load
from imgsvd.picture import Picture


@dataclass(frozen=True)
class Compress:
    """At most one of `quality`, `size`, `psnr` and `ranks`. With none, a file must come out smaller than its input."""

    quality: int | None = None
    size: int | None = None
    psnr: float | None = None
    ranks: Sequence[Rank] = ()
    gray: bool = False
    strip: bool = False
    keep_location: bool = False
    frame: int | None = None

    @property
    def several_each(self) -> bool:
        return len(set(self.ranks)) > 1

    def __call__(self, job: Job, plan: Plan, lease: Lease) -> Outcome:
        outputs: dict[int | None, Path | BinaryIO] = {}  # by rank
        notices: list[str] = []

        def admit(width: int, height: int) -> None:
            ranks, too_high = resolve_ranks(self.ranks, (height, width))
            notices.extend(too_high)
            if self.several_each and isinstance(job.output, Path):
                outputs.update({rank: job.output.with_stem(f"{job.output.stem}-rank-{rank:03}") for rank in ranks})
            else:
                outputs[ranks[0] if ranks else None] = job.output
            plan.check(*outputs.values())
            lease.admit(width, height)

        picture = self._prepared(load(job.source, self.frame, admit=admit), notices)
        from imgsvd.codec.decoder import decoded_psnr

        height, width = picture.pixels.shape[:2]
        outcome = Outcome(job.name, "done", input_bytes=picture.file_bytes, size=(width, height))
        files, written = {}, []
        for rank, data in self._encoded(picture, [rank for rank in outputs if rank], lease.threads):
            output = outputs[rank]
            if isinstance(output, Path) and self._is_no_gain(data, picture):
                cause = f"at quality 75 it would take {len(data):,} bytes, and it has only {picture.file_bytes:,}"
                way_out = "give -q 75 to write it anyway, or a lower -q"
                return replace(outcome, status="skipped", message=f"{job.name}: skipped: {cause}; {way_out}")
            quality = decoded_psnr(picture.pixels, data, threads=lease.threads)
            written.append(Written(output if isinstance(output, Path) else None, len(data), quality, rank))
            if isinstance(output, Path):
                files[output] = data
            else:
                write_stream(output, data)
        write_files(files)
        return replace(outcome, outputs=tuple(written), notices=tuple(notices))

    def _prepared(self, picture: Picture, notices: list[str]) -> Picture:
        if picture.frames > 1 and self.frame is None:
            held = f"it holds {picture.frames} pictures, and an .isvd file holds one"
            raise Error(f"{held}; choose it with --frame 1 to {picture.frames}")
        notices += picture.notices
        if self.strip:
            picture = replace(picture, metadata=stripped(picture.metadata))
        if not self.keep_location and (notice := location_notice(picture.metadata)):
            notices.append(notice)
        return to_gray(picture) if self.gray else picture

    def _encoded(self, picture: Picture, ranks: list[int], threads: int) -> Iterator[tuple[int | None, bytes]]:
        from imgsvd.codec.encoder import encode, encode_factors
        from imgsvd.codec.rank import check_numbers

        if not ranks:
            targets: dict = {"quality": self.quality, "size": self.size, "psnr": self.psnr}
            yield None, encode(picture, **targets, keep_location=self.keep_location, threads=threads)
            return
        check_numbers(picture.pixels.shape, max(ranks))
        factors = decompose(picture.pixels, max(ranks))
        for rank in ranks:
            yield rank, encode_factors(picture, factors, rank, keep_location=self.keep_location, threads=threads)

    def _is_no_gain(self, data: bytes, picture: Picture) -> bool:
        has_target = any((self.quality, self.size, self.psnr, self.ranks))
        return not has_target and picture.file_bytes is not None and len(data) >= picture.file_bytes


@dataclass(frozen=True)
class Decompress:
    format: str = "png"
    rank: int | None = None

    def __call__(self, job: Job, plan: Plan, lease: Lease) -> Outcome:
        with opened(job.source) as file:
            header = read_header(peek(file, HEADER_BYTES))
            plan.check(job.output)
            check_format(header.width, header.height, self.format)
            lease.admit(header.width, header.height)
            data = file.read()
        from imgsvd.codec.decoder import decode_picture

        picture = decode_picture(data, self.rank, threads=lease.threads)
        if isinstance(job.output, Path):
            path, length = job.output, write_file(job.output, lambda file: write_image(file, picture, self.format))
        else:
            path, length = None, write_stream(job.output, image_bytes(picture, self.format))
        return Outcome(
            job.name,
            "done",
            input_bytes=len(data),
            size=(header.width, header.height),
            outputs=(Written(path, length, rank=self.rank or header.rank or None),),
            notices=tuple(format_notices(picture, self.format)),
        )
