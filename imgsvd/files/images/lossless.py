"""Writing PNG and TIFF at any depth. Pillow writes no 16-bit colour, and libvips drops gamma and TIFF's EXIF."""

import struct
import zlib
from typing import BinaryIO

import numpy as np
from PIL import Image, PngImagePlugin

from imgsvd.files.images.colour import strips
from imgsvd.files.images.profiles import embedded_profile
from imgsvd.files.metadata.exif import Exif
from imgsvd.files.metadata.policy import parse
from imgsvd.files.metadata.tiff_tags import BYTE, LONG, SHORT, UNDEFINED, Entry, pack_header, whole_numbers
from imgsvd.picture import Metadata, Picture, split_alpha

_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels


def write_png(file: BinaryIO, picture: Picture, level: int) -> None:
    """Write a PNG at one of zlib's levels."""
    pixels, chunks = picture.pixels, _png_chunks(picture.metadata)
    if pixels.dtype == np.uint8:
        info = PngImagePlugin.PngInfo()
        for name, data in chunks.items():
            info.add(name, data)
        own = {"icc_profile": picture.metadata.icc, "exif": picture.metadata.exif}  # not taken as chunks
        Image.fromarray(pixels).save(file, "PNG", compress_level=level, pnginfo=info, **own)
        return
    height, width, channels = np.atleast_3d(pixels).shape
    header = struct.pack(">IIBB3x", width, height, 16, _PNG_COLOUR_TYPES[channels])
    file.write(b"\x89PNG\r\n\x1a\n")
    for name, data in ({b"IHDR": header} | chunks).items():
        PngImagePlugin.putchunk(file, name, data)
    packer = zlib.compressobj(level)
    for rows in strips(height, width):
        octets = pixels[rows].astype(">u2", order="C").reshape(-1, width, channels).view(np.uint8)
        lines = _minus_left(octets).reshape(len(octets), -1)
        sub_filter = np.ones((len(lines), 1), np.uint8)
        PngImagePlugin.putchunk(file, b"IDAT", packer.compress(np.hstack([sub_filter, lines]).tobytes()))
    PngImagePlugin.putchunk(file, b"IDAT", packer.flush())
    PngImagePlugin.putchunk(file, b"IEND")


def _png_chunks(metadata: Metadata) -> dict[bytes, bytes]:
    chunks = {}
    if metadata.icc:
        chunks[b"iCCP"] = b"ICC profile\0\0" + zlib.compress(metadata.icc)
    elif metadata.srgb:
        chunks[b"sRGB"] = b"\0"
    if metadata.gamma:
        chunks[b"gAMA"] = struct.pack(">I", round(metadata.gamma * 100_000))
    if metadata.exif:
        chunks[b"eXIf"] = metadata.exif
    if metadata.xmp:
        chunks[b"iTXt"] = b"XML:com.adobe.xmp\0\0\0\0\0" + metadata.xmp
    return chunks


def write_tiff(file: BinaryIO, picture: Picture, level: int) -> None:
    """Write a TIFF in deflated strips, at one of zlib's levels."""
    pixels = np.atleast_3d(picture.pixels)
    height, width, channels = pixels.shape
    colours = split_alpha(pixels)[0].shape[2]
    exif = parse(picture.metadata)[0] or Exif("<", None, {}, {}, {}, {})
    order = exif.order  # its values are copied as bytes, so the whole file takes their order

    file.write(bytes(8))
    offsets, lengths = [], []
    for rows in strips(height, width):
        strip = _minus_left(pixels[rows]).astype(f"{order}u{pixels.itemsize}")
        offsets.append(file.tell())
        lengths.append(file.write(zlib.compress(strip.tobytes(), level)))
    file.write(bytes(file.tell() % 2))

    tags = {
        256: whole_numbers(order, LONG, width),
        257: whole_numbers(order, LONG, height),
        258: whole_numbers(order, SHORT, *[8 * pixels.itemsize] * channels),
        259: whole_numbers(order, SHORT, 8),  # deflate
        262: whole_numbers(order, SHORT, 2 if colours == 3 else 1),  # RGB, or gray with black at 0
        273: whole_numbers(order, LONG, *offsets),
        277: whole_numbers(order, SHORT, channels),
        278: whole_numbers(order, LONG, next(strips(height, width)).stop),
        279: whole_numbers(order, LONG, *lengths),
        317: whole_numbers(order, SHORT, 2),  # each sample less the one on its left
    }
    if channels > colours:
        tags[338] = whole_numbers(order, SHORT, 2)  # alpha, not premultiplied
    if picture.metadata.xmp:
        tags[700] = Entry(BYTE, picture.metadata.xmp)
    if icc := embedded_profile(picture.metadata, colours):
        tags[34675] = Entry(UNDEFINED, icc)
    directories, first = exif.pack(file.tell(), tags)
    file.write(directories)
    file.seek(0)
    file.write(pack_header(order, first))


def _minus_left(strip: np.ndarray) -> np.ndarray:
    """Each pixel less its left neighbour, wrapping round, which both formats can undo and deflate packs better."""
    differences = strip.copy()
    differences[:, 1:] -= strip[:, :-1]
    return differences
