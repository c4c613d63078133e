"""The copy of a picture that the lesson is about: small, opaque, 8-bit sRGB, of square pixels and without metadata."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from imgsvd.api.prepare import Image, for_rank
from imgsvd.errors import Error
from imgsvd.figures.screen import stretched, with_square_pixels
from imgsvd.files.images.colour import reduced, to_gray, to_srgb8
from imgsvd.files.metadata.policy import pixel_aspect
from imgsvd.model.picture import Picture, as_picture, join_alpha, peak, split_alpha
from imgsvd.model.stack import Stack

# A browser adds a layer of this size in about a millisecond, and all the factors fit in a few megabytes.
_LONG_SIDE, _PIXELS = 768, 768 * 576

_BACKGROUNDS = {"white": 255, "black": 0, "gray": 128}  # in order of preference
_FAINTEST = 32  # an outline that is fewer levels than this from the background cannot be seen
_OUTLINE_TO_SPARE = 0.005  # the share of the outline that a background may hide


def working_copy(image: Image, *, gray: bool = False) -> Picture:
    """The copy. Its notices are the image's own, and then each way in which the copy differs from the image."""
    picture = _picture_of_band(image) if isinstance(image, Stack) else as_picture(image)
    notices = list(picture.notices)
    height, width = picture.pixels.shape[:2]
    if gray and split_alpha(picture.pixels)[0].shape[2] == 3:
        picture = to_gray(picture)
        notices.append("its colours are dropped, so one matrix holds it")
    elongation = max(height, width) / min(height, width)
    small = reduced(picture, min(_LONG_SIDE, round((_PIXELS * elongation) ** 0.5)))
    if small.pixels.dtype == np.uint16:
        small, notice = _ready_for_8_bits(small)
        notices.append(notice)
    pixels, background = _opaque(to_srgb8(small))
    if background:
        notices.append(f"transparent parts are shown over {background}")
    if pixel_aspect(picture.metadata) != 1:
        pixels = with_square_pixels(pixels, pixel_aspect(picture.metadata))
        notices.append("the file's pixels are not square, and the copy's are")

    rows, columns = pixels.shape[:2]
    if (rows, columns) != (height, width):
        sizes = f"{rows} rows × {columns} columns, from {height} × {width}"
        notices.append(f"the lesson works on a reduced sRGB copy of {sizes}")
    elif picture.metadata.icc:
        notices.append("the lesson works on an sRGB copy")
    return Picture(pixels, notices=tuple(notices))


def _picture_of_band(stack: Stack) -> Picture:
    """A picture of samples that a `Picture` cannot hold: holes are filled, and other types are brought to 8 bits."""
    pixels, notices, page = stack.filled, list(stack.notices), stack.origin.page
    if stack.holes is not None:
        if stack.holes.all():
            raise Error("all of its values are missing, so there is nothing to teach with")
        notices.append(f"its missing values ({stack.holes.sum():,}) are filled in from those around them")
    if pixels.dtype not in (np.uint8, np.uint16):
        colours = len(pixels) - bool(page and len(pixels) in (2, 4))  # the last of a page's 2 or 4 bands is alpha
        values, alpha = pixels[:colours], pixels[colours:]
        low, high = float(values.min()), float(values.max())
        if low >= 0 and 1 < high <= 255 and not (values % 1).any():  # an 8-bit picture, saved in another type
            low, high = 0, 255
        else:
            notices.append(f"its values, {low:.7g} to {high:.7g}, are stretched to fill 8 bits")
        pixels = np.concatenate([stretched(values, (low, high)), stretched(alpha, (0, 1))])
        page = page and page | {"bits": 8}
    origin = replace(stack.origin, page=page, no_data=[])
    picture = for_rank(Stack(pixels, stack.metadata, origin, notices=tuple(notices)))
    if isinstance(picture, Stack):
        raise Error("its samples stand for no grays or colours that a lesson can show; save one band as a PNG")
    return as_picture(picture)


def _ready_for_8_bits(picture: Picture) -> tuple[Picture, str]:
    """Instruments often use a small part of 16 bits, which plain scaling would turn into one or two levels."""
    colour, alpha = split_alpha(picture.pixels)
    visible = colour if alpha is None else colour[alpha > 0]
    top = peak(colour)
    low, high = int(visible.min(initial=top)), int(visible.max(initial=0))
    if not 0 < high - low < top / 4:
        return picture, "its 16 bits are rounded to 8"
    widened = np.rint(np.interp(colour, (low, high), (0, top))).astype(np.uint16)
    notice = f"its 16-bit values, {low} to {high}, are stretched to fill 8 bits"
    return replace(picture, pixels=join_alpha(widened, alpha)), notice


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
    outline = alpha * (255.0 - clearest_nearby)  # large where an opaque pixel borders a transparent one
    lost = {
        name: outline[(abs(colour.astype(int) - level) < _FAINTEST).all(axis=2)].sum()
        for name, level in _BACKGROUNDS.items()
    }
    return min(lost, key=lambda name: max(lost[name], _OUTLINE_TO_SPARE * outline.sum()))
