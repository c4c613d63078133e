"""A stack holds a TIFF's samples as stored. As a picture, a frame must look as a viewer shows its page."""

from typing import Any

import numpy as np

from imgsvd.errors import DamagedFileError
from imgsvd.files.images.reading import turned_upright

_WHITE_IS_ZERO, _PALETTE = 0, 3  # TIFF's photometric interpretations
_ORIENTATION = 274


def has_coded_grays(origin: dict[str, Any]) -> bool:
    """Whether the frames are pages of one band that are white at zero, or that point into a palette."""
    page = origin.get("page")
    return isinstance(page, dict) and page.get("samples") == 1 and page.get("photometric") in (_WHITE_IS_ZERO, _PALETTE)


def as_shown(frame: np.ndarray, origin: dict[str, Any]) -> np.ndarray:
    """A frame of unsigned samples, upright, and in the grays or colours that they stand for."""
    try:
        if has_coded_grays(origin):
            frame = _colours(frame, origin)
        return turned_upright(frame, next((tag[2] for tag in origin.get("tags", []) if tag[0] == _ORIENTATION), 1))
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise DamagedFileError(f"its description of the frames does not fit them: {error}") from error


def _colours(frame: np.ndarray, origin: dict[str, Any]) -> np.ndarray:
    page = origin["page"]
    if page["photometric"] == _WHITE_IS_ZERO:
        return frame if page["bilevel"] else ~frame  # bilevel pages are stored with black at zero
    from imgsvd.files.images.readers.tiff import through_palette

    colormap = np.array(origin["colormap"], np.uint16)
    places = frame // 128 if page["bilevel"] else np.minimum(frame, colormap.shape[1] - 1)  # loss can pass the end
    return through_palette(places[..., None], colormap, 8 * frame.itemsize)
