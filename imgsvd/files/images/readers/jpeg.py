"""JPEG, and the further pictures that phones and stereo cameras append to it (CIPA DC-007)."""

import io
import re
import struct
from dataclasses import replace
from typing import BinaryIO

from PIL.JpegImagePlugin import JpegImageFile

from imgsvd.files.images.readers import pillow
from imgsvd.files.images.readers.raster import GAIN_MAP_DROPPED, Admit, Raster, frame_index
from imgsvd.files.metadata.tiff_tags import TagError, TagReader

_ENTRIES = 0xB002
_PREVIEW, _MULTI_FRAME, _PRIMARY = 1, 2, 3  # classes of appended picture; a maker's own kinds have 0
_GAIN_MAP = re.compile(rb"gain-?map|urn:iso:std:iso:ts:21496", re.IGNORECASE)
_MOTION = re.compile(rb"(MotionPhoto|MicroVideo)(=[\"']|>)1")


def read(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    image = JpegImageFile(file)
    xmp = image.info.get("xmp", b"")
    pictures, notices = [0], [GAIN_MAP_DROPPED] if _GAIN_MAP.search(xmp) else []
    for kind, offset in _appended(image):
        file.seek(offset)
        if kind in (_MULTI_FRAME, _PRIMARY):
            pictures.append(offset)
        elif _GAIN_MAP.search(file.read(1 << 16)):
            notices.append(GAIN_MAP_DROPPED)
        elif kind != _PREVIEW and not notices and _is_like(image, file, offset):
            pictures.append(offset)
        elif kind != _PREVIEW and not notices:
            notices.append("an attached image (a preview, a depth map or a gain map) is dropped")
    if _MOTION.search(xmp):
        notices.append("the motion photo's video is dropped; the still picture is kept")

    if offset := pictures[frame_index(frame, len(pictures))]:
        image = _open_at(file, offset)
    raster = pillow.read_frame(image, None, admit)
    return replace(raster, frames=len(pictures), notices=[*raster.notices, *dict.fromkeys(notices)])


def _appended(image: JpegImageFile) -> list[tuple[int, int]]:
    """The class and the offset of each picture after the first."""
    try:
        reader = TagReader(io.BytesIO(image.info["mp"]))
        entries = list(struct.iter_unpack(f"{reader.order}III4x", reader.directory(reader.first)[0][_ENTRIES].data))
    except (KeyError, TagError, struct.error):
        return []
    return [((attributes >> 16) & 0xFF, image.info["mpoffset"] + offset) for attributes, _, offset in entries[1:]]


def _is_like(image: JpegImageFile, file: BinaryIO, offset: int) -> bool:
    """Whether an unlabelled picture has the first one's size and colours, and so may matter as much."""
    try:
        other = _open_at(file, offset)
    except (SyntaxError, OSError):  # editors cut the attachments off and leave the index
        return False
    return (other.size, other.mode) == (image.size, image.mode)


def _open_at(file: BinaryIO, offset: int) -> JpegImageFile:
    file.seek(offset)
    return JpegImageFile(io.BytesIO(file.read()))
