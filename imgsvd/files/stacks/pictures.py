"""A stack's frames as the pictures that `load` sees in its TIFF. The stack holds each band as a frame, unchanged."""

import io
from dataclasses import replace

import numpy as np

from imgsvd.errors import untrusted_origin
from imgsvd.files.metadata.profiles import fitted_profile
from imgsvd.files.raster import Raster, make_unsigned
from imgsvd.files.tiff.bands import BLACK_IS_ZERO, PALETTE, RGB, YCBCR, Bands
from imgsvd.model.origin import Origin
from imgsvd.model.picture import Palette, Picture, split_alpha
from imgsvd.model.stack import Stack

_ORIENTATION = 274


def picture_frames(count: int, origin: Origin) -> list[list[int]]:
    """Which of `count` frames each picture is made of: a page's colours and alpha together, and other bands alone."""
    bands = bands_of(origin)
    if (bands.photometric, bands.samples) == (RGB, 3) or count % bands.samples:
        return [[frame] for frame in range(count)]
    pictures = bands.pictures
    return [[first + band for band in own] for first in range(0, count, bands.samples) for own in pictures]


def one_picture(stack: Stack, frames: list[int]) -> Stack:
    """Make the origin fit a stack that holds only one picture's `frames`, but still has the origin of the whole."""
    origin, bands, shape = stack.origin, bands_of(stack.origin), list(stack.pixels.shape[1:])
    palettes = origin.palettes[frames[0] : frames[0] + 1]
    plain = replace(origin.for_new_frames(), names=[], other_pages=0, palettes=palettes if any(palettes) else [])
    if not origin.page:
        return replace(stack, origin=replace(plain, shape=shape), shell=None)
    page = origin.page | {"separate": False}
    if stack.pixels.ndim == 3 and frames[0] % bands.samples:  # a further band
        page |= {"samples": 1, "extra": [], "photometric": min(bands.photometric, BLACK_IS_ZERO)}
    elif stack.pixels.ndim == 3:
        kinds = [kind for kind in bands.extra if kind][: len(frames) - bands.colours]
        photometric = bands.photometric if bands.colours > 1 or bands.photometric != RGB else BLACK_IS_ZERO
        page |= {"samples": len(frames), "extra": kinds, "photometric": photometric}
        shape += [len(frames)] if len(frames) > 1 else []
    alpha = [number for number, frame in enumerate(frames) if frame in origin.exact_frames]
    plain = replace(plain, colormap=origin.colormap, exact_only=origin.exact_only, exact_frames=alpha)
    return replace(stack, origin=replace(plain, page=page, shape=shape, axes="YXS"[: len(shape)]), shell=None)


def picture_of(stack: Stack, number: int) -> Stack:
    """The stack of one of its pictures, counted from 0."""
    frames = picture_frames(len(stack.pixels), stack.origin)[number]
    return one_picture(only_frames(stack, frames), frames)


def only_frames(stack: Stack, frames: list[int]) -> Stack:
    """Just these frames, with their mask but still with the origin of them all."""
    mask = stack.mask if stack.mask is None or len(stack.mask) == 1 else stack.mask[frames]
    return replace(stack, pixels=stack.pixels[frames], mask=mask, shell=None)


def to_picture(stack: Stack) -> Picture:
    """The stack of one picture as a viewer shows its page: upright, in the grays or colours that it stands for."""
    pixels, origin = stack.pixels, stack.origin
    raster = Raster(pixels[0].copy() if pixels.ndim == 4 else np.moveaxis(pixels, 0, 2).copy(), stack.metadata)
    with untrusted_origin():
        bands = bands_of(origin)
        if pixels.dtype == bool:
            raster.samples = np.uint8(255) * raster.samples
        elif not origin.page:
            make_unsigned(raster)
        elif origin.page.get("bilevel") and bands.photometric != PALETTE:
            pass  # these are stored as they are shown
        elif bands.photometric == YCBCR and bands.samples == 3 and pixels.dtype == np.uint8:
            raster.samples = _from_ycbcr(raster.samples)
        else:
            raster.samples = raster.samples // 128 if origin.page.get("bilevel") else raster.samples
            bands.interpret(raster, 0)
        raster.turn_upright(next((tag[2] for tag in origin.tags if tag[0] == _ORIENTATION), 1))
        if entries := next(iter(origin.palettes), None):
            colours = np.frombuffer(bytes.fromhex(entries), np.uint8).reshape(-1, 3 if pixels.ndim == 4 else 1)
            raster.palette = Palette.of(colours, raster.samples)
    altered, notices = stack.altered or raster.altered, (*stack.notices, *raster.notices)
    metadata = fitted_profile(raster.metadata, split_alpha(raster.samples)[0].shape[2])
    return Picture(raster.samples, metadata, 1, stack.file_bytes, notices, altered, raster.rounding, raster.palette)


def _from_ycbcr(samples: np.ndarray) -> np.ndarray:
    """By libtiff, which converts the TIFF's own pages. Other libraries round differently."""
    from imagecodecs import tiff_decode
    from tifffile import imwrite

    imwrite(page := io.BytesIO(), samples, photometric="ycbcr", subsampling=(1, 1))
    return tiff_decode(page.getvalue(), asrgb=True)[..., :3]


def bands_of(origin: Origin) -> Bands:
    if not (page := origin.page):
        return Bands(BLACK_IS_ZERO, 1)
    with untrusted_origin():
        if not 1 <= page["samples"] < 2**16:
            raise ValueError("a page has no bands")
        colormap = np.array(origin.colormap, np.uint16).tobytes() or None
    return Bands(page["photometric"], page["samples"], tuple(page["extra"]), page.get("bits"), colormap)
