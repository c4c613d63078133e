"""What a `Picture` needs of the file formats: to show itself, and to be saved."""

import warnings
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from imgsvd.errors import UsageError
from imgsvd.files.atomic import write_file
from imgsvd.files.images.colour import reduced, to_srgb8
from imgsvd.files.images.export import FORMAT_BY_SUFFIX, format_notices, image_bytes
from imgsvd.files.metadata.policy import resolution, without_location
from imgsvd.model.picture import Metadata, Picture, as_picture

_PREVIEW_SIDE = 1600  # a notebook's file holds every picture that it shows


def pixel_aspect(metadata: Metadata) -> float:
    stated = resolution(metadata)
    return stated.down / stated.across if stated else 1.0


def preview(picture: Picture) -> bytes:
    """A PNG as a screen should get it."""
    return image_bytes(Picture(to_srgb8(reduced(as_picture(picture), _PREVIEW_SIDE))), "png", quick=True)


def save(picture: Picture, path: str | PathLike[str], **options: Any) -> None:
    """See `Picture.save`."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".isvd":
        from imgsvd.api.coding import encode

        data = encode(picture, **options)
    elif suffix in FORMAT_BY_SUFFIX:
        data = _image_file(picture, FORMAT_BY_SUFFIX[suffix], **options)
    else:
        raise UsageError(f"{path}: the name must end in {', '.join(FORMAT_BY_SUFFIX)} or .isvd")
    write_file(path, data)


def _image_file(
    picture: Picture,
    format: str,
    *,
    quality: float | None = None,
    size: int | None = None,
    lossless: bool = False,
    keep_location: bool = False,
) -> bytes:
    if lossless and (format in ("jpg", "avif") or (quality, size) != (None, None)):
        raise UsageError("lossless goes with .png, .tif, .webp and .isvd, and with no quality or size")
    picture = as_picture(picture, keep_hidden=lossless)
    if not keep_location:
        picture = replace(picture, metadata=without_location(picture.metadata))
    for notice in format_notices(picture, format):
        warnings.warn(notice, stacklevel=4)
    return image_bytes(picture, format, quality=quality, size=size)
