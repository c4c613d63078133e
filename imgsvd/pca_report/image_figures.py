"""Figures of the PCA of images: the eigenimages, the scores, and images rebuilt from them."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from imgsvd.figures.components import MOST_COMPONENTS, draw_components, legible
from imgsvd.figures.screen import stretched
from imgsvd.figures.style import BLUE, FAINT, INK, MUTED, RED, SLIDE, SMALL_SIZE, plain, styled
from imgsvd.linalg.pca import Fit
from imgsvd.pca_report.component_figures import component_title, titled
from imgsvd.pca_report.image_sets import ImageSet
from imgsvd.pca_report.results import clipped, component_names, percent
from imgsvd.pca_report.scatter import Points, Scatter, finish

_MOST_FOLDERS = 42  # as many as there are pairs of a colour and a marker
_NAMED_FRAMES = 8


class Stages(NamedTuple):
    """One image, rebuilt from more and more components."""

    name: str
    is_held_out: bool
    original: np.ndarray
    by_count: Mapping[int, tuple[np.ndarray, float]]  # its pixels and PSNR at each count of components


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
    fit: Fit, images: ImageSet, folders: Mapping[str, np.ndarray], held_out: Sequence[tuple[str, np.ndarray]]
) -> Figure:
    """Each image as a point, placed by its first two scores. `held_out` are other images' names and scores."""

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
    for name, own in held_out:
        plot.star(first_two(own), name if len(held_out) <= _NAMED_FRAMES else None, "from outside the set")
    plot.rows(named=not folders)  # beside a colour for each folder, names would only be clutter
    if images.is_stack:
        plot.thin_lines([scores])
        if not plot.is_named:
            plot.name(np.linspace(0, len(scores) - 1, _NAMED_FRAMES).astype(int).tolist())
    finish(figure, [plot])
    return figure


@styled()
def rebuilding(images: ImageSet, kept: int, shown: Sequence[Stages]) -> Figure:
    """One row for each image: its picture and PSNR at each count of components, and then itself."""
    height, width = images.pixels.shape[1:3]
    columns = len(shown[0].by_count) + 1
    row_height = np.clip(height / width / images.pixel_aspect, 0.4, 1.5) * (SLIDE[0] - 0.4) / columns + 0.5
    size = SLIDE[0], 1.4 + len(shown) * min(row_height, 2.6)
    explanation = "The mean plus the first k eigenimages, each weighted by the image's score, with the PSNR."
    levels = 0.0, 255.0
    if images.pixels.dtype != np.uint8:
        levels = _levels([one.original for one in shown])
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
        for axes, (pixels, psnr) in zip(row, one.by_count.values(), strict=False):
            show(axes, pixels, "exact" if np.isinf(psnr) else f"{psnr:.1f} dB", MUTED)
        name = clipped(one.name, 16)
        show(row[-1], one.original, f"{name}\n(not in the set)" if one.is_held_out else name, INK)
    headings = {count: f"k = {count}" for count in shown[0].by_count} | {0: "mean", kept: f"k = {kept}, kept"}
    for axes, heading in zip(grid[0], [*headings.values(), "original"], strict=True):
        axes.set_title(heading, size=SMALL_SIZE + 1, loc="center", color=BLUE if "kept" in heading else INK)
    return figure


@styled()
def error_plot(name: str, kept: int, chosen: np.ndarray, of_set: np.ndarray, label: str) -> Figure:
    """The mean squared error against the number of eigenimages, for the chosen images and for the whole set."""
    explanation = "The mean over the images and their values, before rounding. With k = 0, each is the set's mean."
    figure = titled("the error of rebuilt images", name, explanation)
    axes, marker = figure.add_subplot(), "o" if len(chosen) <= 40 else ""
    axes.plot(chosen, color=RED, marker=marker, label=label, clip_on=False, zorder=3)
    axes.plot(of_set, "--", color=BLUE, marker=marker, label="the whole set", clip_on=False)
    axes.axvline(kept, color=MUTED, linestyle=":", linewidth=1.5, label=f"kept: {kept}")
    axes.set(xlabel="eigenimages, k", ylabel="mean squared error", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def _levels(originals: Sequence[np.ndarray]) -> tuple[float, float]:
    """One black and one white for every panel. But for stray pixels, 16-bit images often use little of their range."""
    low, high = np.nanquantile(np.array(originals, float), [0.001, 0.999])
    return (low, high) if low < high else (float(np.nanmin(originals)), float(np.nanmax(originals)))


@styled()
def score_images(fit: Fit, images: ImageSet, score_image: Callable[[int], np.ndarray]) -> Figure:
    """Each pixel's score on each of the first components."""
    count = min(fit.rank, MOST_COMPONENTS)
    return draw_components(
        [score_image(index) for index in range(count)],
        [(name, percent(share)) for name, share in zip(component_names(count), fit.explained, strict=False)],
        f"{images.name}: each pixel's scores",
        "Mid-gray is 0, or a hole; lighter is above 0. Each image has its own contrast.",
        pixel_aspect=images.pixel_aspect,
    )
