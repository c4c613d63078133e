"""What every reader gives, a `Raster` of samples as they are stored, and the way from that to a `Picture`.

A picture is upright, gray or RGB, uint8 or uint16, and not premultiplied.
"""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.metadata import icc, policy
from imgsvd.files.metadata.notes import Notes, with_notes
from imgsvd.files.metadata.profiles import fitted_profile, transform_to_srgb, with_exif_colours
from imgsvd.model.picture import Metadata, Palette, Picture, peak, split_alpha
from imgsvd.model.strips import by_strips, strips

# Called with the header's width and height before any pixel is decoded. It may refuse them, or wait for memory.
Admit = Callable[[int, int], None]

UNKNOWN_DATA_DROPPED = "the data that follows the picture in its file is dropped"
GAIN_MAP_DROPPED = "the HDR gain map is dropped; the ordinary picture is kept"

_reading = ContextVar("reading", default=False)

_MOTION_IN_XMP, _MOTION_VIDEO = rb"(MotionPhoto|MicroVideo)(=[\"']|>)1", rb"(?s)MotionPhoto_Data|mpvd.{4,12}ftyp"

_WHITE = 65535
_SLACK = 0.4 / _WHITE  # under half a level, since filters leave values such as 1.0000001
_FEWEST_LEVELS, _FEWEST_CENTRAL_LEVELS = 255, 16  # the least range of all the floats, and of their central 98%
_AS_A_STACK = "keep it as a stack, in an .isvd, TIFF or .npy file, or rescale it"
_FORMATS_FOR_PHOTOS = ("JPEG", "MPO", "AVIF", "HEIC", "HEIF")  # with Pillow's names too


class SampleError(Error):
    """Floating-point or signed samples that a picture of 16 bits cannot hold. They can be read as a stack."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.add_note("imgsvd.load_stack reads a file's samples as they are")  # shown in Python, not in a terminal


@dataclass
class Raster:
    samples: np.ndarray  # H×W or H×W×C; a reader hands them on as uint8 or uint16
    metadata: Metadata = field(default_factory=Metadata)
    notes: Notes = field(default_factory=Notes)
    frames: int = 1
    orientation: int | None = None  # as EXIF numbers it, where the reader knows better than the metadata
    notices: list[str] = field(default_factory=list)
    altered: bool = False
    rounding: tuple[float, float] = (0, 0)
    palette: Palette | None = None
    other_bytes: int = 0  # how many of the file's bytes are neither the picture nor a known extra

    def alter(self, samples: np.ndarray, notice: str) -> None:
        """Replace the samples by ones from which the file's own cannot be recovered, and say so."""
        self.samples, self.altered = samples, True
        self.notices.append(notice)

    def turn_upright(self, orientation: int) -> None:
        self.samples = _upright(self.samples, orientation)
        self.palette = self.palette and self.palette._replace(indices=_upright(self.palette.indices, orientation))

    def drop_rest(self, rest: bytes, known_bytes: int = 0) -> None:
        """Say that the `rest` of the file is dropped. Unless it is a video, all but `known_bytes` are unknown."""
        if re.search(_MOTION_IN_XMP, self.metadata.xmp or b"") or re.search(_MOTION_VIDEO, rest):
            self.notices.append("the motion photo's video is dropped; the still picture is kept")
        elif (unknown := len(rest.strip(b"\0\xff\r\n ")) - known_bytes) > 0:
            self.other_bytes += 0 if rest.endswith(b"SEFT") else unknown  # Samsung's extras, such as a depth map
            self.notices.append(UNKNOWN_DATA_DROPPED)


def frame_index(frame: int | None, frames: int) -> int:
    """The index from 0 of a frame that users count from 1."""
    if frame is not None and not 1 <= frame <= frames:
        held = "only frame 1" if frames == 1 else f"frames 1 to {frames}"
        raise Error(f"there is no frame {frame}: the file holds {held}")
    return (frame or 1) - 1


@contextmanager
def decoding(format: str) -> Iterator[None]:
    """Turn a decoder's own failure into one line, and keep its log messages off the terminal."""
    for library in ("imagecodecs", "tifffile"):
        logging.getLogger(library).addFilter(_is_from_elsewhere)  # a second time, this does nothing
    token = _reading.set(True)
    try:
        yield
    except (Error, MemoryError, ImportError):
        raise
    except Exception as error:  # several libraries' decoders, each with many ways to fail on a broken file
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        message = f"the {format} is cut short, damaged or of a rare kind ({cause}); copy or export it again"
        raise Error(message) from error
    finally:
        _reading.reset(token)


def _is_from_elsewhere(_record: logging.LogRecord) -> bool:
    return not _reading.get()


def widened(samples: np.ndarray, top: int) -> np.ndarray:
    """Samples from 0 to `top`, scaled to the whole range of uint8, or of uint16 if they need it. Nothing is lost."""
    kind = np.uint8 if top <= 255 else np.uint16
    white = np.iinfo(kind).max
    if top == white:
        return samples.astype(kind, copy=False)
    levels = ((np.arange(top + 1, dtype=np.int64) * white + top // 2) // top).astype(kind)
    return by_strips(lambda strip: levels.take(strip, mode="clip"), samples)


def make_unsigned(raster: Raster) -> None:
    """Take floats from 0 to 1, or whole numbers that fit, to uint8 or uint16. Any others are refused, not clipped."""
    samples = raster.samples
    if samples.dtype in (np.uint8, np.uint16):
        return
    if samples.dtype.kind not in "uif":
        raise SampleError(f"the samples are of the type {samples.dtype}; convert them to real numbers")
    is_float = samples.dtype.kind == "f"
    kind, top, slack = ("floating-point", 1, _SLACK) if is_float else ("whole-number", _WHITE, 0)
    for value in (float(samples.min()), float(samples.max())):
        if not -slack <= value <= top + slack:
            raise SampleError(f"a picture's {kind} samples lie from 0 to {top}, but one is {value:g}; {_AS_A_STACK}")
    if is_float:
        _check_not_faint(split_alpha(samples)[0])
        rounded = by_strips(lambda strip: np.rint(_in_levels(strip)).astype(np.uint16), samples)
        raster.alter(rounded, "the floating-point samples are scaled and rounded to 16 bits")
        raster.rounding = _rounding(split_alpha(samples)[0])
    else:
        raster.samples = samples.astype(np.uint8 if samples.itemsize == 1 else np.uint16)


def _in_levels(floats: np.ndarray) -> np.ndarray:
    return floats.astype(np.float64) * _WHITE


def _rounding(floats: np.ndarray) -> tuple[float, float]:
    """The mean squared error and the largest error of rounding to whole levels."""
    squares = largest = 0.0
    for rows in strips(*floats.shape[:2]):
        levels = _in_levels(floats[rows])
        errors = np.abs(levels - np.rint(levels))
        squares, largest = squares + float(np.square(errors).sum()), max(largest, float(errors.max()))
    return squares / floats.size, largest


def _check_not_faint(floats: np.ndarray) -> None:
    """Refuse floats that differ so little, apart from any outliers, that rounding would take their detail."""
    low, high = float(floats.min()), float(floats.max())
    step = max(1, round((floats.size / 100_000) ** 0.5))
    central = np.ptp(np.quantile(_in_levels(floats[::step, ::step]), [0.01, 0.99]))
    if (high - low or high) * _WHITE >= _FEWEST_LEVELS and not 0 < central < _FEWEST_CENTRAL_LEVELS:
        return
    for rows in strips(*floats.shape[:2]):
        levels = _in_levels(floats[rows])
        if not np.allclose(levels, np.rint(levels), rtol=1e-6, atol=0):  # unless they were 16-bit levels all along
            raise SampleError(f"the floating-point samples differ too little for a picture's 16 bits; {_AS_A_STACK}")


def unpremultiply(raster: Raster) -> None:
    """Divide the colours by alpha, which is the last channel."""
    is_float = raster.samples.dtype.kind == "f"
    top = 1 if is_float else peak(raster.samples)

    def divide(strip: np.ndarray) -> np.ndarray:
        colour, alpha = strip[..., :-1].astype(np.float64), strip[..., -1:]
        # Only what the division itself pushes past white is clipped.
        straight = np.minimum(colour * top / np.where(alpha > 0, alpha, top), np.maximum(colour, top))
        return np.dstack([straight if is_float else np.rint(straight), alpha]).astype(strip.dtype)

    if raster.samples[..., -1].min() < top:
        raster.alter(by_strips(divide, raster.samples), "the premultiplied colours are divided by their alpha")


def convert_cmyk(raster: Raster) -> None:
    """CMYK, and perhaps alpha, to 8-bit RGB."""
    from PIL import Image

    transform = transform_to_srgb(raster.metadata.icc, "CMYK")

    def convert(strip: np.ndarray) -> np.ndarray:
        inks = np.rint(strip * (255 / peak(strip))).astype(np.uint8)
        image = Image.frombytes("CMYK", inks.shape[1::-1], inks[..., :4].tobytes())
        return np.dstack([np.asarray(transform.apply(image) if transform else image.convert("RGB")), inks[..., 4:]])

    how = "sRGB through its profile" if transform else "RGB by the plain formula, as it has no profile"
    raster.alter(by_strips(convert, raster.samples), f"the CMYK is converted to 8-bit {how}")
    raster.metadata = replace(raster.metadata, icc=None, srgb=bool(transform))


def convert_lab(raster: Raster) -> None:
    """CIE L*a*b* with signed a* and b*, and perhaps alpha, to sRGB.

    In TIFF's own, unsigned form white is D50. Signed and floating-point samples come from libvips, where it is D65.
    """
    kind, size = raster.samples.dtype.kind, raster.samples.itemsize
    to_xyz = icc.rgb_to_xyz(icc.PRIMARIES[icc.SRGB_PRIMARIES], adapted=kind == "u")
    to_rgb = np.linalg.inv(to_xyz) * to_xyz.sum(axis=1)  # from X, Y and Z as shares of white's
    result = np.uint8 if size == 1 else np.uint16

    def convert(strip: np.ndarray) -> np.ndarray:
        lightness, colour, alpha = strip[..., 0].astype(np.float64), strip[..., 1:3], strip[..., 3:] / 255
        if kind != "f":
            unsigned = strip.astype(f"u{size}") / (256**size - 1)
            lightness, alpha = 100 * unsigned[..., 0], unsigned[..., 3:]
            colour = colour.astype(f"i{size}") / 256 ** (size - 1)
        y = (lightness + 16) / 116
        roots = np.dstack([y + colour[..., 0] / 500, y, y - colour[..., 1] / 200])
        light = (np.where(roots > 6 / 29, roots**3, (roots - 4 / 29) * 108 / 841) @ to_rgb.T).clip(0, 1)
        levels = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        return np.rint(np.dstack([levels, alpha.clip(0, 1)]) * np.iinfo(result).max).astype(result)

    raster.alter(by_strips(convert, raster.samples), "the Lab colours are converted to sRGB")
    raster.metadata = replace(raster.metadata, icc=None, srgb=True)


def expand_video_range(raster: Raster) -> None:
    """Colours that have black at 16 and white at 235, or 256 times those, to the whole range."""
    colour = split_alpha(raster.samples)[0]
    top, unit = peak(colour), 256 ** (colour.itemsize - 1)
    levels = np.rint(np.interp(np.arange(top + 1), (16 * unit, 235 * unit), (0, top))).astype(colour.dtype)
    colour[:] = by_strips(levels.take, colour)
    raster.alter(raster.samples, "the samples are stretched from video's narrow range to the whole range")


def upright_picture(raster: Raster, format: str | None) -> Picture:
    """Turn the pixels upright, and make the metadata fit the result."""
    metadata, notices = with_notes(raster.metadata, raster.notes)
    if exif := policy.parse_exif(raster.metadata):
        metadata = with_exif_colours(metadata, exif)
    orientation = raster.orientation or policy.orientation(metadata)
    raster.turn_upright(orientation)
    height, width, colours = split_alpha(raster.samples)[0].shape
    metadata = policy.for_upright(fitted_profile(metadata, colours), width, height, transposed=orientation >= 5)
    return Picture(
        raster.samples,
        metadata,
        raster.frames,
        notices=(*raster.notices, *notices),
        altered=raster.altered,
        rounding=raster.rounding,
        palette=raster.palette,
        is_measurement=format == "TIFF",
        was_lossy=format in _FORMATS_FOR_PHOTOS,
        other_bytes=raster.other_bytes,
    )


def _upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    if stored.shape[2:] == (1,):
        stored = stored[..., 0]
    if orientation not in range(2, 9):
        return np.ascontiguousarray(stored)
    height, width = stored.shape[:2]
    upright = np.empty((width, height, *stored.shape[2:]) if orientation >= 5 else stored.shape, stored.dtype)
    # EXIF's orientations are the eight ways to transpose a picture, flip its rows and flip its columns.
    down, across = -1 if orientation in (3, 4, 6, 7) else 1, -1 if orientation in (2, 3, 7, 8) else 1
    as_stored = (upright.swapaxes(0, 1) if orientation >= 5 else upright)[::down, ::across]
    for rows in strips(height, width):  # a strip stays in the processor's cache
        as_stored[rows] = stored[rows]
    return upright
