"""A stack's samples to .isvd bytes."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from imgsvd.codec.container import metadata_sections, origin_sections, stack_header
from imgsvd.codec.exact.layout import write_exact
from imgsvd.codec.exact.survey import repeats_pay, rough_bits, sample_cells
from imgsvd.codec.stack.encode.coded import Coded, coded_frames, on_grid
from imgsvd.codec.stack.encode.noise import meet_noise
from imgsvd.codec.stack.encode.targets import (
    Planner,
    meet_psnr,
    meet_quality,
    meet_rank,
    meet_size,
    unit_for_quality,
)
from imgsvd.codec.stack.exact import Sections, lossless_sections, stack_file
from imgsvd.codec.stack.holes import write_holes
from imgsvd.codec.stack.mixing import check_entries
from imgsvd.codec.stack.progress import Meter
from imgsvd.codec.stack.scaling import write_scaling
from imgsvd.codec.stack.shell import write_shell
from imgsvd.codec.target import Target, check_fits, option
from imgsvd.errors import Error
from imgsvd.linalg.noise import noise_curves
from imgsvd.linalg.stack import decompose_stack
from imgsvd.linalg.svd import rank_that_fits
from imgsvd.model.shell import Shell
from imgsvd.model.stack import Stack, with_channels
from imgsvd.parallel import ParallelMap, Progress, thread_pool

# For whole numbers, in levels: under the first RMSE the exact layout may be the smaller, and under the second it is.
_NEARLY_EXACT, _AS_GOOD_AS_EXACT = 0.4, 0.1
_NOISE_BITS = 1.25  # an exact file takes more than this for each sample whose noise is worth removing
_BEST_SHARE_WITH_REPEATS = 0.05  # of a plain predictor's bits: the least that an exact file is expected to take


def encode_frames(
    stack: Stack,
    target: Target,
    vectors: np.ndarray | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    transform: str = "best",
    lossy_shell: Callable[[Shell], Shell] = lambda shell: shell,
) -> bytes:
    """The file of a checked stack, with all of its metadata.

    `vectors` may come from `left_vectors`. To compare ways of mixing the frames, name one as the `transform`:
    "svd", "cosine" or "none". `lossy_shell` gives what is left of the shell if the samples change.
    """
    if target.block or target.chroma_rank:
        raise Error(f"{option('block' if target.block else 'chroma_rank')} is for a picture, and this is a stack")
    meter = Meter(progress)
    with thread_pool(threads) as parallel_map:
        writer = _Writer(stack, transform, lossy_shell, parallel_map, meter)
        if target.rank is not None:
            rank = rank_that_fits(target.rank, stack.matrix_shape)
            vectors = left_vectors(stack, replace(target, rank=rank)) if vectors is None else vectors
            check_entries(len(vectors), rank)
            data = writer.at_rank(np.asarray(vectors[:, :rank], np.float64))
        elif is_stored_exactly(stack, target):
            data = writer.exact()
            check_fits(int(target.size or len(data)), len(data), 0)
        elif target.max_error:
            data = writer.within(target.max_error)
        elif target.quality:
            data = writer.at_quality(target.quality)
        elif target.size:
            data = writer.at_size(int(target.size))
        elif target.noise:
            data = writer.at_noise(target.noise)
        else:
            data = writer.at_psnr(target.least_psnr(stack.peak) or 0)
    meter.finish()
    return data


def is_stored_exactly(stack: Stack, target: Target) -> bool:
    """Whether that is asked for, or is the only safe way, as for class labels, where a near value is a wrong one."""
    if target.is_lossless or not target.is_given:
        return True
    if target.rank:
        return False
    if target.max_error and stack.pixels.dtype.kind != "f":
        return target.max_error < 1 or stack.origin.exact_only or stack.survey.has_few_values
    has_few_values = stack.survey.has_few_values and not (target.noise or target.size)
    return stack.origin.exact_only or has_few_values or _is_beyond_float64(stack)


def _is_beyond_float64(stack: Stack) -> bool:
    """Whether float64 cannot tell the stack's whole numbers apart, or cannot hold the squares of its floats."""
    largest = max(abs(stack.survey.lowest), abs(stack.survey.highest))
    return bool(largest > 2**53 if stack.pixels.dtype.kind != "f" else largest and not 1e-130 < largest < 1e130)


def left_vectors(stack: Stack, target: Target) -> np.ndarray:
    """The left singular vectors, up to the target's rank."""
    assert target.rank
    if _is_beyond_float64(stack):
        raise Error("its values are too large or too small for an SVD in float64; scale them first")
    check_entries(stack.matrix_shape[0], target.rank)
    return decompose_stack(stack.filled, target.rank)[0]


class _Writer:
    """Makes files of one stack."""

    def __init__(
        self,
        stack: Stack,
        transform: str,
        lossy_shell: Callable[[Shell], Shell],
        parallel_map: ParallelMap,
        meter: Meter,
    ) -> None:
        self._stack, self._frames, self._lossy_shell = stack, with_channels(stack.pixels), lossy_shell
        self._mask = None if stack.mask is None else with_channels(stack.mask)
        self._is_float = self._frames.dtype.kind == "f"
        self._transform, self._parallel_map, self._meter = transform, parallel_map, meter
        origin = replace(stack.origin, no_data=stack.survey.no_data or stack.origin.no_data)
        self._described = metadata_sections(stack.metadata) | origin_sections(origin)

    def exact(self, pixels: np.ndarray | None = None) -> bytes:
        frames = self._frames if pixels is None else with_channels(pixels)
        sections = lossless_sections(frames, self._meter.watching(self._parallel_map, 0.99))
        if self._mask is not None:
            sections["holes"] = write_holes(frames, None, self._mask, self._parallel_map)
        return self._file(sections, is_exact=pixels is None)

    def within(self, max_error: float) -> bytes:
        """No sample is off by more than this."""
        if not self._is_float and max_error < 1:
            return self.exact()
        if bound := self._coded_bound(max_error):
            with suppress(Error):  # the bound is too fine for the exact layout's levels
                parallel_map = self._meter.watching(self._parallel_map, 0.99)
                return self._file(
                    {"samples": write_exact(self._coded.frames, bound, parallel_map)} | self._added_sections
                )
        return self.exact(on_grid(self._stack, max_error))

    def at_rank(self, vectors: np.ndarray) -> bytes:
        coded = coded_frames(self._stack, may_overshoot=True)
        offset = float(coded.scaling.offsets[0, 0] / coded.scaling.scales[0, 0]) if coded.scaling else 0.0
        planner = Planner(coded.frames, "svd", self._parallel_map, self._meter)
        return self._file(meet_rank(planner, vectors, offset) | self._sections_of(coded))

    def at_quality(self, quality: float) -> bytes:
        planner = self._planner(self._coded)
        if sections := meet_quality(planner, quality):
            return self._file(sections | self._added_sections)
        return self.within(unit_for_quality(planner, quality) * self._coded.unit)

    def at_psnr(self, psnr: float) -> bytes:
        # A bound on every sample's error is a bound on their RMSE too, so the exact layout can meet any PSNR.
        rmse = max(self._stack.peak * 10 ** (-psnr / 20), 1e-300)
        files = []
        if self._is_float or rmse > _AS_GOOD_AS_EXACT:
            valid = int(self._coded.valid_counts().sum())
            if valid and (
                sections := meet_psnr(self._planner(self._coded), psnr, self._stack.peak / self._coded.unit, valid)
            ):
                files.append(self._file(sections | self._added_sections))
        if not files or (not self._is_float and self._exact_may_fit(len(files[0]), rmse < _NEARLY_EXACT)):
            files.append(self.within(rmse))
        return min(files, key=len)

    def at_noise(self, share: float) -> bytes:
        holes = self._stack.holes
        try:
            curves = noise_curves(self._frames, None if holes is None else with_channels(holes))
        except Error:  # the noise cannot be told from the signal
            return self.exact()
        parallel_map = self._meter.watching(self._parallel_map, 0.3)
        if not (found := meet_noise(self._stack, curves, share, self._planner, parallel_map)):
            return self.exact()
        file = self._file(found.sections | self._sections_of(found.coded))
        return file if 8 * len(file) < _NOISE_BITS * found.changed else min(self.exact(), file, key=len)

    def at_size(self, size: int) -> bytes:
        if self._transform == "best" and len(exact := self.exact()) <= size:
            return exact
        # The two sections' lengths take a byte for every seven bits.
        fixed = len(self._file({"mixing": b"", "components": b""} | self._added_sections))
        fixed += 2 * ((size.bit_length() - 1) // 7)
        planner = self._planner(self._coded)
        sections = meet_size(planner, size - fixed)
        check_fits(size, len(file := self._file(sections | self._added_sections)), fixed)
        return file

    @cached_property
    def _coded(self) -> Coded:
        return coded_frames(self._stack)

    @cached_property
    def _added_sections(self) -> Sections:
        return self._sections_of(self._coded)

    def _sections_of(self, coded: Coded) -> Sections:
        """Those that turn the coded frames back into the stack's."""
        sections = {"scaling": write_scaling(coded.scaling)} if coded.scaling else {}
        if coded.holes is not None:
            sections["holes"] = write_holes(self._frames, coded.holes, self._mask, self._parallel_map)
        return sections

    def _coded_bound(self, max_error: float) -> float:
        """What the coded frames may be off by, so that the stack's are within `max_error`; 0 if that is too little."""
        survey, dtype = self._stack.survey, self._frames.dtype
        largest = max(abs(survey.lowest), abs(survey.highest))
        if not self._is_float and (survey.highest - survey.lowest >= 2**16 or _is_beyond_float64(self._stack)):
            return 0
        if not (scaling := self._coded.scaling):
            return max_error if self._is_float else math.floor(max_error)
        margin = float(np.abs(np.diff(scaling.swaps)).sum())
        if not self._is_float:
            return max(math.floor(max_error) - margin, 0)
        if dtype != scaling.coded_type:  # the samples are rounded on the way there, and on the way back
            margin += float(np.finfo(np.float32).eps) * self._coded.unit + float(np.finfo(dtype).eps) * largest
            margin += float(np.finfo(dtype).smallest_subnormal)
        return (max_error - margin) / self._coded.unit if margin < max_error / 2 else 0

    def _exact_may_fit(self, size: int, is_nearly_exact: bool) -> bool:
        """Whether an exact file has a chance of being this small, as one of label masks has at any error."""
        frames = self._coded.frames
        if self._transform != "best" or is_nearly_exact or frames.dtype.kind == "f":
            return self._transform == "best" and is_nearly_exact
        cells = sample_cells(frames)
        return repeats_pay(cells) and size > _BEST_SHARE_WITH_REPEATS * rough_bits(cells) * frames.size / 8

    def _planner(self, coded: Coded) -> Planner:
        errors = coded.squared_error if coded.scaling else None
        return Planner(coded.frames, self._transform, self._parallel_map, self._meter, errors)

    def _file(self, sections: Sections, is_exact: bool = False) -> bytes:
        has_own_form = bool(self._stack.origin.array)  # an older reader would give another shape
        sections |= self._described
        if shell := self._stack.shell:
            shell = shell if is_exact else self._lossy_shell(shell)
            sections["shell"] = write_shell(shell, stack_header(self._frames, {}))
        return stack_file(self._frames, sections, 3 if has_own_form else 2)
