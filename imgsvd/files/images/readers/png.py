"""PNG, and its animated form."""

from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

from PIL import Image, PngImagePlugin

from imgsvd.files.images.profiles import with_chromaticities, with_code_points
from imgsvd.files.images.readers import pillow, vips
from imgsvd.files.images.readers.raster import Admit, Raster
from imgsvd.files.source import peek
from imgsvd.picture import Metadata

_DEPTH_OFFSET = 24
_FIRST_CHUNKS = 1 << 16


def read(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    start = peek(file, _FIRST_CHUNKS)
    unchecked = PngImagePlugin.PngImageFile(file)
    admit(*unchecked.size)
    unchecked.verify()  # decoding skips the checksums, and would turn a damaged file into a wrong picture
    file.seek(0)
    image = PngImagePlugin.PngImageFile(file)
    depth = start[_DEPTH_OFFSET]
    # Pillow reads even what libvips must read again, because metadata may follow the pixels.
    raster = pillow.read_frame(image, frame)
    raster.metadata = _with_chunks(raster.metadata, image)
    _, found, code_points = start.partition(b"IDAT")[0].partition(b"\0\0\0\4cICP")
    if found:
        raster.metadata, raster.notices = with_code_points(raster.metadata, *code_points[:2])

    # Pillow drops the low byte of 16-bit colour, and misses a colour key in gray of any depth but 8.
    gray_key = image.mode in ("1", "L") and "transparency" in image.info
    if depth == 16 or (gray_key and depth < 8):
        if image.tell() == 0:
            return replace(raster, rows=vips.Decoder("png", file, unlimited=True).rows)
        if depth == 16 and image.mode != "I;16":
            raster.notices.append("the later frames of a 16-bit animation are read at 8 bits")
    return raster


def _with_chunks(metadata: Metadata, image: Image.Image) -> Metadata:
    for name in ("exif", "xmp"):
        # ImageMagick's way: an empty line, a name, a length, then the block in hexadecimal.
        text = image.info.get(f"Raw profile type {name}")
        if text and not getattr(metadata, name):
            with suppress(ValueError):
                block: dict = {name: bytes.fromhex("".join(text.split("\n")[3:]))}
                metadata = replace(metadata, **block)
    # A text chunk can take any of these names in `info`, hence the checks of type.
    gamma, chromaticities = image.info.get("gamma"), image.info.get("chromaticity")
    metadata = replace(
        metadata,
        srgb=isinstance(image.info.get("srgb"), int) and not metadata.icc,
        gamma=gamma if isinstance(gamma, float) and gamma > 0 else None,
    )
    return with_chromaticities(metadata, chromaticities) if isinstance(chromaticities, tuple) else metadata
