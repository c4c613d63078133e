"""Changes of colour, depth and size. Each goes strip by strip, so none needs much more memory than its result."""

from dataclasses import replace

import numpy as np

from imgsvd.files.metadata.profiles import is_screen_gamma, profile_of_tones, transform_to_srgb
from imgsvd.model.picture import Picture, join_alpha, peak, split_alpha
from imgsvd.model.strips import by_strips, strips

_LUMA = np.array([19595, 38470, 7471], np.uint32)  # Pillow's weights, in 65,536ths


def luma_of(colours: np.ndarray) -> np.ndarray:
    """The brightness of …×3 RGB samples, in their own type."""
    if colours.dtype in (np.uint8, np.uint16):
        return ((colours @ _LUMA + 0x8000) >> 16).astype(colours.dtype)
    luma = colours @ (_LUMA / 65536)
    return (luma if colours.dtype.kind == "f" else np.rint(luma)).astype(colours.dtype)


def to_gray(picture: Picture) -> Picture:
    """The luma of Pillow's `convert("L")`, at the picture's own depth, with its alpha and its profile's tone curve."""

    def luma(strip: np.ndarray) -> np.ndarray:
        colour, alpha = split_alpha(strip)
        return join_alpha(luma_of(colour)[..., None], alpha)

    if split_alpha(picture.pixels)[0].shape[2] == 1:
        return picture
    metadata = replace(picture.metadata, icc=profile_of_tones(picture.metadata.icc, 1), srgb=False)
    return replace(picture, pixels=by_strips(luma, picture.pixels), metadata=metadata)


def to_8_bits(pixels: np.ndarray) -> np.ndarray:
    """Scaled and rounded to uint8."""
    if pixels.dtype == np.uint8:
        return pixels
    return by_strips(lambda strip: ((strip.astype(np.uint32) + 128) // 257).astype(np.uint8), pixels)


def over_white(pixels: np.ndarray) -> np.ndarray:
    """Without alpha, as the picture looks on white: H×W or H×W×3, of the same type."""
    top = peak(pixels)

    def blend(strip: np.ndarray) -> np.ndarray:
        ink = (top - strip[..., :-1]).astype(np.uint32) * strip[..., -1:]
        return join_alpha((top - (ink + top // 2) // top).astype(strip.dtype), None)

    return pixels if split_alpha(pixels)[1] is None else by_strips(blend, pixels)


def to_srgb8(picture: Picture) -> np.ndarray:
    """The pixels as a screen should get them: uint8 and sRGB, with the same channels, alpha included."""
    gray = split_alpha(picture.pixels)[0].shape[2] == 1
    transform = transform_to_srgb(picture.metadata.icc, "L" if gray else "RGB")
    gamma = None if picture.metadata.srgb else picture.metadata.gamma
    if transform:
        from PIL import Image

        def convert(strip: np.ndarray) -> np.ndarray:
            colour, alpha = split_alpha(to_8_bits(strip))
            converted = np.asarray(transform.apply(Image.fromarray(join_alpha(colour, None))))
            return join_alpha(converted[..., 1:2] if gray else converted, alpha)

    elif gamma and not is_screen_gamma(gamma):
        curve = np.rint(255 * np.linspace(0, 1, peak(picture.pixels) + 1) ** (1 / (2.2 * gamma))).astype(np.uint8)

        def convert(strip: np.ndarray) -> np.ndarray:
            colour, alpha = split_alpha(strip)
            return join_alpha(curve[colour], None if alpha is None else to_8_bits(alpha))

    else:
        return to_8_bits(picture.pixels)
    return by_strips(convert, picture.pixels)


def reduced(picture: Picture, long_side: int) -> Picture:
    """At most `long_side` pixels on its longer side, with the same depth and channels. Never enlarged."""
    height, width = picture.pixels.shape[:2]
    if (size := size_within(width, height, long_side)) == (width, height):
        return picture
    colour, alpha = split_alpha(picture.pixels)
    # Weighted by alpha, so that hidden colours do not bleed into the visible ones.
    small = np.dstack([resized_plane(colour[..., channel], size, alpha) for channel in range(colour.shape[2])])
    if alpha is not None:
        alpha = resized_plane(alpha, size)
        small /= np.maximum(alpha, 0.5)[..., None]
    pixels = np.rint(join_alpha(small, alpha)).clip(0, peak(picture.pixels)).astype(picture.pixels.dtype)
    return replace(picture, pixels=pixels)


def size_within(width: int, height: int, long_side: int | None) -> tuple[int, int]:
    """The width and the height, scaled down until neither is over `long_side`."""
    scale = min((long_side or max(width, height)) / max(width, height), 1)
    return max(1, round(width * scale)), max(1, round(height * scale))


def resized_plane(plane: np.ndarray, size: tuple[int, int], weights: np.ndarray | None = None) -> np.ndarray:
    """The plane times its weights, in float32, brought to this width and height by a Lanczos filter."""
    from PIL import Image

    narrow = np.empty((len(plane), size[0]), np.float32)
    for rows in strips(*plane.shape):
        strip = plane[rows].astype(np.float32)
        image = Image.fromarray(strip if weights is None else strip * weights[rows])
        narrow[rows] = np.asarray(image.resize((size[0], image.height), Image.Resampling.LANCZOS))
    return np.asarray(Image.fromarray(narrow).resize(size, Image.Resampling.LANCZOS))
