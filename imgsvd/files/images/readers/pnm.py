"""PBM, PGM and PPM. Pillow reads the header, and the samples too unless they are deeper than 8 bits."""

import re
from typing import BinaryIO

import numpy as np
from PIL import PpmImagePlugin

from imgsvd.files.images.readers import pillow
from imgsvd.files.images.readers.raster import Admit, Raster, frame_index, widened


def read(file: BinaryIO, frame: int | None, admit: Admit) -> Raster:
    image = PpmImagePlugin.PpmImageFile(file)
    decoder, _, start, arguments = image.tile[0]
    top = int(arguments[1]) if isinstance(arguments, tuple) else 65535 if image.mode == "I" else 255
    if top <= 255:
        return pillow.read_frame(image, frame, admit)
    admit(*image.size)
    frame_index(frame, 1)
    shape = (image.width, len(image.getbands()))
    file.seek(start)
    plain = None
    if decoder == "ppm_plain":
        plain = np.array(re.sub(rb"#.*", b"", file.read()).split(), np.uint16).reshape(image.height, *shape)

    def rows(span: slice) -> np.ndarray:
        if plain is not None:
            return widened(plain[span], top)
        count = span.stop - span.start
        return widened(np.frombuffer(file.read(2 * count * shape[0] * shape[1]), ">u2").reshape(count, *shape), top)

    return Raster(*image.size, rows)
