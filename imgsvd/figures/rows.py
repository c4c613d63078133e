"""Labelled rows of pictures, each row of its own shape. The figure is as wide as a slide, and grows downwards."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from imgsvd.figures import heading
from imgsvd.figures.grid import CAPTION_HEIGHT, CAPTION_WIDTH, GAP, THINNEST_TILE, Layout, Tile, add_tile
from imgsvd.figures.screen import fitted
from imgsvd.figures.style import DPI, SLIDE, SMALL_SIZE, plain, styled

MOST_COLUMNS = 8
LONG_SIDE = 480  # pixels: all that a tile needs to bring
_LABEL_HEIGHT = 0.34  # inches


class TileRow(NamedTuple):
    label: str
    tiles: Sequence[Tile]


@styled()
def draw_rows(rows: Sequence[TileRow], title: str | None, subtitle: str) -> Figure:
    """Each row has its label, shown as typed, above it."""
    columns = max(len(row.tiles) for row in rows)
    cell_width = min((SLIDE[0] - 2 * heading.MARGIN + GAP) / columns, LONG_SIDE / DPI + GAP)
    type_scale = min(0.9, (cell_width - GAP) / CAPTION_WIDTH)
    layouts = [square_layout(row.tiles[0].pixels, columns, cell_width - GAP, type_scale) for row in rows]
    heights = [_LABEL_HEIGHT + layout.tile_height + CAPTION_HEIGHT * type_scale for layout in layouts]
    width, top = columns * cell_width - GAP + 2 * heading.MARGIN, sum(heights)
    figure = heading.headed_figure(width, top, title, subtitle)

    captions = []
    for row, layout, height in zip(rows, layouts, heights, strict=True):
        place = heading.MARGIN / width, (top - _LABEL_HEIGHT + 0.1) / figure.get_figheight()
        label = figure.text(*place, row.label.replace("\n", " "), size=SMALL_SIZE + 2, weight="bold")
        plain(label)
        heading.shorten_to_fit(figure, label, width - 2 * heading.MARGIN)
        for column, tile in enumerate(row.tiles):
            centre = heading.MARGIN + (column + 0.5) * cell_width - GAP / 2
            small = tile._replace(pixels=fitted(tile.pixels, layout.long_side))
            captions += add_tile(figure, small, layout, centre, top - _LABEL_HEIGHT)
        top -= height
    heading.shrink_to_fit(figure, captions, cell_width - GAP / 2)
    return figure


def square_layout(pixels: np.ndarray, columns: int, side: float, type_scale: float) -> Layout:
    """The largest tiles of this picture's shape that fit in a square."""
    height, width = pixels.shape[:2]
    scale = side / max(height, width)
    across, down = (round(max(length * scale, THINNEST_TILE) * DPI) / DPI for length in (width, height))
    return Layout(columns, 1, across, down, type_scale, DPI)
