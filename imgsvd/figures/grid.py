"""Pictures side by side, each with a caption: in a grid that fills a slide, or in labelled rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.text import Text

from imgsvd.figures import heading
from imgsvd.figures.screen import fitted
from imgsvd.figures.style import DPI, MUTED, RED, SLIDE, SMALL_SIZE, TEXT_SIZE, plain, styled

ROW_TILE_SIDE = 480  # pixels: the most that a tile in a labelled row shows

# All in inches, at full type size.
GAP = 0.16
CAPTION_HEIGHT = 0.68
CAPTION_WIDTH = 1.9  # of "123.4 kB · 34.5 dB"
THINNEST_TILE = 0.08  # so that a picture of one row can be seen
NARROWEST_FIGURE = 8.0  # room for the heading
_LABEL_HEIGHT = 0.34


class Tile(NamedTuple):
    """A picture, H×W or H×W×3 uint8, and the two lines under it."""

    pixels: np.ndarray
    name: str
    detail: str
    mark: tuple[float, float, float, float] | None = None  # a box to outline: x, y, width and height, from 0 to 1


class TileRow(NamedTuple):
    label: str
    tiles: Sequence[Tile]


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
        """The pixels on a tile's longer side. A larger picture can be reduced to this."""
        return round(max(self.tile_width, self.tile_height) * self.dpi)


def plan_grid(count: int, width: int, height: int) -> Layout:
    """The arrangement that shows `count` pictures of this size largest, with a preference for full rows."""
    type_scale = float(np.interp(count, (6, 21, 48), (1, 0.75, 0.55)))
    dpi = DPI if count <= 8 else 2 * DPI  # small tiles keep their detail for a reader who zooms in
    room_across = SLIDE[0] - 2 * heading.MARGIN + GAP
    room_down = SLIDE[1] - heading.HEIGHT

    def scale(columns: int) -> float:
        rows = math.ceil(count / columns)
        return min((room_across / columns - GAP) / width, (room_down / rows - CAPTION_HEIGHT * type_scale) / height)

    def merit(columns: int) -> tuple[float, int]:
        return scale(columns) * (count / (columns * math.ceil(count / columns))) ** 0.75, columns

    # Captions may shrink by a third, if that lets tall pictures stand in fewer rows.
    most = min(count, int(room_across / (CAPTION_WIDTH * type_scale * 2 / 3 + GAP)))
    fewest = math.ceil(count / (room_down // (THINNEST_TILE + CAPTION_HEIGHT * type_scale)))
    columns = max(range(fewest, most + 1), key=merit)
    tile_width, tile_height = (round(max(side * scale(columns), THINNEST_TILE) * dpi) / dpi for side in (width, height))
    return Layout(columns, math.ceil(count / columns), tile_width, tile_height, type_scale, dpi)


@styled()
def draw_grid(tiles: Sequence[Tile], layout: Layout, title: str | None, subtitle: str, footer: float = 0) -> Figure:
    """The figure is cut to its content, so it is at most a slide in size, plus `footer` inches left free below."""
    widest_cell = (SLIDE[0] - 2 * heading.MARGIN + GAP) / layout.columns
    cell_width = min(widest_cell, max(layout.tile_width, CAPTION_WIDTH * layout.type_scale) + GAP)
    cell_height = layout.tile_height + CAPTION_HEIGHT * layout.type_scale
    width = layout.columns * cell_width - GAP + 2 * heading.MARGIN
    if title is not None or footer:
        width = max(width, NARROWEST_FIGURE)
    top = layout.rows * cell_height + footer
    figure = heading.headed_figure(width, top, title, subtitle, layout.dpi)

    captions = []
    for index, tile in enumerate(tiles):
        row, column = divmod(index, layout.columns)
        in_row = min(layout.columns, len(tiles) - row * layout.columns)
        centre = width / 2 + (column - (in_row - 1) / 2) * cell_width
        captions += add_tile(figure, tile, layout, centre, top - row * cell_height)
    heading.shrink_to_fit(figure, captions, cell_width - GAP / 2)
    return figure


@styled()
def draw_rows(rows: Sequence[TileRow], title: str | None, subtitle: str) -> Figure:
    """Each row has its own shape, and its label above it. The figure is as wide as a slide, and grows downwards."""
    columns = max(len(row.tiles) for row in rows)
    cell_width = min((SLIDE[0] - 2 * heading.MARGIN + GAP) / columns, ROW_TILE_SIDE / DPI + GAP)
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


def add_tile(figure: Figure, tile: Tile, layout: Layout, centre: float, top: float) -> list[Text]:
    """Draw a tile of the layout's size at a place given in inches, and give the two lines of its caption."""
    # On a whole pixel, so that a reduced picture is not resampled a second time.
    corner = centre - layout.tile_width / 2, top - layout.tile_height
    left, bottom = (round(inches * layout.dpi) / layout.dpi for inches in corner)
    axes = heading.add_axes(figure, left, bottom, layout.tile_width, layout.tile_height)
    axes.set_axis_off()
    # A slightly enlarged picture is smoothed, and a greatly enlarged one shows its pixels.
    smooth = 1.01 < layout.long_side / max(tile.pixels.shape[:2]) < 3
    interpolation = "lanczos" if smooth or tile.mark else "nearest"
    axes.imshow(tile.pixels, "gray", vmin=0, vmax=255, extent=(0, 1, 1, 0), aspect="auto", interpolation=interpolation)
    axes.add_artist(Rectangle((0, 0), 1, 1, fill=False, color=MUTED, linewidth=0.5, clip_on=False))
    if tile.mark:
        height, width = tile.pixels.shape[:2]
        axes.set_aspect(max(height / width, THINNEST_TILE / layout.tile_width))  # it need not have the tiles' shape
        x, y, box_width, box_height = tile.mark
        halo = [withStroke(linewidth=4.5, foreground="white")]
        axes.add_patch(
            Rectangle((x, y), box_width, box_height, fill=False, color=RED, linewidth=2.5, path_effects=halo)
        )

    across, down = figure.get_size_inches()
    captions = []
    for text, drop, size, style in ((tile.name, 0.26, 1, {"weight": "bold"}), (tile.detail, 0.49, 0.85, {})):
        place = centre / across, (bottom - drop * layout.type_scale) / down
        captions.append(figure.text(*place, text, style, ha="center", size=TEXT_SIZE * size * layout.type_scale))
    return captions
