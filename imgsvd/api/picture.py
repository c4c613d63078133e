"""The library's `Picture`: the package's own picture, which can also save itself and show itself in a notebook."""

import warnings
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from imgsvd.api.encode import encode_image
from imgsvd.codec.target import Target
from imgsvd.errors import UsageError
from imgsvd.files.atomic import write_file
from imgsvd.files.images.colour import reduced, to_srgb8
from imgsvd.files.images.export import FORMAT_BY_SUFFIX, format_notices, image_bytes
from imgsvd.files.metadata.policy import pixel_aspect, without_location
from imgsvd.model import picture as model

_PREVIEW_SIDE = 1600  # a notebook's file holds every picture that it shows


class Picture(model.Picture):
    """Upright pixels and what travels with them. In a notebook it shows itself.

    Args:
        pixels: uint8 or uint16, H×W (gray) or H×W×2, 3 or 4 (gray and alpha, RGB, RGB and alpha).
        metadata: What the colours mean, and what the file said of the picture.
        frames: How many pictures the file held.
        file_bytes: The length of the file that it came from.
        notices: What reading it lost or changed.
        altered: Whether reading rounded, clipped or converted the samples, so that they are not the file's own.
        rounding: If they were floats, the mean squared error and the largest error of rounding them, in levels.
        palette: If the file had one, it and each pixel's index. An exact file keeps both.
        is_measurement: Whether its file may hold a measurement, as any TIFF may. With no target it is stored exactly.
        was_lossy: Whether its file was of a format for photos, such as JPEG, which has changed the samples already.
        other_bytes: How many of the file's bytes hold something unknown beside the picture.

    Example:
        >>> import numpy as np
        >>> Picture(np.zeros((2, 3), np.uint8)).pixel_aspect
        1.0
    """

    @classmethod
    def of(cls, picture: model.Picture) -> Self:
        return cls(**vars(picture))

    @property
    def pixel_aspect(self) -> float:
        """A pixel's width ÷ its height. It is 1 unless the two resolutions differ, as in a fax."""
        return pixel_aspect(self.metadata)

    def save(self, path: str | PathLike[str], *, keep_location: bool = False, **options: Any) -> None:
        """Write the picture whole or not at all, in the format that the suffix names. An existing file is replaced.

        Args:
            path: It ends in .png, .jpg, .webp, .avif, .tif or .isvd.
            keep_location: Keep the place where the photo was taken.
            **options: `quality` or `size` for JPEG, WebP and AVIF, and those of `imgsvd.encode` for .isvd.
                In every format, colour under alpha 0 is kept only with `lossless=True`.

        Example:
            >>> import imgsvd, tempfile
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     imgsvd.load("sample_images/camera.png").save(f"{folder}/camera.jpg", size=20_000)
        """
        path = Path(path)
        if (suffix := path.suffix.lower()) == ".isvd":
            threads, picture = options.pop("threads", None), model.as_picture(self, keep_hidden=True)
            data = encode_image(picture, Target(**options), keep_location=keep_location, threads=threads)
        elif suffix in FORMAT_BY_SUFFIX:
            picture = self if keep_location else replace(self, metadata=without_location(self.metadata))
            data = _image_file(picture, FORMAT_BY_SUFFIX[suffix], **options)
        else:
            raise UsageError(f"{path}: the name must end in {', '.join(FORMAT_BY_SUFFIX)} or .isvd")
        write_file(path, data)

    def _repr_png_(self) -> bytes:
        small = reduced(model.as_picture(self), _PREVIEW_SIDE)
        return image_bytes(Picture(to_srgb8(small)), "png", quick=True)


def _image_file(
    picture: model.Picture,
    format: str,
    *,
    quality: float | None = None,
    size: int | None = None,
    lossless: bool = False,
) -> bytes:
    if lossless and (format in ("jpg", "avif") or (quality, size) != (None, None)):
        raise UsageError("lossless goes with .png, .tif, .webp and .isvd, and with no quality or size")
    picture = model.as_picture(picture, keep_hidden=lossless)
    for notice in format_notices(picture, format):
        warnings.warn(notice, stacklevel=3)
    return image_bytes(picture, format, quality=quality, size=size)
