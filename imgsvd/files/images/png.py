"""Reading and writing PNG. The chunks that describe the picture are handled here, and its pixels by libpng."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from imagecodecs import PNG, png_decode, png_encode

from imgsvd.files.metadata import icc
from imgsvd.files.metadata.exif import Resolution
from imgsvd.files.metadata.iptc import as_text
from imgsvd.files.metadata.notes import CONTENT_CREDENTIALS, PNG_KEYWORDS, Notes, is_known_text
from imgsvd.files.metadata.policy import parse
from imgsvd.files.metadata.profiles import with_chromaticities, with_code_points
from imgsvd.files.raster import Admit, Raster, expand_video_range, frame_index
from imgsvd.files.source import length, peek
from imgsvd.model.picture import Metadata, Palette, Picture, split_alpha

_START = struct.Struct(">8x4x4sIIBB")  # after the signature: the first chunk's name, the size, depth and colour type
_INDEXED = 3
_END = b"\0\0\0\0IEND\xaeB`\x82"
_PIXELS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT"}
_TEXTS = {b"tEXt", b"zTXt", b"iTXt"}
_UNDERSTOOD = {b"cICP", b"iCCP", b"sRGB", b"cHRM", b"gAMA", b"eXIf", b"pHYs"}
_ABOUT_THE_FILE = {b"bKGD", b"sBIT", b"hIST", b"sPLT", b"tIME", b"iDOT", b"vpAg", b"caNv"}  # hints that nobody misses
_MOST_INFLATED = 64_000_000  # bytes of profile and text in all, since a small chunk can inflate a thousandfold
_LIBPNG_SIDE = 1_000_000
_PNG_HEADER_BYTES = 33  # the signature and the first chunk
_COLOUR_TYPE = 9  # its place in that chunk


def read_png(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    first, width, height, depth, colour_type = _START.unpack(peek(file, _START.size))
    if first != b"IHDR":
        raise ValueError("it does not start with its header")
    admit(width, height)
    pixels, names, described = io.BytesIO(), [], _Description()
    pixels.write(peek(file, 8))
    for name, chunk in _chunks(file):
        names.append(name)
        if name in _PIXELS:
            pixels.write(chunk)
        if name not in (b"IDAT", b"fdAT"):
            described.add(name, chunk[8:-4])
    pixels.write(_END)
    rest = file.read()[4:]  # after the last chunk's checksum

    frames = int.from_bytes(described.chunks.get(b"acTL", b"")[:4])
    if not frames or b"fcTL" not in names[: names.index(b"IDAT")]:
        frames += 1  # the still picture is no part of an animation
    if frame_index(frame, frames) == 0 and max(width, height) <= _LIBPNG_SIDE:
        raster = Raster(png_decode(pixels.getvalue()), frames=frames)
        if colour_type == _INDEXED:
            raster.palette = _palette(pixels.getvalue(), described.chunks, raster.samples.shape[2])
    else:
        raster = _with_pillow(pixels, frame, depth)
    described.apply(raster)
    raster.drop_rest(rest)
    return raster


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk's name, and the whole of it. If only the last, empty chunk is missing, nothing is lost."""
    end = length(file)
    file.seek(8)
    while not _END.startswith(start := file.read(8)):
        size, name = struct.unpack(">I4s", start)
        if size + 4 > end - file.tell():
            raise ValueError("its last chunk is not whole")
        chunk = start + file.read(size + 4)
        if zlib.crc32(memoryview(chunk)[4:-4]) != int.from_bytes(chunk[-4:]):
            raise ValueError("a chunk fails its checksum")
        yield name, chunk


def _palette(file: bytes, chunks: dict[bytes, bytes], channels: int) -> Palette:
    """libpng gives only colours, so it decodes the file again with each entry's number as its colour."""
    colours = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
    alpha = np.frombuffer(chunks.get(b"tRNS", b"").ljust(256, b"\xff"), np.uint8)[: len(colours), None]
    numbers = np.arange(len(colours), dtype=np.uint8).repeat(3).tobytes()
    numbered = file.replace(png_chunk(b"PLTE", chunks[b"PLTE"]), png_chunk(b"PLTE", numbers), 1)
    return Palette(np.hstack([colours, alpha])[:, :channels], png_decode(numbered)[..., 0].copy())


def _with_pillow(pixels: BinaryIO, frame: int | None, depth: int) -> Raster:
    """Pillow lays an animation's frames over each other."""
    from PIL.PngImagePlugin import PngImageFile

    from imgsvd.files.images import pillow

    pixels.seek(0)
    raster = pillow.read_frame(PngImageFile(pixels), frame)
    if depth > 8 * raster.samples.itemsize:
        raster.alter(raster.samples, "this frame's 16 bits are read as 8")
    return raster


class _Description:
    """What the chunks say about the picture."""

    def __init__(self) -> None:
        self.chunks: dict[bytes, bytes] = {}
        self._blocks: dict[str, bytes] = {}
        self._notes = Notes()
        self._room, self._other_bytes = _MOST_INFLATED, 0

    def add(self, name: bytes, data: bytes) -> None:
        try:
            if name in _TEXTS:
                self._add_text(name, data)
            elif name == b"iCCP":
                self._blocks["icc"] = self._inflated(data.partition(b"\0")[2][1:])
            elif name in _UNDERSTOOD | _PIXELS:
                self.chunks.setdefault(name, data)
            elif name == b"caBX":
                self._notes.dropped.append(CONTENT_CREDENTIALS)
            elif name not in _ABOUT_THE_FILE:
                self._notes.dropped.append(f"the chunk {name.decode('latin-1')!a}")
                self._other_bytes += len(data)
        except (ValueError, zlib.error):
            self._notes.dropped.append("an unreadable colour profile" if name == b"iCCP" else "unreadable text")

    def apply(self, raster: Raster) -> None:
        with suppress(KeyError, struct.error):
            across, down, in_metres = struct.unpack(">II?", self.chunks[b"pHYs"])
            scale = 0.0254 if in_metres else 1
            self._notes.resolution = Resolution(across * scale, down * scale, in_metres)
        blocks = Metadata(exif=self.chunks.get(b"eXIf") or self._blocks.get("exif"), xmp=self._blocks.get("xmp"))
        raster.notes, raster.other_bytes = self._notes, self._other_bytes

        # The specification's order of precedence: cICP, iCCP, sRGB, and last cHRM with gAMA.
        primaries, curve, _, is_full_range = self.chunks.get(b"cICP", b"\0\0\0\1").ljust(4, b"\1")[:4]
        if not is_full_range:
            expand_video_range(raster)
        if primaries in icc.PRIMARIES:
            raster.metadata, notices = with_code_points(replace(blocks, srgb=True), primaries, curve)
            raster.notices += notices
            return
        profile = self._blocks.get("icc") or self._blocks.get("icm")
        gamma = int.from_bytes(self.chunks.get(b"gAMA", b"")[:4]) / 100_000 or None
        points = self.chunks.get(b"cHRM", b"")
        chromaticities = tuple(value / 100_000 for value in struct.unpack_from(f">{len(points) // 4}I", points))
        stated = replace(blocks, icc=profile, srgb=b"sRGB" in self.chunks and not profile, gamma=gamma)
        raster.metadata = with_chromaticities(stated, chromaticities, gamma)

    def _add_text(self, name: bytes, data: bytes) -> None:
        key, _, text = data.partition(b"\0")
        if name == b"zTXt":
            text = self._inflated(text[1:])
        elif name == b"iTXt":
            is_compressed, (_language, _translated_key, text) = text.startswith(b"\1"), text[2:].split(b"\0", 2)
            text = self._inflated(text) if is_compressed else text
        keyword = key.decode("latin-1")
        if keyword == "XML:com.adobe.xmp":
            self._blocks["xmp"] = text
        elif keyword.startswith("Raw profile type "):
            # ImageMagick's way: a name, a length, then the block in hexadecimal.
            self._add_block(keyword.split()[-1].lower(), bytes.fromhex("".join(text.decode().split()[2:])), len(data))
        else:
            self._notes.texts.append((keyword, as_text(text)))
            self._other_bytes += 0 if is_known_text(keyword) else len(data)

    def _add_block(self, kind: str, block: bytes, stored_bytes: int) -> None:
        if kind in ("exif", "app1", "xmp", "icc", "icm"):
            self._blocks.setdefault("exif" if kind == "app1" else kind, block)
        elif kind == "iptc" and block.startswith(b"\x1c"):
            self._notes.iptc = block
        elif kind in ("iptc", "8bim"):
            self._notes.add_photoshop(block)
        else:
            self._notes.dropped.append(f"the block {kind[:40]!a}")
            self._other_bytes += stored_bytes

    def _inflated(self, data: bytes) -> bytes:
        stream = zlib.decompressobj()
        inflated = stream.decompress(data, max(self._room, 1))
        self._room -= len(inflated)
        if not stream.eof:
            raise ValueError("cut short, or too long")
        return inflated


def write_png(file: BinaryIO, picture: Picture, level: int, *, runs_only: bool = False) -> None:
    """Write a PNG at one of zlib's levels. Looking for `runs_only` is far quicker, and packs a photo as well."""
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
