"""New frames made from a stack's: their luma, or smaller ones. The source file's shell does not fit these."""

from dataclasses import replace
from itertools import product

import numpy as np

from imgsvd.files.images.colour import luma_of, resized_plane, size_within, to_gray
from imgsvd.model.picture import Picture
from imgsvd.model.stack import Stack, with_channels

_PIXEL_SCALE = 33550


def gray_stack(stack: Stack) -> Stack:
    """The stack itself, if it is gray already. A pixel with a hole in any colour keeps that hole."""
    if stack.pixels.ndim == 3:
        return stack
    luma = np.empty(stack.pixels.shape[:3], stack.pixels.dtype)
    for number, frame in enumerate(stack.filled):
        luma[number] = luma_of(frame)
    metadata = to_gray(Picture(np.zeros((1, 1, 3), np.uint8), stack.metadata)).metadata
    if stack.holes is not None:
        holes = np.take_along_axis(stack.pixels, stack.holes.argmax(axis=3)[..., None], 3)[..., 0]
        np.copyto(luma, holes, where=stack.holes.any(axis=3))
    mask = None if stack.mask is None else stack.mask.max(axis=3)
    origin = stack.origin.for_new_frames()
    return replace(stack, pixels=luma, metadata=metadata, origin=origin, mask=mask, shell=None)


def resized_stack(stack: Stack, long_side: int) -> Stack:
    """Holes, transparency and the numbers of classes come from the nearest pixel: no mean of them makes sense."""
    _, height, width = stack.pixels.shape[:3]
    size = size_within(width, height, long_side)
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for new, old in zip(size[::-1], (height, width), strict=True)
    )
    nearest = np.s_[:, rows[:, None], columns]
    pixels = np.ascontiguousarray(stack.pixels[nearest])
    if not (stack.origin.exact_only or stack.survey.has_few_values):
        lowest, highest = stack.survey.lowest, stack.survey.highest
        valid = np.ones(pixels.shape, bool) if stack.holes is None else ~stack.holes[nearest]
        for frame, channel in product(np.flatnonzero(~stack.exact_frames), range(with_channels(pixels).shape[3])):
            plane = (with_channels(stack.filled)[frame, ..., channel].astype(np.float64) - lowest) / stack.peak
            small = (resized_plane(plane, size) * np.float64(stack.peak) + lowest).clip(lowest, highest)
            small = (small if pixels.dtype.kind == "f" else np.rint(small)).astype(pixels.dtype)
            is_new = with_channels(valid)[frame, ..., channel] & ~np.isin(small, stack.survey.no_data)
            np.copyto(with_channels(pixels)[frame, ..., channel], small, where=is_new)

    origin, lengths = stack.origin, dict(zip("XY", size, strict=True))
    shape = [lengths.get(axis, old) for axis, old in zip(origin.axes, origin.shape, strict=False)]
    tags = [tag for tag in origin.tags if tag[:1] != [_PIXEL_SCALE]]
    origin = replace(origin, shape=shape, tags=tags, georeference=[], resolution=[], array=None, ome="", imagej=None)
    mask = (
        None if stack.mask is None else np.broadcast_to(stack.mask, (len(stack.mask), *stack.pixels.shape[1:]))[nearest]
    )
    return replace(stack, pixels=pixels, origin=origin, mask=mask, shell=None)
