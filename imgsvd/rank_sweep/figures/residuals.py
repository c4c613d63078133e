"""What each rank leaves out, as pictures on one colour scale."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from PIL import Image

from imgsvd.figures import heading
from imgsvd.figures.grid import Layout, Tile, draw_grid
from imgsvd.figures.style import SMALL_SIZE, styled

_FOOTER, _BAR_WIDTH = 0.95, 6.0  # inches
_SHOWN_IN_FULL = 0.995  # of the largest residual's pixels; a few extreme ones must not leave the rest dark


def residual_map(squares: np.ndarray, layout: Layout) -> np.ndarray:
    """H×W squared errors as their root, at no more than a tile's size.

    Squares are averaged, since signed errors would cancel as a picture is reduced, and look smaller than they are.
    """
    size = round(layout.tile_width * layout.dpi), round(layout.tile_height * layout.dpi)
    if size[0] < squares.shape[1] or size[1] < squares.shape[0]:
        unit = float(squares.max()) or 1.0  # Pillow works in float32, which tiny squares would underflow
        image = Image.fromarray((squares / unit).astype(np.float32))
        squares = np.asarray(image.resize(size, Image.Resampling.BOX), np.float64) * unit
    return np.sqrt(squares)


@styled()
def draw_residuals(
    maps: Sequence[np.ndarray], captions: Sequence[tuple[str, str]], layout: Layout, title: str | None, subtitle: str
) -> Figure:
    """The scale follows the square root, so that the small errors of a high rank show beside those of rank 1."""
    largest = max(float(errors.max()) for errors in maps)
    reach = max(float(np.quantile(errors, _SHOWN_IN_FULL)) for errors in maps) or largest or 1.0
    scale = ScalarMappable(PowerNorm(0.5, 0, reach), colormaps["magma"])
    tiles = [
        Tile(np.ascontiguousarray(scale.to_rgba(errors, bytes=True)[..., :3]), *caption)
        for errors, caption in zip(maps, captions, strict=True)
    ]
    figure = draw_grid(tiles, layout, title, subtitle, _FOOTER)
    axes = heading.add_axes(figure, (figure.get_figwidth() - _BAR_WIDTH) / 2, _FOOTER - 0.25, _BAR_WIDTH, 0.18)
    ticks = sorted({float(f"{reach * share:.1g}") for share in (0, 0.02, 0.09, 0.22, 0.45, 0.75)})
    extend = "max" if largest > reach else "neither"
    bar = figure.colorbar(scale, axes, orientation="horizontal", ticks=ticks, format="{x:g}", extend=extend)
    bar.set_label("Size of the error, in the samples' own units", size=SMALL_SIZE + 1)
    return figure
