"""PCA of images of one size: each image is a row, and each of its pixels' values a variable."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.atomic import content_bytes, identities
from imgsvd.files.images.export import image_bytes
from imgsvd.files.stacks.writing import write_stack
from imgsvd.files.tree import is_folder
from imgsvd.linalg.pca import Fit, mean_squared_errors
from imgsvd.model.metrics import psnr_from_mse
from imgsvd.model.picture import Picture
from imgsvd.model.stack import Stack
from imgsvd.pca_report.image_sets import ImageSet, find_images, read_held_out, unfolded
from imgsvd.pca_report.results import Settings, Sheet, component_names, eigenvalue_sheet, summary

_SHOWN_BY_DEFAULT = 4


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
    fit: Fit
    chosen: list[Chosen]
    is_by_choice: bool  # whether the user named the `chosen` images
    notices: list[str]
    advice: list[str]

    @property
    def inputs(self) -> list[Path]:
        return [*self.images.paths, *(one.path for one in self.chosen if one.path)]

    def rebuilt(self, scores: np.ndarray) -> np.ndarray:
        """An image from the mean and as many components as there are scores, in the set's sample type."""
        like = self.images.pixels[0]
        values = self.fit.inverse_transform(scores)
        if like.dtype.kind != "f":
            values = np.rint(values).clip(np.iinfo(like.dtype).min, np.iinfo(like.dtype).max)
        return unfolded(values.astype(like.dtype), self.images.complete, np.nan)

    def psnr(self, one: Chosen, count: int | None = None) -> float:
        """Of a chosen image, rebuilt from `count` components, or else from the kept ones."""
        pixels = self.rebuilt(one.scores[: self.fit.kept if count is None else count])
        return psnr_from_mse(float(np.nanmean(np.subtract(pixels, one.pixels, dtype=float) ** 2)), self._peak)

    @cached_property
    def errors(self) -> Sheet:
        """The mean squared error, before rounding, of the chosen images and of the set, for 0, 1, 2… components."""
        complete = self.images.complete
        groups = np.array([one.pixels[complete] for one in self.chosen]), self.images.pixels[:, complete]
        values = np.column_stack([mean_squared_errors(self.fit, rows) for rows in groups])
        return Sheet("components", range(len(values)), ["mse", "mse_of_set"], values)

    def summary(self) -> dict[str, object]:
        rebuilt = [{"image": one.name, "psnr": self.psnr(one), "in_set": one.row is not None} for one in self.chosen]
        extra = {"images": self.images.names, "shape": self.images.pixels.shape[1:], "rebuilt": rebuilt}
        return summary(self.fit, _value_names(self.images)) | extra

    def files(self) -> dict[str, Callable[[], bytes]]:
        """The name of each file that shows the results, and how to make it."""
        from imgsvd.figures.style import figure_bytes
        from imgsvd.pca_report.component_figures import scree
        from imgsvd.pca_report.image_figures import eigenimages, error_plot, rebuilding, score_plot

        fit, images = self.fit, self.images
        files: dict[str, Callable[[], bytes]] = {
            "eigenvalues.csv": eigenvalue_sheet(fit).csv,
            "scores.csv": Sheet("image", images.names, component_names(len(fit.components)), fit.scores).csv,
            "scree.png": lambda: figure_bytes(scree(fit, images.name)),
            "scores.png": lambda: figure_bytes(score_plot(self)),
            f"mean{self._suffix}": partial(self._rebuilt_file, np.zeros(0)),
            "eigenimages.png": lambda: figure_bytes(eigenimages(self)),
            "rebuilt.png": lambda: figure_bytes(rebuilding(self)),
        }
        if self.is_by_choice:
            files["rebuild.csv"] = lambda: self.errors.csv()
            files["rebuild.png"] = lambda: figure_bytes(error_plot(self))
        for number, component in enumerate(fit.components[: fit.rank], 1):
            files[f"eigenimages/PC{number}.png"] = partial(images.component_file, component, images.complete)
        for name, one in zip(self._rebuilt_names(), self.chosen, strict=True):
            files[f"rebuilt/{name}"] = partial(self._rebuilt_file, one.scores[: fit.kept])
        return files

    @cached_property
    def _peak(self) -> float:
        return Stack(self.images.pixels).peak

    @property
    def _suffix(self) -> str:
        """A PNG holds neither signed values nor floats."""
        return ".png" if self.images.pixels.dtype.kind == "u" else ".tif"

    def _rebuilt_names(self) -> list[str]:
        """A frame goes by its number, since its name could be any text. No two names are alike."""
        names: dict[str, str] = {}
        for one in self.chosen:
            stem = str(self.images.numbers[one.row]) if self.images.is_stack and one.row is not None else one.name
            stem = stem[: -len(self._suffix)] if stem.lower().endswith(self._suffix) else stem
            while f"{stem}{self._suffix}".casefold() in names:
                stem += "-2"
            names[f"{stem}{self._suffix}".casefold()] = f"{stem}{self._suffix}"
        return list(names.values())

    def _rebuilt_file(self, scores: np.ndarray) -> bytes:
        pixels = self.rebuilt(scores)
        if self._suffix == ".png":
            return image_bytes(Picture(pixels, self.images.metadata), "png")
        return content_bytes(lambda file: write_stack(file, Stack(pixels[None], self.images.metadata), "tiff"))


def analyse_images(
    images: ImageSet, settings: Settings, rebuild: Sequence[str] = (), output: Path | None = None
) -> ImageAnalysis:
    """PCA of a set. `rebuild` names images in it, or any files or folders; by default a few of the set are picked."""
    count, complete = len(images.pixels), images.complete
    spread = np.linspace(0, count, min(count, _SHOWN_BY_DEFAULT), endpoint=False).astype(int).tolist()
    wanted = _find(rebuild, images, output) or {row: images.names[row] for row in spread}
    paths = [one for one in wanted if isinstance(one, Path)]
    held_out, notices = read_held_out(paths, images)
    if not complete.any():
        raise Error(f"{images.name}: every pixel is a hole in one frame or another, which leaves nothing to compare")
    if not complete.all():
        notices.append(f"left out {np.sum(~complete):,} values of each frame, as one frame or more has holes there")
    fit, advice = settings.fit(images.pixels[:, complete], _value_names(images))

    chosen = []
    for one, name in wanted.items():
        if isinstance(one, Path):
            pixels = held_out[one]
            if np.isnan(pixels[complete]).any():
                raise Error(f"{one}: it has holes where the set has none, so it has no scores")
            chosen.append(Chosen(name, pixels, fit.transform(pixels[complete])[: fit.rank], None, one))
        else:
            chosen.append(Chosen(images.names[one], images.pixels[one], fit.scores[one], one))
    return ImageAnalysis(images, fit, chosen, bool(rebuild), images.notices + notices, advice)


def _find(rebuild: Sequence[str], images: ImageSet, output: Path | None) -> dict[int | Path, str]:
    """The row of each image that is in the set, or else its file, with its name. A name may leave out its suffix."""
    rows = {name: row for names in (_short_names(images), images.names) for row, name in reversed([*enumerate(names)])}
    numbers = [] if images.is_stack else images.numbers
    own_rows = {key: row for row, number in enumerate(numbers) for key in identities([images.paths[number - 1]])}

    def row_or_file(file: Path) -> int | Path:
        return next((own_rows[key] for key in identities([file]) if key in own_rows), file)

    found: dict[int | Path, str] = {}
    for name in rebuild:
        path = Path(name)
        if name not in rows and is_folder(name):
            found |= {row_or_file(file): file.relative_to(path).as_posix() for file in find_images(path, output)}
        elif name not in rows and os.path.isfile(name):  # noqa: PTH113
            found[row_or_file(path)] = path.name
        elif (row := rows.get(name, rows.get(path.as_posix()))) is not None:
            found[row] = name
        else:
            way_out = f"name a file, a folder, or one of the set as in {images.names[0]!r}"
            raise Error(f"there is no image {name!r} to rebuild; {way_out}")
    return found


def _short_names(images: ImageSet) -> list[str]:
    if images.is_stack:
        return list(map(str, images.numbers))
    return [PurePosixPath(name).with_suffix("").as_posix() for name in images.names]


def _value_names(images: ImageSet) -> list[str]:
    shape = images.complete.shape
    channels = ["r", "g", "b"] if len(shape) == 3 else [""]
    names = (f"x{x}y{y}{channel}" for y in range(shape[0]) for x in range(shape[1]) for channel in channels)
    return list(compress(names, images.complete.ravel().tolist()))
