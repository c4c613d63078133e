"""A stack's components: each image over its vector across the frames, which for a spectral cube is a spectrum."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from imgsvd.figures import heading
from imgsvd.figures.grid import CAPTION_HEIGHT, Tile, add_tile
from imgsvd.figures.rows import square_layout
from imgsvd.figures.screen import fitted
from imgsvd.figures.style import BLUE, GREEN, MUTED, RED, SLIDE, SMALL_SIZE, styled

MOST_WITH_VECTORS = 10
_COLUMNS, _TYPE_SCALE = 5, 0.9
_CELL_WIDTH = (SLIDE[0] - 2 * heading.MARGIN) / _COLUMNS  # this and the rest are in inches
_LABELS, _PLOT_HEIGHT, _AXIS_HEIGHT = 0.62, 1.1, 0.7
_MOST_DOTS = 12  # frames


@styled()
def draw_components_with_vectors(tiles: Sequence[Tile], vectors: np.ndarray, title: str | None, grays: str) -> Figure:
    """`vectors` is components × frames × colours, and `grays` says how to read the images."""
    side = _CELL_WIDTH - _LABELS - 0.08
    layout = square_layout(tiles[0].pixels, _COLUMNS, side, _TYPE_SCALE)
    above_plot = layout.tile_height + CAPTION_HEIGHT * _TYPE_SCALE
    cell_height = above_plot + _PLOT_HEIGHT + _AXIS_HEIGHT
    height = math.ceil(len(tiles) / _COLUMNS) * cell_height
    figure = heading.headed_figure(SLIDE[0], height, title, f"Under each image, its weight in each frame. {grays}")
    frames = np.arange(1, vectors.shape[1] + 1)
    for index, (tile, vector) in enumerate(zip(tiles, vectors, strict=True)):
        row, column = divmod(index, _COLUMNS)
        left, top = heading.MARGIN + column * _CELL_WIDTH + _LABELS, height - row * cell_height
        add_tile(figure, tile._replace(pixels=fitted(tile.pixels, layout.long_side)), layout, left + side / 2, top)
        axes = heading.add_axes(figure, left, top - above_plot - _PLOT_HEIGHT, side, _PLOT_HEIGHT)
        for weights, colour in zip(vector.T, (RED, GREEN, BLUE)[-vector.shape[1] :], strict=True):
            axes.plot(frames, weights, "o-" if len(frames) <= _MOST_DOTS else "-", color=colour, lw=1.5, ms=3.5)
        axes.axhline(0, color=MUTED, linewidth=0.8)
        axes.update_datalim([(1, 0)])
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.tick_params(labelsize=SMALL_SIZE - 2)
        axes.set_xlabel("Frame", size=SMALL_SIZE - 1, labelpad=1)
    return figure
