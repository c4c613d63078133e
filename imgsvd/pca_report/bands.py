"""PCA of the bands, as remote sensing means it: each pixel is an observation, and each band a variable."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.atomic import content_bytes
from imgsvd.files.stacks.writing import write_stack
from imgsvd.model.origin import Origin
from imgsvd.model.stack import Stack
from imgsvd.pca_report.image_sets import ImageSet
from imgsvd.pca_report.results import Settings
from imgsvd.pca_report.table import TableAnalysis, analyse_table
from imgsvd.tables.columns import listed
from imgsvd.tables.table import Table

_PIXEL_SCALE, _GDAL_METADATA = 33550, 42112
_NO_DATA_IS_NAN = [42113, 2, "nan"]  # GDAL's tag, its type and its value
_COLOURS = ("red", "green", "blue")


@dataclass(frozen=True, eq=False)
class BandAnalysis:
    images: ImageSet
    table: TableAnalysis  # with a row for each of the pixels that are `used`
    used: np.ndarray  # H×W: true where no band has a hole

    def summary(self) -> dict[str, object]:
        return self.table.summary() | {"shape": self.used.shape}

    def files(self) -> dict[str, Callable[[], bytes]]:
        """The name of each file that shows the results, and how to make it."""
        from imgsvd.figures.style import figure_bytes
        from imgsvd.pca_report.component_figures import eigenvector_plot
        from imgsvd.pca_report.image_figures import score_images

        fit, columns = self.table.fit, self.table.table.columns
        files = self.table.variable_files() | {
            "eigenvectors.png": lambda: figure_bytes(eigenvector_plot(fit, self.images.name, columns)),
            "scores.png": lambda: figure_bytes(score_images(fit, self.images, self.used)),
            "scores.tif": self._scores_file,
        }
        for index in range(fit.rank):
            files[f"scores/PC{index + 1}.png"] = partial(self.images.component_file, fit.scores[:, index], self.used)
        return files

    def _scores_file(self) -> bytes:
        """One page with a band for each component, which is how a GIS reads a cube."""
        rank, precision = self.table.fit.rank, np.result_type(self.images.pixels, np.float32)
        scores = np.full((rank, *self.used.shape), np.nan, precision)
        scores[:, self.used] = self.table.fit.scores[:, :rank].T
        # The scores lie on the input's grid. GDAL's metadata is left out, since it describes the input's bands.
        own = self.images.origin
        origin = Origin(
            shape=list(scores.shape if rank > 1 else self.used.shape),
            axes="SYX" if rank > 1 else "YX",
            page={"photometric": 1, "samples": rank, "separate": True, "extra": [0] * (rank - 1)},
            tags=[_NO_DATA_IS_NAN, *(tag for tag in own.tags if tag[:1] == [_PIXEL_SCALE])],
            georeference=[tag for tag in own.georeference if tag[:1] != [_GDAL_METADATA]],
        )
        return content_bytes(lambda file: write_stack(file, Stack(scores, origin=origin), "tiff"))


def analyse_bands(images: ImageSet, settings: Settings, columns: Sequence[str] | None = None) -> BandAnalysis:
    """PCA in which each frame, or each colour of each frame, is a band. `columns` chooses some by name or number."""
    bands = _bands(images)
    if columns:
        bands = {name: bands[name] for name in (_find(column, list(bands), images) for column in columns)}
    used = np.ones(images.pixels.shape[1:3], bool)
    for band in bands.values():
        used &= ~np.isnan(band)
    if (count := int(used.sum())) < 2:
        raise Error("fewer than two pixels have a value in every band; choose bands with fewer holes with --columns")
    notices = [f"left out {used.size - count:,} pixels that are holes in one band or more"] if count < used.size else []
    values = np.array([band[used] for band in bands.values()], np.float64).T
    table = Table(values, list(bands), None, None, None, None, images.notices + notices)
    return BandAnalysis(images, analyse_table(table, images.name, settings), used)


def _bands(images: ImageSet) -> dict[str, np.ndarray]:
    """Each band under a name of its own."""
    names = images.names if len(set(images.names)) == len(images.names) else map(str, images.numbers)
    frames = zip((f"band {name}" if name.isdecimal() else name for name in names), images.pixels, strict=True)
    if images.pixels.ndim == 3:
        return dict(frames)
    return {
        colour if len(images.names) == 1 else f"{name} {colour}": frame[..., channel]
        for name, frame in frames
        for channel, colour in enumerate(_COLOURS)
    }


def _find(wanted: str, names: list[str], images: ImageSet) -> str:
    """A band keeps the number that it has in the file, even if one before it was left out as all holes."""
    numbers = images.numbers if images.pixels.ndim == 3 else range(1, len(names) + 1)
    if found := wanted if wanted in names else dict(zip(map(str, numbers), names, strict=True)).get(wanted):
        return found
    raise Error(f"there is no band {wanted!r} with values; the bands are {listed(names)}")
