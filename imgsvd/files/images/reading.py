"""Image files to upright pictures. A file's content picks its reader from a short list; its name never does."""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import BinaryIO

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.images.profiles import fitted_profile, with_exif_colours
from imgsvd.files.images.readers.raster import RAW, Admit, Raster, muted_decoders
from imgsvd.files.metadata import policy
from imgsvd.files.metadata.notes import with_notes
from imgsvd.files.source import Source, length, opened, peek
from imgsvd.model.picture import Picture, check_size, split_alpha
from imgsvd.model.strips import strips

SIGNATURE_BYTES = 64
# Each format's signature, and the module in `readers` that has its `read_png` or the like. Only that one is imported.
_READERS = {
    "PNG": (rb"\x89PNG\r\n\x1a\n", "png"),
    "JPEG": (rb"\xff\xd8\xff", "jpeg"),
    "WebP": (rb"RIFF....WEBP", "pillow"),
    "TIFF": (rb"II[*+]\0|MM\0[*+]", "tiff"),
    "GIF": (rb"GIF8[79]a", "pillow"),
    "BMP": (rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", "pillow"),
    "PNM": (rb"P[1-6]\s+(#|\d+\s)", "pnm"),
    "AVIF": (rb"....ftyp(....){0,8}avi[fs]", "heif"),
    "HEIC": (rb"....ftyp(....){0,8}(hei[cxms]|hev[cx])", "heif"),
}
_FORMATS_FOR_PHOTOS = ("JPEG", "MPO", "AVIF", "HEIC", "HEIF")  # with Pillow's names too
# Canon's CR3, Fujifilm, Olympus and Panasonic. Other makers' raw files pass for TIFF.
_CAMERA_RAW = rb"(?s)....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0"
_ARRAY_FORMATS = {
    "FITS": (rb"SIMPLE  =", "astropy"),
    "NIfTI": (rb".{344}n[+i]1\0|....n[+i]2\0", "nibabel"),
    "HDF5 and NetCDF": (rb"\x89HDF\r\n\x1a\n|CDF[\x01\x02\x05]", "h5py or xarray"),
}

# For each EXIF orientation, the view of the upright picture in which its pixels lie as stored.
_AS_STORED: dict[int, Callable[[np.ndarray], np.ndarray]] = {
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


def check_not_foreign(file: BinaryIO) -> None:
    """Refuse, with the way round, a kind of file that users may well expect to be read."""
    start = peek(file, 512)
    if re.match(_CAMERA_RAW, start):
        raise Error(RAW)
    if start.startswith(b"\x1f\x8b"):  # NIfTI and FITS files are often in gzip
        with suppress(zlib.error):
            start = zlib.decompressobj(31).decompress(peek(file, 4096), 512)
    for name, (signature, library) in _ARRAY_FORMATS.items():
        if re.match(signature, start, re.DOTALL):
            raise Error(
                f"{name} files are not read; load the array with {library}, and save it as .npy with numpy.save"
            )
    if start.startswith(b"ENVI"):
        raise Error("this is an ENVI header; give its path to compress or load_stack, with its data beside it")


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
            check_not_foreign(file)
            raise Error(f"this is not an image in a known format; convert it to one of {', '.join(_READERS)}")
        read = getattr(import_module(f"imgsvd.files.images.readers.{_READERS[name][1]}"), f"read_{name.lower()}")
        try:
            with muted_decoders():
                return replace(to_picture(read(file, frame, checked), name), file_bytes=file_bytes)
        except (Error, MemoryError, ImportError):
            raise
        except Exception as error:  # several libraries' decoders, each with many ways to fail on a broken file
            cause = " ".join(str(error).split())[:120] or type(error).__name__
            raise Error(
                f"the {name} is cut short, damaged or of a rare kind ({cause}); copy or export it again"
            ) from error


def to_picture(raster: Raster, format: str | None) -> Picture:
    """Turn the pixels upright, and make the metadata fit the result."""
    metadata, notices = with_notes(raster.metadata, raster.notes)
    if exif := policy.parse_exif(raster.metadata):
        metadata = with_exif_colours(metadata, exif)
    orientation = raster.orientation or policy.orientation(metadata)
    pixels = turned_upright(raster.samples, orientation)
    height, width, colours = split_alpha(pixels)[0].shape
    metadata = policy.for_upright(fitted_profile(metadata, colours), width, height, transposed=orientation >= 5)
    return Picture(
        pixels,
        metadata,
        raster.frames,
        notices=(*raster.notices, *notices),
        altered=raster.altered,
        rounding=raster.rounding,
        palette=raster.palette and raster.palette._replace(indices=turned_upright(raster.palette.indices, orientation)),
        is_measurement=format == "TIFF",
        was_lossy=format in _FORMATS_FOR_PHOTOS,
        other_bytes=raster.other_bytes,
    )


def turned_upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    if stored.shape[2:] == (1,):
        stored = stored[..., 0]
    if orientation not in range(2, 9):
        return np.ascontiguousarray(stored)
    height, width = stored.shape[:2]
    upright = np.empty((width, height, *stored.shape[2:]) if orientation >= 5 else stored.shape, stored.dtype)
    for rows in strips(height, width):  # a strip stays in the processor's cache
        _AS_STORED[orientation](upright)[rows] = stored[rows]
    return upright
