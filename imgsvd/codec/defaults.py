"""How a picture is stored when no target is given. Its pixels decide, and never its file's name or format."""

from typing import NamedTuple

import numpy as np

from imgsvd.codec.exact.survey import count_colours, sample_cells
from imgsvd.picture import peak, split_alpha

_GENTLE = 24  # a change between neighbours of up to this many 8-bit levels is shading, and a larger one is an edge
_GRAINY = 0.25  # the share of a cell's pixels that must have grain
_PHOTO_AREA = 0.1  # the share of the picture that a photo must cover, unless it is most of what is not blank
_NOISY = 0.9  # or that must be uneven by any amount
_FEWEST_SHADES, _MOST_LABELS = 9, 64
_SKIPS = 0.6  # labels skip a value at least this share as often as random ones would


class Default(NamedTuple):
    kind: str  # "photo", "drawing" or "measurement"

    @property
    def is_exact(self) -> bool:
        return self.kind != "photo"


PHOTO = Default("photo")
DRAWING = Default("drawing")
MEASUREMENT = Default("measurement")


def choose_default(pixels: np.ndarray) -> Default:
    """Tell a photo, which is stored at quality 75, from what is stored exactly.

    Args:
        pixels: uint8 or uint16, H×W or H×W×(2|3|4). Colour under alpha 0 plays no part.

    Returns:
        The kind of picture, and whether it `is_exact`.

    Example:
        >>> import imgsvd
        >>> [choose_default(imgsvd.load(f"sample_images/{name}.png").pixels).kind for name in ("camera", "tartan")]
        ['photo', 'drawing']
    """
    if pixels.itemsize == 2 and split_alpha(pixels)[0].shape[2] == 1:
        return MEASUREMENT
    cells = sample_cells(np.atleast_3d(pixels)[None])
    if split_alpha(pixels)[1] is not None:
        cells = cells[..., :-1] * (cells[..., -1:] > 0)
    return PHOTO if not _are_labels(cells) and _have_grain(cells) else DRAWING


def _are_labels(cells: np.ndarray) -> bool:
    """Whether M×h×w×C cells have few colours, in no order. A dim photo has as few, but goes through them in turn."""
    colours = count_colours(cells)
    if not _FEWEST_SHADES <= colours <= _MOST_LABELS:
        return colours < _FEWEST_SHADES
    ranks = np.searchsorted(np.unique(cells), cells)
    changes = np.abs(np.diff(ranks, axis=2)).max(axis=3)
    skips_by_chance = np.count_nonzero(changes) * (1 - 2 / colours)
    return bool(np.count_nonzero(changes > 1) > _SKIPS * skips_by_chance)


def _have_grain(cells: np.ndarray) -> bool:
    """Whether enough cells have grain: small changes that are not the same from row to row."""
    if min(cells.shape[1:3]) < 2:
        return False
    levels = cells.astype(np.int32)
    across, down = np.diff(levels, axis=2), np.diff(levels, axis=1)
    change = np.maximum(np.abs(across[:, 1:]), np.abs(down[:, :, 1:])).max(axis=3)
    is_uneven = np.diff(across, axis=1).any(axis=3)
    grain = np.mean(is_uneven & (change <= _GENTLE * (peak(cells) // 255)), axis=(1, 2))
    is_grainy = (grain > _GRAINY) | (is_uneven.mean(axis=(1, 2)) > _NOISY)
    return bool(is_grainy.mean() > min(_PHOTO_AREA, change.any(axis=(1, 2)).mean() / 2))
