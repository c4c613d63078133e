"""The sweep of a stack: one matrix, with a row for each frame and colour and a column for each pixel."""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from imgsvd.codec.stack.matrix import with_channels
from imgsvd.codec.stack.rank import matrix_shape
from imgsvd.codec.target import Target
from imgsvd.errors import UsageError
from imgsvd.figures.components import MOST_COMPONENTS, component_pixels, draw_components, legible
from imgsvd.figures.grid import Tile
from imgsvd.figures.rows import LONG_SIDE, MOST_COLUMNS, TileRow, draw_rows
from imgsvd.figures.screen import fitted, for_screen, stretched
from imgsvd.files.stacks.origin import stack_format
from imgsvd.files.stacks.writing import write_stack
from imgsvd.linalg.rank import Rank, count_numbers, resolve_ranks
from imgsvd.metrics import bulk_levels, largest_error, mse, psnr_from_mse, ssim
from imgsvd.picture import Picture
from imgsvd.rank_sweep.findings import Findings, OriginalFile
from imgsvd.rank_sweep.folder import STACK_SUFFIXES, Outputs
from imgsvd.rank_sweep.projection import component_images, decompose_with_spectrum, projected
from imgsvd.rank_sweep.request import Request
from imgsvd.rank_sweep.result import Sweep
from imgsvd.rank_sweep.row import Row
from imgsvd.stack import Stack, stack_peak
from imgsvd.subjects.stack import StackSubject

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN_FRAMES = 3


@dataclass(frozen=True, eq=False, repr=False)
class StackSweep(Sweep):
    """A `Sweep` of a stack.

    Args:
        u: The left singular vectors, N·C × k: the weight of each component in each frame and colour.
        original: The stack as it was approximated, without its free text or its place on Earth.

    Example:
        >>> import imgsvd
        >>> imgsvd.sweep(imgsvd.Stack(np.ones((5, 8, 9), np.uint16)), 1).stack(1).pixels.shape
        (5, 8, 9)
    """

    u: np.ndarray
    original: Stack

    def stack(self, rank: int) -> Stack:
        """The rank-k stack, for any rank up to the sweep's highest."""
        self._check_rank(rank)
        return replace(self.original, pixels=projected(self.original.pixels, self.u[:, :rank])[0], notices=())

    @property
    def components(self) -> "Figure":
        """The first components as images."""
        return self.figure("components")

    def animation(self) -> bytes:
        raise UsageError("the animation is for pictures; a stack has none")

    def tiles(self, most_ranks: int, long_side: int) -> list[Tile]:
        rows = self.findings.chosen_rows(most_ranks)
        (versions,) = self._versions([len(self.original.pixels) // 2], rows)
        original, *ranks = self._shown(versions, long_side)
        return self._captioned(original, zip(rows, ranks, strict=True))

    def _drawings(self) -> dict[str, Callable[[str | None], "Figure"]]:
        return {"grid": self._draw_grid, **super()._drawings(), "components": self._draw_components}

    def _draw_grid(self, title: str | None) -> "Figure":
        count = len(self.original.pixels)
        numbers = sorted({(2 * part + 1) * count // (2 * _SHOWN_FRAMES) for part in range(_SHOWN_FRAMES)})
        chosen = self.findings.chosen_rows(MOST_COLUMNS - 1)
        rows = [
            TileRow(f"Frame {self.original.names[number]}", self._frame_tiles(versions, chosen))
            for number, versions in zip(numbers, self._versions(numbers, chosen), strict=True)
        ]
        images, captions, _ = self._component_images(len(chosen) + 1)
        shown = [fitted(component_pixels(image), LONG_SIDE) for image in images]
        tiles = [Tile(pixels, *caption) for pixels, caption in zip(shown, captions, strict=True)]
        remarks = [self.findings.kind, "captions: the error of what is shown"]
        if self.findings.deep:
            remarks.append("each frame is shown over its own range")
        return draw_rows([*rows, TileRow("The first components", tiles)], title, " · ".join(remarks))

    def _draw_components(self, title: str | None) -> "Figure":
        images, captions, how_to_read = self._component_images(MOST_COMPONENTS)
        return draw_components(images, captions, title, how_to_read)

    def _versions(self, numbers: list[int], rows: Sequence[Row]) -> np.ndarray:
        """For each of these frames, its crop in the original and then at each row's rank."""
        ranks = [projected(self._cropped, self.u[:, : row.rank])[0][numbers] for row in rows]
        return np.stack([self._cropped[numbers], *ranks], axis=1)

    def _shown(self, versions: np.ndarray, long_side: int) -> list[np.ndarray]:
        if self.findings.deep:
            levels = bulk_levels(versions[0])
            return [fitted(stretched(frame, levels), long_side) for frame in versions]
        return [for_screen(Picture(frame, self.original.metadata), long_side, None) for frame in versions]

    def _frame_tiles(self, versions: np.ndarray, rows: Sequence[Row]) -> list[Tile]:
        """A frame has no file of its own, so its captions give no size."""
        original, *ranks = self._shown(versions, LONG_SIDE)
        tiles = [Tile(original, "Original", "")]
        for row, frame, pixels in zip(rows, versions[1:], ranks, strict=True):
            rmse = math.sqrt(mse(versions[0], frame))
            tiles.append(Tile(pixels, self.findings.rank_label(row.rank), self.findings.quality(rmse)))
        return tiles

    def _component_images(self, most: int) -> tuple[list[np.ndarray], list[tuple[str, str]], str]:
        """The first rows of Vᵀ that have any strength, over the crop; their captions; and how to read them."""
        values = self.singular_values[0]
        count = max(1, min(most, self.u.shape[1], np.count_nonzero(values)))
        images = component_images(self._cropped, self.u[:, :count], values[:count])
        shown, how_to_read = legible(images, [f"component {n}" for n in range(1, count + 1)])
        shares = values[:count] ** 2 / (self.findings.spectrum.tails[0] or 1)
        captions = [(f"Component {n}", f"{100 * share:.3g}% of Σσ²") for n, share in enumerate(shares, 1)]
        return shown, captions, how_to_read

    def _rank_bytes(self, rank: int, format: str) -> bytes:
        file = io.BytesIO()
        write_stack(file, self.stack(rank), self._stack_format)
        return file.getvalue()

    def _checked_suffix(self, outputs: Outputs) -> str:
        outputs.check_for_stack()
        return STACK_SUFFIXES[self._stack_format]

    def _squared_errors(self, rank: int) -> np.ndarray:
        frames = with_channels(self._cropped)
        squares = np.zeros(frames.shape[1:3])
        for frame, copy in zip(frames, projected(frames, self.u[:, :rank])[0], strict=True):
            squares += np.square(np.subtract(frame, copy, dtype=np.float64)).mean(axis=2)
        return squares / len(frames)

    @property
    def _cropped(self) -> np.ndarray:
        return self.original.pixels[:, *self._crop]

    @property
    def _shown_size(self) -> tuple[int, int]:
        return self._cropped.shape[2], self._cropped.shape[1]

    @property
    def _facts(self) -> dict[str, Any]:
        shape = zip(("frames", "height", "width", "channels"), with_channels(self.original.pixels).shape, strict=True)
        return {"input_bytes": self.original.file_bytes, **dict(shape)}

    @property
    def _stack_format(self) -> str:
        return written_format(self.original)


def written_format(stack: Stack) -> str:
    """The format of the rank-k stacks."""
    return "npy" if stack_format(stack.origin) == "npy" else "tiff"


def fitted_ranks(ranks: Iterable[Rank], stack: Stack) -> tuple[list[int], list[str]]:
    return resolve_ranks(ranks, matrix_shape(stack.pixels))


def sweep_stack(source: Stack, request: Request) -> StackSweep:
    """Decompose a stack, and compress and measure each rank. The codec spreads each over the cores."""
    subject = StackSubject(source).prepared(strip=True)
    original = subject.image
    pixels = original.pixels
    request.progress(0, len(request.ranks) + 1, "Decomposing")
    u, spectrum, energy_ranks = request.decomposed(partial(decompose_with_spectrum, pixels))
    ranks = sorted({*request.ranks, *energy_ranks.values()})
    data_range = request.data_range or stack_peak(pixels)

    def measure(rank: int) -> tuple[Row, bytes]:
        data = subject.encode(Target(rank=rank), decomposition=u)
        copies, residual = projected(pixels, u[:, :rank])
        lost = residual / spectrum.tails[0] if spectrum.tails[rank] else 0.0
        squares, largest, similarity = np.transpose(
            [_compare(*pair, data_range) for pair in zip(pixels, copies, strict=True)]
        )
        numbers = count_numbers(rank, *matrix_shape(pixels))
        row = Row(
            rank=rank,
            numbers=numbers,
            isvd_bytes=len(data),
            isvd_psnr=psnr_from_mse(subject.measure(data).rmse ** 2, data_range),
            jpeg_bytes=None,
            psnr=psnr_from_mse(squares.mean(), data_range),
            ssim=float(similarity.mean()),
            relative_error=math.sqrt(lost),
            energy=float(1 - lost),
            ratio=pixels.size / numbers,
            rmse=math.sqrt(squares.mean()),
            max_error=float(largest.max()) if pixels.dtype.kind == "f" else int(largest.max()),
        )
        return row, data

    results = request.measured(ranks, map(measure, ranks))
    count, height, width = pixels.shape[:3]
    findings = Findings(
        name=request.name,
        kind=f"{count} frames of {width}×{height} {pixels.dtype.name} {'gray' if pixels.ndim == 3 else 'colour'}",
        channels=("stack",),
        rows=[row for row, _ in results],
        spectrum=spectrum,
        energy_ranks=energy_ranks,
        original=OriginalFile(source.file_bytes) if source.file_bytes else OriginalFile(pixels.nbytes, " raw"),
        deep=pixels.itemsize > 1,
        peak=data_range,
    )
    return StackSweep(findings, {row.rank: data for row, data in results}, source.notices, request.zoom, u, original)


def _compare(frame: np.ndarray, copy: np.ndarray, data_range: float) -> tuple[float, float, float]:
    """The mean squared error, the largest error, and SSIM."""
    return mse(frame, copy), largest_error(frame, copy), ssim(frame, copy, data_range)
