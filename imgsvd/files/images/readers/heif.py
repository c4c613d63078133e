"""AVIF and HEIC, which share a container."""

import io
import struct
from typing import BinaryIO

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.images.profiles import with_code_points
from imgsvd.files.images.readers import boxes, pillow
from imgsvd.files.images.readers.raster import GAIN_MAP_DROPPED, Admit, Raster, frame_index
from imgsvd.files.images.readers.samples import unpremultiply, widened
from imgsvd.files.metadata.exif import Resolution
from imgsvd.files.metadata.policy import parse_exif

_HIGH_DEPTH, _TWELVE_BITS, _MONOCHROME = 0x40, 0x20, 0x10  # flags in AV1's configuration


def read_avif(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    from PIL.AvifImagePlugin import AvifImageFile

    data = file.read()
    properties = boxes.properties(data)
    image = AvifImageFile(io.BytesIO(data))
    flags = (properties.find(b"av1C") or bytes(3))[2]
    # Pillow gives only 8 bits. imagecodecs gives them all, but crashes when asked for one frame of an animation.
    if flags & _HIGH_DEPTH and image.n_frames == 1:
        from imagecodecs import avif_decode

        admit(*image.size)
        frame_index(frame, 1)
        samples = widened(avif_decode(data), 4095 if flags & _TWELVE_BITS else 1023)
        raster = Raster(samples, pillow.metadata_in(image.info))
    else:
        raster = pillow.read_frame(image, frame, admit)
        if flags & _MONOCHROME and raster.samples.ndim == 3 and raster.samples.shape[2] > 2:
            raster.samples = raster.samples[..., 2:]  # one of three equal colours, and any alpha
        if flags & _HIGH_DEPTH:
            raster.alter(raster.samples, "the frames of a deep animation are read at 8 bits")
    if aperture := properties.find(b"clap", own=True):
        raster.samples = _cropped(raster.samples, aperture)
    # Pillow reports the container's turn as EXIF. One in the XMP alone must not count.
    exif = parse_exif(raster.metadata)
    raster.orientation = (exif and exif.orientation) or 1
    code_points = properties.find(b"colr", b"nclx")
    return _described(raster, properties, struct.unpack_from(">HH", code_points) if code_points else None)


def read_heic(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    try:
        import pillow_heif
    except ImportError as error:
        raise Error("reading HEIC needs the extra `heic`; install it with: pip install pillow-heif") from error
    data = file.read()
    properties = boxes.properties(data)
    pictures = pillow_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    # The primary picture is the one that viewers show, so it counts as the first.
    order = sorted(range(len(pictures)), key=lambda index: index != pictures.primary_index)
    image = pictures[order[frame_index(frame, len(order))]]
    admit(*image.size)
    samples = widened(np.array(image)[:, : image.size[0]], 2 ** image.info["bit_depth"] - 1)
    raster = Raster(
        samples, pillow.metadata_in(image.info), frames=len(order), orientation=1
    )  # libheif turns and crops
    if image.premultiplied_alpha:
        unpremultiply(raster)
    if image.info.get("depth_images"):
        raster.notes.dropped.append("the depth map")
    named = image.info.get("nclx_profile")
    return _described(raster, properties, named and (named["color_primaries"], named["transfer_characteristics"]))


def _cropped(samples: np.ndarray, aperture: bytes) -> np.ndarray:
    """The "clean aperture": a width, a height and the offsets of its centre from the picture's, each a fraction."""
    width, height, right, down = (top / bottom for top, bottom in struct.iter_unpack(">iI", aperture))
    top, left = int((samples.shape[0] - height) / 2 + down), int((samples.shape[1] - width) / 2 + right)
    cropped = samples[max(top, 0) : top + round(height), max(left, 0) : left + round(width)]
    if not cropped.size:
        raise ValueError("its crop lies outside it")
    return cropped


def _described(raster: Raster, properties: boxes.Properties, code_points: tuple[int, ...] | None) -> Raster:
    if code_points:
        raster.metadata, notices = with_code_points(raster.metadata, *code_points)
        raster.notices += notices
    if spacing := properties.find(b"pasp", own=True):
        wide, tall = struct.unpack(">II", spacing)
        raster.notes.resolution = Resolution(tall, wide, per_inch=False)
    if properties.has_gain_map:
        raster.notices.append(GAIN_MAP_DROPPED)
    return raster
