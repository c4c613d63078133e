"""What all sweeps share: measuring each rank, and giving the results as figures, files or a notebook cell.

Matplotlib is imported only where it is used, so that `experiment.run` can load it during the SVD.
"""

import base64
import html
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from imgsvd.api.encode import encode_image
from imgsvd.api.measure import measure
from imgsvd.api.prepare import Image
from imgsvd.codec.target import Target
from imgsvd.errors import UsageError
from imgsvd.files.atomic import Content, check_outputs, write_files
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import Spectrum
from imgsvd.model.metrics import Errors, errors, psnr_from_mse, ssim
from imgsvd.parallel import side_by_side
from imgsvd.rank_sweep.folder import ANIMATION, CURVE, SINGULAR_VALUES, USUAL_FIGURES, Outputs, earlier_files, rank_path
from imgsvd.rank_sweep.report.findings import TITLES, Findings, Goal, NoiseFloor, OriginalFile, Row, View, evenly
from imgsvd.rank_sweep.request import Progress, Request, silent

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Sweep(ABC):
    """The result of `imgsvd.sweep`. Approximations are rebuilt when needed, so many ranks take little memory.

    Example:
        >>> import imgsvd
        >>> result = imgsvd.sweep(imgsvd.load("sample_images/tartan.png"), [1, 2])
        >>> result.rows[1].psnr, result.singular_values[0, 2].item()
        (inf, 0.0)
    """

    noun: str  # "picture", "stack" or "matrix"
    holes: np.ndarray | None = None  # true for the samples that count in no error
    _samples: np.ndarray  # what is decomposed
    _kind: str  # such as "768×512 colour"
    _channels: tuple[str, ...]  # what to call each matrix
    _facts: dict[str, Any]  # for `summary`
    _file: OriginalFile  # what a stack or a matrix came from
    _stack_suffix = "npy"  # and the suffix of its rank-k files
    _vectors: Any  # set by `decompose`, in the form that `encode_image` takes
    _figure_names: tuple[str, ...] = (*USUAL_FIGURES, "residuals")
    _rival, _most_rivals = "", 0  # another way to compress the image, and for how many of the ranks to try it

    def __init__(
        self, original: Image, size: tuple[int, int], scheme: Scheme, peak: float, value_range: float, request: Request
    ) -> None:
        request.check_zoom(*size)
        self.original, self._size, self.scheme, self.request = original, size, scheme, request
        self._shown_size = request.zoom[2:] if request.zoom else size  # of the crop, in square pixels
        self.ranks, notices = request.ranks_for(scheme)
        self.notices = (*original.notices, *notices)  # what was changed or left out
        self.peak = request.data_range or peak
        self._is_deep = original.pixels.itemsize > 1
        # Deep data seldom fills its type's range, and against that, every rank would have an SSIM of almost 1.
        self._ssim_range = request.data_range or (self._is_deep and value_range) or peak
        self._figures: dict[tuple[str, bool], Figure] = {}
        self.files: dict[int, bytes] = {}  # each rank's .isvd file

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
        if name not in self._figure_names:
            raise UsageError(f"this sweep's figures are {', '.join(self._figure_names)}, not {name!r}")
        if (name, titles) not in self._figures:
            title = f"{TITLES[name]} of {self.findings.name}" if self.findings.name else TITLES[name]
            self._figures[name, titles] = self._draw(name, title if titles else None)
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
        from imgsvd.figures.style import figure_bytes
        from imgsvd.rank_sweep.report.tables import curve_csv, report_files, singular_values_csv

        formats = figure_formats.split(",") if isinstance(figure_formats, str) else figure_formats
        outputs = Outputs(format, formats, titles, residuals, codecs, animate)
        folder, inputs = Path(folder), list(inputs)
        suffix = self._suffix(outputs)
        check_outputs(self.paths(folder, outputs), inputs=inputs, force=force)

        def drawn(name: str, format: str) -> bytes:
            return figure_bytes(self.figure(name, titles=titles), format)

        drawings: dict[str, Callable[[], bytes]] = {
            file: partial(drawn, *how) for file, how in outputs.figure_files(self._figure_names).items()
        }
        if animate:
            drawings[ANIMATION] = self.animation
        done, total = count(), len(self.files) + len(drawings)

        def write(label: str, made: Callable[[], bytes], file: BinaryIO) -> None:
            progress(next(done), total, label)
            file.write(made())

        # The figures are drawn while the ranks are written. One thread draws, since Matplotlib's style is global.
        packed = self._each(partial(self._rank_bytes, format=format), list(self.files))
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

    def paths(self, folder: Path, outputs: Outputs) -> list[Path]:
        """The files that `save` writes. The ranks that goals choose are among them only once they are known."""
        return outputs.paths(folder, self._figure_names, self.ranks, self._suffix(outputs))

    def animation(self) -> bytes:
        """A GIF of the picture sharpening, from rank 1 to the sweep's highest."""
        raise UsageError(f"the animation is for pictures; a {self.noun} has none")

    def losses(self, format: str) -> list[str]:
        """The notices of what is lost by reading the image, and by saving its ranks in this format."""
        return list(self.original.notices)

    def summary(self) -> dict[str, Any]:
        """The results as plain values, as `imgsvd sweep --json` prints them."""
        return {
            **self._facts,
            "norm": self.findings.norm,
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
        from imgsvd.figures.style import figure_bytes, printable
        from imgsvd.rank_sweep.report.tables import html_table

        parts = [f"<p>Note: {html.escape(printable(notice))}</p>" for notice in self.notices]
        for name in USUAL_FIGURES:
            source = f"data:image/png;base64,{base64.b64encode(figure_bytes(self.figure(name))).decode()}"
            parts.append(f'<p><img alt="{TITLES[name]}" style="max-width: 100%" src="{source}"></p>')
        return "\n".join([*parts, html_table(self.findings)])

    def measure_ranks(self, spectrum: Spectrum, chosen: dict[Goal, int], name: str | None, progress: Progress) -> None:
        """Compress and measure each rank, after `decompose`. This sets `files` and `findings`."""
        self.ranks = sorted({*self.ranks, *chosen.values()})
        with_rival, rows, rival_bytes = evenly(self.ranks, self._most_rivals), [], {}
        results = self._each(lambda rank: self._measure(rank, spectrum, rank in with_rival), self.ranks)
        with closing(results):
            for done, rank in enumerate(self.ranks, 1):
                progress(done, len(self.ranks) + 1, f"Measuring rank {rank}")
                row, self.files[rank], rival_size = next(results)
                rows.append(row)
                if rival_size:
                    rival_bytes[rank] = rival_size
        self.findings = Findings(
            name=name,
            kind=self._kind,
            channels=self._channels,
            rows=rows,
            spectrum=spectrum,
            chosen=chosen,
            original=self._original_file(),
            norm=self.request.norm,
            deep=self._is_deep,
            peak=self.peak,
            ssim_range=self._ssim_range,
            rival=self._rival,
            rival_bytes=rival_bytes,
            noise=self._noise_floor(spectrum),
            altered=self.original.altered,
        )

    def _measure(self, rank: int, spectrum: Spectrum, with_rival: bool) -> tuple[Row, bytes, int | None]:
        """The rank's row, its file, and the size of the rival's file."""
        target = Target(rank=rank, block=self.scheme.block, chroma_rank=self.scheme.chroma_rank)
        data = encode_image(self.original, target, decomposition=self._vectors)
        decoded_mse = measure(self.original, data).rmse ** 2
        copy, lost = self.at_rank(rank)
        found, numbers = self.errors(copy), self.scheme.numbers(rank)
        row = Row(
            rank=rank,
            numbers=numbers,
            isvd_bytes=len(data),
            isvd_psnr=psnr_from_mse(decoded_mse, self.peak),
            jpeg_bytes=self._jpeg_size(copy),
            psnr=psnr_from_mse(found.mse, self.peak),
            ssim=self._ssim(copy),
            relative_error=float(spectrum.relative_errors(2)[rank - 1]) if self.request.norm == 2 else math.sqrt(lost),
            energy=1 - lost,
            ratio=self.scheme.samples / numbers,
            rmse=found.rmse,
            max_error=found.largest,
            mse=found.mse,
            mae=found.mae,
        )
        return row, data, self._rival_size(copy, found.rmse) if with_rival and found.mse and lost else None

    def errors(self, copy: np.ndarray) -> Errors:
        return errors(self._samples, copy, self.holes)

    def _ssim(self, copy: np.ndarray) -> float:
        return ssim(self._samples, copy, self._ssim_range, self.holes)

    def _each(self, work: Callable[[int], Any], ranks: list[int]) -> Generator[Any, None, None]:
        """Like `map`, on several ranks at once."""
        return side_by_side(work, ranks, self.scheme.height * self.scheme.width)

    def _original_file(self) -> OriginalFile:
        return self._file

    def _suffix(self, outputs: Outputs) -> str:
        """The suffix of the rank-k files that are not .isvd. It refuses outputs that this image cannot have."""
        outputs.check_for(self.noun)
        return self._stack_suffix

    def _jpeg_size(self, copy: np.ndarray) -> int | None:
        return None

    def _rival_size(self, copy: np.ndarray, rmse: float) -> int | None:
        """The bytes that the rival takes to come as close to the original as this copy does, if it can."""
        return None

    def _noise_floor(self, spectrum: Spectrum) -> NoiseFloor | None:
        return None

    def _check_rank(self, rank: int) -> None:
        if rank not in range(1, self.ranks[-1] + 1):
            raise UsageError(f"this sweep has the ranks from 1 to {self.ranks[-1]}, not {rank!r}")

    def _draw(self, name: str, title: str | None) -> "Figure":
        from imgsvd.rank_sweep.report import chart, images, spectrum

        if name == "grid":
            return self._draw_grid(title)
        if name == "residuals":
            return images.draw_residuals(self.findings, self._squared_errors, self._shown_size, title)
        return (chart.draw_chart if name == "chart" else spectrum.draw_spectrum)([self.findings], title)

    def _draw_grid(self, title: str | None) -> "Figure":
        """With a zoom, a first tile shows where the crop lies."""
        from imgsvd.figures.grid import Tile, draw_grid, plan_grid
        from imgsvd.rank_sweep.report.images import MOST_TILES, rank_tiles

        count, zoom = len(self.rows), self.request.zoom
        layout = plan_grid(min(count, MOST_TILES) + (2 if zoom else 1), *self._shown_size)
        tiles = rank_tiles(self.findings, self.view(layout.long_side, self.request.crop), MOST_TILES)
        captions = f"captions: .isvd file size and {'RMSE' if self._is_deep else 'PSNR'}"
        if zoom:
            (x, y, width, height), (across, down) = zoom, self._size
            mark = x / across, y / down, width / across, height / down
            whole = self.view(layout.long_side, np.s_[:, :])(None)
            tiles.insert(0, Tile(whole, "Zoom", f"{width}×{height} at {x}, {y}", mark))
            captions += " of the whole"
        remarks = [*self._remarks, f"{MOST_TILES} of the {count} ranks"] if count > MOST_TILES else self._remarks
        return draw_grid(tiles, layout, title, " · ".join([self._kind, captions, *remarks]))

    @property
    @abstractmethod
    def _remarks(self) -> list[str]:
        """What a reader must know about the grays of the grid."""

    @abstractmethod
    def decompose(self, rank: int) -> Spectrum:
        """Find at least this many components."""

    @abstractmethod
    def at_rank(self, rank: int) -> tuple[np.ndarray, float]:
        """The rank-k samples with the holes filled, and ‖A − A_k‖² ÷ ‖A‖² before rounding and outside the holes."""

    @abstractmethod
    def view(self, long_side: int, crop: tuple[slice, slice]) -> View:
        """A function that gives these rows and columns of any rank, at most `long_side` long."""

    @abstractmethod
    def _squared_errors(self, rank: int) -> np.ndarray:
        """For each pixel of the crop, the mean of its samples' squared errors. It is NaN at a hole."""

    @abstractmethod
    def _rank_bytes(self, rank: int, format: str) -> bytes:
        """The rank-k approximation as an ordinary file."""
