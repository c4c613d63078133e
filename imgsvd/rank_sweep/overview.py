"""Several sweeps side by side: one grid, chart, spectrum and report for them all."""

from collections.abc import Iterable
from pathlib import Path

from imgsvd.figures.grid import ROW_TILE_SIDE, TileRow, draw_rows
from imgsvd.figures.style import figure_bytes
from imgsvd.files.atomic import write_files
from imgsvd.rank_sweep.folder import Outputs
from imgsvd.rank_sweep.report.chart import draw_chart
from imgsvd.rank_sweep.report.findings import TITLES, Findings
from imgsvd.rank_sweep.report.images import MOST_IN_A_ROW, rank_tiles
from imgsvd.rank_sweep.report.spectrum import draw_spectrum
from imgsvd.rank_sweep.report.tables import report_files
from imgsvd.rank_sweep.result import Sweep

_MOST_ROWS = 24  # of the grid


class Overview:
    """It keeps only each sweep's measurements and thumbnails, so the pictures need not all be in memory."""

    def __init__(self) -> None:
        self.sweeps: list[Findings] = []
        self._rows: list[TileRow] = []

    def add(self, sweep: Sweep) -> None:
        self.sweeps.append(sweep.findings)
        if len(self._rows) < _MOST_ROWS:
            tiles = rank_tiles(sweep.findings, sweep.view(ROW_TILE_SIDE, sweep.request.crop), MOST_IN_A_ROW)
            self._rows.append(TileRow(sweep.findings.name or "", tiles))

    def save(self, folder: Path, outputs: Outputs, *, force: bool, inputs: Iterable[Path]) -> list[Path]:
        """Write all of the files or none, and give their paths."""

        def title(name: str) -> str | None:
            return f"{TITLES[name]} of {len(self.sweeps)} images" if outputs.titles else None

        figures = {
            "grid": draw_rows(self._rows, title("grid"), self._grid_subtitle()),
            "chart": draw_chart(self.sweeps, title("chart")),
            "spectrum": draw_spectrum(self.sweeps, title("spectrum")),
        }
        wanted = outputs.figure_files(figures)
        files = {file: figure_bytes(figures[name], format) for file, (name, format) in wanted.items()}
        files |= report_files(self.sweeps)
        return list(write_files({folder / name: data for name, data in files.items()}, inputs=inputs, force=force))

    def _grid_subtitle(self) -> str:
        measures = dict.fromkeys("RMSE" if sweep.deep else "PSNR" for sweep in self.sweeps)
        remarks = [f"Captions: .isvd file size and {' or '.join(measures)} of the whole image"]
        if any(sweep.deep for sweep in self.sweeps):
            remarks.append("dim 16-bit data is stretched")
        if len(self._rows) < len(self.sweeps):
            remarks.append(f"the first {len(self._rows)} images")
        if any(len(sweep.rows) > MOST_IN_A_ROW for sweep in self.sweeps):
            remarks.append(f"{MOST_IN_A_ROW} of the ranks")
        return " · ".join(remarks)
