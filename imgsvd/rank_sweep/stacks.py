"""The sweep of a stack."""

import io
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from imgsvd.figures.components import component_pixels, legible
from imgsvd.figures.grid import Tile
from imgsvd.figures.rows import LONG_SIDE, MOST_COLUMNS, TileRow, draw_rows
from imgsvd.figures.screen import fitted, for_screen, stretched
from imgsvd.files.stacks.writing import write_stack
from imgsvd.model.metrics import bulk_levels, errors
from imgsvd.model.picture import Picture
from imgsvd.model.stack import Stack, with_channels
from imgsvd.rank_sweep.figures.components import MOST_WITH_VECTORS, draw_components_with_vectors
from imgsvd.rank_sweep.projection import component_images, projected
from imgsvd.rank_sweep.result import Crop, Sweep, View
from imgsvd.rank_sweep.row import Row
from imgsvd.rank_sweep.stack_trial import StackTrial

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN_FRAMES = 3
_HOLE_COLOUR = np.array([190, 220, 245], np.uint8)


class StackSweep(Sweep):
    """A `Sweep` of a stack.

    Example:
        >>> import imgsvd
        >>> imgsvd.sweep(imgsvd.Stack(np.ones((5, 8, 9), np.uint16)), 1).stack(1).pixels.shape
        (5, 8, 9)
    """

    _trial: StackTrial

    @property
    def original(self) -> Stack:
        """The stack as it was approximated, without its free text or its place on Earth."""
        return self._trial.stack

    @property
    def u(self) -> np.ndarray:
        """The left singular vectors, a column each: the weight of a component in each frame and colour."""
        return np.asarray(self._trial.vectors)

    def stack(self, rank: int) -> Stack:
        """The rank-k stack, for any rank up to the sweep's highest."""
        self._check_rank(rank)
        return self._trial.stack_at(rank)

    @property
    def components(self) -> "Figure":
        """The first components as images, each with its vector across the frames."""
        return self.figure("components")

    def _drawings(self) -> dict[str, Callable[[str | None], "Figure"]]:
        return {**super()._drawings(), "components": self._draw_components}

    def _draw_grid(self, title: str | None) -> "Figure":
        count = len(self.original.pixels)
        numbers = sorted({(2 * part + 1) * count // (2 * _SHOWN_FRAMES) for part in range(_SHOWN_FRAMES)})
        chosen = self.findings.chosen_rows(MOST_COLUMNS - 1)
        versions = [self._cropped[numbers], *(self._cropped_at(row.rank)[numbers] for row in chosen)]
        rows = [
            TileRow(f"Frame {self.original.names[number]}", self._frame_tiles(number, frames, chosen))
            for number, *frames in zip(numbers, *versions, strict=True)
        ]
        components, _ = self._component_tiles(len(chosen) + 1)
        remarks = [self.findings.kind, "captions: the error of what is shown"]
        if self.findings.deep:
            remarks.append("each frame is shown over its own range")
        if self._trial.holes is not None:
            remarks.append("holes are blue")
        return draw_rows([*rows, TileRow("The first components", components)], title, " · ".join(remarks))

    def _draw_components(self, title: str | None) -> "Figure":
        tiles, how_to_read = self._component_tiles(MOST_WITH_VECTORS)
        vectors = self.u[:, : len(tiles)].T.reshape(len(tiles), len(self.original.pixels), -1)
        return draw_components_with_vectors(tiles, vectors, title, how_to_read)

    def _view(self, long_side: int, crop: Crop) -> View:
        middle = len(self.original.pixels) // 2
        return lambda rank: self._shown(middle, (self._cropped_at(rank) if rank else self._cropped)[middle], long_side)

    def _shown(self, number: int, version: np.ndarray, long_side: int) -> np.ndarray:
        """The crop of a frame at some rank, on the same scale of grays as the original's."""
        original, holes = self._cropped[number], self._holes[number]
        if version.dtype == np.uint8 and not holes.any():
            return for_screen(Picture(version, self.original.metadata), long_side, None)
        levels = (0, 255) if version.dtype == np.uint8 or holes.all() else bulk_levels(original[~holes][None])
        return fitted(_with_holes(stretched(version, levels), holes), long_side)

    def _frame_tiles(self, number: int, versions: Sequence[np.ndarray], rows: Sequence[Row]) -> list[Tile]:
        """A frame has no file of its own, so its captions give no size."""
        tiles = [Tile(self._shown(number, versions[0], LONG_SIDE), "Original", "")]
        for row, frame in zip(rows, versions[1:], strict=True):
            quality = self.findings.quality(errors(versions[0], frame, self._holes[number]).rmse)
            tiles.append(Tile(self._shown(number, frame, LONG_SIDE), self.findings.rank_label(row.rank), quality))
        return tiles

    def _component_tiles(self, most: int) -> tuple[list[Tile], str]:
        """The first rows of Vᵀ that have any strength, over the crop, and how to read them."""
        values = self.singular_values[0]
        count = max(1, min(most, self.u.shape[1], np.count_nonzero(values)))
        images = component_images(self._cropped, self.u[:, :count], values[:count])
        is_valid = ~np.asarray(with_channels(self._holes).all(axis=(0, 3)))
        is_valid |= not is_valid.any()
        shown, how_to_read = legible(images[:, is_valid], [f"component {n}" for n in range(1, count + 1)])
        pixels = np.zeros(images.shape, np.uint8)
        pixels[:, is_valid] = [component_pixels(each) for each in shown]
        shares = values[:count] ** 2 / (self.findings.spectrum.tails[0] or 1)
        return [
            Tile(fitted(_with_holes(image, ~is_valid), LONG_SIDE), f"Component {n}", f"{100 * share:.3g}% of Σσ²")
            for n, (image, share) in enumerate(zip(pixels, shares, strict=True), 1)
        ], how_to_read

    def _rank_bytes(self, rank: int, format: str) -> bytes:
        file = io.BytesIO()
        write_stack(file, self.stack(rank), self._trial.format)
        return file.getvalue()

    def _squared_errors(self, rank: int) -> np.ndarray:
        frames, copies, holes = map(with_channels, (self._cropped, self._cropped_at(rank), self._holes))
        squares = np.zeros(frames.shape[1:3])
        for frame, copy, missing in zip(frames, copies, holes, strict=True):
            squares += np.square(np.subtract(frame, copy, dtype=np.float64)).sum(axis=2, where=~missing)
        return np.asarray(squares / (holes.shape[0] * holes.shape[3] - holes.sum(axis=(0, 3))).clip(1))

    def _cropped_at(self, rank: int) -> np.ndarray:
        return projected(self._cropped, self.u[:, :rank])[0]

    @property
    def _cropped(self) -> np.ndarray:
        return self._trial.samples[:, *self._crop]

    @property
    def _holes(self) -> np.ndarray:
        holes = self._trial.holes
        return np.broadcast_to(False, self._cropped.shape) if holes is None else holes[:, *self._crop]


def _with_holes(pixels: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """The pixels, with a colour that no gray has where there is a hole."""
    if not holes.any():
        return pixels
    return np.where(np.atleast_3d(holes).any(axis=2, keepdims=True), _HOLE_COLOUR, np.atleast_3d(pixels))
