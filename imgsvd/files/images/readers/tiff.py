"""TIFF. Its tags are read here, and its pixels by libvips, which knows more depths and layouts than Pillow."""

from dataclasses import replace
from typing import BinaryIO

import numpy as np
from PIL import TiffImagePlugin

from imgsvd.errors import Error
from imgsvd.files.images.colour import to_8_bits
from imgsvd.files.images.profiles import cmyk_conversion
from imgsvd.files.images.readers import pillow, vips
from imgsvd.files.images.readers.raster import Admit, Raster, as_16_bits, frame_index, widened
from imgsvd.files.metadata.exif import Exif
from imgsvd.files.metadata.tiff_tags import Directory, TagError, TagReader
from imgsvd.files.source import peek
from imgsvd.picture import Metadata

_SUBFILE_TYPE, _WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC = 254, 256, 257, 258, 259, 262
_SUB_DIRECTORIES, _EXTRA_SAMPLES, _SUBSAMPLING, _XMP, _ICC, _DNG_VERSION = 330, 338, 530, 700, 34675, 50706
_REDUCED_OR_MASK = 0b101  # bits of the subfile type
_YCBCR, _LAB, _SENSOR_DATA = 6, 8, (32803, 34892)  # photometric interpretations
_JPEG, _LZMA_AND_ZSTANDARD = (6, 7), (34925, 50000)  # compressions

RAW = "this is a camera raw file, and only its thumbnail could be read; develop it to TIFF or JPEG first"


def read(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    reader = TagReader(file)
    pages = _pages(reader)
    first = reader.directory(reader.first)[0]
    if peek(file, 10)[8:] == b"CR" or _is_raw(reader, first):
        raise Error(RAW)
    page, offset = pages[frame_index(frame, len(pages))]
    tags = reader.directory(offset)[0]
    if _WIDTH not in tags or _HEIGHT not in tags:
        raise TagError
    admit(reader.number(tags, _WIDTH), reader.number(tags, _HEIGHT))

    icc, xmp = (tags[tag].data if tag in tags else None for tag in (_ICC, _XMP))
    metadata = Metadata(icc=icc, exif=Exif.read(file, offset).to_bytes(), xmp=xmp)
    bits = reader.number(tags, _BITS, 1)
    if _needs_pillow(reader, tags, bits):
        raster = _with_pillow(file, page, bits, metadata)
    else:
        raster = _with_vips(file, page, metadata, reader.numbers(tags, _EXTRA_SAMPLES))
    if bits > 16:
        raster.notices.append(f"the {bits}-bit samples are read as 16 bits")
    return replace(raster, frames=len(pages))


def _pages(reader: TagReader) -> list[tuple[int, int]]:
    """The number and the offset of each directory that is a picture of its own, and not a thumbnail or a mask."""
    kinds: dict[int, int] = {}
    offset = reader.first
    while offset and offset not in kinds:
        tags, following = reader.directory(offset)
        kinds[offset], offset = reader.number(tags, _SUBFILE_TYPE), following
    pages = [(page, offset) for page, offset in enumerate(kinds) if not kinds[offset] & _REDUCED_OR_MASK]
    return pages or [(0, reader.first)]


def _is_raw(reader: TagReader, first: Directory) -> bool:
    """Raw files show a thumbnail first, and keep the sensor's data in a directory below it."""
    below = [reader.directory(offset)[0] for offset in reader.numbers(first, _SUB_DIRECTORIES)[:16]]
    thumbnail_first = any(reader.number(tags, _WIDTH) > reader.number(first, _WIDTH) for tags in below)
    sensor_data = any(reader.number(tags, _PHOTOMETRIC) in _SENSOR_DATA for tags in (first, *below))
    return _DNG_VERSION in first or sensor_data or thumbnail_first


def _needs_pillow(reader: TagReader, tags: Directory, bits: int) -> bool:
    """The few kinds that libvips refuses, and full-size YCbCr, which it passes off as RGB."""
    photometric, compression = reader.number(tags, _PHOTOMETRIC), reader.number(tags, _COMPRESSION)
    if photometric == _YCBCR and compression not in _JPEG and reader.numbers(tags, _SUBSAMPLING) == (1, 1):
        return True
    return bits == 12 or (photometric, bits) == (_LAB, 8) or compression in _LZMA_AND_ZSTANDARD


def _with_vips(file: BinaryIO, page: int, metadata: Metadata, extras: tuple[int, ...]) -> Raster:
    stored = vips.Decoder("tiff", file, page=page, unlimited=True)
    if stored.image.interpretation in ("lab", "labs"):
        stored.image, metadata = stored.image.colourspace("rgb16"), replace(metadata, icc=None, srgb=True)
    image = stored.image
    colours = 4 if image.interpretation == "cmyk" else min(3, image.bands - len(extras))
    colours = colours if colours >= 3 else 1
    # A further channel is alpha unless the file calls it unspecified, as Photoshop does a saved selection.
    kept = colours + (image.bands > colours and extras[:1] != (0,))
    notices = [f"only {kept} of the {image.bands} channels are picture or alpha; the rest are dropped"] * (
        image.bands > kept
    )
    if colours == 4:
        from_cmyk, metadata, notice = cmyk_conversion(metadata)
        notices.append(notice)

    def rows(span: slice) -> np.ndarray:
        samples = stored.rows(span)[..., :kept]
        samples = samples if samples.dtype in (np.uint8, np.uint16) else as_16_bits(samples)
        if colours < 4:
            return samples
        inks = to_8_bits(samples)
        return np.dstack([from_cmyk(inks[..., :4]), inks[..., 4:]])

    return Raster(image.width, image.height, rows, metadata, notices=notices)


def _with_pillow(file: BinaryIO, page: int, bits: int, metadata: Metadata) -> Raster:
    file.seek(0)
    with pillow.own_pixel_limit():
        image = TiffImagePlugin.TiffImageFile(file)
        image.seek(page)
        image.load()
    stored = pillow.raster(image, metadata)
    if bits > 8 and not image.mode.startswith(("I", "F")):
        raise Error(f"{bits}-bit colour cannot be read in this compression; save the TIFF with LZW or ZIP")

    def rows(span: slice) -> np.ndarray:
        samples = stored.rows(span)
        return widened(samples, 4095) if bits == 12 else as_16_bits(samples) if bits > 8 else samples

    return replace(stored, rows=rows, upright=True)
