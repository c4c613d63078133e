"""PBM, PGM and PPM. Pillow reads them unless they are deeper than 8 bits."""

import re
from typing import BinaryIO

import numpy as np
from PIL.PpmImagePlugin import PpmImageFile

from imgsvd.files.images.readers import pillow
from imgsvd.files.images.readers.raster import Admit, Raster, frame_index
from imgsvd.files.images.readers.samples import widened
from imgsvd.files.source import peek

_HEADER = re.compile(rb"P([2356])(?:(?:\s|#[^\r\n]*+)++(\d++)){3}\s")  # the last of the three numbers is white
_HEADER_BYTES = 1 << 20


def white_level(file: BinaryIO) -> int | None:
    """The number that stands for white, if the file is a PGM or a PPM."""
    header = _HEADER.match(peek(file, _HEADER_BYTES))
    return int(header[2]) if header else None


def read_pnm(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    header = _HEADER.match(peek(file, _HEADER_BYTES))
    image = PpmImageFile(file)
    if not header or int(header[2]) <= 255:
        return pillow.read_frame(image, frame, admit)
    admit(*image.size)
    frame_index(frame, 1)
    shape = (image.height, image.width, len(image.getbands()))
    file.seek(header.end())
    if header[1] in b"23":  # the plain-text forms
        samples = np.array(re.sub(rb"#.*", b"", file.read()).split(), np.uint16)
    else:
        samples = np.frombuffer(file.read(2 * int(np.prod(shape))), ">u2")
    return Raster(widened(samples.reshape(shape), int(header[2])))
