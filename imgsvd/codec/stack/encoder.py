"""A stack's samples to .isvd bytes."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.codec.container import Header, metadata_sections, origin_sections, write_file
from imgsvd.codec.encoder import check_targets
from imgsvd.codec.exact.layout import write_exact
from imgsvd.codec.exact.survey import repeats_pay, rough_bits, sample_cells
from imgsvd.codec.search import TargetError
from imgsvd.codec.stack.encode.plan import Sections
from imgsvd.codec.stack.encode.source import Source
from imgsvd.codec.stack.encode.targets import meet_psnr, meet_quality, meet_rank, meet_size, unit_for_quality
from imgsvd.codec.stack.matrix import with_channels
from imgsvd.codec.stack.progress import Meter, Progress
from imgsvd.codec.stack.rank import check_entries, decompose_stack, matrix_shape
from imgsvd.codec.threads import ParallelMap, thread_pool
from imgsvd.errors import Error, UsageError
from imgsvd.files.metadata.policy import without_location
from imgsvd.linalg.svd import rank_that_fits
from imgsvd.stack import GEOREFERENCE, Stack, as_stack, stack_peak

TRANSFORMS = ("svd", "cosine", "none")
# For whole numbers, in levels: under the first RMSE the exact layout may be the smaller, and under the second it is.
_NEARLY_EXACT, _ALL_BUT_EXACT = 0.4, 0.1
_NEARLY_EXACT_STEP = 1.0
_BEST_SHARE_WITH_REPEATS = 0.05  # of a plain predictor's bits: the least that an exact file is expected to take
_SAMPLE_FORMATS = {"u": "uint", "i": "int", "f": "float"}


def encode_stack(
    stack: Stack | ArrayLike,
    *,
    quality: float | None = None,
    size: int | None = None,
    psnr: float | None = None,
    rank: int | None = None,
    max_error: float | None = None,
    lossless: bool = False,
    keep_location: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> bytes:
    """An .isvd file of a stack. Give at most one target; with none, whole numbers are stored exactly.

    Args:
        stack: A stack, or an N×H×W or N×H×W×3 array of uint8, uint16, int16 or finite float32.
        quality: From 1 to 100: about the error that a picture has at this quality, over the range of values in use.
        size: The most bytes that the file may take.
        psnr: The least PSNR, in dB, that it may decode to. It is against 255 or 65,535 for the unsigned types, and
            against the stack's own range for the others.
        rank: Keep the first so many components of the SVD of the matrix that has a row for each frame and colour.
        max_error: The most that any sample may change.
        lossless: Change no sample. Floats cannot be stored so.
        keep_location: Keep the georeferencing, and any place in the EXIF and XMP.
        threads: How many to use; one a core by default.
        progress: Called now and then with how much is done, and of how much.

    Returns:
        The file's bytes.

    Example:
        >>> import imgsvd
        >>> cube = imgsvd.load_stack("sample_images/indian-pines.tif")
        >>> len(imgsvd.encode_stack(cube, psnr=55)) < cube.pixels.nbytes / 100
        True
    """
    check_targets(quality, size, psnr, rank, max_error, lossless)
    with _writing(stack, keep_location, threads, progress) as writer:
        if rank is not None:
            rank = rank_that_fits(rank, matrix_shape(writer.frames))
            return writer.at_rank(decompose_stack(writer.frames, rank)[0])
        if quality is None and size is None and psnr is None:
            return writer.exact(max_error or 0)
        return writer.lossy("best", quality, size, psnr)


def encode_stack_factors(
    stack: Stack | ArrayLike, u: np.ndarray, rank: int, *, keep_location: bool = False, threads: int | None = None
) -> bytes:
    """A rank file from left singular vectors, as `decompose_stack` gives them, of which there are at least `rank`."""
    with _writing(stack, keep_location, threads, None) as writer:
        check_entries(len(u), rank)
        return writer.at_rank(np.asarray(u[:, :rank], np.float64))


def encode_with_transform(
    stack: Stack | ArrayLike,
    transform: str,
    *,
    quality: float | None = None,
    size: int | None = None,
    psnr: float | None = None,
    threads: int | None = None,
) -> bytes:
    """A file that mixes the frames by one of `TRANSFORMS`, whether or not that is the best: for comparing them."""
    check_targets(quality, size, psnr, None, None, False)
    if transform not in TRANSFORMS or (quality is None and size is None and psnr is None):
        raise UsageError(f"give a quality, a size or a psnr, and one of the transforms {', '.join(TRANSFORMS)}")
    with _writing(stack, False, threads, None) as writer:
        return writer.lossy(transform, quality, size, psnr)


class _Writer:
    """Makes files of one stack."""

    def __init__(self, stack: Stack, keep_location: bool, parallel_map: ParallelMap, meter: Meter) -> None:
        self.frames = with_channels(stack.pixels)
        self._is_float = self.frames.dtype.kind == "f"
        self._parallel_map, self._meter = parallel_map, meter
        origin = {key: value for key, value in stack.origin.items() if keep_location or key != GEOREFERENCE}
        metadata = stack.metadata if keep_location else without_location(stack.metadata)
        self._described = metadata_sections(metadata) | origin_sections(origin)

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
        if (smallest := len(file := self._file(sections))) > size:
            cause = f", of which {fixed:,} are its header and metadata" if 2 * fixed > smallest else ""
            raise TargetError(f"{size:,} bytes is too few: the smallest file takes {smallest:,} bytes{cause}", smallest)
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


@contextmanager
def _writing(
    stack: Stack | ArrayLike, keep_location: bool, threads: int | None, progress: Progress | None
) -> Iterator[_Writer]:
    meter = Meter(progress)
    with thread_pool(threads) as parallel_map:
        yield _Writer(as_stack(stack), keep_location, parallel_map, meter)
    meter.finish()
