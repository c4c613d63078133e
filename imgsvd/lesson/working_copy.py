"""The copy of a picture that the lesson is about: small, opaque, 8-bit sRGB and without metadata."""

from dataclasses import replace

import numpy as np

from imgsvd.files.images.colour import over_white, reduced, to_srgb8
from imgsvd.picture import Picture, join_alpha, peak, split_alpha

# A browser adds a layer of this size in about a millisecond, and all the factors fit in a few megabytes.
_LONG_SIDE, _PIXELS = 768, 768 * 576


def working_copy(picture: Picture) -> Picture:
    """The copy. Its notices tell the reader each way in which it differs from the file."""
    height, width = picture.pixels.shape[:2]
    elongation = max(height, width) / min(height, width)
    small = reduced(picture, min(_LONG_SIDE, round((_PIXELS * elongation) ** 0.5)))
    notes = []
    if small is not picture:
        small_height, small_width = small.pixels.shape[:2]
        notes.append(
            f"The lesson works on a reduced sRGB copy, {small_width}×{small_height} pixels from {width}×{height}."
        )
    elif picture.metadata.icc:
        notes.append("The lesson works on an sRGB copy.")
    if picture.frames > 1:
        notes.append(f"It is the first of the file's {picture.frames} pictures.")
    if small.pixels.dtype == np.uint16:
        small, note = _ready_for_8_bits(small)
        notes.append(note)

    pixels = to_srgb8(small)
    alpha = split_alpha(pixels)[1]
    opaque = over_white(pixels)
    if alpha is not None and alpha.min() < 255:
        vanishes = opaque.min() > 240 and alpha.any()  # such as a white logo
        if vanishes:
            opaque = 255 - over_white(join_alpha(255 - split_alpha(pixels)[0], alpha))
        notes.append(f"Transparent parts are shown over {'black' if vanishes else 'white'}.")
    return Picture(opaque, notices=tuple(notes))


def _ready_for_8_bits(picture: Picture) -> tuple[Picture, str]:
    """Instruments often use a sliver of 16 bits, which plain scaling would turn into one or two levels."""
    colour, alpha = split_alpha(picture.pixels)
    visible = colour if alpha is None else colour[alpha > 0]
    top = peak(colour)
    low, high = int(visible.min(initial=top)), int(visible.max(initial=0))
    if not 0 < high - low < top / 4:
        return picture, "Its 16 bits are rounded to 8."
    stretched = np.rint(np.interp(colour, (low, high), (0, top))).astype(np.uint16)
    note = f"Its 16-bit values, {low} to {high}, are stretched to fill 8 bits."
    return replace(picture, pixels=join_alpha(stretched, alpha)), note
