"""Pictures of one shape side by side, each with a caption, as large as a slide allows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from imgsvd.figures import heading
from imgsvd.figures.style import DPI, MUTED, RED, SLIDE, TEXT_SIZE, new_figure, styled

# All in inches, at full type size.
_GAP = 0.16
_CAPTION_HEIGHT = 0.68
_CAPTION_WIDTH = 1.9  # of "123.4 kB · 34.5 dB"
_THINNEST_TILE = 0.08  # so that a picture of one row can be seen
_NARROWEST_FIGURE = 8.0  # room for the heading


class Tile(NamedTuple):
    """A picture, H×W or H×W×3 uint8, and the two lines under it."""

    pixels: np.ndarray
    name: str
    detail: str
    mark: tuple[float, float, float, float] | None = None  # a box to outline: x, y, width and height, from 0 to 1


class Layout(NamedTuple):
    """How the tiles are arranged. Lengths are in inches."""

    columns: int
    rows: int
    tile_width: float
    tile_height: float
    type_scale: float
    dpi: int

    @property
    def long_side(self) -> int:
        """The pixels that a tile has on its longer side: all that a picture needs to bring."""
        return round(max(self.tile_width, self.tile_height) * self.dpi)


def plan_grid(count: int, width: int, height: int) -> Layout:
    """The arrangement that shows `count` pictures of this size largest, with a preference for full rows."""
    type_scale = float(np.interp(count, (6, 21, 48), (1, 0.75, 0.55)))
    dpi = DPI if count <= 8 else 2 * DPI  # small tiles keep their detail for a reader who zooms in
    room_across = SLIDE[0] - 2 * heading.MARGIN + _GAP
    room_down = SLIDE[1] - heading.HEIGHT

    def scale(columns: int) -> float:
        rows = math.ceil(count / columns)
        return min((room_across / columns - _GAP) / width, (room_down / rows - _CAPTION_HEIGHT * type_scale) / height)

    def merit(columns: int) -> tuple[float, int]:
        return scale(columns) * (count / (columns * math.ceil(count / columns))) ** 0.75, columns

    # Captions may shrink by a third, if that lets tall pictures stand in fewer rows.
    most = min(count, int(room_across / (_CAPTION_WIDTH * type_scale * 2 / 3 + _GAP)))
    fewest = math.ceil(count / (room_down // (_THINNEST_TILE + _CAPTION_HEIGHT * type_scale)))
    columns = max(range(fewest, most + 1), key=merit)
    tile_width, tile_height = (
        round(max(side * scale(columns), _THINNEST_TILE) * dpi) / dpi for side in (width, height)
    )
    return Layout(columns, math.ceil(count / columns), tile_width, tile_height, type_scale, dpi)


@styled()
def draw_grid(tiles: Sequence[Tile], layout: Layout, title: str, subtitle: str) -> Figure:
    """The figure is cut to its content, so it is at most a slide in size."""
    widest_cell = (SLIDE[0] - 2 * heading.MARGIN + _GAP) / layout.columns
    cell_width = min(widest_cell, max(layout.tile_width, _CAPTION_WIDTH * layout.type_scale) + _GAP)
    cell_height = layout.tile_height + _CAPTION_HEIGHT * layout.type_scale

    def snapped(inches: float) -> float:
        """On a whole pixel, so that a reduced picture is not resampled a second time."""
        return round(inches * layout.dpi) / layout.dpi

    width = snapped(max(_NARROWEST_FIGURE, layout.columns * cell_width - _GAP + 2 * heading.MARGIN))
    height = snapped(heading.HEIGHT + layout.rows * cell_height)
    figure = new_figure((width, height), layout=None)
    figure.set_dpi(layout.dpi)
    heading.add_heading(figure, title, subtitle)

    captions = []
    for index, tile in enumerate(tiles):
        row, column = divmod(index, layout.columns)
        in_row = min(layout.columns, len(tiles) - row * layout.columns)
        centre = width / 2 + (column - (in_row - 1) / 2) * cell_width
        left = snapped(centre - layout.tile_width / 2)
        bottom = snapped(height - heading.HEIGHT - row * cell_height - layout.tile_height)
        box = (left / width, bottom / height, layout.tile_width / width, layout.tile_height / height)
        _show(figure.add_axes(box), tile, layout)
        for text, drop, size, style in ((tile.name, 0.26, 1, {"weight": "bold"}), (tile.detail, 0.49, 0.85, {})):
            place = centre / width, (bottom - drop * layout.type_scale) / height
            captions.append(figure.text(*place, text, style, ha="center", size=TEXT_SIZE * size * layout.type_scale))
    heading.shrink_to_fit(figure, captions, cell_width - _GAP / 2)
    return figure


def _show(axes: Axes, tile: Tile, layout: Layout) -> None:
    # Enlarged a little, a picture is smoothed; enlarged a lot, its pixels are the point.
    smooth = 1.01 < layout.long_side / max(tile.pixels.shape[:2]) < 3
    interpolation = "lanczos" if smooth or tile.mark else "nearest"
    axes.imshow(tile.pixels, "gray", vmin=0, vmax=255, extent=(0, 1, 1, 0), aspect="auto", interpolation=interpolation)
    if tile.mark:
        height, width = tile.pixels.shape[:2]
        axes.set_aspect(max(height / width, _THINNEST_TILE / layout.tile_width))  # it need not have the tiles' shape
        x, y, box_width, box_height = tile.mark
        halo = [withStroke(linewidth=4.5, foreground="white")]
        axes.add_patch(
            Rectangle((x, y), box_width, box_height, fill=False, color=RED, linewidth=2.5, path_effects=halo)
        )
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color=MUTED, linewidth=0.5)
