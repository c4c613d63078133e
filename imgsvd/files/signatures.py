"""Telling a file's format from its first bytes. Its name never decides."""

import re
import zlib
from contextlib import suppress
from typing import BinaryIO

from imgsvd.errors import Error
from imgsvd.files.source import peek

RAW = "this is a camera raw file, and only its thumbnail could be read; develop it to TIFF or JPEG first"

_SIGNATURES = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "WebP": rb"RIFF....WEBP",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "PNM": rb"P[1-6]\s+(#|\d+\s)",
    "AVIF": rb"....ftyp(....){0,8}avi[fs]",
    "HEIC": rb"....ftyp(....){0,8}(hei[cxms]|hev[cx])",
}
# Canon's CR3, Fujifilm, Olympus and Panasonic. Other makers' raw files pass for TIFF.
_CAMERA_RAW = rb"(?s)....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0"
_ARRAY_FORMATS = {
    "FITS": (rb"SIMPLE  =", "astropy"),
    "NIfTI": (rb".{344}n[+i]1\0|....n[+i]2\0", "nibabel"),
    "HDF5 and NetCDF": (rb"\x89HDF\r\n\x1a\n|CDF[\x01\x02\x05]", "h5py or xarray"),
}


def format_of(file: BinaryIO) -> str | None:
    """The format of a file, if it is one that can be read."""
    start = peek(file, 64)
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, start, re.DOTALL)), None)


def white_level(file: BinaryIO) -> int | None:
    """The number that stands for white, if the file is a PGM or a PPM. It is the last of its header's three."""
    header = re.match(rb"P[2356](?:(?:\s|#[^\r\n]*+)++(\d++)){3}\s", peek(file, 1 << 20))
    return int(header[1]) if header else None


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
        raise Error("this is an ENVI header; give it by its path, with its data file beside it")
