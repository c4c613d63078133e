"""A picture in memory: its pixels, and what travels with them."""

from dataclasses import dataclass
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.errors import Error, UsageError

MAX_PIXELS = 300_000_000

Piece = tuple[tuple[slice, slice], np.ndarray]  # rows and columns of a picture, and the pixels there


@dataclass(frozen=True)
class Metadata:
    """What a file says about its pixels."""

    icc: bytes | None = None  # never a plain sRGB profile: that is `srgb`
    srgb: bool = False
    gamma: float | None = None  # as in PNG's gAMA chunk, such as 0.45455
    exif: bytes | None = None  # starts at the TIFF header
    xmp: bytes | None = None


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright pixels, uint8 or uint16: H×W (gray), or H×W×2, 3 or 4 (gray and alpha, RGB, RGB and alpha)."""

    pixels: np.ndarray
    metadata: Metadata = Metadata()
    frames: int = 1  # how many pictures the file held
    file_bytes: int | None = None  # the length of the file that it came from
    notices: tuple[str, ...] = ()  # what reading it lost or changed


def check_size(width: int, height: int) -> None:
    """Refuse an empty picture, or one past the limit. Call it before allocating."""
    if width < 1 or height < 1:
        raise Error(f"the image is {width}×{height}: it has no pixels")
    if width * height > MAX_PIXELS:
        raise Error(f"the image is {width}×{height}, over the limit of {MAX_PIXELS // 10**6} megapixels; reduce it")


def as_picture(image: Picture | ArrayLike) -> Picture:
    """Check a picture or a bare array, and give it as a picture."""
    if isinstance(image, str | bytes | PathLike):
        raise UsageError("this takes a picture or an array; read the file with imgsvd.load first")
    # Pillow's other modes make arrays too, but of palette indices or inks, which would pass for a wrong picture.
    mode = "RGB" if isinstance(image, np.ndarray) else getattr(image, "mode", "RGB")
    if isinstance(mode, str) and mode not in ("L", "LA", "I;16", "RGB", "RGBA"):
        raise UsageError(f"a Pillow image of mode {mode} holds no plain pixels; convert it to RGB or RGBA first")
    picture = image if isinstance(image, Picture) else Picture(np.asarray(image))
    pixels = picture.pixels
    if pixels.dtype not in (np.uint8, np.uint16):
        raise Error(f"pixels must be uint8 or uint16, not {pixels.dtype}; scale, round and convert them first")
    if pixels.ndim != 2 and not (pixels.ndim == 3 and pixels.shape[2] in (2, 3, 4)):
        raise Error(f"pixels must have the shape H×W or H×W×(2|3|4), not {pixels.shape}")
    check_size(pixels.shape[1], pixels.shape[0])
    return picture


def peak(pixels: np.ndarray) -> int:
    """The largest value that the pixels' type holds."""
    return int(np.iinfo(pixels.dtype).max)


def split_alpha(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Views of the colour, H×W×(1|3), and of the alpha, H×W, if there is one."""
    channels = np.atleast_3d(pixels)
    if channels.shape[2] in (2, 4):
        return channels[..., :-1], channels[..., -1]
    return channels, None


def join_alpha(colour: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    """The inverse of `split_alpha`."""
    if alpha is not None:
        return np.dstack([colour, alpha])
    return colour[..., 0] if colour.shape[2] == 1 else colour
