"""AVIF and HEIC. They share a container of boxes, which we read for the few properties that the decoders leave out."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from imgsvd.errors import Error
from imgsvd.files.images import pillow
from imgsvd.files.metadata.exif import Resolution
from imgsvd.files.metadata.policy import parse_exif
from imgsvd.files.metadata.profiles import with_code_points
from imgsvd.files.raster import GAIN_MAP_DROPPED, Admit, Raster, frame_index, unpremultiply, widened
from imgsvd.model.picture import check_size

_HIGH_DEPTH, _TWELVE_BITS, _MONOCHROME = 0x40, 0x20, 0x10  # flags in AV1's configuration

_IMAGE_BOXES = (b"ftyp", b"etyp", b"meta", b"mini", b"moov", b"mdat", b"free", b"skip")

Box = tuple[bytes, memoryview]  # its name and its content


@dataclass(frozen=True)
class Properties:
    """The properties of the primary picture, and those of its tiles, its alpha and any other pictures."""

    own: list[Box]
    others: list[Box]
    has_gain_map: bool
    rest: bytes  # the file's outermost boxes that are no part of the image

    def find(self, name: bytes, start: bytes = b"", *, own: bool = False) -> bytes | None:
        """The first property that has this name and begins with `start`, without that beginning."""
        contents = (bytes(content) for other, content in (self.own if own else self.own + self.others) if other == name)
        return next((content[len(start) :] for content in contents if content.startswith(start)), None)


def read_avif(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    from PIL.AvifImagePlugin import AvifImageFile

    data = file.read()
    properties = _properties(data)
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
    # Pillow reports the container's orientation as EXIF. One in the XMP alone must not count.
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
    properties = _properties(data)
    pictures = pillow_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    # The primary picture is the one that viewers show, so it counts as the first.
    order = sorted(range(len(pictures)), key=lambda index: index != pictures.primary_index)
    image = pictures[order[frame_index(frame, len(order))]]
    admit(*image.size)
    samples = widened(np.array(image)[:, : image.size[0]], 2 ** image.info["bit_depth"] - 1)
    # libheif has turned and cropped it already.
    raster = Raster(samples, pillow.metadata_in(image.info), frames=len(order), orientation=1)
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


def _described(raster: Raster, properties: Properties, code_points: tuple[int, ...] | None) -> Raster:
    if code_points:
        raster.metadata, notices = with_code_points(raster.metadata, *code_points)
        raster.notices += notices
    if spacing := properties.find(b"pasp", own=True):
        wide, tall = struct.unpack(">II", spacing)
        raster.notes.resolution = Resolution(tall, wide, per_inch=False)
    if properties.has_gain_map:
        raster.notices.append(GAIN_MAP_DROPPED)
    raster.drop_rest(properties.rest)
    return raster


def _properties(data: bytes) -> Properties:
    """Every stated size is checked here, because the decoders refuse a huge picture without saying why."""
    top: dict[bytes, memoryview] = {}
    rest = bytearray()
    for name, content in _boxes(memoryview(data)):
        is_appended = rest.startswith(b"ftyp") or (name == b"ftyp" and name in top)  # a whole file, such as a video
        if name in _IMAGE_BOXES and not is_appended:
            top[name] = content
        else:
            rest += name + content
    meta = dict(_boxes(top.get(b"meta", memoryview(b""))[4:]))
    groups = dict(_boxes(meta.get(b"iprp", memoryview(b""))))
    every = list(_boxes(groups.get(b"ipco", memoryview(b""))))
    for name, content in every:
        if name == b"ispe":
            check_size(*struct.unpack_from(">4xII", content))
    numbers = _associations(groups[b"ipma"]).get(int.from_bytes(meta[b"pitm"][4:]), []) if b"pitm" in meta else []
    own = [every[number - 1] for number in numbers if 0 < number <= len(every)]
    auxiliary = b"".join(content for name, content in every if name == b"auxC")
    has_gain_map = b"\0\0tmap" in bytes(meta.get(b"iinf", b"")) or b"hdrgainmap" in auxiliary
    return Properties(own, every + _of_first_track(top), has_gain_map, bytes(rest))


def _boxes(data: memoryview) -> Iterator[Box]:
    start = 0
    while start + 8 <= len(data):
        (size, name), header = struct.unpack_from(">I4s", data, start), 8
        if size == 1:
            (size,), header = struct.unpack_from(">Q", data, start + 8), 16
        end = start + size if size >= header else len(data)  # a size of 0 means "to the end"
        yield name, data[start + header : end]
        start = end


def _associations(table: memoryview) -> dict[int, list[int]]:
    """For each item, the numbers of its properties, counted from 1."""
    item_bytes, entry_bytes = 4 if table[0] else 2, 2 if table[3] % 2 else 1
    number_range = 2 ** (8 * entry_bytes - 1)  # the top bit says whether a property is essential
    associations, start = {}, 8
    while start + item_bytes < len(table):
        item, count = int.from_bytes(table[start : start + item_bytes]), table[start + item_bytes]
        first = start + item_bytes + 1
        start = first + count * entry_bytes
        entries = (int.from_bytes(table[at : at + entry_bytes]) for at in range(first, start, entry_bytes))
        associations[item] = [entry % number_range for entry in entries]
    return associations


def _of_first_track(boxes: dict[bytes, memoryview]) -> list[Box]:
    """An animation may have no primary picture. Its properties then follow the fields of its sample description."""
    children = list(boxes.items())
    for name, fields in {b"moov": 0, b"trak": 0, b"mdia": 0, b"minf": 0, b"stbl": 0, b"stsd": 8, b"av01": 78}.items():
        children = next((list(_boxes(content[fields:])) for other, content in children if other == name), [])
    return children
