"""Decoding with libvips, which keeps the depth that Pillow drops. It is imported only when a file needs it."""

from typing import BinaryIO

import numpy as np

from imgsvd.files.images.readers.raster import Raster
from imgsvd.picture import Metadata

_TYPES = {"uchar": "B", "char": "b", "ushort": "H", "short": "h", "uint": "I", "int": "i", "float": "f", "double": "d"}


class Decoder:
    """A file opened with one named loader, so that no other is ever tried. Its rows can be read once, downwards."""

    def __init__(self, loader: str, file: BinaryIO, **options: object) -> None:
        import pyvips

        def seek(offset: int, whence: int) -> int:
            try:
                return file.seek(offset, whence)
            except (OSError, ValueError, OverflowError):  # an exception cannot cross into C
                return -1

        self._source = pyvips.SourceCustom()  # libvips calls back into it, so it must live as long as the image
        self._source.on_read(file.read)
        self._source.on_seek(seek)
        file.seek(0)
        load = getattr(pyvips.Image, f"{loader}load_source")
        self.image = load(self._source, access="sequential", fail_on="error", **options)
        self._region = None

    def rows(self, span: slice) -> np.ndarray:
        """Samples in whatever type the file has."""
        import pyvips

        region = self._region = self._region or pyvips.Region.new(self.image)
        samples = region.fetch(0, span.start, self.image.width, span.stop - span.start)
        return np.frombuffer(samples, _TYPES[self.image.format]).reshape(-1, self.image.width, self.image.bands)

    def raster(self, metadata: Metadata) -> Raster:
        return Raster(self.image.width, self.image.height, self.rows, metadata)
