"""Figures of the PCA of a set of images: the eigenimages, and images rebuilt from them."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from imgsvd.figures.style import BLUE, FAINT, INK, MUTED, SLIDE, SMALL_SIZE, plain, styled
from imgsvd.linalg.pca import Fit
from imgsvd.pca_report.figures.titles import clipped, component_title, titled

_MOST_PANELS = 18


@styled()
def eigenimages(fit: Fit, name: str, mean: np.ndarray) -> Figure:
    """The mean image, then the first components as images."""
    count = min(fit.rank + 1, _MOST_PANELS)
    aspect = mean.shape[0] / mean.shape[1]
    # The number of columns that lets the panels be widest, with room for each one's caption.
    columns = max(range(1, 10), key=lambda n: min(SLIDE[0] / n, (6.2 / -(-count // n) - 0.45) / aspect))
    explanation = "Each image is the mean plus a weighted sum of these. Mid-gray is 0; lighter adds, darker takes away."
    figure = titled("the mean and the eigenimages", name, explanation)
    grid = figure.add_gridspec(-(-count // columns), columns)
    for panel in range(count):
        axes = figure.add_subplot(grid[divmod(panel, columns)])
        if panel:
            vector = fit.components[panel - 1].reshape(mean.shape)
            # A few extreme pixels must not leave the rest without contrast.
            reach = max(np.quantile(np.abs(vector), 0.998), 0.2 * np.abs(vector).max())
            _show(axes, 0.5 + 0.5 * vector / reach)
        else:
            _show(axes, _tones(mean, mean))
        axes.set_title(component_title(fit, panel - 1) if panel else "mean", size=SMALL_SIZE, loc="center", pad=5)
    return figure


@styled()
def rebuilding(
    name: str, kept: int, originals: Mapping[str, np.ndarray], stages: Sequence[Mapping[int, tuple[np.ndarray, float]]]
) -> Figure:
    """One row for each original: its picture and PSNR at each count of components, and then itself."""
    height, width = next(iter(originals.values())).shape[:2]
    columns = len(stages[0]) + 1
    row_height = np.clip(height / width, 0.4, 1.5) * (SLIDE[0] - 0.4) / columns + 0.3
    size = SLIDE[0], 1.4 + len(originals) * min(row_height, 2.6)
    explanation = "The mean plus the first k eigenimages, each weighted by the image's score, with the PSNR."
    figure = titled("rebuilt from k components", name, explanation, size)
    grid = figure.subplots(len(originals), columns, squeeze=False)
    for row, (title, original), ladder in zip(grid, originals.items(), stages, strict=True):
        for axes, (pixels, psnr) in zip(row, ladder.values(), strict=False):
            _show(axes, _tones(pixels, original))
            axes.set_xlabel("exact" if np.isinf(psnr) else f"{psnr:.1f} dB", size=SMALL_SIZE, color=MUTED)
        _show(row[-1], _tones(original, original))
        plain(row[-1].set_xlabel(clipped(title, 16), size=SMALL_SIZE))
    headings = [f"k = {count}{', kept' * (count == kept)}" if count else "mean" for count in stages[0]]
    for axes, heading in zip(grid[0], [*headings, "original"], strict=True):
        axes.set_title(heading, size=SMALL_SIZE + 1, loc="center", color=BLUE if "kept" in heading else INK)
    return figure


def _tones(pixels: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """From 0 to 1. Deep images often use a sliver of their range, so they are stretched to the reference's."""
    if pixels.dtype == np.uint8:
        return pixels / 255
    return (pixels - float(reference.min())) / max(float(np.ptp(reference)), 1)


def _show(axes: Axes, tones: np.ndarray) -> None:
    axes.imshow(tones.clip(0, 1), cmap="gray", vmin=0, vmax=1)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color=FAINT)
