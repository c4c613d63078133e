"""Writing PNG and TIFF at any depth, with all their metadata. No one library does both."""

import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from imgsvd.files.images.profiles import embedded_profile
from imgsvd.files.metadata.exif import Exif
from imgsvd.files.metadata.notes import PNG_KEYWORDS
from imgsvd.files.metadata.policy import parse, parse_exif
from imgsvd.files.metadata.tiff_tags import BYTE, LONG, SHORT, UNDEFINED, Entry, pack_header, whole_numbers
from imgsvd.model.picture import Metadata, Picture, split_alpha
from imgsvd.model.strips import strips

_PNG_HEADER_BYTES = 33  # the signature and the first chunk
_COLOUR_TYPE, _INDEXED = 9, 3  # a place in that chunk, and its value for a palette


def write_png(file: BinaryIO, picture: Picture, level: int, *, runs_only: bool = False) -> None:
    """Write a PNG at one of zlib's levels. Looking for `runs_only` is far quicker, and packs a photo as well."""
    from imagecodecs import PNG, png_encode

    options: dict[str, Any] = {"strategy": PNG.STRATEGY.RLE, "filter": PNG.FILTER.PAETH} if runs_only else {}
    palette = picture.valid_palette
    pixels = np.ascontiguousarray(palette.indices if palette else picture.pixels)
    if palette:
        options["filter"] = PNG.FILTER.NONE
    room = (pixels.nbytes + len(pixels)) * 9 // 8 + 1024  # the encoder's own guess can be too small
    data = memoryview(png_encode(pixels, level, out=room, **options))
    header = bytearray(data[16:29])
    chunks = [(b"IHDR", header), *_png_chunks(picture.metadata)]
    if palette:
        header[_COLOUR_TYPE] = _INDEXED
        colours, alpha = split_alpha(palette.entries[None])
        chunks.append((b"PLTE", np.broadcast_to(colours, (*colours.shape[:2], 3)).tobytes()))
        chunks += [] if alpha is None else [(b"tRNS", alpha.tobytes())]
    file.write(data[:8])
    file.writelines(png_chunk(name, bytes(content)) for name, content in chunks)
    file.write(data[_PNG_HEADER_BYTES:])


def png_chunk(name: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))


def _png_chunks(metadata: Metadata) -> Iterator[tuple[bytes, bytes]]:
    if metadata.icc:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc)
    elif metadata.srgb:
        yield b"sRGB", b"\0"
    if metadata.gamma:
        yield b"gAMA", struct.pack(">I", round(metadata.gamma * 100_000))
    exif, xmp = parse(metadata)
    block = metadata.exif
    if exif and (stated := exif.resolution):
        scale = 1 / 0.0254 if stated.per_inch else 1 if stated.across % 1 == stated.down % 1 == 0 else 10_000
        counts = round(stated.across * scale), round(stated.down * scale)
        if all(0 < count < 2**31 for count in counts):
            yield b"pHYs", struct.pack(">II?", *counts, stated.per_inch)
            block = None if exif.is_only_resolution else block
    if block:
        yield b"eXIf", block
    texts = {"XML:com.adobe.xmp": metadata.xmp} if metadata.xmp else {}
    if xmp:
        texts |= {keyword: values[0].encode() for keyword, name in PNG_KEYWORDS.items() if (values := xmp.values(name))}
    for keyword, text in texts.items():
        yield b"iTXt", keyword.encode() + bytes(5) + text


def write_tiff(file: BinaryIO, picture: Picture, level: int) -> None:
    """Write a TIFF in deflated strips, at one of zlib's levels."""
    palette = picture.valid_palette if split_alpha(picture.pixels)[1] is None else None
    pixels = np.atleast_3d(palette.indices if palette else picture.pixels)
    height, width, channels = pixels.shape
    colours = split_alpha(pixels)[0].shape[2]
    exif = parse_exif(picture.metadata) or Exif()
    exif.drop_stale()  # an .isvd file may still hold the description of a stack that its picture came from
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
    if palette:
        colormap = np.zeros((3, 256), int)
        colormap[:, : len(palette.entries)] = 257 * palette.entries.T.astype(int)
        tags |= {262: whole_numbers(order, SHORT, 3), 320: whole_numbers(order, SHORT, *colormap.ravel().tolist())}
    if channels > colours:
        tags[338] = whole_numbers(order, SHORT, 2)  # alpha, not premultiplied
    if picture.metadata.xmp:
        tags[700] = Entry(BYTE, picture.metadata.xmp)
    if icc := embedded_profile(picture.metadata, 3 if palette else colours):
        tags[34675] = Entry(UNDEFINED, icc)
    directories, first = exif.pack(file.tell(), tags)
    file.write(directories)
    file.seek(0)
    file.write(pack_header(order, first))


def _minus_left(strip: np.ndarray) -> np.ndarray:
    """Each pixel less its left neighbour, wrapping round, which deflate packs better."""
    differences = strip.copy()
    differences[:, 1:] -= strip[:, :-1]
    return differences
