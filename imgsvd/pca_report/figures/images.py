"""Figures of the PCA of a set of images: the eigenimages, the scores, and images rebuilt from them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from imgsvd.figures.components import MOST_COMPONENTS, draw_components, legible
from imgsvd.figures.screen import stretched
from imgsvd.figures.style import BLUE, FAINT, INK, MUTED, SLIDE, SMALL_SIZE, plain, styled
from imgsvd.linalg.pca import Fit
from imgsvd.pca_report.figures.scatter import Points, Scatter, finish
from imgsvd.pca_report.figures.titles import clipped, component_title, titled
from imgsvd.pca_report.image_sets import ImageSet
from imgsvd.pca_report.results import component_names, percent

_MOST_FOLDERS = 42  # as many as there are pairs of a colour and a marker
_NAMED_FRAMES = 8


class Ladder(NamedTuple):
    """One image, rebuilt from more and more components."""

    name: str
    is_outsider: bool
    original: np.ndarray
    stages: Mapping[int, tuple[np.ndarray, float]]  # its pixels and PSNR at each count of components


@styled()
def eigenimages(fit: Fit, images: ImageSet, mean: np.ndarray) -> Figure:
    """The mean image, then the first components as images."""
    count = min(fit.rank, MOST_COMPONENTS)
    names = component_names(count)
    shown, how_to_read = legible(fit.components[:count], names)
    return draw_components(
        [images.unfold(component, 0) for component in shown],
        [(name, percent(share)) for name, share in zip(names, fit.explained, strict=False)],
        f"{images.name}: the mean and the eigenimages",
        f"Each image is the mean plus a weighted sum of these. {how_to_read}",
        np.nan_to_num(mean, nan=np.nanmin(mean)),
        pixel_aspect=images.pixel_aspect,
    )


@styled()
def score_plot(
    fit: Fit, images: ImageSet, folders: Mapping[str, np.ndarray], outsiders: Sequence[tuple[str, np.ndarray]]
) -> Figure:
    """Each image as a point, placed by its first two scores. `outsiders` are other images' names and scores."""

    def first_two(scores: np.ndarray) -> np.ndarray:
        """Along a second component that holds only rounding error, every score is 0."""
        return scores[..., :2] if fit.rank > 1 else scores[..., :1] * [1, 0]

    explanation = "Images that look alike lie close together. The two axes have different scales."
    if images.is_stack:
        explanation = "The line joins the frames in their order. The two axes have different scales."
    figure = titled("the images by their first two scores", images.name, explanation)
    scores, titles = first_two(fit.scores), [component_title(fit, 0), component_title(fit, 1)]
    points = Points(images.names, folders, [], None)
    plot = Scatter(figure.add_subplot(), scores, points, fit, titles, most_groups=_MOST_FOLDERS)
    plot.axes.set_aspect("auto")  # a first component with 99% would flatten the second
    for name, own in outsiders:
        plot.star(first_two(own), name, "from outside the set")
    plot.rows(named=not folders)  # beside a colour for each folder, names would only be clutter
    if images.is_stack:
        plot.thin_lines([scores])
        if not plot.is_named:
            plot.name(np.linspace(0, len(scores) - 1, _NAMED_FRAMES).astype(int).tolist())
    finish(figure, [plot])
    return figure


@styled()
def rebuilding(images: ImageSet, kept: int, ladders: Sequence[Ladder]) -> Figure:
    """One row for each image: its picture and PSNR at each count of components, and then itself."""
    height, width = images.pixels.shape[1:3]
    columns = len(ladders[0].stages) + 1
    row_height = np.clip(height / width / images.pixel_aspect, 0.4, 1.5) * (SLIDE[0] - 0.4) / columns + 0.5
    size = SLIDE[0], 1.4 + len(ladders) * min(row_height, 2.6)
    explanation = "The mean plus the first k eigenimages, each weighted by the image's score, with the PSNR."
    levels = 0.0, 255.0
    if images.pixels.dtype != np.uint8:
        levels = _levels([ladder.original for ladder in ladders])
        explanation += f" Black is {levels[0]:.5g}, white {levels[1]:.5g}."
    figure = titled("rebuilt from k components", images.name, explanation, size)

    def show(axes: Axes, pixels: np.ndarray, caption: str, colour: str) -> None:
        axes.imshow(
            stretched(np.nan_to_num(pixels, nan=levels[0]), levels),
            cmap="gray",
            vmin=0,
            vmax=255,
            aspect=1 / images.pixel_aspect,
        )
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=FAINT)
        plain(axes.set_xlabel(caption, size=SMALL_SIZE, color=colour))

    grid = figure.subplots(len(ladders), columns, squeeze=False)
    for row, ladder in zip(grid, ladders, strict=True):
        for axes, (pixels, psnr) in zip(row, ladder.stages.values(), strict=False):
            show(axes, pixels, "exact" if np.isinf(psnr) else f"{psnr:.1f} dB", MUTED)
        name = clipped(ladder.name, 16)
        show(row[-1], ladder.original, f"{name}\n(not in the set)" if ladder.is_outsider else name, INK)
    headings = {count: f"k = {count}" for count in ladders[0].stages} | {0: "mean", kept: f"k = {kept}, kept"}
    for axes, heading in zip(grid[0], [*headings.values(), "original"], strict=True):
        axes.set_title(heading, size=SMALL_SIZE + 1, loc="center", color=BLUE if "kept" in heading else INK)
    return figure


def _levels(originals: Sequence[np.ndarray]) -> tuple[float, float]:
    """One black and one white for every panel. Deep images often use a sliver of their range, but for stray pixels."""
    low, high = np.nanquantile(np.array(originals, float), [0.001, 0.999])
    return (low, high) if low < high else (float(np.nanmin(originals)), float(np.nanmax(originals)))
