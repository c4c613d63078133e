"""A picture in memory: its pixels, and what travels with them."""

from dataclasses import dataclass, field, replace
from os import PathLike
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from imgsvd.errors import Error, UsageError
from imgsvd.model.transparent import fill_hidden

MAX_PIXELS = 300_000_000

Piece = tuple[tuple[slice, slice], np.ndarray]  # rows and columns of a picture, and the pixels there


@dataclass(frozen=True)
class Metadata:
    """What a file says about its pixels.

    Args:
        icc: The ICC profile, unless that is plain sRGB.
        srgb: Whether the file says that it is sRGB.
        gamma: As in PNG's gAMA chunk, such as 0.45455.
        exif: The EXIF block from its TIFF header on. It also holds the resolution, wherever the file stated it.
        xmp: The XMP packet. It also holds what the file had as IPTC, PNG text or a comment.

    Example:
        >>> import imgsvd
        >>> imgsvd.load("sample_images/rocket.jpg").metadata.icc[12:20]
        b'mntrRGB '
    """

    icc: bytes | None = None
    srgb: bool = False
    gamma: float | None = None
    exif: bytes | None = None
    xmp: bytes | None = None


class Palette(NamedTuple):
    """A table of colours, and each pixel's place in it. In a map of classes, the places are the data."""

    entries: np.ndarray  # up to 256 × channels, uint8
    indices: np.ndarray  # H×W, uint8

    @classmethod
    def of(cls, entries: np.ndarray, pixels: np.ndarray) -> "Palette":
        """Each pixel gets the first entry of its colour, if there is one."""
        keys, wanted = _colour_keys(entries), _colour_keys(np.atleast_3d(pixels))
        order = np.argsort(keys, kind="stable").astype(np.uint8)
        return cls(entries, order.take(np.searchsorted(keys[order], wanted), mode="clip"))

    def gives(self, pixels: np.ndarray) -> bool:
        """Whether it still gives these pixels. They may have been changed since it was read."""
        colours = np.atleast_3d(pixels)
        if (colours.shape, colours.dtype) != ((*self.indices.shape, self.entries.shape[1]), np.uint8):
            return False
        return self.indices.max() < len(self.entries) and np.array_equal(self.entries.take(self.indices, 0), colours)


def _colour_keys(colours: np.ndarray) -> np.ndarray:
    keys = np.zeros(colours.shape[:-1], np.uint32)
    for channel in np.moveaxis(colours, -1, 0):
        keys = keys << 8 | channel
    return keys


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright pixels and what travels with them. The library's `imgsvd.Picture` explains each field."""

    pixels: np.ndarray
    metadata: Metadata = field(default=Metadata(), repr=False)
    frames: int = 1
    file_bytes: int | None = None
    notices: tuple[str, ...] = ()
    altered: bool = False
    rounding: tuple[float, float] = (0, 0)
    palette: Palette | None = field(default=None, repr=False)
    is_measurement: bool = False
    was_lossy: bool = False
    other_bytes: int = 0

    @property
    def valid_palette(self) -> Palette | None:
        return self.palette if self.palette and self.palette.gives(self.pixels) else None

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def matrix_shape(self) -> tuple[int, int]:
        """Each colour channel is a matrix."""
        return self.size[::-1]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.pixels, dtype, copy=copy)


def check_size(width: int, height: int) -> None:
    """Refuse an empty picture, or one past the limit. Call it before allocating."""
    if width < 1 or height < 1:
        raise Error(f"the image is {width}×{height}: it has no pixels")
    if width * height > MAX_PIXELS:
        raise Error(f"the image is {width}×{height}, over the limit of {MAX_PIXELS // 10**6} megapixels; reduce it")


def as_picture(image: Picture | ArrayLike, keep_hidden: bool = False) -> Picture:
    """Check a picture, or a uint8 or uint16 array that is H×W or H×W×(2|3|4).

    Unless `keep_hidden`, the colour under alpha 0 is replaced, so that no result depends on it.
    """
    if isinstance(image, str | bytes | PathLike):
        raise UsageError("this takes a picture or an array; read the file with imgsvd.load first")
    picture = image if isinstance(image, Picture) else Picture(np.asarray(image))
    pixels = picture.pixels.astype(picture.pixels.dtype.newbyteorder("="), copy=False)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise Error(f"pixels must be uint8 or uint16, not {pixels.dtype}; scale, round and convert them first")
    if pixels.ndim != 2 and not (pixels.ndim == 3 and pixels.shape[2] in (2, 3, 4)):
        raise Error(f"pixels must have the shape H×W or H×W×(2|3|4), not {pixels.shape}")
    check_size(pixels.shape[1], pixels.shape[0])
    filled = pixels if keep_hidden else fill_hidden(pixels)
    return picture if filled is picture.pixels else replace(picture, pixels=filled)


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
