"""The slide on the spectral cube: its components in two bases, and the bytes of real files."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from imgsvd.figures.components import component_pixels
from imgsvd.figures.style import BLUE, MUTED, SMALL_SIZE, TEXT_SIZE, size_label, styled
from imgsvd.lesson.cube import Comparison, Cube
from imgsvd.lesson.figures.panels import full_contrast, show_picture, titled_slide

_COMPONENTS = 4


@styled()
def learnt_and_fixed(cube: Cube) -> Figure:
    """Each basis's strongest components under their weights for the bands, beside the files' sizes."""
    figure = titled_slide(f"Across {len(cube.bands)} bands of one scene, a learnt basis beats a fixed one")
    figure.supxlabel(cube.credit, fontsize=SMALL_SIZE - 3, color=MUTED)
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(2, 1)).flat
    grid = left.subplots(4, _COMPONENTS, height_ratios=(1, 3, 1, 3))
    for basis, above, below in zip(cube.bases, grid[::2], grid[1::2], strict=True):
        images = cube.components(basis)
        for index, vector in enumerate(full_contrast(basis.vectors[:_COMPONENTS])):
            above[index].bar(np.arange(len(vector)), vector, 1, color=BLUE)
            above[index].set_ylim(-1.05, 1.05)
            above[index].set_axis_off()
            show_picture(below[index], component_pixels(images[index]), f"{basis.shares[index]:.1%}")
        below[0].set_ylabel(basis.title, fontweight="bold")
    _sizes(right.subplots(), cube.comparisons[0])
    left.supxlabel("The SVD’s components 3 and 4 are mostly the noise of bands 1 and 13", fontsize=SMALL_SIZE)
    left.suptitle("Each component: the bands’ weights, its image and its share of the variance", fontsize=SMALL_SIZE)
    right.suptitle(f"Real files, each with an RMS error of {cube.comparisons[0].error}", fontsize=SMALL_SIZE)
    return figure


def _sizes(axes: Axes, comparison: Comparison) -> None:
    sizes = [file.file_bytes for file in comparison.files]
    titles = [file.title.replace(" by ", "\nby ") for file in comparison.files]
    bars = axes.bar(titles, sizes, 0.7, color=[MUTED, MUTED, BLUE])
    axes.bar_label(bars, [size_label(size) for size in sizes], padding=4, fontsize=TEXT_SIZE)
    axes.set(yticks=[], ylim=(0, 1.1 * max(sizes)))
    axes.spines["left"].set_visible(False)
    axes.tick_params(length=0)
