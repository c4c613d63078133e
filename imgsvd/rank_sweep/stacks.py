"""The sweep of a stack: one matrix, with a row for each frame and colour and a column for each pixel."""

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
from imgsvd.files.atomic import content_bytes
from imgsvd.files.stacks.writing import write_stack
from imgsvd.linalg.noise import frame_noise
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import Spectrum
from imgsvd.linalg.stack import component_images, projected, stack_spectrum
from imgsvd.model.metrics import Errors, errors, ssim
from imgsvd.model.picture import Picture
from imgsvd.model.stack import Stack, with_channels
from imgsvd.rank_sweep.folder import STACK_SUFFIXES
from imgsvd.rank_sweep.report.findings import NoiseFloor, OriginalFile, View
from imgsvd.rank_sweep.request import Request
from imgsvd.rank_sweep.result import Sweep

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
        value_range = float(stack.survey.highest - stack.survey.lowest)
        super().__init__(stack, stack.size, Scheme(*stack.matrix_shape), stack.peak, value_range, request)
        self._samples, self.holes = stack.filled, stack.holes
        if self.holes is not None:  # a pixel that is a hole in every frame gets zeros, which add nothing to an SVD
            self._samples = self._samples.copy()
            self._samples[:, with_channels(self.holes).all(axis=(0, 3))] = 0
        self._file = OriginalFile.of(source, stack)
        self._format = "npy" if stack.origin.source_format == "npy" else "tiff"  # of the rank-k stacks
        self._stack_suffix = STACK_SUFFIXES[self._format]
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

    def _rank_bytes(self, rank: int, format: str) -> bytes:
        return content_bytes(lambda file: write_stack(file, self.stack(rank), self._format))

    def view(self, long_side: int, crop: tuple[slice, slice]) -> View:
        """Of the middle frame, and always of the sweep's own crop."""
        middle = len(self._samples) // 2
        return lambda rank: self._shown(middle, self._cropped(rank)[middle], long_side)

    def _draw(self, name: str, title: str | None) -> "Figure":
        if name != "components":
            return super()._draw(name, title)
        from imgsvd.rank_sweep.report.images import MOST_WITH_VECTORS, draw_components

        images = self._component_images(MOST_WITH_VECTORS)
        vectors = self.u[:, : len(images)].T.reshape(len(images), len(self._samples), -1)
        return draw_components(self.findings, images, vectors, title)

    def _draw_grid(self, title: str | None) -> "Figure":
        """A row for each of a few frames, and one for the first components."""
        from imgsvd.figures.grid import ROW_TILE_SIDE, Tile, TileRow, draw_rows
        from imgsvd.rank_sweep.report.images import MOST_IN_A_ROW, component_tiles

        count, findings = len(self._samples), self.findings
        numbers = sorted({(2 * part + 1) * count // (2 * _SHOWN_FRAMES) for part in range(_SHOWN_FRAMES)})
        copies = {row.rank: self._cropped(row.rank)[numbers] for row in findings.chosen_rows(MOST_IN_A_ROW)}
        rows = []
        for index, number in enumerate(numbers):
            frame = self._cropped()[number]
            tiles = [Tile(self._shown(number, frame, ROW_TILE_SIDE), "Original", "")]
            for rank, copy in copies.items():
                quality = findings.quality(errors(frame, copy[index], self._cropped_holes[number]).rmse)
                tiles.append(Tile(self._shown(number, copy[index], ROW_TILE_SIDE), findings.rank_label(rank), quality))
            rows.append(TileRow(f"Frame {self.original.names[number]}", tiles))
        components, _ = component_tiles(findings, self._component_images(len(copies) + 1))
        subtitle = " · ".join([self._kind, "captions: the error of what is shown", *self._remarks])
        return draw_rows([*rows, TileRow("The first components", components)], title, subtitle)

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
