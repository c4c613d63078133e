"""Importing this module teaches Pillow's `Image.open` and `Image.save` the .isvd format.

`save` takes the targets of `imgsvd.encode`, and `icc_profile=`, `dpi=`, `exif=`, `xmp=` and `keep_location=`. A stack
opens with its frames, which `seek` reaches. Pillow has no 16-bit colour, so that opens at 8 bits, with a warning.

This is the one module that uses Pillow's private names: those by which a plugin describes its image.
"""

import inspect
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile

from imgsvd.api.library import decode, encode
from imgsvd.api.prepare import from_pillow
from imgsvd.api.stack_file import StackFile
from imgsvd.codec.container import HEADER_BYTES, MAGIC, Description, describe, read_header
from imgsvd.errors import Error, UsageError
from imgsvd.files.images.colour import to_8_bits
from imgsvd.files.images.reading import read_image
from imgsvd.files.metadata.exif import PREFIX
from imgsvd.files.metadata.policy import resolution
from imgsvd.files.metadata.profiles import embedded_profile

FORMAT = "ISVD"
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_SAMPLE_TYPES = {"I;16": "<u2", "I": "i4", "F": "f4"}  # of the modes that are deeper than 8 bits
_ENCODE_OPTIONS = inspect.getfullargspec(encode).kwonlyargs


class PluginError(Error, OSError):
    """A failure inside Pillow, whose users catch `OSError`."""


class IsvdImageFile(ImageFile.ImageFile):
    format = FORMAT
    format_description = "imgsvd low-rank image"

    _info: dict[Any, Any]
    _metadata_unread = False
    _stack_bytes = b""
    _stack: StackFile | None = None
    _tiff = b""  # the source, if it has pages that are not among the stack's frames

    def _open(self) -> None:
        assert self.fp is not None
        self._start = self.fp.tell()
        with _as_os_error():
            self._header = read_header(self.fp.read(HEADER_BYTES))
            if self._header.frames:  # a stack's origin says what its pictures are, and lies at its end
                self.fp.seek(self._start)
                self._stack_bytes = self.fp.read()
                self._stack = StackFile(self._stack_bytes)
                self._tiff = _with_other_pages(self._stack)
            self.n_frames = len(self._stack.pictures) if self._stack else 1
            self.n_frames = read_image(self._tiff).frames if self._tiff else self.n_frames
            self._choose(0)
        self.is_animated = self.n_frames > 1
        self._metadata_unread = True

    def seek(self, frame: int) -> None:
        if not 0 <= frame < self.n_frames:
            raise EOFError(f"the file holds frames 0 to {self.n_frames - 1}")
        if frame != self._frame:
            if self.fp is None:
                self.fp, self._start = io.BytesIO(self._stack_bytes), 0
            self._choose(frame)

    def tell(self) -> int:
        return self._frame

    def _choose(self, frame: int) -> None:
        header = self._header
        with _as_os_error():
            page = read_image(self._tiff, frame + 1).pixels if self._tiff else None
        if page is not None:
            blank = page
        elif self._stack:
            blank = self._stack.blank(frame + 1)
        else:
            blank = np.broadcast_to(header.dtype.type(), header.shape[1:])
        form = (blank.shape[1], blank.shape[0]), _mode_of(blank)
        if self._im is not None and form != (self.size, self.mode):
            self._im = None
        self._frame, (self._size, self._mode) = frame, form
        self.tile = [ImageFile._Tile(FORMAT, (0, 0, *self.size), self._start, (frame, page))]

    @property
    def info(self) -> dict[Any, Any]:
        """The metadata lies behind the pixels, so it is read when first asked for."""
        self._read_metadata()
        return self._info

    @info.setter
    def info(self, info: dict[Any, Any]) -> None:
        self._info, self._metadata_unread = info, False

    def load_prepare(self) -> None:
        """Loading closes the file, so whatever may be needed later is read first."""
        self._read_metadata()
        super().load_prepare()

    def _read_metadata(self) -> None:
        if self._metadata_unread and self.fp is not None and not getattr(self.fp, "closed", False):
            self.fp.seek(self._start)
            with _as_os_error():
                self.info = _info(describe(self.fp.read()))


class _Decoder(ImageFile.PyDecoder):
    _pulls_fd = True

    def decode(self, buffer: Any) -> tuple[int, int]:
        assert self.fd is not None
        frame, page = self.args
        with _as_os_error():
            pixels = _decoded(self.fd.read(), frame) if page is None else page
        if pixels.dtype != np.uint8 and pixels.ndim == 3:
            warnings.warn("Pillow holds this 16-bit picture at 8 bits; imgsvd.load keeps all 16", stacklevel=1)
            pixels = to_8_bits(pixels)
        self.set_as_raw(pixels.astype(_SAMPLE_TYPES.get(self.mode, "u1"), copy=False).tobytes())
        return -1, 0  # finished, without an error


def _with_other_pages(stored: StackFile) -> bytes:
    """The TIFF that a stack came from, if only that has all its pictures."""
    return stored.source_tiff() if stored.has_other_pages and stored.header.dtype in (np.uint8, np.uint16) else b""


def _decoded(data: bytes, frame: int) -> np.ndarray:
    return StackFile(data).pixels(frame + 1) if read_header(data).frames else decode(data)


def _mode_of(pixels: np.ndarray) -> str:
    dtype, channels = pixels.dtype, np.atleast_3d(pixels).shape[2]
    if dtype in (np.uint8, np.uint16):
        return "I;16" if (dtype, channels) == (np.uint16, 1) else _MODES[channels]
    if channels == 1 and np.can_cast(dtype, np.float32 if dtype.kind == "f" else np.int32):
        return "F" if dtype.kind == "f" else "I"
    kind = f"{'colour' if channels > 1 else 'samples'} of the type {dtype}"
    raise Error(f"Pillow has no mode for {kind}; imgsvd.decode_stack reads this file")


def _info(description: Description) -> dict[str, object]:
    metadata = description.metadata
    if metadata.icc and metadata.icc[16:20] == b"CMYK":  # a CMYK stack is shown in sRGB
        metadata = replace(metadata, icc=None, srgb=True)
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
    options = image.encoderinfo
    # The colour space and the resolution are always saved. As with PNG, EXIF and XMP are saved only if given.
    always = ("icc_profile", "srgb", "gamma", "chromaticity", "dpi", "aspect")
    info = {key: image.info[key] for key in always if key in image.info}
    info |= {key: options[key] for key in ("icc_profile", "exif", "xmp") if key in options}
    if "dpi" in options:
        info["dpi"] = options["dpi"] and tuple(options["dpi"])
    if isinstance(info.get("exif"), Image.Exif):
        info["exif"] = info["exif"].tobytes()
    with _as_os_error():
        picture = from_pillow(image, info)
        for notice in picture.notices:
            warnings.warn(notice, stacklevel=3)
        picture = replace(picture, altered=False)  # the notices have told of it, so `encode` need not
        file.write(encode(picture, **{name: options[name] for name in _ENCODE_OPTIONS if name in options}))


def _save_all(image: Image.Image, file: IO[bytes], name: str | bytes) -> None:
    if getattr(image, "n_frames", 1) > 1 or image.encoderinfo.get("append_images"):
        raise UsageError("Pillow saves one frame as .isvd; imgsvd.encode_stack stores several together")
    _save(image, file, name)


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
Image.register_save_all(FORMAT, _save_all)
Image.register_extension(FORMAT, ".isvd")
Image.register_mime(FORMAT, "image/x-isvd")
