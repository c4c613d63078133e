"""Component images (eigenimages): the vectors of an SVD or a PCA, folded back into the shape of a picture."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from imgsvd.figures.grid import Tile, draw_grid, plan_grid
from imgsvd.figures.screen import fitted, square_size, stretched, with_square_pixels

MOST_COMPONENTS = 17  # with a mean, three rows of six


def component_pixels(component: np.ndarray) -> np.ndarray:
    """A signed H×W or H×W×3 image as uint8, with 0 at mid-gray."""
    sizes = np.abs(component)
    # A few extreme pixels must not leave the rest without contrast.
    reach = max(float(np.quantile(sizes, 0.998)), 0.2 * float(sizes.max())) or 1.0
    return stretched(component, (-reach, reach))


def legible(components: Sequence[np.ndarray] | np.ndarray, names: Sequence[str]) -> tuple[list[np.ndarray], str]:
    """The components as a figure should show them, and a sentence that explains their grays.

    One component often stands for overall brightness, and has only one sign. With 0 at mid-gray it would look blank,
    so its average is taken off.
    """
    shown = list(components[:MOST_COMPONENTS])
    for index, component in enumerate(shown):
        has_one_sign = component.min() >= 0 or component.max() <= 0
        is_flat = np.ptp(component) <= 1e-5 * np.abs(component).max()  # all that is left of it would be rounding
        if has_one_sign and not is_flat:
            shown[index] = component - component.mean()
            return shown, f"Mid-gray is 0, except in {names[index]}, where it is the average."
    return shown, "Mid-gray is 0; lighter adds, darker takes away."


def draw_components(
    components: Sequence[np.ndarray] | np.ndarray,
    captions: Sequence[tuple[str, str]],
    title: str | None,
    subtitle: str,
    mean: np.ndarray | None = None,
    pixel_aspect: float = 1.0,
) -> Figure:
    """The first components side by side, after the mean image if there is one.

    Args:
        components: Signed images of one shape, each H×W or H×W×3, strongest first.
        captions: The two lines under each, such as ("PC1", "41.2%").
        title: The heading, shown as typed, or None for a figure without one.
        subtitle: The line under it. `legible` gives one that explains the grays.
        mean: An image of the same shape. Unless it is uint8, it is stretched from its least value to its greatest.
        pixel_aspect: A pixel's width ÷ its height.

    Returns:
        A figure of at most a slide's size, with one axes an image and at most `MOST_COMPONENTS` components.
    """
    shown = components[:MOST_COMPONENTS]
    height, width = (shown[0] if mean is None else mean).shape[:2]
    layout = plan_grid(len(shown) + (mean is not None), *square_size(width, height, pixel_aspect))

    def tile(pixels: np.ndarray, name: str, detail: str) -> Tile:
        return Tile(fitted(with_square_pixels(pixels, pixel_aspect), layout.long_side), name, detail)

    tiles = [tile(component_pixels(component), *caption) for component, caption in zip(shown, captions, strict=False)]
    if mean is not None:
        pixels = mean if mean.dtype == np.uint8 else stretched(mean, (float(mean.min()), float(mean.max())))
        tiles.insert(0, tile(pixels, "Mean", ""))
    return draw_grid(tiles, layout, title, subtitle)
