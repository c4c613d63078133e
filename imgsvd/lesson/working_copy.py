"""The copy of a picture that the lesson is about: small, opaque, 8-bit sRGB, of square pixels and without metadata."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from imgsvd.figures.screen import with_square_pixels
from imgsvd.files.images.colour import reduced, to_gray, to_srgb8
from imgsvd.files.metadata.policy import pixel_aspect
from imgsvd.model.picture import Picture, join_alpha, peak, split_alpha

# A browser adds a layer of this size in about a millisecond, and all the factors fit in a few megabytes.
_LONG_SIDE, _PIXELS = 768, 768 * 576

_BACKGROUNDS = {"white": 255, "black": 0, "gray": 128}  # in order of preference
_FAINTEST = 32  # levels from the background, under which an outline is lost in it
_OUTLINE_TO_SPARE = 0.005
_STRAY_COLOUR = 3  # levels between channels that a lossy file or a profile may give a gray pixel


def working_copy(picture: Picture) -> Picture:
    """The copy. Its notices tell the reader each way in which it differs from the file."""
    height, width = picture.pixels.shape[:2]
    elongation = max(height, width) / min(height, width)
    small = reduced(picture, min(_LONG_SIDE, round((_PIXELS * elongation) ** 0.5)))
    notes = []
    if picture.frames > 1:
        notes.append(f"It is the first of the file's {picture.frames} pictures.")
    if small.pixels.dtype == np.uint16:
        small, note = _ready_for_8_bits(small)
        notes.append(note)

    pixels, background = _opaque(to_srgb8(small))
    if background:
        notes.append(f"Transparent parts are shown over {background}.")
    if pixels.ndim == 3 and np.ptp(np.moveaxis(pixels, 2, 0).copy(), axis=0).max() <= _STRAY_COLOUR:
        pixels = to_gray(Picture(pixels)).pixels
        notes.append("It is stored in colour but is all gray, so one matrix holds it.")
    if pixel_aspect(picture.metadata) != 1:
        pixels = with_square_pixels(pixels, pixel_aspect(picture.metadata))
        notes.append("The file's pixels are not square, and the copy's are.")

    rows, columns = pixels.shape[:2]
    if (rows, columns) != (height, width):
        sizes = f"{rows} rows × {columns} columns, from {height} × {width}"
        notes.insert(0, f"The lesson works on a reduced sRGB copy of {sizes}.")
    elif picture.metadata.icc:
        notes.insert(0, "The lesson works on an sRGB copy.")
    return Picture(pixels, notices=tuple(notes))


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


def _opaque(pixels: np.ndarray) -> tuple[np.ndarray, str | None]:
    """The pixels without alpha, and the name of the background that shows through, if any does."""
    colour, alpha = split_alpha(pixels)
    if alpha is None or alpha.min() == 255:
        return join_alpha(colour, None), None
    background = _clearest_background(colour, alpha)
    cover = alpha[..., None] / 255
    blended = np.rint(cover * colour + (1 - cover) * _BACKGROUNDS[background]).astype(np.uint8)
    return join_alpha(blended, None), background


def _clearest_background(colour: np.ndarray, alpha: np.ndarray) -> str:
    """The first background that leaves the outlines visible, such as black for white lettering; or else the best."""
    clearest_nearby = sliding_window_view(np.pad(alpha, 1, mode="edge"), (3, 3)).min(axis=(2, 3))
    outline = alpha * (255.0 - clearest_nearby)  # how much each pixel is both seen and beside the background
    lost = {
        name: outline[(abs(colour.astype(int) - level) < _FAINTEST).all(axis=2)].sum()
        for name, level in _BACKGROUNDS.items()
    }
    return min(lost, key=lambda name: max(lost[name], _OUTLINE_TO_SPARE * outline.sum()))
