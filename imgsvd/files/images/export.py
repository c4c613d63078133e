"""Pictures as PNG, JPEG, WebP, AVIF or TIFF, with as much of their depth, alpha and metadata as each format holds."""

import io
from bisect import bisect_right
from collections.abc import Callable
from functools import cache
from numbers import Real
from typing import Any, BinaryIO

from imgsvd.errors import Error, UsageError
from imgsvd.files.images.colour import over_white, to_8_bits
from imgsvd.files.metadata import jpeg_xmp
from imgsvd.files.metadata.exif import PREFIX
from imgsvd.files.metadata.policy import parse_exif
from imgsvd.files.metadata.profiles import embedded_profile
from imgsvd.model.picture import Metadata, Picture, split_alpha
from imgsvd.model.transparent import fill_hidden

_TITLES = {"png": "PNG", "jpg": "JPEG", "webp": "WebP", "avif": "AVIF", "tiff": "TIFF"}
# PNG's is the most that libpng opens, and AVIF's is that of the largest square that libavif opens.
_LONGEST_SIDES = {"png": 1_000_000, "jpg": 65_500, "webp": 16_383, "avif": 16_384, "tiff": 2**31 - 1}
FORMAT_BY_SUFFIX = {f".{format}": format for format in _TITLES} | {".jpeg": "jpg", ".tif": "tiff"}
LOSSY_FORMATS = ("jpg", "webp", "avif")  # these also have only 8 bits
_JPEG_EXIF_BYTES = 65_500
_QUALITIES = range(1, 101)
_LARGE_PIXELS = 2_000_000  # from here on, the best lossless compression takes seconds and saves little


def check_format(width: int, height: int, format: str) -> None:
    """Refuse a size that "png", "jpg", "webp", "avif" or "tiff" cannot hold. Call it before decoding."""
    if max(width, height) > _LONGEST_SIDES[format]:
        limit = f"{_TITLES[format]} holds at most {_LONGEST_SIDES[format]:,} pixels a side"
        raise Error(f"the image is {width}×{height}, and {limit}; use {'tiff' if format == 'png' else 'png'}")


def _check_target(format: str, quality: float | None, size: int | None) -> None:
    """Refuse a quality or a size that is wrong whatever the picture."""
    if quality is not None and size is not None:
        raise UsageError("give only one of quality and size")
    if format not in LOSSY_FORMATS and (quality, size) != (None, None):
        raise UsageError(f"{_TITLES[format]} is lossless, so it takes no quality or size; use jpg, webp or avif")
    if quality is not None and not (isinstance(quality, Real) and 1 <= quality <= 100):
        raise UsageError(f"quality must be a number from 1 to 100, not {quality!r}")
    if size is not None and not (isinstance(size, Real) and size > 0):
        raise UsageError(f"size must be a number of bytes above 0, not {size!r}")


def format_notices(picture: Picture, format: str) -> list[str]:
    """What writing the picture in a format loses."""
    metadata = picture.metadata
    colour, alpha = split_alpha(picture.pixels)
    notices = []
    if colour.itemsize > 1 and format in LOSSY_FORMATS:
        notices.append(f"the 16 bits are scaled down to 8 for {_TITLES[format]}; png keeps them")
    if format == "jpg" and alpha is not None:
        notices.append("JPEG has no alpha, so the picture is laid over white; png keeps transparency")
    if format == "jpg" and len(metadata.exif or b"") > _JPEG_EXIF_BYTES:
        notices.append("the EXIF is too long for JPEG, and is dropped; png keeps it")
    if format == "jpg" and metadata.xmp and not jpeg_xmp.segments(metadata.xmp):
        notices.append("the XMP is too long for JPEG, and is dropped; png keeps it")
    return notices


def image_bytes(picture: Picture, format: str, **options: Any) -> bytes:
    """The file that `write_image` writes with these options."""
    write_image(file := io.BytesIO(), picture, format, **options)
    return file.getvalue()


def write_image(
    file: BinaryIO,
    picture: Picture,
    format: str,
    *,
    quality: float | None = None,
    size: int | None = None,
    quick: bool = False,
) -> None:
    """Write a picture, with its metadata, to a new file that is seekable and readable.

    JPEG, WebP and AVIF take a `quality` from 1 to 100 on their own scale, or a `size`, the most bytes that the file
    may take. With neither they lose as little as is sensible: WebP nothing, and the others keep full chroma.
    `quick` gives the same pixels with the least effort at packing them.
    """
    height, width = picture.pixels.shape[:2]
    _check_target(format, quality, size)
    check_format(width, height, format)
    level = 1 if quick or width * height > _LARGE_PIXELS else 6
    if format == "png":
        from imgsvd.files.images.png import write_png

        write_png(file, picture, level, runs_only=quick)
    elif format == "tiff":
        from imgsvd.files.tiff.writing import write_picture

        write_picture(file, picture, level)
    else:
        file.write(
            image_within(picture, format, size)[0] if size else _packer(picture, format, quality, quick)(quality)
        )


def image_within(picture: Picture, format: str, size: int) -> tuple[bytes, int]:
    """The JPEG, WebP or AVIF of the highest quality that fits, found by bisection, and that quality."""
    at_quality = cache(_packer(picture, format, _QUALITIES[0], quick=False))
    if not (fitting := bisect_right(_QUALITIES, size, key=lambda quality: len(at_quality(quality)))):
        least = f"as {_TITLES[format]} the picture takes at least {len(at_quality(_QUALITIES[0])):,} bytes"
        raise Error(f"{least}, not {size:,}; allow it that many, or make it smaller with --resize")
    return at_quality(_QUALITIES[fitting - 1]), _QUALITIES[fitting - 1]


def _packer(picture: Picture, format: str, quality: float | None, quick: bool) -> Callable[[float | None], bytes]:
    """A function from a quality to the picture's file. With no `quality` here, a WebP is lossless."""
    from PIL import Image

    lossless = format == "webp" and quality is None
    if format == "jpg":
        pixels = over_white(picture.pixels)
    else:
        pixels = picture.pixels if lossless else fill_hidden(picture.pixels)
    image = Image.fromarray(to_8_bits(pixels))
    colours = split_alpha(pixels)[0].shape[2]
    always = _blocks(picture.metadata, colours, format)
    if format == "avif" and colours == 1:
        always["subsampling"] = "4:0:0"  # no chroma at all

    def packed(**options: Any) -> bytes:
        memory = io.BytesIO()  # given a real file, Pillow writes to its descriptor and can miss a full disk
        image.save(memory, _TITLES[format], **(options | always))
        return memory.getvalue()

    def at_quality(quality: float | None) -> bytes:
        if lossless:
            return packed(lossless=True, exact=True, method=0 if quick else 4, quality=25 if quick else 75)
        if quality is None:
            return packed(quality=95, subsampling="4:4:4")
        data = packed(quality=round(quality))
        # To fit the Huffman tables, Pillow needs the whole JPEG in a buffer of a byte a pixel, which noise overflows.
        fits = len(data) < image.width * image.height
        return packed(quality=round(quality), optimize=True) if format == "jpg" and fits and not quick else data

    return at_quality


def _blocks(metadata: Metadata, colours: int, format: str) -> dict[str, object]:
    """The metadata that fits, as Pillow's options."""
    blocks: dict[str, object] = {"exif": metadata.exif and PREFIX + metadata.exif}
    blocks["icc_profile"] = embedded_profile(metadata, 3 if format == "webp" else colours)  # WebP has no gray mode
    if format != "jpg":
        blocks["xmp"] = metadata.xmp
    else:
        blocks["extra"] = metadata.xmp and jpeg_xmp.segments(metadata.xmp)  # Pillow's `xmp` holds only one segment
        blocks["exif"] = len(metadata.exif or b"") <= _JPEG_EXIF_BYTES and blocks["exif"]
    if format == "jpg" and (exif := parse_exif(metadata)) and (stated := exif.resolution) and stated.per_inch:
        dpi = stated.across, stated.down
        if all(1 <= value <= 65_535 for value in dpi):  # the header holds whole numbers in that range
            blocks["dpi"] = dpi
            if exif.is_only_resolution and stated.across % 1 == stated.down % 1 == 0:
                blocks["exif"] = None
    return {name: block for name, block in blocks.items() if block}
