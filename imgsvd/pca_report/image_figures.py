"""Figures of the PCA of images: the eigenimages, the scores, and images rebuilt from them."""

import math
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from imgsvd.figures.components import MOST_COMPONENTS, component_pixels, legible
from imgsvd.figures.grid import Tile, draw_grid, plan_grid
from imgsvd.figures.screen import fitted, stretched, with_square_pixels
from imgsvd.figures.style import BLUE, FAINT, INK, MUTED, RED, SLIDE, SMALL_SIZE, plain, styled
from imgsvd.linalg.pca import Fit
from imgsvd.pca_report.component_figures import component_title, titled
from imgsvd.pca_report.image_sets import ImageSet, unfolded
from imgsvd.pca_report.results import clipped, component_names, group_rows, percent
from imgsvd.pca_report.scatter import Points, Scatter, finish

if TYPE_CHECKING:
    from imgsvd.pca_report.images import ImageAnalysis

_MOST_FOLDERS = 42  # as many as there are pairs of a colour and a marker
_MOST_NAMED, _MOST_REBUILT = 8, 6


@styled()
def eigenimages(analysis: "ImageAnalysis") -> Figure:
    """The mean image, then the first components as images."""
    fit, images, mean = analysis.fit, analysis.images, analysis.rebuilt(np.zeros(0))
    count = min(fit.rank, MOST_COMPONENTS)
    shown, how_to_read = legible(fit.components[:count], component_names(count))
    tiles = _component_tiles(fit, shown, images.complete)
    if mean.dtype != np.uint8:
        low, high = float(np.nanmin(mean)), float(np.nanmax(mean))
        mean = stretched(np.nan_to_num(mean, nan=low), (low, high))
    explanation = f"Each image is the mean plus a weighted sum of these. {how_to_read}"
    return _grid([Tile(mean, "Mean", ""), *tiles], images, "the mean and the eigenimages", explanation)


@styled()
def score_plot(analysis: "ImageAnalysis") -> Figure:
    """Each image as a point, placed by its first two scores and coloured by its subfolder."""
    fit, images, held_out = analysis.fit, analysis.images, [one for one in analysis.chosen if one.row is None]
    parents = [PurePosixPath(name).parent.as_posix() for name in images.names]
    folders = group_rows([images.name if parent == "." else parent for parent in parents])
    folders = {} if images.is_stack or len(folders) == 1 else folders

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
    for one in held_out:
        plot.star(first_two(one.scores), one.name if len(held_out) <= _MOST_NAMED else None, "from outside the set")
    plot.rows(named=not folders)  # beside a colour for each folder, names would only be clutter
    if images.is_stack:
        plot.thin_lines([scores])
        if not plot.is_named:
            plot.name(np.linspace(0, len(scores) - 1, _MOST_NAMED).astype(int).tolist())
    finish(figure, [plot])
    return figure


@styled()
def rebuilding(analysis: "ImageAnalysis") -> Figure:
    """One row for each of a few images: its picture and PSNR at several counts of components, and then itself."""
    images, kept = analysis.images, analysis.fit.kept
    shown = analysis.chosen[:: math.ceil(len(analysis.chosen) / _MOST_REBUILT)]
    steps = np.rint(np.geomspace(1, analysis.fit.rank, 5)).astype(int)
    steps[abs(np.log(steps / kept)).argmin()] = kept
    counts = sorted({0, *steps.tolist()})
    (height, width), columns = images.pixels.shape[1:3], len(counts) + 1
    row_height = np.clip(height / width / images.pixel_aspect, 0.4, 1.5) * (SLIDE[0] - 0.4) / columns + 0.5
    size = SLIDE[0], 1.4 + len(shown) * min(row_height, 2.6)
    explanation = "The mean plus the first k eigenimages, each weighted by the image's score, with the PSNR."
    levels = 0.0, 255.0
    if images.pixels.dtype != np.uint8:
        levels = _levels([one.pixels for one in shown])
        explanation += f" Black is {levels[0]:.5g}, white {levels[1]:.5g}."
    figure = titled("rebuilt from k components", images.name, explanation, size)

    def show(axes: Axes, pixels: np.ndarray, caption: str, colour: str) -> None:
        grays = stretched(np.nan_to_num(pixels, nan=levels[0]), levels)
        axes.imshow(grays, cmap="gray", vmin=0, vmax=255, aspect=1 / images.pixel_aspect)
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color=FAINT)
        plain(axes.set_xlabel(caption, size=SMALL_SIZE, color=colour))

    grid = figure.subplots(len(shown), columns, squeeze=False)
    for row, one in zip(grid, shown, strict=True):
        for axes, count in zip(row, counts, strict=False):
            psnr = analysis.psnr(one, count)
            show(axes, analysis.rebuilt(one.scores[:count]), "exact" if np.isinf(psnr) else f"{psnr:.1f} dB", MUTED)
        name = clipped(one.name, 16)
        show(row[-1], one.pixels, f"{name}\n(not in the set)" if one.row is None else name, INK)
    headings = {count: f"k = {count}" for count in counts} | {0: "mean", kept: f"k = {kept}, kept"}
    for axes, heading in zip(grid[0], [*headings.values(), "original"], strict=True):
        axes.set_title(heading, size=SMALL_SIZE + 1, loc="center", color=BLUE if "kept" in heading else INK)
    return figure


@styled()
def error_plot(analysis: "ImageAnalysis") -> Figure:
    """The mean squared error against the number of eigenimages, for the chosen images and for the whole set."""
    (chosen, of_set), kept, count = analysis.errors.values.T, analysis.fit.kept, len(analysis.chosen)
    kind = "held-out" if all(one.row is None for one in analysis.chosen) else "chosen"
    label = f"the {kind} image" if count == 1 else f"the {count:,} {kind} images"
    explanation = (
        "The mean over the images and their values, before rounding. At k = 0, the set's mean stands for every image."
    )
    figure = titled("the error of rebuilt images", analysis.images.name, explanation)
    axes, marker = figure.add_subplot(), "o" if len(chosen) <= 40 else ""
    axes.plot(chosen, color=RED, marker=marker, label=label, zorder=3)
    axes.plot(of_set, "--", color=BLUE, marker=marker, label="the whole set")
    axes.axvline(kept, color=MUTED, linestyle=":", linewidth=1.5, label=f"kept: {kept}")
    axes.set(xlabel="eigenimages, k", ylabel="mean squared error")
    if len(of_set) > 3 and of_set[1] < 0.2 * of_set[0]:  # the first component would flatten all the rest
        axes.set(yscale="log", ylim=(of_set[-2] / 3, 2 * max(chosen.max(), of_set[0])))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def _levels(originals: Sequence[np.ndarray]) -> tuple[float, float]:
    """One black and one white for every panel. But for stray pixels, 16-bit images often use little of their range."""
    low, high = np.nanquantile(np.array(originals, float), [0.001, 0.999])
    return (low, high) if low < high else (float(np.nanmin(originals)), float(np.nanmax(originals)))


@styled()
def score_images(fit: Fit, images: ImageSet, used: np.ndarray) -> Figure:
    """Each pixel's score on each of the first components."""
    tiles = _component_tiles(fit, fit.scores.T[: min(fit.rank, MOST_COMPONENTS)], used)
    explanation = "Mid-gray is 0, or a hole; lighter is above 0. Each image has its own contrast."
    return _grid(tiles, images, "each pixel's scores", explanation)


def _component_tiles(fit: Fit, components: Iterable[np.ndarray], where: np.ndarray) -> list[Tile]:
    """Each component has a value for each true entry of `where`."""
    return [
        Tile(component_pixels(unfolded(values, where)), f"PC{index + 1}", percent(fit.explained[index]))
        for index, values in enumerate(components)
    ]


def _grid(tiles: list[Tile], images: ImageSet, title: str, explanation: str) -> Figure:
    """Images of the set's size side by side, with square pixels, in a figure of at most a slide's size."""
    squares = [with_square_pixels(tile.pixels, images.pixel_aspect) for tile in tiles]
    layout = plan_grid(len(tiles), *squares[0].shape[1::-1])
    tiles = [tile._replace(pixels=fitted(each, layout.long_side)) for tile, each in zip(tiles, squares, strict=True)]
    return draw_grid(tiles, layout, f"{images.name}: {title}", explanation)
