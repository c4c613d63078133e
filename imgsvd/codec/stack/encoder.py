"""A stack's samples to .isvd bytes."""

import math
from dataclasses import replace

import numpy as np

from imgsvd.codec.container import Header, metadata_sections, origin_sections, write_file
from imgsvd.codec.exact.layout import write_exact
from imgsvd.codec.exact.survey import repeats_pay, rough_bits, sample_cells
from imgsvd.codec.stack.encode.plan import Sections
from imgsvd.codec.stack.encode.source import Source
from imgsvd.codec.stack.encode.targets import meet_psnr, meet_quality, meet_rank, meet_size, unit_for_quality
from imgsvd.codec.stack.matrix import with_channels
from imgsvd.codec.stack.progress import Meter, Progress
from imgsvd.codec.stack.rank import check_entries, decompose_stack, matrix_shape
from imgsvd.codec.target import Target, check_fits
from imgsvd.codec.threads import ParallelMap, thread_pool
from imgsvd.errors import Error
from imgsvd.linalg.svd import rank_that_fits
from imgsvd.stack import Stack, stack_peak

# For whole numbers, in levels: under the first RMSE the exact layout may be the smaller, and under the second it is.
_NEARLY_EXACT, _ALL_BUT_EXACT = 0.4, 0.1
_NEARLY_EXACT_STEP = 1.0
_BEST_SHARE_WITH_REPEATS = 0.05  # of a plain predictor's bits: the least that an exact file is expected to take
_SAMPLE_FORMATS = {"u": "uint", "i": "int", "f": "float"}


def encode_frames(
    stack: Stack,
    target: Target,
    vectors: np.ndarray | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    transform: str = "best",
) -> bytes:
    """The file of a checked stack, with all of its metadata.

    `vectors` may come from `left_vectors`. To compare ways of mixing the frames, name one as the `transform`:
    "svd", "cosine" or "none".
    """
    meter = Meter(progress)
    with thread_pool(threads) as parallel_map:
        writer = _Writer(stack, parallel_map, meter)
        if target.rank is not None:
            rank = rank_that_fits(target.rank, matrix_shape(writer.frames))
            vectors = left_vectors(stack, replace(target, rank=rank)) if vectors is None else vectors
            check_entries(len(vectors), rank)
            data = writer.at_rank(np.asarray(vectors[:, :rank], np.float64))
        elif target.has_bound or not target.is_given:
            data = writer.exact(target.max_error or 0)
        else:
            data = writer.lossy(transform, target.quality, target.size, target.psnr)
    meter.finish()
    return data


def left_vectors(stack: Stack, target: Target) -> np.ndarray:
    """The left singular vectors, up to the target's rank."""
    assert target.rank
    return decompose_stack(stack.pixels, target.rank)[0]


class _Writer:
    """Makes files of one stack."""

    def __init__(self, stack: Stack, parallel_map: ParallelMap, meter: Meter) -> None:
        self.frames = with_channels(stack.pixels)
        self._is_float = self.frames.dtype.kind == "f"
        self._parallel_map, self._meter = parallel_map, meter
        self._described = metadata_sections(stack.metadata) | origin_sections(stack.origin)

    def exact(self, max_error: float) -> bytes:
        if self._is_float and not max_error:
            raise Error("floats cannot be stored exactly; give a target, such as --max-error (max_error=) or --psnr")
        bound = max_error if self._is_float else math.floor(max_error)
        samples = write_exact(self.frames, bound, self._meter.watching(self._parallel_map, 0.99))
        return self._file({"samples": samples})

    def at_rank(self, vectors: np.ndarray) -> bytes:
        return self._file(meet_rank(self._source("svd"), vectors))

    def lossy(self, transform: str, quality: float | None, size: int | None, psnr: float | None) -> bytes:
        source = self._source(transform)
        if quality is not None:
            sections = meet_quality(source, quality)
            return self._file(sections) if sections else self.exact(unit_for_quality(source, quality))
        return self._at_psnr(source, psnr) if psnr is not None else self._at_size(source, int(size or 0))

    def _at_psnr(self, source: Source, psnr: float) -> bytes:
        # A bound on every sample's error is a bound on their RMSE too, so the exact layout can meet any PSNR.
        rmse = max(stack_peak(self.frames) * 10 ** (-psnr / 20), 1e-300)
        sections = meet_psnr(source, psnr) if self._is_float or rmse > _ALL_BUT_EXACT else None
        files = [self._file(sections)] if sections else []
        if not files or self._exact_may_fit(source, len(files[0]), rmse < _NEARLY_EXACT):
            files.append(self.exact(rmse))
        return min(files, key=len)

    def _at_size(self, source: Source, size: int) -> bytes:
        # The two sections' lengths take a byte for every seven bits.
        fixed = len(self._file({"mixing": b"", "components": b""})) + 2 * ((size.bit_length() - 1) // 7)
        sections, step = meet_size(source, size - fixed)
        if self._exact_may_fit(source, size, step < _NEARLY_EXACT_STEP) and len(exact := self.exact(0)) <= size:
            return exact
        check_fits(size, len(file := self._file(sections)), fixed)
        return file

    def _exact_may_fit(self, source: Source, size: int, is_nearly_exact: bool) -> bool:
        """Whether an exact file has a chance of being this small, as one of label masks has at any error."""
        if self._is_float or source.transform != "best":
            return False
        cells = sample_cells(self.frames)
        fewest_bytes = _BEST_SHARE_WITH_REPEATS * rough_bits(cells) * self.frames.size / 8
        return is_nearly_exact or (repeats_pay(cells) and size > fewest_bytes)

    def _source(self, transform: str) -> Source:
        return Source(self.frames, transform, self._parallel_map, self._meter)

    def _file(self, sections: Sections) -> bytes:
        count, height, width, channels = self.frames.shape
        layout, dtype = "exact" if "samples" in sections else "stack", self.frames.dtype
        header = Header(
            layout, "svd", channels, 8 * dtype.itemsize, width, height, 0, count, _SAMPLE_FORMATS[dtype.kind]
        )
        return write_file(header, sections | self._described)
