"""Pillow's images, and the formats that need little more than Pillow: GIF, BMP, WebP and PNM."""

import re
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from math import prod
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from imgsvd.errors import Error
from imgsvd.files.metadata.exif import Resolution
from imgsvd.files.metadata.iptc import IPTC_RESOURCE, as_text
from imgsvd.files.metadata.notes import PNG_KEYWORDS, Notes
from imgsvd.files.metadata.profiles import with_chromaticities
from imgsvd.files.raster import Admit, Raster, convert_cmyk, frame_index, make_unsigned, widened
from imgsvd.files.signatures import white_level
from imgsvd.files.source import peek
from imgsvd.model.picture import MAX_PIXELS, Metadata, Palette, check_size
from imgsvd.model.strips import strips

_BMP_FILE_HEADER, _BMP_V5_HEADER = 14, struct.Struct("<I52x4s52xII4x")
_WEBP_CHUNKS = (b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF", b"ICCP", b"EXIF", b"XMP ")

_limits_found: list[int | None] = []  # one for each read in progress; the first is the caller's own setting
_limit_lock = threading.Lock()


@contextmanager
def _own_pixel_limit() -> Iterator[None]:
    """Use our pixel limit in place of Pillow's while any thread reads. Its GIF and WebP readers always check it."""
    with _limit_lock:
        _limits_found.append(Image.MAX_IMAGE_PIXELS)
        Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    try:
        yield
    except Image.DecompressionBombError as error:
        raise Error(f"the image is over the limit of {MAX_PIXELS // 10**6} megapixels; reduce it") from error
    finally:
        with _limit_lock:
            Image.MAX_IMAGE_PIXELS = _limits_found.pop()


def read_gif(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    from PIL.GifImagePlugin import GifImageFile

    with _own_pixel_limit():
        raster = read_frame(GifImageFile(file), frame, admit)
    raster.drop_rest(_rest_of_gif(peek(file, -1)))
    return raster


def _rest_of_gif(data: bytes) -> bytes:
    """What follows its last block. Each block is a header, and then runs of data that start with their lengths."""

    def table_bytes(flags: int) -> int:
        return 6 << flags % 8 if flags >= 128 else 0

    position = 13 + table_bytes(data[10])
    with suppress(IndexError):
        while data[position] in b",!":  # a picture, or an extension
            position += 11 + table_bytes(data[position + 9]) if data[position] == ord(",") else 2
            while data[position]:
                position += 1 + data[position]
            position += 1
        return data[position + 1 :]
    return b""


def read_bmp(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    from PIL.BmpImagePlugin import BmpImageFile

    raster = read_frame(BmpImageFile(file), frame, admit)
    header = peek(file, _BMP_FILE_HEADER + _BMP_V5_HEADER.size)[_BMP_FILE_HEADER:].ljust(_BMP_V5_HEADER.size, b"\0")
    size, colour_space, start, count = _BMP_V5_HEADER.unpack(header)
    if size == _BMP_V5_HEADER.size and colour_space == b"DEBM":  # "MBED": a profile, which Pillow ignores
        file.seek(_BMP_FILE_HEADER + start)
        raster.metadata = replace(raster.metadata, icc=file.read()[:count] or None)
    stated_length, pixels_start = struct.unpack("<2xI4xI", peek(file, _BMP_FILE_HEADER))
    if stated_length > pixels_start + raster.samples.shape[0]:  # some programs state 0, or only the header's length
        file.seek(stated_length)
        raster.drop_rest(file.read(), len(raster.metadata.icc or b""))
    return raster


def read_webp(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    from imagecodecs import webp_decode
    from PIL.WebPImagePlugin import WebPImageFile

    # Opening allocates the canvas, so an extended header, which alone can claim a huge one, is read here first.
    header = peek(file, 30)
    extended = header[12:16] == b"VP8X"
    if extended:
        admit(int.from_bytes(header[24:27], "little") + 1, int.from_bytes(header[27:30], "little") + 1)
    with _own_pixel_limit():
        image = WebPImageFile(file)
    if not extended:
        admit(*image.size)
    is_animation = extended and header[20] & 0b10
    data = peek(file, -1)
    if is_animation:
        raster = read_frame(image, frame)
    else:
        frame_index(frame, 1)
        raster = Raster(webp_decode(data), metadata_in(image.info))  # Pillow would hold four copies of the pixels
    raster.drop_rest(b"".join(_rest_of_webp(data)))
    return raster


def _rest_of_webp(data: bytes) -> Iterator[bytes]:
    """Its unknown chunks, and what follows the last chunk."""
    position, end = 12, min(8 + int.from_bytes(data[4:8], "little"), len(data))
    while position + 8 <= end:
        name, size = struct.unpack_from("<4sI", data, position)
        if name not in _WEBP_CHUNKS:
            yield data[position : position + 8 + size]
        position += 8 + size + size % 2
    yield data[position:]


def read_frame(image: Image.Image, frame: int | None, admit: Admit = check_size) -> Raster:
    """Decode one frame of an image of which only the header has been read."""
    admit(*image.size)
    frames = getattr(image, "n_frames", 1)
    image.seek(frame_index(frame, frames))
    image.load()
    raster = raster_of(image, image.info)
    raster.frames = frames
    return raster


def raster_of(image: Image.Image, info: dict[Any, Any]) -> Raster:
    """A Pillow image in any mode as gray or RGB, with alpha if it has any kind of transparency.

    The metadata comes from `info`, which has the keys of Pillow's `Image.info`.
    """
    if image.mode.startswith(("I", "F", "CMYK")):
        mode = image.mode
    else:
        mode = ("L" if Image.getmodebase(image.mode) == "L" else "RGB") + ("A" if image.has_transparency_data else "")

    def rows(span: slice) -> np.ndarray:
        # A crop, but one that is not subject to Pillow's pixel limit.
        box = (0, span.start, image.width, span.stop)
        strip = image.resize((image.width, span.stop - span.start), Image.Resampling.NEAREST, box)
        return np.asarray(strip if strip.mode == mode else strip.convert(mode))

    first = rows(slice(0, 1))
    samples = np.empty((image.height, *first.shape[1:]), first.dtype.newbyteorder("="))
    for span in strips(image.height, image.width):
        samples[span] = rows(span)
    raster = Raster(samples, metadata_in(info), _notes_in(info))
    if image.mode == "P" and (count := len(image.getpalette() or ()) // 3):
        entries = image.resize((count, 1), Image.Resampling.NEAREST)
        entries.frombytes(bytes(range(count)))
        raster.palette = Palette(np.asarray(entries.convert(mode))[0], np.asarray(image))
    make_unsigned(raster)
    if mode == "CMYK":
        convert_cmyk(raster)
    return raster


def metadata_in(info: dict[Any, Any]) -> Metadata:
    """The blocks that Pillow found. A PNG's text can take any name in `info`, hence the checks of type."""
    icc, exif, xmp = (info.get(key) or None for key in ("icc_profile", "exif", "xmp"))
    icc, exif, xmp = (block.encode() if isinstance(block, str) else block for block in (icc, exif, xmp))
    gamma, chromaticities = info.get("gamma"), info.get("chromaticity")
    gamma = gamma if isinstance(gamma, float) and gamma > 0 else None
    metadata = Metadata(icc, isinstance(info.get("srgb"), int) and not icc, gamma, exif, xmp)
    return with_chromaticities(metadata, chromaticities, gamma) if isinstance(chromaticities, tuple) else metadata


def _notes_in(info: dict[Any, Any]) -> Notes:
    notes = Notes(texts=[(key, info[key]) for key in PNG_KEYWORDS if isinstance(info.get(key), str)])
    if isinstance(comment := info.get("comment"), bytes):
        notes.texts.append(("Comment", as_text(comment)))
    if isinstance(resources := info.get("photoshop"), dict):
        notes.iptc = resources.get(IPTC_RESOURCE, b"")
    # Where a JPEG's own header has no unit, Pillow's figure is a guess from the EXIF, which we read ourselves.
    if isinstance(dpi := info.get("dpi"), tuple) and info.get("jfif_unit") != 0:
        notes.resolution = Resolution(float(dpi[0]), float(dpi[1]))
    elif isinstance(ratio := info.get("aspect") or info.get("jfif_density"), tuple):
        notes.resolution = Resolution(ratio[0], ratio[1], per_inch=False)
    return notes


def read_pnm(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    from PIL.PpmImagePlugin import PpmImageFile

    white, is_text = white_level(file), peek(file, 2) in (b"P1", b"P2", b"P3")
    image = PpmImageFile(file)
    shape, start = (image.height, image.width, len(image.getbands())), file.tell()
    if not white or white <= 255:
        raster = read_frame(image, frame, admit)
    else:
        admit(*image.size)
        frame_index(frame, 1)
        file.seek(start)
        if is_text:
            samples = np.array(re.sub(rb"#.*", b"", file.read()).split(), np.uint16)
        else:
            samples = np.frombuffer(file.read(2 * prod(shape)), ">u2")
        raster = Raster(widened(samples.reshape(shape), white))
    if not is_text:  # further pictures may follow
        file.seek(start + (prod(shape) * raster.samples.itemsize if white else image.height * -(-image.width // 8)))
        raster.drop_rest(file.read())
    return raster
