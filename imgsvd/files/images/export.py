"""Pictures as PNG, JPEG, WebP or TIFF, with as much of their depth, alpha and metadata as each format holds."""

import io
from typing import BinaryIO, NamedTuple

from PIL import Image

from imgsvd.errors import Error
from imgsvd.files.images.colour import is_screen_gamma, over_white, to_8_bits
from imgsvd.files.images.lossless import write_png, write_tiff
from imgsvd.files.images.profiles import embedded_profile
from imgsvd.files.metadata.exif import PREFIX
from imgsvd.picture import Metadata, Picture, split_alpha


class _Format(NamedTuple):
    title: str
    longest_side: int = 2**31 - 1
    deep: bool = True
    largest_block: int = 2**31 - 1  # of EXIF or XMP


_FORMATS = {
    "png": _Format("PNG"),
    "jpg": _Format("JPEG", 65_500, deep=False, largest_block=65_500),
    "webp": _Format("WebP", 16_383, deep=False),
    "tiff": _Format("TIFF"),
}
_LARGE_PIXELS = 2_000_000  # from here on, the best lossless compression takes seconds and saves little


def check_format(width: int, height: int, format: str) -> None:
    """Refuse a size that "png", "jpg", "webp" or "tiff" cannot hold. Call it before the work."""
    title, longest_side = _FORMATS[format][:2]
    if max(width, height) > longest_side:
        raise Error(f"the image is {width}×{height}, and {title} holds at most {longest_side:,} pixels a side; use png")


def format_notices(picture: Picture, format: str) -> list[str]:
    """What writing the picture in a format loses."""
    limits, metadata = _FORMATS[format], picture.metadata
    colour, alpha = split_alpha(picture.pixels)
    notices = []
    if colour.itemsize > 1 and not limits.deep:
        notices.append(f"{limits.title} holds 8 bits a sample, so the 16 bits are scaled down; png keeps them")
    if format == "jpg" and alpha is not None:
        notices.append("JPEG has no alpha, so the picture is laid over white; png keeps transparency")
    if format == "webp" and colour.shape[2] == 1 and metadata.icc:
        notices.append("WebP has no gray mode, so the gray profile is dropped; png keeps it")
    if format != "png" and metadata.gamma and not (metadata.icc or metadata.srgb or is_screen_gamma(metadata.gamma)):
        notices.append(f"{limits.title} cannot state the picture's gamma, so its tones may shift; png keeps it")
    for name, block in (("EXIF", metadata.exif), ("XMP", metadata.xmp)):
        if block and len(block) > limits.largest_block:
            notices.append(f"the {name} is too long for {limits.title}, and is dropped; png keeps it")
    return notices


def image_bytes(picture: Picture, format: str, *, quality: int | None = None) -> bytes:
    """The file that `write_image` writes."""
    file = io.BytesIO()
    write_image(file, picture, format, quality=quality)
    return file.getvalue()


def write_image(file: BinaryIO, picture: Picture, format: str, *, quality: int | None = None) -> None:
    """Write a picture, with its metadata, to a new seekable file.

    Without a `quality` it loses as little as is sensible: WebP is lossless, and JPEG is at 95 with full chroma.
    """
    height, width = picture.pixels.shape[:2]
    check_format(width, height, format)
    large = width * height > _LARGE_PIXELS
    if format in ("png", "tiff"):
        (write_png if format == "png" else write_tiff)(file, picture, level=1 if large else 6)
        return
    options = _blocks(picture.metadata, split_alpha(picture.pixels)[0].shape[2], format)
    if quality is not None:
        options["quality"] = quality
    elif format == "jpg":
        options |= {"quality": 95, "subsampling": 0}
    else:
        options |= {"lossless": True, "method": 0 if large else 4, "quality": 25 if large else 75}
    image = Image.fromarray(to_8_bits(over_white(picture.pixels) if format == "jpg" else picture.pixels))
    packed = io.BytesIO()  # given a real file, Pillow writes to its descriptor and can miss a full disk
    image.save(packed, _FORMATS[format].title, **options)
    file.write(packed.getbuffer())


def _blocks(metadata: Metadata, colours: int, format: str) -> dict[str, object]:
    """The metadata that fits, as Pillow's options."""
    blocks = {"exif": metadata.exif and PREFIX + metadata.exif, "xmp": metadata.xmp}
    room = _FORMATS[format].largest_block
    blocks = {name: block for name, block in blocks.items() if len(getattr(metadata, name) or b"") <= room}
    if colours == 3 or format == "jpg":
        blocks["icc_profile"] = embedded_profile(metadata, colours)
    return {name: block for name, block in blocks.items() if block}
