"""What a sweep found, and its ways out: figures, a folder of files, or a notebook cell."""

import base64
import html
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from imgsvd.errors import UsageError
from imgsvd.figures.grid import Tile, draw_grid, plan_grid
from imgsvd.figures.style import figure_bytes, printable, size_label
from imgsvd.files.atomic import Content, check_outputs, write_files
from imgsvd.rank_sweep.figures.chart import draw_chart
from imgsvd.rank_sweep.figures.residuals import draw_residuals, residual_map
from imgsvd.rank_sweep.figures.spectrum import draw_spectrum
from imgsvd.rank_sweep.findings import Findings, three_digits
from imgsvd.rank_sweep.folder import ANIMATION, CURVE, SINGULAR_VALUES, USUAL_FIGURES, Outputs, earlier_files, rank_path
from imgsvd.rank_sweep.request import Goal, Progress, silent
from imgsvd.rank_sweep.row import Row
from imgsvd.rank_sweep.tables import curve_csv, html_table, report_files, singular_values_csv
from imgsvd.rank_sweep.trial import Trial

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Crop = tuple[slice, slice]  # rows and columns
View = Callable[[int | None], np.ndarray]  # gives a rank, or the original for None, as a figure shows it
WHOLE = slice(None), slice(None)
MOST_TILES = 46
SUBJECTS = {
    "grid": "Rank-k approximations",
    "chart": "Size and error",
    "spectrum": "Singular values",
    "residuals": "Residuals",
    "codecs": "Codec comparison",
    "components": "First components",
}


class Sweep(ABC):
    """The result of `imgsvd.sweep`. Approximations are rebuilt when needed, so many ranks take little memory.

    Args:
        trial: What was decomposed.
        findings: What was measured.
        files: The bytes of each rank's .isvd file.

    Example:
        >>> import imgsvd
        >>> result = imgsvd.sweep(imgsvd.load("sample_images/tartan.png"), [1, 2])
        >>> result.rows[1].psnr, result.singular_values[0, 2].item()
        (inf, 0.0)
    """

    def __init__(self, trial: Trial, findings: Findings, files: dict[int, bytes]) -> None:
        self._trial, self.findings, self.files = trial, findings, files
        self.notices = tuple(trial.notices)  # what was changed or left out
        self.zoom = trial.request.zoom
        self._figures: dict[tuple[str, bool], Figure] = {}

    @property
    def rows(self) -> list[Row]:
        """The report, in rising order of rank."""
        return self.findings.rows

    @property
    def singular_values(self) -> np.ndarray:
        """A row for each colour channel, or one row for a stack."""
        return self.findings.spectrum.values

    @property
    def energy_ranks(self) -> dict[float, int]:
        """The rank that each share of the energy chose."""
        return {goal.value: rank for goal, rank in self.findings.chosen.items() if goal.kind == "energy"}

    @property
    def chosen_ranks(self) -> dict[Goal, int]:
        """The rank that each goal chose, under keys such as ("psnr", 30)."""
        return self.findings.chosen

    @property
    def energy_rank(self) -> int | None:
        """The rank that the last share chose."""
        return next(reversed(self.energy_ranks.values()), None)

    @property
    def grid(self) -> "Figure":
        """The original and each rank side by side."""
        return self.figure("grid")

    @property
    def chart(self) -> "Figure":
        """The textbook's count, the size and the error against rank."""
        return self.figure("chart")

    @property
    def spectrum(self) -> "Figure":
        """The singular values, and the energy that each rank keeps."""
        return self.figure("spectrum")

    @property
    def residuals(self) -> "Figure":
        """What each rank leaves out, on one colour scale."""
        return self.figure("residuals")

    def figure(self, name: str, *, titles: bool = True) -> "Figure":
        """A Matplotlib figure, by the name of its file. It is drawn once, so `save` writes any changes made to it."""
        drawings = self._drawings()
        if name not in drawings:
            raise UsageError(f"this sweep's figures are {', '.join(drawings)}, not {name!r}")
        if (name, titles) not in self._figures:
            self._figures[name, titles] = drawings[name](self.findings.title(SUBJECTS[name]) if titles else None)
        return self._figures[name, titles]

    def save(
        self,
        folder: str | PathLike[str],
        *,
        format: str = "png",
        figure_formats: Sequence[str] | str = ("png",),
        titles: bool = True,
        residuals: bool = False,
        codecs: bool = False,
        animate: bool = False,
        force: bool = False,
        inputs: Iterable[Path] = (),
        progress: Progress = silent,
    ) -> list[Path]:
        """Write all of the sweep's files or none of them.

        Args:
            folder: It is made if need be.
            format: Of the rank-k pictures: "png", "jpg" or "webp".
            figure_formats: Any of "png", "pdf" and "svg".
            titles: Whether the figures have their headings. A report that has captions needs none.
            residuals: Add the figure of what each rank leaves out.
            codecs: Add the comparison with JPEG and the photo codec.
            animate: Add a GIF of the picture sharpening.
            force: Replace files, and remove those of the ranks that an earlier report lists.
            inputs: Files that are never replaced or removed. No output is more open than they are.
            progress: Called with the steps done, the steps in all, and what comes next.

        Returns:
            The paths that were written.
        """
        formats = figure_formats.split(",") if isinstance(figure_formats, str) else figure_formats
        outputs = Outputs(format, list(dict.fromkeys(formats)), titles, residuals, codecs, animate)
        folder, inputs = Path(folder), list(inputs)
        suffix = self._trial.suffix(outputs)
        check_outputs(self._trial.paths(folder, outputs, list(self.files)), inputs=inputs, force=force)

        drawings: dict[str, Callable[[], bytes]] = {
            f"{name}.{figure_format}": partial(self._figure_bytes, name, titles, figure_format)
            for name in outputs.figures(components="components" in self._drawings())
            for figure_format in outputs.figure_formats
        }
        if animate:
            drawings[ANIMATION] = self.animation
        done, total = count(), len(self.files) + len(drawings)

        def write(label: str, made: Callable[[], bytes], file: BinaryIO) -> None:
            progress(next(done), total, label)
            file.write(made())

        # The figures are drawn while the ranks are packed, by one thread since Matplotlib's style is global.
        packed = self._trial.each(partial(self._rank_bytes, format=format), list(self.files))
        with ThreadPoolExecutor(1) as pool, closing(packed):
            contents: dict[Path, Content] = {}
            for rank, data in self.files.items():
                contents[rank_path(folder, rank, suffix)] = partial(write, f"Writing rank {rank}", packed.__next__)
                contents[rank_path(folder, rank, "isvd")] = data
            for name, draw in drawings.items():
                contents[folder / name] = partial(write, f"Drawing {name}", pool.submit(draw).result)
            contents[folder / SINGULAR_VALUES] = singular_values_csv(self.findings)
            contents[folder / CURVE] = curve_csv(self.findings)
            contents |= {folder / name: table for name, table in report_files([self.findings]).items()}
            stale = earlier_files(folder, inputs) if force else []
            return list(write_files(contents, inputs=inputs, force=force, remove=stale))

    def animation(self) -> bytes:
        """A GIF of the picture sharpening, from rank 1 to the sweep's highest."""
        raise UsageError(f"the animation is for pictures; a {self._trial.noun} has none")

    def tiles(self, most_ranks: int, long_side: int) -> list[Tile]:
        """The original and some ranks, small, and captioned with the size of their files and their quality."""
        findings, view = self.findings, self._view(long_side, self._crop)
        tiles = [Tile(view(None), "Original", f"{size_label(findings.original.size)}{findings.original.remark}")]
        for row in findings.chosen_rows(most_ranks):
            detail = f"{size_label(row.isvd_bytes)} · {findings.quality(row.rmse)}"
            tiles.append(Tile(view(row.rank), findings.rank_label(row.rank), detail))
        return tiles

    def format_notices(self, format: str) -> list[str]:
        """What saving the approximations in this format loses."""
        return []

    def summary(self) -> dict[str, Any]:
        """The results as plain values, as `imgsvd sweep --json` prints them."""
        return {
            **self._trial.facts,
            "energy_rank": self.energy_rank,
            "energy_ranks": [{"energy": share, "rank": rank} for share, rank in self.energy_ranks.items()],
            "chosen_ranks": [{goal.kind: goal.value, "rank": rank} for goal, rank in self.chosen_ranks.items()],
            "noise_rank": self.findings.noise.rank if self.findings.noise else None,
            "data_range": self.findings.peak,
            "ssim_range": self.findings.ssim_range,
            "rows": [row._asdict() for row in self.rows],
        }

    def __repr__(self) -> str:
        return f"<Sweep of {self.findings.kind} at ranks {', '.join(map(str, self.files))}>"

    def _repr_html_(self) -> str:
        """What a notebook shows: the notices, the figures and the rows."""
        parts = [f"<p>Note: {html.escape(printable(notice))}</p>" for notice in self.notices]
        for name in USUAL_FIGURES:
            source = f"data:image/png;base64,{base64.b64encode(figure_bytes(self.figure(name))).decode()}"
            parts.append(f'<p><img alt="{SUBJECTS[name]}" style="max-width: 100%" src="{source}"></p>')
        return "\n".join([*parts, html_table(self.findings)])

    def _drawings(self) -> dict[str, Callable[[str | None], "Figure"]]:
        """What draws each figure, given its title."""
        return {
            "grid": self._draw_grid,
            "chart": partial(draw_chart, [self.findings]),
            "spectrum": partial(draw_spectrum, [self.findings]),
            "residuals": self._draw_residuals,
        }

    def _figure_bytes(self, name: str, titles: bool, format: str) -> bytes:
        return figure_bytes(self.figure(name, titles=titles), format)

    def _draw_grid(self, title: str | None) -> "Figure":
        shown = min(len(self.rows), MOST_TILES)
        layout = plan_grid(shown + (2 if self.zoom else 1), *self._shown_size)
        tiles = self.tiles(MOST_TILES, layout.long_side)
        measure = "RMSE" if self.findings.deep else "PSNR"
        remarks = [self.findings.kind, f"captions: .isvd file size and {measure}{' of the whole' if self.zoom else ''}"]
        if self.zoom:
            width, height = self._trial.facts["width"], self._trial.facts["height"]
            x, y, crop_width, crop_height = self.zoom
            whole = self._view(layout.long_side, WHOLE)(None)
            mark = (x / width, y / height, crop_width / width, crop_height / height)
            tiles.insert(0, Tile(whole, "Zoom", f"{crop_width}×{crop_height} at {x}, {y}", mark))
        if self._levels:
            remarks.append("shown from level {:.5g} to {:.5g}".format(*self._levels))
        if shown < len(self.rows):
            remarks.append(f"{shown} of the {len(self.rows)} ranks")
        return draw_grid(tiles, layout, title, " · ".join(remarks))

    def _draw_residuals(self, title: str | None) -> "Figure":
        rows = self.findings.chosen_rows(MOST_TILES)
        layout = plan_grid(len(rows), *self._shown_size)
        maps = [residual_map(self._squared_errors(row.rank), layout) for row in rows]
        captions = [(self.findings.rank_label(row.rank), f"RMSE {three_digits(row.rmse)}") for row in rows]
        subtitle = f"{self.findings.kind} · each pixel's root mean square error"
        return draw_residuals(maps, captions, layout, title, subtitle)

    def _check_rank(self, rank: int) -> None:
        if rank not in range(1, self.rows[-1].rank + 1):
            raise UsageError(f"this sweep has the ranks from 1 to {self.rows[-1].rank}, not {rank!r}")

    @property
    def _crop(self) -> Crop:
        """The rows and columns that figures show."""
        if self.zoom is None:
            return WHOLE
        x, y, width, height = self.zoom
        return slice(y, y + height), slice(x, x + width)

    @property
    def _shown_size(self) -> tuple[int, int]:
        """The crop's width and height, in square pixels."""
        return (self.zoom[2], self.zoom[3]) if self.zoom else (self._trial.facts["width"], self._trial.facts["height"])

    @property
    def _levels(self) -> tuple[float, float] | None:
        """The values that the grid shows as black and white, if they are not the ends of the samples' type."""
        return None

    @abstractmethod
    def _view(self, long_side: int, crop: Crop) -> View: ...

    @abstractmethod
    def _rank_bytes(self, rank: int, format: str) -> bytes:
        """The rank-k approximation as an ordinary file."""

    @abstractmethod
    def _squared_errors(self, rank: int) -> np.ndarray:
        """For each pixel of the crop, the mean of its samples' squared errors."""
