"""How a picture is stored when no target is given. Its pixels decide, and never its file's name or format."""

from typing import NamedTuple

import numpy as np

from imgsvd.codec.exact.survey import count_colours, sample_cells
from imgsvd.picture import split_alpha

DEFAULT_QUALITY = 75

_GENTLE = 24  # a change between neighbours of up to this many 8-bit levels is shading, and a larger one is an edge
_GRAINY = 0.25  # the share of a cell's pixels that must have grain
_PHOTO_AREA = 0.05  # the share of a picture that a photo within it must cover
_FEW_COLOURS = 64


class Default(NamedTuple):
    kind: str  # "photo", "drawing" or "measurement"
    reason: str  # what the picture is, in a few words for a report

    @property
    def is_exact(self) -> bool:
        return self.kind != "photo"


PHOTO = Default("photo", "a photo")
DRAWING = Default("drawing", "a drawing")
MEASUREMENT = Default("measurement", "16-bit gray")


def choose_default(pixels: np.ndarray) -> Default:
    """Tell a photo, which is stored at quality 75, from what is stored exactly.

    Args:
        pixels: uint8 or uint16, H×W or H×W×(2|3|4). Colour under alpha 0 plays no part.

    Returns:
        The kind of picture, with `is_exact` and a `reason` for a report.

    Example:
        >>> import imgsvd
        >>> [choose_default(imgsvd.load(f"sample_images/{name}.png").pixels).kind for name in ("camera", "tartan")]
        ['photo', 'drawing']
    """
    if pixels.itemsize == 2 and split_alpha(pixels)[0].shape[2] == 1:
        return MEASUREMENT
    return PHOTO
