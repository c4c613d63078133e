"""How a picture is stored when no target is given. Where there is doubt, it is stored exactly."""

import numpy as np

from imgsvd.codec.exact.survey import count_colours, sample_cells
from imgsvd.model.picture import Picture, peak, split_alpha

_GENTLE = 24  # a change between neighbours of up to this many 8-bit levels is shading, and a larger one is an edge
_GRAINY = 0.25  # the share of a cell's pixels that must have grain
_PHOTO_AREA = 0.1  # the share of the picture that a photo must cover, unless it is most of what is not blank
_NOISY = 0.9  # or that must be uneven by any amount
_FEW_LEVELS = 64  # photon counts and class maps have no more, and a photo that dim loses nothing by being exact


def kind_of(picture: Picture) -> str:
    """Tell a "photo" from a "drawing" or a "measurement". Colour under alpha 0 plays no part.

    Example:
        >>> import imgsvd
        >>> [kind_of(imgsvd.load(f"sample_images/{name}.png")) for name in ("camera", "tartan")]
        ['photo', 'drawing']
    """
    pixels = picture.pixels
    is_deep_photo = picture.was_lossy and split_alpha(pixels)[0].shape[2] == 3
    if picture.is_measurement or (pixels.itemsize == 2 and not is_deep_photo):
        return "measurement"
    if picture.valid_palette:
        return "drawing"
    cells = sample_cells(np.atleast_3d(pixels)[None])
    if split_alpha(pixels)[1] is not None:
        cells = cells[..., :-1] * (cells[..., -1:] > 0)
    has_few_levels = min(count_colours(cells), count_colours(cells.reshape(1, 1, -1, 1))) <= _FEW_LEVELS
    return "photo" if not has_few_levels and _have_grain(cells) else "drawing"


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
