"""Component images (eigenimages): the vectors of an SVD or a PCA, folded back into the shape of a picture."""

from collections.abc import Sequence

import numpy as np

from imgsvd.figures.screen import stretched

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
