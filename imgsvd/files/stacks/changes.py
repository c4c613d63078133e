"""New frames made from a stack's: their luma, or smaller ones. The source file's shell does not fit these."""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from imgsvd.files.images.colour import luma_of, resized_plane, size_within, to_gray
from imgsvd.files.stacks.pictures import bands_of, picture_frames
from imgsvd.files.tiff.bands import PREMULTIPLIED_ALPHA
from imgsvd.model.holes import Survey
from imgsvd.model.picture import Picture
from imgsvd.model.stack import Stack, with_channels
from imgsvd.model.transparent import fill_hidden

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


def without_hidden_colour(stack: Stack) -> Stack:
    """With the colour under alpha 0 replaced, as in a picture. It is the stack itself if no colour is hidden."""
    pixels = stack.pixels
    if pixels.dtype not in (np.uint8, np.uint16) or PREMULTIPLIED_ALPHA in bands_of(stack.origin).extra:
        return stack  # a premultiplied colour is 0 under alpha 0
    for frames in picture_frames(len(pixels), stack.origin):
        if len(frames) in (2, 4) and frames[-1] in stack.origin.exact_frames and not pixels[frames[-1]].all():
            pixels = pixels.copy() if pixels is stack.pixels else pixels
            filled = np.moveaxis(fill_hidden(np.moveaxis(pixels[frames], 0, 2)), 2, 0)
            pixels[frames] = filled if stack.holes is None else np.where(stack.holes[frames], pixels[frames], filled)
    return stack if pixels is stack.pixels else replace(stack, pixels=pixels)


def resized_stack(stack: Stack, long_side: int) -> Stack:
    """Holes, transparency and the numbers of classes come from the nearest pixel: no mean of them makes sense."""
    stack, (width, height) = _without_thin_holes(stack), stack.size
    size = size_within(width, height, long_side)
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int) for new, old in zip(size[::-1], (height, width), strict=True)
    )
    nearest = np.s_[:, rows[:, None], columns]
    pixels = np.ascontiguousarray(stack.pixels[nearest])
    if stack.survey.has_few_values:
        _keep_thin_marks(stack.pixels, pixels, stack.survey)
    elif not stack.origin.exact_only:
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


def _without_thin_holes(stack: Stack) -> Stack:
    """A high value that was guessed to mark holes, but that fills no 3×3 square, is a bright line or some stars."""
    found, declared = stack.survey, stack.origin.no_data
    for mark in (mark for mark in found.no_data if mark > found.highest and mark not in declared):
        if not any(_squares(frame == mark).all(axis=(-2, -1)).any() for frame in stack.pixels):
            stack = replace(stack)
            vars(stack)["survey"] = found._replace(no_data=[n for n in found.no_data if n != mark], highest=mark)
    return stack


def _keep_thin_marks(large: np.ndarray, small: np.ndarray, found: Survey) -> None:
    """Where the nearest pixels miss a line or a dot of a mask's rarer value altogether, put it into `small`."""
    rare = min(found.lowest, found.highest, key=lambda value: np.count_nonzero(large == value))
    tops, lefts = (np.arange(small.shape[axis]) * large.shape[axis] // small.shape[axis] for axis in (1, 2))
    for old, new in zip(large, small, strict=True):
        was_there = np.logical_or.reduceat(np.logical_or.reduceat(old == rare, tops, axis=0), lefts, axis=1)
        new[was_there & ~_squares(new == rare).any(axis=(-2, -1))] = rare


def _squares(marks: np.ndarray) -> np.ndarray:
    """The 3×3 square around each pixel of a frame, along two more axes."""
    padded = np.pad(marks, [(1, 1), (1, 1)] + [(0, 0)] * (marks.ndim - 2))
    return sliding_window_view(padded, (3, 3), axis=(0, 1))
