"""A new TIFF, for a picture or for frames that have no shell."""

import math
from dataclasses import replace
from typing import Any, BinaryIO, cast

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from imgsvd.errors import untrusted_origin
from imgsvd.files.metadata.exif import RESOLUTION_TAGS, Exif
from imgsvd.files.metadata.policy import parse_exif
from imgsvd.files.metadata.profiles import embedded_profile
from imgsvd.files.metadata.tiff_tags import TagReader, pack_header
from imgsvd.files.source import length
from imgsvd.files.tiff.bands import ALPHA
from imgsvd.model.origin import Origin, Page
from imgsvd.model.picture import Metadata, Picture, split_alpha
from imgsvd.model.stack import Stack, with_channels

_XMP, _PAGE_NAME, _ORIENTATION = 700, 285, 274
_MASK = 4  # a kind of page
_BIGTIFF_BYTES = 2**32 - 2**26


def write_picture(file: BinaryIO, picture: Picture, level: int) -> None:
    """Write a picture in strips that are deflated at one of zlib's levels. The file must be readable too."""
    colour, alpha = split_alpha(picture.pixels)
    palette = picture.valid_palette if alpha is None else None
    is_colour = colour.shape[2] == 3 or palette is not None
    options = _tag_options(Origin(), picture.metadata, is_colour)
    options |= {"photometric": "rgb" if is_colour else "minisblack", "extrasamples": None if alpha is None else [ALPHA]}
    if palette:
        colormap = np.zeros((3, 256), np.uint16)
        colormap[:, : len(palette.entries)] = 257 * palette.entries.T.astype(np.uint16)
        options |= {"photometric": "palette", "colormap": colormap}
    options |= {"compression": "zlib", "compressionargs": {"level": level}, "predictor": True}
    exif = parse_exif(picture.metadata) or Exif()  # its values are copied as bytes, so the file takes their order
    with tifffile.TiffWriter(file, byteorder=cast(Any, exif.order)) as writer:
        writer.write(palette.indices if palette else picture.pixels, metadata=None, software=False, **options)
    _add_exif(file, exif)


def _add_exif(file: BinaryIO, exif: Exif) -> None:
    """tifffile writes no EXIF, so the page gets a new directory, with the EXIF's tags beside its own."""
    exif.drop_stale()  # an .isvd file may still hold the description of a stack that its picture came from
    reader, end = TagReader(file), length(file) + length(file) % 2
    own = {tag: entry for tag, entry in reader.directory(reader.first)[0].items() if tag not in RESOLUTION_TAGS}
    directories, first = exif.pack(end, own)
    file.seek(end)
    file.write(directories)
    file.seek(0)
    file.write(pack_header(exif.order, first))


def write_tiff(file: BinaryIO, stack: Stack) -> None:
    """Write the frames as their source had them or, if they are no longer all there, as plain pages."""
    origin, pixels = stack.origin, stack.pixels
    is_colour = pixels.ndim == 4
    with untrusted_origin():
        options = _tag_options(origin, stack.metadata, is_colour)
        if origin.page and math.prod(origin.shape or pixels.shape) == pixels.size:
            pixels, arrangement = _as_it_was(stack, origin.page)
            options |= arrangement
        else:
            pixels = pixels[0] if len(pixels) == 1 else pixels
            options["photometric"] = "rgb" if is_colour else "minisblack"
        is_imagej = options.pop("imagej", False)
        is_big = pixels.nbytes > _BIGTIFF_BYTES and not is_imagej  # ImageJ reads large files, but no BigTIFF
        with tifffile.TiffWriter(file, bigtiff=is_big, imagej=is_imagej, ome=False) as writer:
            if origin.names and not is_imagej and len(pixels) == len(stack.pixels) > 1:
                _write_named_pages(writer, pixels, stack.names, options)
            else:
                writer.write(pixels, **options)
            if stack.mask is not None and len(stack.mask) == 1:
                valid = ~np.broadcast_to(with_channels(stack.mask).max(axis=3)[0], stack.pixels.shape[1:3])
                writer.write(valid, photometric="mask", subfiletype=_MASK, metadata=None)


def _write_named_pages(
    writer: tifffile.TiffWriter, pages: np.ndarray, names: list[str], options: dict[str, Any]
) -> None:
    for page, name in zip(pages, names, strict=True):
        tags = [*options["extratags"], _extra_tag(_PAGE_NAME, 2, name)]
        own: dict[str, Any] = {"extratags": tags, "metadata": None}
        writer.write(page, **(options | own))


def _tag_options(origin: Origin, metadata: Metadata, is_colour: bool) -> dict[str, Any]:
    # A later tag replaces an earlier one: GDAL's metadata is there twice, without its places and with them.
    tags = {code: (kind, value) for code, kind, value in (*origin.tags, *origin.credits, *origin.georeference)}
    if metadata.xmp:
        tags[_XMP] = 1, metadata.xmp
    options: dict[str, Any] = {
        "extratags": [_extra_tag(code, kind, value) for code, (kind, value) in tags.items()],
        "iccprofile": embedded_profile(metadata, 3 if is_colour else 1),
    }
    if origin.resolution:
        across, down, unit = origin.resolution
        options |= {"resolution": (tuple(across), tuple(down)), "resolutionunit": unit}
    return options


def _extra_tag(code: int, kind: int, value: Any) -> tuple[Any, ...]:
    value = value.encode() if isinstance(value, str) else value
    is_for_first_page_only = code != _ORIENTATION
    return code, kind, len(value) if isinstance(value, list | bytes) else 1, value, is_for_first_page_only


def _as_it_was(stack: Stack, page: Page) -> tuple[np.ndarray, dict[str, Any]]:
    """The samples in the source's own shape, and the options that make tifffile describe them as it did."""
    origin, pixels = stack.origin, stack.pixels
    if not origin.shape:  # a folder's frames, each of which was a file of one page
        origin, page = replace(origin, shape=list(pixels.shape), axes="IYXS"[: pixels.ndim]), page | {"separate": False}
    bands = np.moveaxis(pixels, -1, 1) if pixels.ndim == 4 else pixels.reshape(-1, page["samples"], *pixels.shape[1:])
    samples = (bands if page["separate"] else np.moveaxis(bands, 1, -1)).reshape(origin.shape)
    if page.get("bilevel"):
        samples = (samples > 127) != (page["photometric"] == PHOTOMETRIC.MINISWHITE)
        samples = samples.view(np.uint8) if page["photometric"] == PHOTOMETRIC.PALETTE else samples
    options: dict[str, Any] = {"photometric": page["photometric"], "extrasamples": page["extra"] or None}
    if page["samples"] > 1:
        options["planarconfig"] = "separate" if page["separate"] else "contig"
    if origin.colormap:
        colormap = np.array(origin.colormap, np.uint16)
        if page["photometric"] == PHOTOMETRIC.PALETTE:  # shorter indices are now whole bytes
            colormap = np.pad(colormap, [(0, 0), (0, 256**samples.itemsize - colormap.shape[1])])
        options["colormap"] = colormap
    if origin.ome:
        options |= {"description": origin.ome.encode(), "metadata": None}
    elif origin.imagej is not None:
        fields = dict(origin.imagej, axes=origin.axes)
        if "LUTs" in fields:
            fields["LUTs"] = list(np.array(fields["LUTs"], np.uint8).reshape(-1, 3, 256))
        options |= {"imagej": True, "metadata": fields}
    else:
        description = origin.description or None
        options |= {"description": description and description.encode()}
        options |= {"metadata": origin.properties | {"axes": origin.axes}}
    return samples, options
