"""Importing this module teaches Pillow's `Image.open` and `Image.save` the .isvd format.

`save` takes one of `quality=`, `size=`, `psnr=` and `rank=`, as `imgsvd.encode` does, and `icc_profile=`, `exif=`,
`xmp=` and `keep_location=`. Pillow has no mode for 16-bit colour, so such a file opens at 8 bits, with a warning.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile

from imgsvd.codec.container import HEADER_BYTES, MAGIC, Description, describe, read_header
from imgsvd.errors import Error
from imgsvd.exchange import from_pillow
from imgsvd.files.images.colour import to_8_bits
from imgsvd.files.images.profiles import embedded_profile
from imgsvd.files.metadata.exif import PREFIX
from imgsvd.files.metadata.policy import resolution

FORMAT = "ISVD"
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


class PluginError(Error, OSError):
    """A failure inside Pillow, whose users catch `OSError`."""


class IsvdImageFile(ImageFile.ImageFile):
    format = FORMAT
    format_description = "imgsvd low-rank image"

    _info: dict[Any, Any]
    _metadata_unread = False

    def _open(self) -> None:
        assert self.fp is not None
        self._start = self.fp.tell()
        with _as_os_error():
            header = read_header(self.fp.read(HEADER_BYTES))
        self._size = header.width, header.height
        self._mode = "I;16" if (header.depth, header.channels) == (16, 1) else _MODES[header.channels]
        self.tile = [ImageFile._Tile(FORMAT, (0, 0, *self.size), self._start, None)]
        self._metadata_unread = True

    @property
    def info(self) -> dict[Any, Any]:
        """The metadata lies behind the pixels, so it is read when first asked for."""
        self._read_metadata()
        return self._info

    @info.setter
    def info(self, info: dict[Any, Any]) -> None:
        self._info, self._metadata_unread = info, False

    def load_prepare(self) -> None:
        self._read_metadata()  # loading closes the file
        super().load_prepare()

    def _read_metadata(self) -> None:
        if self._metadata_unread and self.fp is not None and not getattr(self.fp, "closed", False):
            self.fp.seek(self._start)
            with _as_os_error():
                self.info = _info(describe(self.fp.read()))


class _Decoder(ImageFile.PyDecoder):
    _pulls_fd = True

    def decode(self, buffer: Any) -> tuple[int, int]:
        from imgsvd.codec.decoder import decode  # here, so that opening a file does not load Numba

        assert self.fd is not None
        with _as_os_error():
            pixels = decode(self.fd.read())
        if pixels.dtype == np.uint16 and pixels.ndim == 3:
            warnings.warn("Pillow holds this 16-bit picture at 8 bits; imgsvd.load keeps all 16", stacklevel=1)
            pixels = to_8_bits(pixels)
        self.set_as_raw(pixels.tobytes())
        return -1, 0  # finished, without an error


def _info(description: Description) -> dict[str, object]:
    metadata = description.metadata
    info: dict[str, object] = {
        "icc_profile": embedded_profile(metadata, description.header.colour_channels),
        "exif": metadata.exif and PREFIX + metadata.exif,
        "xmp": metadata.xmp,
        "gamma": metadata.gamma,
    }
    if stated := resolution(metadata):
        info["dpi" if stated.per_inch else "aspect"] = stated.across, stated.down
    return {key: value for key, value in info.items() if value}


def _save(image: Image.Image, file: IO[bytes], _name: str | bytes) -> None:
    from imgsvd.codec.encoder import encode

    options = image.encoderinfo
    # What the colours and the size on paper depend on goes along unasked. As with PNG, EXIF and XMP must be given.
    unasked = ("icc_profile", "srgb", "gamma", "chromaticity", "dpi", "aspect")
    info = {key: image.info[key] for key in unasked if key in image.info}
    info |= {key: options[key] for key in ("icc_profile", "exif", "xmp") if key in options}
    if "dpi" in options:
        info["dpi"] = options["dpi"] and tuple(options["dpi"])
    if isinstance(info.get("exif"), Image.Exif):
        info["exif"] = info["exif"].tobytes()
    with _as_os_error():
        picture = from_pillow(image, info)
        for notice in picture.notices:
            warnings.warn(notice, stacklevel=3)
        names = ("quality", "size", "psnr", "rank", "keep_location")
        file.write(encode(picture, **{name: options[name] for name in names if name in options}))


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except Error as error:
        if isinstance(error, ValueError):  # a wrong option, which Pillow's own plugins also raise as that
            raise
        raise PluginError(str(error)) from error


Image.register_open(FORMAT, IsvdImageFile, lambda start: start.startswith(MAGIC))
Image.register_decoder(FORMAT, _Decoder)
Image.register_save(FORMAT, _save)
Image.register_extension(FORMAT, ".isvd")
Image.register_mime(FORMAT, "image/x-isvd")
