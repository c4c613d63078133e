"""The figures that show images: the ranks side by side, what they leave out, a stack's components, and the GIF."""

import io
import math
from collections.abc import Callable

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image, ImageDraw, ImageFont

from imgsvd.figures import heading
from imgsvd.figures.components import component_pixels, legible
from imgsvd.figures.grid import (
    CAPTION_HEIGHT,
    ROW_TILE_SIDE,
    Layout,
    Tile,
    add_tile,
    draw_grid,
    plan_grid,
    square_layout,
)
from imgsvd.figures.screen import HOLE_COLOUR, fitted, with_holes
from imgsvd.figures.style import BLUE, GREEN, MUTED, RED, SLIDE, SMALL_SIZE, size_label, styled
from imgsvd.rank_sweep.report.findings import Findings, View, three_digits

MOST_TILES, MOST_IN_A_ROW, MOST_WITH_VECTORS = 46, 7, 10  # ranks in a grid, ranks in a row, and components
_SHOWN_IN_FULL = 0.995  # of the largest residual's pixels; a few extreme ones must not leave the rest dark
_COLUMNS, _TYPE_SCALE = 5, 0.9  # of the components
_MOST_DOTS = 12  # frames

# In inches.
_FOOTER, _BAR_WIDTH = 0.95, 6.0
_CELL_WIDTH = (SLIDE[0] - 2 * heading.MARGIN) / _COLUMNS
_LABELS, _PLOT_HEIGHT, _AXIS_HEIGHT = 0.62, 1.1, 0.7

_GIF_SIDE, _GIF_STEPS = 720, 24
_GIF_CAPTION_HEIGHT, _GIF_CAPTION_WIDTH = 48, 160
_GIF_CAPTION_GRAYS = (0, 51, 102, 153, 204, 255)  # in every palette, so that the caption does not flicker
_STEP_MILLISECONDS, _PAUSE_MILLISECONDS = 250, 1200


def rank_tiles(findings: Findings, view: View, most: int) -> list[Tile]:
    """The original and at most so many ranks, captioned with the size of their files and their quality."""
    tiles = [Tile(view(None), "Original", f"{size_label(findings.original.size)}{findings.original.remark}")]
    for row in findings.chosen_rows(most):
        detail = f"{size_label(row.isvd_bytes)} · {findings.file_quality(row)}"
        tiles.append(Tile(view(row.rank), findings.rank_label(row.rank), detail))
    return tiles


@styled()
def draw_components(findings: Findings, images: np.ndarray, vectors: np.ndarray, title: str | None) -> Figure:
    """Each image over its weight in each frame. `vectors` is components × frames × colours."""
    tiles, grays = component_tiles(findings, images)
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


def component_tiles(findings: Findings, images: np.ndarray) -> tuple[list[Tile], str]:
    """The tiles of k×H×W components that are NaN at the holes, and a sentence that explains their grays."""
    holes = np.isnan(images[0]) & ~np.isnan(images[0]).all()
    shown, grays = legible(np.nan_to_num(images[:, ~holes]), [f"component {n + 1}" for n in range(len(images))])
    pixels = np.zeros(images.shape, np.uint8)
    pixels[:, ~holes] = [component_pixels(each) for each in shown]
    shares = findings.spectrum.values[0] ** 2 / (findings.spectrum.tails[0] or 1)
    return [
        Tile(fitted(with_holes(image, holes), ROW_TILE_SIDE), f"Component {n + 1}", f"{100 * shares[n]:.3g}% of Σσ²")
        for n, image in enumerate(pixels)
    ], grays


def residual_map(squares: np.ndarray, layout: Layout) -> np.ndarray:
    """The root of H×W squared errors, reduced to a tile's size. Holes are NaN, in both.

    Squares are averaged, since signed errors would cancel as a picture is reduced, and look smaller than they are.
    """
    size = round(layout.tile_width * layout.dpi), round(layout.tile_height * layout.dpi)
    if size[0] < squares.shape[1] or size[1] < squares.shape[0]:
        valid, squares = ~np.isnan(squares), np.nan_to_num(squares)
        unit = float(squares.max()) or 1.0  # Pillow works in float32, which tiny squares would underflow
        means, valid_shares = (
            np.asarray(Image.fromarray(each.astype(np.float32)).resize(size, Image.Resampling.BOX), np.float64)
            for each in (squares / unit, valid)
        )
        squares = unit * means / np.where(valid_shares < 0.5, np.nan, valid_shares)
    return np.sqrt(squares)


@styled()
def draw_residuals(
    findings: Findings, squared_errors: Callable[[int], np.ndarray], size: tuple[int, int], title: str | None
) -> Figure:
    """The scale follows the square root, so that the small errors of a high rank show beside those of rank 1."""
    rows = findings.chosen_rows(MOST_TILES)
    layout = plan_grid(len(rows), *size)
    maps = [residual_map(squared_errors(row.rank), layout) for row in rows]
    known = [errors[~np.isnan(errors)] for errors in maps]
    largest = max(float(errors.max(initial=0)) for errors in known)
    reach = (largest and max(float(np.quantile(errors, _SHOWN_IN_FULL)) for errors in known)) or largest or 1.0
    scale = ScalarMappable(PowerNorm(0.5, 0, reach), colormaps["magma"].with_extremes(bad=tuple(HOLE_COLOUR / 255)))
    tiles = []
    for row, errors in zip(rows, maps, strict=True):
        pixels = np.ascontiguousarray(scale.to_rgba(errors, bytes=True)[..., :3])
        tiles.append(Tile(pixels, findings.rank_label(row.rank), f"RMSE {three_digits(row.rmse)}"))
    subtitle = f"{findings.kind} · each pixel's root mean square error"
    subtitle += " · holes are blue" if known[0].size < maps[0].size else ""
    figure = draw_grid(tiles, layout, title, subtitle, _FOOTER)
    axes = heading.add_axes(figure, (figure.get_figwidth() - _BAR_WIDTH) / 2, _FOOTER - 0.25, _BAR_WIDTH, 0.18)
    ticks = sorted({float(f"{reach * share:.1g}") for share in (0, 0.02, 0.09, 0.22, 0.45, 0.75)})
    extend = "max" if largest > reach else "neither"
    bar = figure.colorbar(scale, axes, orientation="horizontal", ticks=ticks, format="{x:g}", extend=extend)
    bar.set_label("Size of the error, in the samples' own units", size=SMALL_SIZE + 1)
    return figure


def animation_bytes(view: Callable[[int], View], top_rank: int) -> bytes:
    """Ranks from 1 to `top_rank`, with smaller steps at the low ranks, and then the original.

    It is a GIF because every slide program plays those.
    """
    at = view(_GIF_SIDE)
    ranks = np.unique(np.geomspace(1, top_rank, _GIF_STEPS).round().astype(int))
    frames = [_gif_frame(at(rank), f"k = {rank}") for rank in ranks]
    frames.append(_gif_frame(at(None), "Original"))

    durations = [_STEP_MILLISECONDS] * len(frames)
    durations[0] = durations[-2] = durations[-1] = _PAUSE_MILLISECONDS
    file = io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return file.getvalue()


def _gif_frame(pixels: np.ndarray, caption: str) -> Image.Image:
    image = Image.fromarray(pixels)
    enlargement = _GIF_SIDE // max(image.size)
    image = image.resize((image.width * enlargement, image.height * enlargement), Image.Resampling.NEAREST)
    frame = Image.new(image.mode, (max(image.width, _GIF_CAPTION_WIDTH), image.height + _GIF_CAPTION_HEIGHT), "white")
    frame.paste(image, ((frame.width - image.width) // 2, 0))
    centre = frame.width / 2, image.height + _GIF_CAPTION_HEIGHT / 2
    ImageDraw.Draw(frame).text(centre, caption, "black", ImageFont.load_default(28), anchor="mm")
    if frame.mode == "L":
        return frame
    # A palette of its own for each frame, dithered so that skies show no bands that the SVD did not make.
    palette = image.quantize(256 - len(_GIF_CAPTION_GRAYS))
    palette.putpalette([*(palette.getpalette() or []), *np.repeat(_GIF_CAPTION_GRAYS, 3).tolist()])
    return frame.quantize(palette=palette)
