"""The sweep of a stack: one matrix, with a row for each frame and colour and a column for each pixel."""

import io
import math
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from imgsvd.api.encode import encode_image
from imgsvd.api.prepare import prepared
from imgsvd.codec.stack.mixing import check_entries
from imgsvd.codec.target import Target
from imgsvd.errors import Error
from imgsvd.figures.screen import fitted, for_screen, stretched, valid_levels, with_holes
from imgsvd.files.stacks.writing import write_stack
from imgsvd.linalg.noise import frame_noise
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import Spectrum
from imgsvd.linalg.stack import component_images, projected, stack_spectrum
from imgsvd.model.metrics import Errors, errors, ssim
from imgsvd.model.picture import Picture
from imgsvd.model.stack import Stack, with_channels
from imgsvd.rank_sweep.folder import STACK_SUFFIXES, Outputs
from imgsvd.rank_sweep.report.findings import NoiseFloor, OriginalFile
from imgsvd.rank_sweep.request import Request
from imgsvd.rank_sweep.result import Sweep

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from imgsvd.rank_sweep.report.images import View

_SHOWN_FRAMES = 3


class StackSweep(Sweep):
    """A `Sweep` of a stack.

    Example:
        >>> import imgsvd
        >>> imgsvd.sweep(imgsvd.Stack(np.ones((5, 8, 9), np.uint16)), 1).stack(1).pixels.shape
        (5, 8, 9)
    """

    noun = "stack"
    original: Stack  # as it was approximated, without its descriptions or its place on Earth
    _channels = ("stack",)
    _figure_names = (*Sweep._figure_names, "components")
    _rival, _most_rivals = "compress --rmse, same error", 6

    def __init__(self, source: Stack, request: Request) -> None:
        stack = prepared(source, gray=request.gray, resize=request.resize, strip=True)
        request.check_measurement(stack, self.noun)
        request.check_zoom(*stack.size)
        value_range = float(stack.survey.highest - stack.survey.lowest)
        super().__init__(stack, Scheme(*stack.matrix_shape), stack.peak, value_range, request)
        self._samples, self.holes = stack.filled, stack.holes
        if self.holes is not None:  # a pixel that is a hole in every frame gets zeros, which add nothing to an SVD
            self._samples = self._samples.copy()
            self._samples[:, with_channels(self.holes).all(axis=(0, 3))] = 0
        self._file = OriginalFile.of(source, stack)
        self._format = "npy" if stack.origin.source_format == "npy" else "tiff"  # of the rank-k stacks
        count, height, width, channels = with_channels(stack.pixels).shape
        colours = "colour" if channels == 3 else "gray"
        self._kind = f"{count} frames of {width}×{height} {stack.pixels.dtype.name} {colours}"
        sizes = {"frames": count, "height": height, "width": width, "channels": channels}
        self._facts = {"input_bytes": source.file_bytes, **sizes}

    @property
    def u(self) -> np.ndarray:
        """The left singular vectors, a column each: the weight of a component in each frame and colour."""
        return np.asarray(self._vectors)

    @property
    def components(self) -> "Figure":
        """The first components as images, each with its vector across the frames."""
        return self.figure("components")

    def stack(self, rank: int) -> Stack:
        """The rank-k stack, with the original's holes, for any rank up to the sweep's highest."""
        self._check_rank(rank)
        copy = self.at_rank(rank)[0]
        if self.holes is not None:
            np.copyto(copy, self.original.pixels, where=self.holes)
        return replace(self.original, pixels=copy, notices=())

    def decompose(self, rank: int) -> Spectrum:
        check_entries(self.scheme.height, rank)
        self._vectors, spectrum = stack_spectrum(self._samples, rank)
        self._tails = spectrum.tails
        return spectrum

    def at_rank(self, rank: int) -> tuple[np.ndarray, float]:
        copy, lost = projected(self._samples, self.u[:, :rank], self.holes)
        survey = self.original.survey
        for mark in survey.no_data if copy.dtype.kind != "f" else []:  # no valid sample may become a hole
            copy[copy == mark] = mark + (1 if mark <= survey.highest else -1)
        return copy, lost if self._tails[rank] else 0.0

    def errors(self, copy: np.ndarray) -> Errors:
        shape = -1, math.prod(copy.shape[2:])  # as one tall gray picture
        holes = None if self.holes is None else self.holes.reshape(shape)
        return errors(self._samples.reshape(shape), copy.reshape(shape), holes)

    def _ssim(self, copy: np.ndarray) -> float:
        """The mean over the frames and colours, each weighted by its valid samples."""
        holes = np.broadcast_to(False, copy.shape) if self.holes is None else self.holes
        planes = (np.moveaxis(with_channels(each), 3, 1) for each in (self._samples, copy, holes))
        total = weight = 0.0
        for frame in zip(*planes, strict=True):
            for original, approximation, missing in zip(*frame, strict=True):
                valid = missing.size - np.count_nonzero(missing)
                total += valid * ssim(original, approximation, self._ssim_range, missing if missing.any() else None)
                weight += valid
        return float(total / weight) if weight else 1.0

    def _each(self, work: Callable[[int], Any], ranks: list[int]) -> Generator[Any, None, None]:
        """One at a time, since each holds a copy of the stack and the codec already uses every core."""
        yield from map(work, ranks)

    def _rival_size(self, copy: np.ndarray, rmse: float) -> int | None:
        return len(encode_image(self.original, Target(rmse=rmse)))

    def _noise_floor(self, spectrum: Spectrum) -> NoiseFloor | None:
        """The singular value that each component would have if it were only noise.

        That is at most σ(√m + √n) for an m×n matrix of noise σ. Where the frames' noises differ, a component's σ is
        their root mean square, weighted by its vector across the frames.
        """
        holes = None if self.holes is None else with_channels(self.holes)
        try:
            noise = frame_noise(with_channels(self.original.pixels), holes).ravel()
        except Error as refusal:
            self.notices += (f"the spectrum has no noise floor: {str(refusal).partition(';')[0]}",)
            return None
        if not noise.any():
            return None
        pixels = self.scheme.width if holes is None else np.count_nonzero(~holes.all(axis=(0, 3)))
        levels = np.sqrt(noise**2 @ self._vectors**2) * (math.sqrt(len(noise)) + math.sqrt(pixels))
        # One very noisy frame makes a component of its own, and there may be more signal after that.
        gains = spectrum.values[0, : len(levels)] ** 2 - (NoiseFloor.MARGIN * levels) ** 2
        rank = int(np.append(0, gains).cumsum().argmax())
        return NoiseFloor(levels, rank, len(encode_image(self.original, Target(noise=1))))

    def _original_file(self) -> OriginalFile:
        return self._file

    def _suffix(self, outputs: Outputs) -> str:
        outputs.check_for(self.noun)
        return STACK_SUFFIXES[self._format]

    def _rank_bytes(self, rank: int, format: str) -> bytes:
        file = io.BytesIO()
        write_stack(file, self.stack(rank), self._format)
        return file.getvalue()

    def view(self, long_side: int, crop: tuple[slice, slice]) -> "View":
        """Of the middle frame, and always of the sweep's own crop."""
        middle = len(self._samples) // 2
        return lambda rank: self._shown(middle, self._cropped(rank)[middle], long_side)

    def _draw(self, name: str, title: str | None) -> "Figure":
        from imgsvd.rank_sweep.report import images

        count = len(self._samples)
        if name == "components":
            components = self._component_images(images.MOST_WITH_VECTORS)
            vectors = self.u[:, : len(components)].T.reshape(len(components), count, -1)
            return images.draw_components(self.findings, components, vectors, title)
        if name != "grid":
            return super()._draw(name, title)
        numbers = sorted({(2 * part + 1) * count // (2 * _SHOWN_FRAMES) for part in range(_SHOWN_FRAMES)})
        ranks = [None, *(row.rank for row in self.findings.chosen_rows(images.MOST_IN_A_ROW))]
        frames = []
        for number, *versions in zip(numbers, *(self._cropped(rank)[numbers] for rank in ranks), strict=True):
            shown = [self._shown(number, version, images.ROW_TILE_SIDE) for version in versions]
            rmses = [errors(versions[0], version, self._cropped_holes[number]).rmse for version in versions]
            frames.append((self.original.names[number], shown, rmses))
        return images.draw_frames(self.findings, frames, self._component_images(len(ranks)), self._remarks, title)

    def _shown(self, number: int, version: np.ndarray, long_side: int) -> np.ndarray:
        """The crop of a frame at some rank, on the same scale of grays as the original's."""
        holes = self._cropped_holes[number]
        if version.dtype == np.uint8 and not holes.any():
            return for_screen(Picture(version, self.original.metadata), long_side, None)
        levels = (0, 255) if version.dtype == np.uint8 else valid_levels(self._cropped()[number], holes)
        return fitted(with_holes(stretched(version, levels), holes), long_side)

    def _component_images(self, most: int) -> np.ndarray:
        """The first rows of Vᵀ whose singular values are not 0, over the crop. They are NaN where no frame has data."""
        values = self.singular_values[0]
        count = max(1, min(most, self.u.shape[1], np.count_nonzero(values)))
        components = component_images(self._cropped(), self.u[:, :count], values[:count])
        components[:, with_channels(self._cropped_holes).all(axis=(0, 3))] = np.nan
        return components

    def _squared_errors(self, rank: int) -> np.ndarray:
        frames, copies, holes = map(with_channels, (self._cropped(), self._cropped(rank), self._cropped_holes))
        squares = np.zeros(frames.shape[1:3])
        for frame, copy, missing in zip(frames, copies, holes, strict=True):
            squares += np.square(np.subtract(frame, copy, dtype=np.float64)).sum(axis=2, where=~missing)
        counts = holes.shape[0] * holes.shape[3] - holes.sum(axis=(0, 3))
        return np.asarray(squares / np.where(counts, counts, np.nan))

    def _cropped(self, rank: int | None = None) -> np.ndarray:
        """The crop of every frame: of the original, or at a rank."""
        original = self._samples[:, *self.request.crop]
        return projected(original, self.u[:, :rank])[0] if rank else original

    @property
    def _cropped_holes(self) -> np.ndarray:
        holes = np.broadcast_to(False, self._samples.shape) if self.holes is None else self.holes
        return holes[:, *self.request.crop]

    @property
    def _remarks(self) -> list[str]:
        remarks = {"each frame is shown over its own range": self._is_deep, "holes are blue": self.holes is not None}
        return [remark for remark, holds in remarks.items() if holds]
