"""What a sweep found, and its ways out: figures, a folder of files, or a notebook cell."""

import base64
import html
import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from imgsvd.errors import UsageError
from imgsvd.figures.grid import Tile, draw_grid, plan_grid
from imgsvd.figures.screen import Levels, for_screen, narrow_levels
from imgsvd.figures.style import figure_bytes, printable, size_label
from imgsvd.files.atomic import Content, write_files
from imgsvd.files.images.colour import over_white, reduced, to_8_bits
from imgsvd.files.images.export import check_format, image_bytes, write_image
from imgsvd.files.spreadsheet import csv_bytes
from imgsvd.linalg.approximation import rebuild
from imgsvd.linalg.energy import tail_energies
from imgsvd.linalg.svd import Factors
from imgsvd.picture import Picture, join_alpha, split_alpha
from imgsvd.rank_sweep.animation import animation_bytes
from imgsvd.rank_sweep.chart import draw_chart
from imgsvd.rank_sweep.comparison import compare_codecs
from imgsvd.rank_sweep.folder import (
    ANIMATION,
    CHART,
    GRID,
    PICTURE_FORMATS,
    REPORT,
    Row,
    check_folder,
    earlier_files,
    rank_path,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Progress = Callable[[int, int, str], object]  # steps done, steps in all, and what comes next
Zoom = tuple[int, int, int, int]  # x, y, width, height

JPEG_QUALITY = 75
CURVE_RANKS = 10  # the chart's error curve goes at least this far, so that it is a curve even for k = 1
_MOST_TILES = 46
_MOST_COMPARED_PIXELS = 400_000  # a Kodak photo is just within it
_LONGEST_COMPARED_SIDE = 8192


def silent(done: int, total: int, label: str) -> None:
    """Show no progress."""


def rank_picture(original: Picture, factors: Sequence[Factors], rank: int) -> Picture:
    """The rank-k picture, with the original's alpha and colour profile."""
    colour = rebuild(factors, rank, original.pixels.dtype)
    return Picture(join_alpha(colour, split_alpha(original.pixels)[1]), original.metadata)


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The result of `imgsvd.sweep`. Pictures are rebuilt when needed, so many ranks take no more memory than one."""

    rows: list[Row]  # in rising order of rank
    files: dict[int, bytes]  # each rank's .isvd file
    factors: list[Factors]  # of each colour channel
    original: Picture  # as it was approximated: gray if that was asked for, and without EXIF or XMP
    made_gray: bool
    energy_rank: int | None  # the rank that `energy` chose
    notices: tuple[str, ...]
    name: str | None
    zoom: Zoom | None

    def picture(self, rank: int) -> Picture:
        """The rank-k picture, for any rank up to the sweep's highest."""
        if rank not in range(1, self.rows[-1].rank + 1):
            raise UsageError(f"this sweep has the ranks from 1 to {self.rows[-1].rank}, not {rank!r}")
        return rank_picture(self.original, self.factors, rank)

    @cached_property
    def grid(self) -> "Figure":
        """The original and each rank side by side, as a Matplotlib figure."""
        height, width = self.original.pixels.shape[:2]
        x, y, crop_width, crop_height = self.zoom or (0, 0, width, height)
        picks = np.unique(np.linspace(0, len(self.rows) - 1, _MOST_TILES).round().astype(int))
        layout = plan_grid(len(picks) + (2 if self.zoom else 1), crop_width, crop_height)

        def cropped(picture: Picture) -> np.ndarray:
            crop = replace(picture, pixels=picture.pixels[y : y + crop_height, x : x + crop_width])
            return for_screen(crop, layout.long_side, self._levels)

        original_label, original_bytes = self._original_file
        tiles = [Tile(cropped(self.original), "Original", f"{size_label(original_bytes)}{original_label}")]
        for row in (self.rows[pick] for pick in picks):
            quality = "exact" if math.isinf(row.psnr) else f"{row.psnr:.1f} dB"
            detail = f"{size_label(row.isvd_bytes)} · {quality}"
            tiles.append(Tile(cropped(self.picture(row.rank)), f"k = {row.rank}", detail))

        remarks = [f"captions: .isvd file size and PSNR{' of the whole' if self.zoom else ''}"]
        if self.zoom:
            whole = for_screen(self.original, layout.long_side, self._levels)
            mark = (x / width, y / height, crop_width / width, crop_height / height)
            tiles.insert(0, Tile(whole, "Zoom", f"{crop_width}×{crop_height} at {x}, {y}", mark))
        if self._levels:
            remarks.append("shown from level {} to {}".format(*self._levels))
        if len(picks) < len(self.rows):
            remarks.append(f"{len(picks)} of the {len(self.rows)} ranks")
        return draw_grid(tiles, layout, self._title("Rank-k approximations"), " · ".join([self._kind, *remarks]))

    @cached_property
    def chart(self) -> "Figure":
        """Size and error against rank, and PSNR against bytes for three codecs, as a Matplotlib figure."""
        tails = tail_energies(self.original.pixels, self.factors)
        last = max(self.rows[-1].rank, CURVE_RANKS)
        original_label, original_bytes = self._original_file
        compared, note = self._copy_to_compare()
        return draw_chart(
            self.rows,
            original=(f"Original{original_label}", original_bytes),
            predicted_errors=np.sqrt(tails[1 : last + 1] / (tails[0] or 1)),
            curves=compare_codecs(compared),
            curves_note=note,
            title=self._title("Size and error"),
            subtitle=f"{self._kind} · every size is the length of a real file",
        )

    def animation(self) -> bytes:
        """A GIF of the picture sharpening, from rank 1 to the sweep's highest."""
        return animation_bytes(self.original, self.factors, self.rows[-1].rank, self._levels)

    def save(
        self,
        folder: str | PathLike[str],
        *,
        format: str = "png",
        animate: bool = False,
        force: bool = False,
        inputs: Iterable[Path] = (),
        progress: Progress = silent,
    ) -> list[Path]:
        """Write all of the sweep's files or none of them, and give their paths.

        `force` replaces files, and removes those of the ranks that an earlier report lists, but never `inputs`.
        """
        if format not in PICTURE_FORMATS:
            raise UsageError(f"the format is one of {', '.join(PICTURE_FORMATS)}, not {format!r}")
        folder, inputs = Path(folder), list(inputs)
        height, width = self.original.pixels.shape[:2]
        check_format(width, height, format)
        check_folder(folder, self.files, format, animate=animate, force=force, inputs=inputs)

        drawings = {GRID: lambda: figure_bytes(self.grid), CHART: lambda: figure_bytes(self.chart)}
        if animate:
            drawings[ANIMATION] = self.animation
        done, total = count(), len(self.files) + len(drawings)

        def write_drawing(name: str, drawing: Future[bytes], file: BinaryIO) -> None:
            progress(next(done), total, f"Drawing {name}")
            file.write(drawing.result())

        def write_picture(rank: int, file: BinaryIO) -> None:
            progress(next(done), total, f"Writing rank {rank}")
            write_image(file, self.picture(rank), format, quality=JPEG_QUALITY if format == "jpg" else None)

        contents: dict[Path, Content] = {}
        for rank, data in self.files.items():
            contents[rank_path(folder, rank, format)] = partial(write_picture, rank)
            contents[rank_path(folder, rank, "isvd")] = data
        stale = earlier_files(folder, inputs) if force else []
        # The figures are drawn while the pictures are written, by one thread since Matplotlib's style is global.
        with ThreadPoolExecutor(1) as pool:
            for name, draw in drawings.items():
                contents[folder / name] = partial(write_drawing, name, pool.submit(draw))
            contents[folder / REPORT] = csv_bytes(Row._fields, self.rows)
            return list(write_files(contents, remove=stale))

    def __repr__(self) -> str:
        return f"<Sweep of {self._kind} at ranks {', '.join(map(str, self.files))}>"

    def _repr_html_(self) -> str:
        """What a notebook shows: the notices, both figures and the rows."""
        parts = [f"<p>Note: {html.escape(printable(notice))}</p>" for notice in self.notices]
        for description, figure in (("The picture at each rank", self.grid), ("Size and error", self.chart)):
            source = f"data:image/png;base64,{base64.b64encode(figure_bytes(figure)).decode()}"
            parts.append(f'<p><img alt="{description}" style="max-width: 100%" src="{source}"></p>')
        parts.append(f"<table><tr>{''.join(f'<th>{column}</th>' for column in Row._fields)}</tr>")
        for row in self.rows:
            cells = (f"{cell:.5g}" if isinstance(cell, float) else cell or "" for cell in row)
            parts.append(f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>")
        return "\n".join([*parts, "</table>"])

    def _title(self, subject: str) -> str:
        return f"{subject} of {self.name}" if self.name else subject

    @property
    def _kind(self) -> str:
        colour, alpha = split_alpha(self.original.pixels)
        height, width, channels = colour.shape
        depth = "16-bit " if colour.dtype == np.uint16 else ""
        return (
            f"{width}×{height} {depth}{'gray' if channels == 1 else 'colour'}{'' if alpha is None else ' with alpha'}"
        )

    @cached_property
    def _levels(self) -> Levels | None:
        return narrow_levels(self.original.pixels)

    @cached_property
    def _original_file(self) -> tuple[str, int]:
        """What to say of the original's size, and that size. A bare array has no file, so it is given one."""
        if self.original.file_bytes is None:
            return " as PNG", len(image_bytes(self.original, "png"))
        return " in colour" if self.made_gray else "", self.original.file_bytes

    def _copy_to_compare(self) -> tuple[np.ndarray, str | None]:
        """Pixels that JPEG holds and that are quick to encode many times, and a label if they are not the original."""
        pixels = self.original.pixels
        height, width = pixels.shape[:2]
        scale = min(1, math.sqrt(_MOST_COMPARED_PIXELS / (height * width)))
        long_side = min(round(max(height, width) * scale), _LONGEST_COMPARED_SIDE)
        if self._levels:
            copy = for_screen(self.original, long_side, self._levels)
        else:
            copy = over_white(to_8_bits(reduced(self.original, long_side).pixels))
        if copy.shape[:2] != (height, width):
            return copy, f"all on a copy reduced to {copy.shape[1]}×{copy.shape[0]}"
        if copy.dtype != pixels.dtype:
            return copy, "all on an 8-bit copy"
        return copy, None if copy.shape == pixels.shape else "all on a copy laid over white"
