"""Figures of the PCA of a cube's bands: the scores as images, and the eigenvectors across the bands."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.figure import Figure

from imgsvd.figures.components import MOST_COMPONENTS, draw_components
from imgsvd.figures.style import MUTED, plain, styled
from imgsvd.linalg.pca import Fit
from imgsvd.pca_report.figures.titles import clipped, component_title, scaling, titled
from imgsvd.pca_report.image_sets import ImageSet
from imgsvd.pca_report.results import component_names, percent

_MOST_LINES, _MOST_NAMED_BANDS = 4, 9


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


@styled()
def eigenvector_plot(fit: Fit, name: str, bands: Sequence[str]) -> Figure:
    """The weight of each band in the first components. For a spectral cube, each line is a spectrum."""
    figure = titled(
        "the eigenvectors", name, f"{scaling(fit)}. A score is the sum of a pixel's bands with these weights."
    )
    axes = figure.add_subplot()
    axes.axhline(0, color=MUTED, linewidth=1)
    for index, marker in zip(range(min(fit.rank, _MOST_LINES)), "os^D", strict=False):
        axes.plot(fit.components[index], marker=marker if len(bands) <= 30 else "", label=component_title(fit, index))
    named = range(0, len(bands), math.ceil(len(bands) / _MOST_NAMED_BANDS))
    axes.set_xticks(named, [clipped(bands[index], 14) for index in named])
    plain(*axes.get_xticklabels())
    axes.set_ylabel("weight")
    figure.legend(loc="outside lower center", ncols=_MOST_LINES)
    return figure
