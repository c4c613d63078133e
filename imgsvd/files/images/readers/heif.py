"""AVIF and HEIC, which share a container."""

import re
import struct
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from PIL import AvifImagePlugin

from imgsvd.errors import Error
from imgsvd.files.images.profiles import with_code_points
from imgsvd.files.images.readers import pillow, vips
from imgsvd.files.images.readers.raster import GAIN_MAP_DROPPED, Admit, Raster, frame_index, widened
from imgsvd.files.source import peek
from imgsvd.picture import check_size

_BOXES = 1 << 18  # the boxes that describe the pictures come first, and fit in this many bytes
_SIZES = re.compile(rb"\0\0\0\x14ispe\0\0\0\0(.{8})", re.DOTALL)
_CODE_POINTS = re.compile(rb"colrnclx\0(.)\0(.)", re.DOTALL)
_AV1_FLAGS = re.compile(rb"av1C\x81.(.)", re.DOTALL)
_HIGH_DEPTH, _TWELVE_BITS = 0x40, 0x20
_GAIN_MAP = re.compile(rb"\0\0tmap|aux:hdrgainmap")


def read_avif(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    boxes = _boxes(file)
    image = AvifImagePlugin.AvifImageFile(file)
    flags = match[1][0] if (match := _AV1_FLAGS.search(boxes)) else 0
    if flags & _HIGH_DEPTH and image.n_frames == 1:
        admit(*image.size)
        frame_index(frame, 1)
        deep = vips.Decoder("heif", file, unlimited=True)
        deep.image = deep.image[0] if image.mode == "L" else deep.image
        stored = deep.raster(pillow.metadata_of(image))
        bits = 12 if flags & _TWELVE_BITS else 10
        raster = replace(stored, upright=True, rows=lambda span: _full_range(stored.rows(span), bits))
    else:
        raster = pillow.read_frame(image, frame, admit)
        # Pillow reports the container's turn as EXIF. One in the XMP alone must not count.
        raster.upright = not raster.metadata.exif
        if flags & _HIGH_DEPTH:
            raster.notices.append("the frames of a deep animation are read at 8 bits")
    match = _CODE_POINTS.search(boxes)
    return _described(raster, boxes, (match[1][0], match[2][0]) if match else None)


def read_heic(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    try:
        import pillow_heif
    except ImportError as error:
        raise Error("reading HEIC needs the extra `heic`; install it with: pip install pillow-heif") from error
    boxes = _boxes(file)
    pictures = pillow_heif.open_heif(file, convert_hdr_to_8bit=False)
    # The primary picture is the one that viewers show, so it counts as the first.
    order = sorted(range(len(pictures)), key=lambda index: index != pictures.primary_index)
    image = pictures[order[frame_index(frame, len(order))]]
    width, height = image.size
    admit(width, height)
    samples = np.asarray(image)

    def rows(span: slice) -> np.ndarray:
        strip = _full_range(samples[span, :width], image.info["bit_depth"])
        return _unpremultiplied(strip) if image.premultiplied_alpha else strip

    raster = Raster(width, height, rows, pillow.metadata_of(image), frames=len(order), upright=True)
    named = image.info.get("nclx_profile")
    return _described(raster, boxes, named and (named["color_primaries"], named["transfer_characteristics"]))


def _boxes(file: BinaryIO) -> bytes:
    """The start of the file, after a check of each size in it: the decoders' own refusals do not name the cause."""
    boxes = peek(file, _BOXES).partition(b"mdat")[0]
    for size in _SIZES.findall(boxes):
        check_size(*struct.unpack(">II", size))
    return boxes


def _described(raster: Raster, boxes: bytes, code_points: tuple[int, int] | None) -> Raster:
    if code_points:
        metadata, notices = with_code_points(raster.metadata, *code_points)
        raster = replace(raster, metadata=metadata, notices=raster.notices + notices)
    if _GAIN_MAP.search(boxes):
        raster.notices.append(GAIN_MAP_DROPPED)
    return raster


def _full_range(samples: np.ndarray, bits: int) -> np.ndarray:
    """Both decoders shift deep samples up, which leaves white, and opaque, short of 65535."""
    return samples if samples.dtype == np.uint8 else widened(samples >> (16 - bits), 2**bits - 1)


def _unpremultiplied(samples: np.ndarray) -> np.ndarray:
    top, alpha = np.iinfo(samples.dtype).max, samples[..., -1:]
    colour = np.rint(samples[..., :-1] * (top / np.maximum(alpha, 1))).clip(0, top)
    return np.dstack([colour.astype(samples.dtype), alpha])
