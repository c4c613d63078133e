"""PCA of images of one size: each image is a row, and each of its pixels' values a variable."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.images.export import image_bytes
from imgsvd.files.stacks.writing import write_stack
from imgsvd.linalg.pca import Fit
from imgsvd.model.metrics import psnr_from_mse
from imgsvd.model.picture import Picture
from imgsvd.model.stack import Stack
from imgsvd.pca_report.groups import group_rows
from imgsvd.pca_report.image_sets import ImageSet, read_outsider
from imgsvd.pca_report.results import Settings, Sheet, component_names, eigenvalue_sheet, summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN_BY_DEFAULT, _MOST_IN_FIGURE = 4, 6


class Chosen(NamedTuple):
    """An image to rebuild."""

    name: str
    pixels: np.ndarray
    scores: np.ndarray
    row: int | None  # its place in the set
    path: Path | None = None  # its file, if it is from outside the set


@dataclass(frozen=True, eq=False)
class ImageAnalysis:
    images: ImageSet
    settings: Settings
    fit: Fit
    chosen: list[Chosen]
    notes: list[str]

    @property
    def inputs(self) -> list[Path]:
        return [*self.images.paths, *(one.path for one in self.chosen if one.path)]

    def rebuilt(self, scores: np.ndarray) -> np.ndarray:
        """An image from the mean and as many components as there are scores, in the set's sample type."""
        like = self.images.pixels[0]
        values = self.fit.inverse_transform(scores)
        if like.dtype.kind != "f":
            values = np.rint(values).clip(np.iinfo(like.dtype).min, np.iinfo(like.dtype).max)
        return self.images.unfold(values.astype(like.dtype), np.nan)

    def psnr(self, one: Chosen) -> float:
        """Of a chosen image, rebuilt from the kept components."""
        return self._stage(one, self.fit.kept)[1]

    def rebuilt_records(self) -> list[dict[str, object]]:
        return [{"image": one.name, "psnr": self.psnr(one), "in_set": one.row is not None} for one in self.chosen]

    def summary(self) -> dict[str, object]:
        shape = self.images.pixels.shape[1:]
        extra = {"images": self.images.names, "shape": shape, "rebuilt": self.rebuilt_records()}
        return summary(self.fit, _value_names(self.images)) | extra

    def files(self) -> dict[str, Callable[[], bytes]]:
        """The name of each file that shows the results, and how to make it."""
        from imgsvd.figures.style import figure_bytes
        from imgsvd.pca_report.figures.images import eigenimages
        from imgsvd.pca_report.figures.summary import scree

        fit, images = self.fit, self.images
        no_scores = np.zeros(0)
        files: dict[str, Callable[[], bytes]] = {
            "eigenvalues.csv": eigenvalue_sheet(fit).csv,
            "scores.csv": Sheet("image", images.names, component_names(len(fit.components)), fit.scores).csv,
            "scree.png": lambda: figure_bytes(scree(fit, images.name, self.settings.threshold)),
            "scores.png": lambda: figure_bytes(self.score_figure()),
            f"mean{self._suffix}": partial(self._rebuilt_file, no_scores),
            "eigenimages.png": lambda: figure_bytes(eigenimages(fit, images, self.rebuilt(no_scores))),
            "rebuilt.png": lambda: figure_bytes(self.rebuilding_figure()),
        }
        for index in range(fit.rank):
            files[f"eigenimages/PC{index + 1}.png"] = partial(self._eigenimage_file, index)
        for name, one in zip(self._rebuilt_names(), self.chosen, strict=True):
            files[f"rebuilt/{name}"] = partial(self._rebuilt_file, one.scores[: fit.kept])
        return files

    def score_figure(self) -> "Figure":
        from imgsvd.pca_report.figures.images import score_plot

        folders = [] if self.images.is_stack else [PurePosixPath(name).parent.as_posix() for name in self.images.names]
        groups = group_rows([self.images.name if folder == "." else folder for folder in folders])
        outsiders = [(one.name, one.scores) for one in self.chosen if one.row is None]
        return score_plot(self.fit, self.images, groups if len(groups) > 1 else {}, outsiders)

    def rebuilding_figure(self) -> "Figure":
        from imgsvd.pca_report.figures.images import Ladder, rebuilding

        kept, rank = self.fit.kept, self.fit.rank
        steps = np.rint(np.geomspace(1, rank, 5)).astype(int)
        steps[abs(np.log(steps / kept)).argmin()] = kept
        counts = sorted({0, *steps.tolist()})
        ladders = [
            Ladder(one.name, one.row is None, one.pixels, {count: self._stage(one, count) for count in counts})
            for one in self.chosen[:_MOST_IN_FIGURE]
        ]
        return rebuilding(self.images, kept, ladders)

    def _stage(self, one: Chosen, count: int) -> tuple[np.ndarray, float]:
        """The image from `count` components, and its PSNR."""
        pixels = self.rebuilt(one.scores[:count])
        return pixels, psnr_from_mse(float(np.nanmean(np.subtract(pixels, one.pixels, dtype=float) ** 2)), self._peak)

    @cached_property
    def _peak(self) -> float:
        return Stack(self.images.pixels).peak

    @property
    def _suffix(self) -> str:
        """A PNG holds neither signed values nor floats."""
        return ".png" if self.images.pixels.dtype.kind == "u" else ".tif"

    def _rebuilt_names(self) -> list[str]:
        """A frame goes by its number, since its name could be any text. No two names are alike."""
        names: list[str] = []
        for one in self.chosen:
            stem = str(self.images.numbers[one.row]) if self.images.is_stack and one.row is not None else one.name
            stem = stem[: -len(self._suffix)] if stem.lower().endswith(self._suffix) else stem
            while f"{stem}{self._suffix}".casefold() in map(str.casefold, names):
                stem += "-2"
            names.append(f"{stem}{self._suffix}")
        return names

    def _rebuilt_file(self, scores: np.ndarray) -> bytes:
        pixels = self.rebuilt(scores)
        if self._suffix == ".png":
            return image_bytes(Picture(pixels, self.images.metadata), "png")
        file = io.BytesIO()
        write_stack(file, Stack(pixels[None], self.images.metadata), "tiff")
        return file.getvalue()

    def _eigenimage_file(self, index: int) -> bytes:
        from imgsvd.figures.components import component_pixels

        pixels = component_pixels(self.images.unfold(self.fit.components[index], 0))
        return image_bytes(Picture(pixels, self.images.metadata), "png")


def analyse_images(images: ImageSet, settings: Settings, rebuild: Sequence[str] = ()) -> ImageAnalysis:
    """PCA of a set. `rebuild` names images in it or files outside it; by default a few of the set are picked."""
    count = len(images.pixels)
    spread = np.linspace(0, count, min(count, _SHOWN_BY_DEFAULT), endpoint=False).astype(int).tolist()
    wanted: list[int | Path] = list(dict.fromkeys(_find(name, images) for name in rebuild)) or spread
    outsiders = {one: read_outsider(one, images) for one in wanted if isinstance(one, Path)}
    complete = images.complete
    if not complete.any():
        raise Error(f"{images.name}: every pixel is a hole in one frame or another, which leaves nothing to compare")
    fit, fit_notes = settings.fit(images.pixels[:, complete], _value_names(images))

    chosen, notes = [], images.notes + fit_notes
    if not complete.all():
        notes.append(
            f"left out {np.count_nonzero(~complete):,} values of each frame, as one frame or more has holes there"
        )
    for one in wanted:
        if isinstance(one, Path):
            pixels, remarks = outsiders[one]
            if np.isnan(pixels[complete]).any():
                raise Error(f"{one}: it has holes where the set has none, so it has no scores")
            chosen.append(Chosen(one.name, pixels, fit.transform(pixels[complete])[: fit.rank], None, one))
            notes += remarks
        else:
            chosen.append(Chosen(images.names[one], images.pixels[one], fit.scores[one], one))
    return ImageAnalysis(images, settings, fit, chosen, notes)


def _find(wanted: str, images: ImageSet) -> int | Path:
    """The row of an image with this name, with or without its suffix, or of a frame with this number; or a file."""
    for spellings in (images.names, _short_names(images)):
        if wanted in spellings:
            return spellings.index(wanted)
    path = Path(wanted)
    if path.is_file():
        rows = [] if images.is_stack else [row for row, own in enumerate(images.paths) if own.samefile(path)]
        return rows[0] if rows else path
    if path.as_posix() in images.names:
        return images.names.index(path.as_posix())
    raise Error(f"there is no image {wanted!r} to rebuild; name a file, or one of the set as in {images.names[0]!r}")


def _short_names(images: ImageSet) -> list[str]:
    if images.is_stack:
        return list(map(str, images.numbers))
    return [PurePosixPath(name).with_suffix("").as_posix() for name in images.names]


def _value_names(images: ImageSet) -> list[str]:
    shape = images.complete.shape
    channels = ["r", "g", "b"] if len(shape) == 3 else [""]
    names = (f"x{x}y{y}{channel}" for y in range(shape[0]) for x in range(shape[1]) for channel in channels)
    return list(compress(names, images.complete.ravel().tolist()))
