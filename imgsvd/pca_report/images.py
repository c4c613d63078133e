"""PCA of a folder of images of one size: each image is a row, and each of its pixels' values a variable."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NoReturn

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.images.colour import over_white, to_gray, to_srgb8
from imgsvd.files.images.export import image_bytes
from imgsvd.files.tree import files_under, is_image
from imgsvd.linalg.pca import Fit
from imgsvd.loading import load
from imgsvd.metrics import psnr
from imgsvd.pca_report.results import Settings, Sheet, component_names, eigenvalue_sheet, summary
from imgsvd.picture import Picture, peak, split_alpha

MAX_VALUES = 100_000_000  # images × pixels × channels; the SVD holds about five float64 copies of them
_SHOWN_BY_DEFAULT = 4


@dataclass(frozen=True, eq=False)
class ImageAnalysis:
    name: str
    names: list[str]  # each image's path within the folder
    images: np.ndarray  # n×H×W or n×H×W×3
    settings: Settings
    fit: Fit
    chosen: list[int]  # the images to rebuild
    notes: list[str]

    def rebuilt(self, image: int, count: int) -> np.ndarray:
        """An image from the mean and its first `count` components, rounded and clipped."""
        values = self.fit.inverse_transform(self.fit.scores[image, :count])
        return np.rint(values).clip(0, peak(self.images)).astype(self.images.dtype).reshape(self.images.shape[1:])

    def rebuilt_records(self) -> list[dict[str, object]]:
        return [
            {"image": self.names[image], "psnr": psnr(self.images[image], self.rebuilt(image, self.fit.kept))}
            for image in self.chosen
        ]

    def summary(self) -> dict[str, object]:
        shape = self.images.shape[1:]
        extra = {"images": self.names, "shape": shape, "rebuilt": self.rebuilt_records()}
        return summary(self.fit, _value_names(shape)) | extra

    def files(self) -> dict[str, Callable[[], bytes]]:
        """The name of each file that shows the results, and how to make it."""
        from imgsvd.figures.style import figure_bytes
        from imgsvd.pca_report.figures.images import eigenimages, rebuilding
        from imgsvd.pca_report.figures.summary import scree

        fit, name = self.fit, self.name
        files: dict[str, Callable[[], bytes]] = {
            "eigenvalues.csv": eigenvalue_sheet(fit).csv,
            "scores.csv": Sheet("image", self.names, component_names(len(fit.components)), fit.scores).csv,
            "scree.png": lambda: figure_bytes(scree(fit, name, self.settings.threshold)),
            "mean.png": partial(self._png, 0, 0),
            "eigenimages.png": lambda: figure_bytes(eigenimages(fit, name, self.rebuilt(0, 0))),
            "rebuilt.png": lambda: figure_bytes(rebuilding(name, fit.kept, *self._stages())),
        }
        for image in self.chosen:
            files[f"rebuilt/{_as_png(self.names[image])}"] = partial(self._png, image, fit.kept)
        return files

    def _png(self, image: int, count: int) -> bytes:
        return image_bytes(Picture(self.rebuilt(image, count)), "png")

    def _stages(self) -> tuple[dict[str, np.ndarray], list[dict[int, tuple[np.ndarray, float]]]]:
        """The first chosen originals, and each at a ladder of component counts with its PSNR."""
        kept, rank = self.fit.kept, self.fit.rank
        below = np.geomspace(1, kept, 4)
        counts = sorted({0, *np.rint([*below, np.sqrt(kept * rank)]).astype(int).tolist()})
        shown = self.chosen[:6]
        stages = []
        for image in shown:
            pictures = {count: self.rebuilt(image, count) for count in counts}
            stages.append({count: (pixels, psnr(self.images[image], pixels)) for count, pixels in pictures.items()})
        return {self.names[image]: self.images[image] for image in shown}, stages


def find_images(folder: Path, outside: Path | None = None) -> list[Path]:
    """The images in a folder and its subfolders, but none under `outside`, where an earlier run's figures may be."""

    def refuse(error: OSError) -> NoReturn:
        raise Error(f"{error.filename}: cannot be read ({error.strerror})")

    paths = [path for path in files_under(folder, refuse) if is_image(path)]
    if outside and outside.resolve().is_relative_to(folder.resolve()):
        paths = [path for path in paths if not path.parent.resolve().is_relative_to(outside.resolve())]
    if len(paths) < 2:
        found = "only one image" if paths else "no images"
        raise Error(f"{folder}: holds {found}, and PCA needs at least two; for a table, name the file itself")
    return paths


def analyse_images(
    folder: Path,
    paths: Sequence[Path],
    settings: Settings,
    *,
    gray: bool = False,
    rebuild: Sequence[str] = (),
    on_read: Callable[[int], object] = lambda count: None,
) -> ImageAnalysis:
    """PCA of the images at `paths` in `folder`. `rebuild` names some of them; by default a few are picked."""
    names = [path.relative_to(folder).as_posix() for path in paths]
    spread = np.linspace(0, len(paths), min(len(paths), _SHOWN_BY_DEFAULT), endpoint=False).astype(int).tolist()
    chosen = list(dict.fromkeys(_index_of(wanted, names, paths) for wanted in rebuild)) or spread
    images, notes = _read_alike(paths, gray, on_read)
    fit, fit_notes = settings.fit(images.reshape(len(images), -1), _value_names(images.shape[1:]))
    return ImageAnalysis(folder.resolve().name, names, images, settings, fit, chosen, notes + fit_notes)


def _read_alike(paths: Sequence[Path], gray: bool, on_read: Callable[[int], object]) -> tuple[np.ndarray, list[str]]:
    """The images as one array: in colour if any is, and in 16 bits if any is."""
    images: list[np.ndarray] = []
    remarks: dict[str, list[Path]] = {}

    def admit(width: int, height: int, channels: int = 1) -> None:
        if len(paths) * width * height * channels > MAX_VALUES:
            raise Error(
                f"{len(paths):,} images of {width}×{height} are over the limit of {MAX_VALUES // 10**6} million "
                f"values; reduce them{', or add --gray' * (channels > 1)}"
            )

    for path in paths:
        picture = load(path, admit=admit)
        picture = to_gray(picture) if gray else picture
        colour, alpha = split_alpha(picture.pixels)
        height, width, channels = colour.shape
        admit(width, height, channels)
        if images and images[0].shape[:2] != (height, width):
            first = f"{paths[0]} is {images[0].shape[1]}×{images[0].shape[0]}"
            raise Error(f"{path} is {width}×{height}, but {first}; all the images must have one size")
        found = [*picture.notices]
        found += ["transparency is laid over white"] * (alpha is not None and int(alpha.min()) < peak(alpha))
        found += ["only the first of several frames is used"] * (picture.frames > 1)
        for remark in found:
            remarks.setdefault(remark, []).append(path)
        images.append(np.atleast_3d(over_white(to_srgb8(picture) if colour.itemsize == 1 else picture.pixels)))
        on_read(len(images))

    deepest = np.result_type(*{image.dtype for image in images})
    stack = np.empty((len(images), *max(image.shape for image in images)), deepest)
    for into, image in zip(stack, images, strict=True):
        into[:] = image
        into *= peak(stack) // peak(image)
    notes = [
        f"{remark}: {where[0]}" + f" and {len(where) - 1} more" * (len(where) > 1) for remark, where in remarks.items()
    ]
    return (stack[..., 0] if stack.shape[3] == 1 else stack), notes


def _index_of(wanted: str, names: list[str], paths: Sequence[Path]) -> int:
    """An image by its path, its path within the folder, or that without its suffix."""
    for index, (name, path) in enumerate(zip(names, paths, strict=True)):
        if Path(wanted) in (path, Path(name), Path(name).with_suffix("")):
            return index
    raise Error(f"there is no image {wanted!r} to rebuild; name it as in {names[0]!r}")


def _as_png(name: str) -> str:
    return name if name.lower().endswith(".png") else f"{name}.png"


def _value_names(shape: tuple[int, ...]) -> list[str]:
    channels = ["r", "g", "b"] if len(shape) == 3 else [""]
    return [f"x{x}y{y}{channel}" for y in range(shape[0]) for x in range(shape[1]) for channel in channels]
