"""Image files to upright pictures. A file's content picks its reader from a short list; its name never does."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from PIL import Image

from imgsvd.errors import Error
from imgsvd.files.images.colour import strips
from imgsvd.files.images.profiles import fitted_profile
from imgsvd.files.images.readers import heif, jpeg, pillow, png, pnm, tiff
from imgsvd.files.images.readers.raster import Admit, Raster
from imgsvd.files.metadata import policy as blocks
from imgsvd.files.source import Source, length, opened, peek
from imgsvd.picture import MAX_PIXELS, Picture, check_size, split_alpha

Reader = Callable[[BinaryIO, int | None, Admit], Raster]

SIGNATURE_BYTES = 64
_READERS: dict[str, tuple[bytes, Reader]] = {
    "PNG": (rb"\x89PNG\r\n\x1a\n", png.read),
    "JPEG": (rb"\xff\xd8\xff", jpeg.read),
    "WebP": (rb"RIFF....WEBP", pillow.read_webp),
    "TIFF": (rb"II[*+]\0|MM\0[*+]", tiff.read),
    "GIF": (rb"GIF8[79]a", pillow.read_gif),
    "BMP": (rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", pillow.read_bmp),
    "PNM": (rb"P[1-6]\s+(#|\d+\s)", pnm.read),
    "AVIF": (rb"....ftyp(....){0,8}avi[fs]", heif.read_avif),
    "HEIC": (rb"....ftyp(....){0,8}(hei[cxms]|hev[cx])", heif.read_heic),
}
# Canon's CR3, Fujifilm, Olympus and Panasonic. Other makers' raw files pass for TIFF.
_CAMERA_RAW = re.compile(rb"....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0", re.DOTALL)

# For each EXIF orientation, the view of the upright picture in which its pixels lie as stored.
_AS_STORED: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    1: lambda upright: upright,
    2: lambda upright: upright[:, ::-1],
    3: lambda upright: upright[::-1, ::-1],
    4: lambda upright: upright[::-1],
    5: lambda upright: upright.swapaxes(0, 1),
    6: lambda upright: upright.swapaxes(0, 1)[::-1],
    7: lambda upright: upright.swapaxes(0, 1)[::-1, ::-1],
    8: lambda upright: upright.swapaxes(0, 1)[:, ::-1],
}


def format_of(start: bytes) -> str | None:
    """The format of a file that starts with these `SIGNATURE_BYTES` bytes, if it is one that can be read."""
    return next((name for name, (signature, _) in _READERS.items() if re.match(signature, start, re.DOTALL)), None)


def read_image(source: Source, frame: int | None = None, *, admit: Admit = check_size) -> Picture:
    """Read an image file, upright. `frame` counts from 1.

    `admit` gets the stored width and height before any pixel is decoded, and after the check against the limit.
    """

    def checked(width: int, height: int) -> None:
        check_size(width, height)
        admit(width, height)

    with opened(source) as file:
        file_bytes, start = length(file), peek(file, SIGNATURE_BYTES)
        name = format_of(start)
        if name is None:
            foreign = f"this is not an image in a known format; convert it to one of {', '.join(_READERS)}"
            raise Error(tiff.RAW if _CAMERA_RAW.match(start) else foreign)
        try:
            return replace(to_picture(_READERS[name][1](file, frame, checked)), file_bytes=file_bytes)
        except (Error, MemoryError):
            raise
        except Image.DecompressionBombError as error:
            raise Error(f"the image is over the limit of {MAX_PIXELS // 10**6} megapixels; reduce it") from error
        except Exception as error:  # three libraries' decoders, each with many ways to fail on a broken file
            cause = " ".join(str(error).split())[:120] or type(error).__name__
            raise Error(
                f"the {name} is cut short, damaged or of a rare kind ({cause}); copy or export it again"
            ) from error


def to_picture(raster: Raster) -> Picture:
    """Gather the strips straight into their upright places, and make the metadata fit the result."""
    orientation = 1 if raster.upright else blocks.orientation(raster.metadata)
    height, width = (raster.width, raster.height) if orientation >= 5 else (raster.height, raster.width)
    pixels = np.empty((0, 0, 0))
    for span in strips(raster.height, raster.width):
        strip = np.atleast_3d(raster.rows(span))
        if span.start == 0:
            pixels = np.empty((height, width, strip.shape[2]), strip.dtype.newbyteorder("="))
        _AS_STORED[orientation](pixels)[span] = strip

    stored = raster.metadata
    exif, xmp = blocks.parse(stored)
    unreadable = [name for name, lost in (("EXIF", stored.exif and not exif), ("XMP", stored.xmp and not xmp)) if lost]
    notices = (*raster.notices, *(f"the {name} is unreadable, and is dropped" for name in unreadable))
    metadata = blocks.for_upright(fitted_profile(stored, split_alpha(pixels)[0].shape[2]), width, height)
    return Picture(pixels[..., 0] if pixels.shape[2] == 1 else pixels, metadata, raster.frames, notices=notices)
