"""What the readers that use Pillow share, and the formats that need nothing more: GIF, BMP and WebP."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
from PIL import BmpImagePlugin, GifImagePlugin, Image, WebPImagePlugin

from imgsvd.files.images.profiles import cmyk_conversion
from imgsvd.files.images.readers import vips
from imgsvd.files.images.readers.raster import Admit, Raster, frame_index
from imgsvd.files.source import peek
from imgsvd.picture import MAX_PIXELS, Metadata, check_size

_HUGE_WEBP = 50_000_000  # Pillow holds four copies of a WebP, and libvips two

_limits_found: list[int | None] = []  # one for each read in progress; the first is the caller's own setting
_limit_lock = threading.Lock()


@contextmanager
def own_pixel_limit() -> Iterator[None]:
    """Our limit in place of Pillow's, until the last reader leaves. GIF, WebP and TIFF offer no way round theirs."""
    with _limit_lock:
        _limits_found.append(Image.MAX_IMAGE_PIXELS)
        Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    try:
        yield
    finally:
        with _limit_lock:
            Image.MAX_IMAGE_PIXELS = _limits_found.pop()


def read_gif(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    with own_pixel_limit():
        return read_frame(GifImagePlugin.GifImageFile(file), frame, admit)


def read_bmp(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    return read_frame(BmpImagePlugin.BmpImageFile(file), frame, admit)


def read_webp(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    # Opening allocates the canvas, so an extended header, which alone can claim a huge one, is read here first.
    header = peek(file, 30)
    extended = header[12:16] == b"VP8X"
    if extended:
        admit(int.from_bytes(header[24:27], "little") + 1, int.from_bytes(header[27:30], "little") + 1)
    with own_pixel_limit():
        image = WebPImagePlugin.WebPImageFile(file)
    if not extended:
        admit(*image.size)
    if image.n_frames == 1 and frame_index(frame, 1) == 0 and image.width * image.height > _HUGE_WEBP:
        return vips.Decoder("webp", file).raster(metadata_of(image))
    return read_frame(image, frame)


def read_frame(image: Image.Image, frame: int | None, admit: Admit = check_size) -> Raster:
    """Decode one frame of an image of which only the header has been read."""
    admit(*image.size)
    frames = getattr(image, "n_frames", 1)
    image.seek(frame_index(frame, frames))
    image.load()
    result = raster(image, metadata_of(image))
    result.frames = frames
    return result


def raster(image: Image.Image, metadata: Metadata) -> Raster:
    """Any Pillow image of up to 16 bits as gray or RGB, with alpha if it has any kind of transparency."""
    mode = ("L" if Image.getmodebase(image.mode) == "L" else "RGB") + ("A" if image.has_transparency_data else "")

    def rows(span: slice) -> np.ndarray:
        # A crop, but one that is not subject to Pillow's pixel limit.
        box = (0, span.start, image.width, span.stop)
        strip = image.resize((image.width, span.stop - span.start), Image.Resampling.NEAREST, box)
        return convert(strip)

    def convert(strip: Image.Image) -> np.ndarray:
        if strip.mode == "CMYK":
            return from_cmyk(np.asarray(strip))
        if strip.mode.startswith(("I", "F")):
            return np.asarray(strip)
        return np.asarray((strip.convert("LA") if strip.mode == "La" else strip).convert(mode))

    if image.mode == "CMYK":
        from_cmyk, metadata, notice = cmyk_conversion(metadata)
        return Raster(*image.size, rows, metadata, notices=[notice])
    return Raster(*image.size, rows, metadata)


def metadata_of(image: Image.Image) -> Metadata:
    """The blocks that Pillow found, as the file holds them."""
    icc, exif, xmp = (image.info.get(key) for key in ("icc_profile", "exif", "xmp"))
    icc, exif, xmp = (block.encode() if isinstance(block, str) else block for block in (icc, exif, xmp))
    return Metadata(icc=icc, exif=exif, xmp=xmp)
