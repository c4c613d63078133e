"""A stack at any rank: one matrix, with a row for each frame and colour and a column for each pixel."""

import math
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import cached_property

import numpy as np

from imgsvd.api.encode import encode_image
from imgsvd.api.prepare import checked_stack, prepared
from imgsvd.codec.target import Target
from imgsvd.errors import Error
from imgsvd.linalg.noise import frame_noise
from imgsvd.linalg.scheme import Scheme
from imgsvd.model.metrics import Errors, errors, ssim
from imgsvd.model.stack import Stack, with_channels
from imgsvd.rank_sweep.findings import NoiseFloor, OriginalFile
from imgsvd.rank_sweep.folder import STACK_SUFFIXES, Outputs
from imgsvd.rank_sweep.projection import decompose_with_spectrum, projected
from imgsvd.rank_sweep.request import Request
from imgsvd.rank_sweep.trial import Result, Trial, check_magnitude


class StackTrial(Trial):
    noun = "stack"
    channels = ("stack",)
    rival, most_rivals = "compress --rmse, same error", 6

    def __init__(self, source: Stack, request: Request) -> None:
        source = checked_stack(source)
        self.stack = prepared(source, gray=request.gray, resize=request.resize, strip=True)
        self._is_changed = self.stack.pixels is not source.pixels
        self.samples, self.holes = self.stack.filled, self.stack.holes
        if (
            self.holes is not None
        ):  # a pixel that is a hole in every frame gets zeros, which count for nothing in an SVD
            self.samples = self.samples.copy()
            self.samples[:, with_channels(self.holes).all(axis=(0, 3))] = 0
        super().__init__(self.stack, Scheme(*self.stack.matrix_shape), self.stack.peak, request)
        check_magnitude(self.stack.survey.lowest, self.stack.survey.highest)
        request.check_zoom(*self.stack.size)
        count, height, width, channels = with_channels(self.samples).shape
        colours = "colour" if channels == 3 else "gray"
        self.kind = f"{count} frames of {width}×{height} {self.samples.dtype.name} {colours}"
        sizes = {"frames": count, "height": height, "width": width, "channels": channels}
        self.facts = {"input_bytes": source.file_bytes, **sizes}

    def each(self, work: Callable[[int], Result], ranks: list[int]) -> Generator[Result, None, None]:
        """One at a time, since each holds a copy of the stack and the codec already uses every core."""
        yield from map(work, ranks)

    def decompose(self, rank: int) -> None:
        self.vectors, self.spectrum = decompose_with_spectrum(self.samples, rank)

    def at_rank(self, rank: int) -> tuple[np.ndarray, float]:
        copy, lost = projected(self.samples, self.vectors[:, :rank], self.holes)
        for mark in self.stack.survey.no_data if copy.dtype.kind != "f" else []:  # no valid sample may become a hole
            copy[copy == mark] = mark + (1 if mark <= self.stack.survey.highest else -1)
        return copy, lost if self.spectrum.tails[rank] else 0.0

    def stack_at(self, rank: int) -> Stack:
        """The rank-k stack, with the original's holes."""
        copy = self.at_rank(rank)[0]
        if self.holes is not None:
            np.copyto(copy, self.stack.pixels, where=self.holes)
        return replace(self.stack, pixels=copy, notices=())

    def errors(self, copy: np.ndarray) -> Errors:
        shape = -1, math.prod(copy.shape[2:])  # as one tall gray picture
        holes = None if self.holes is None else self.holes.reshape(shape)
        return errors(self.samples.reshape(shape), copy.reshape(shape), holes)

    def ssim(self, copy: np.ndarray) -> float:
        """The mean over the frames and colours, each weighted by its valid samples."""
        holes = np.broadcast_to(False, copy.shape) if self.holes is None else self.holes
        planes = (np.moveaxis(with_channels(each), 3, 1) for each in (self.samples, copy, holes))
        total = weight = 0.0
        for frame in zip(*planes, strict=True):
            for original, approximation, missing in zip(*frame, strict=True):
                valid = missing.size - np.count_nonzero(missing)
                total += valid * ssim(original, approximation, self.ssim_range, missing if missing.any() else None)
                weight += valid
        return float(total / weight) if weight else 1.0

    @cached_property
    def range_in_use(self) -> float:
        return float(self.stack.survey.highest - self.stack.survey.lowest)

    def rival_size(self, copy: np.ndarray, rmse: float) -> int | None:
        return len(encode_image(self.stack, Target(rmse=rmse)))

    def noise_floor(self) -> NoiseFloor | None:
        """The singular value that each component would have if it were only noise.

        That is at most σ(√m + √n) for an m×n matrix of noise σ. Where the frames' noises differ, a component's σ is
        their root mean square, weighted by its vector across the frames.
        """
        holes = None if self.holes is None else with_channels(self.holes)
        try:
            noise = frame_noise(with_channels(self.stack.pixels), holes).ravel()
        except Error as refusal:
            self.notices.append(f"the spectrum has no noise floor: {str(refusal).partition(';')[0]}")
            return None
        if not noise.any():
            return None
        pixels = self.scheme.width if holes is None else np.count_nonzero(~holes.all(axis=(0, 3)))
        levels = np.sqrt(noise**2 @ self.vectors**2) * (math.sqrt(len(noise)) + math.sqrt(pixels))
        # One very noisy frame makes a component of its own, and there may be more signal after that.
        gains = self.spectrum.values[0, : len(levels)] ** 2 - (NoiseFloor.MARGIN * levels) ** 2
        rank = int(np.append(0, gains).cumsum().argmax())
        return NoiseFloor(levels, rank, len(encode_image(self.stack, Target(noise=1))))

    def original_file(self) -> OriginalFile:
        if self.stack.file_bytes and not self._is_changed:
            return OriginalFile(self.stack.file_bytes)
        return OriginalFile(self.samples.nbytes, " raw")

    @property
    def format(self) -> str:
        """Of the rank-k stacks."""
        return "npy" if self.stack.origin.source_format == "npy" else "tiff"

    def suffix(self, outputs: Outputs) -> str:
        outputs.check_for(self.noun)
        return STACK_SUFFIXES[self.format]
