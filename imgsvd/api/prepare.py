"""Checking what a program passes in, and the changes that a job may ask for before it encodes."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.codec.target import option
from imgsvd.errors import Error, UsageError
from imgsvd.files.images.colour import reduced, to_gray
from imgsvd.files.metadata import policy
from imgsvd.files.raster import SampleError
from imgsvd.files.stacks.changes import gray_stack, resized_stack, without_hidden_colour
from imgsvd.files.stacks.pictures import bands_of, picture_frames, picture_of, to_picture
from imgsvd.model.axes import stack_of_array
from imgsvd.model.holes import Survey, as_samples, survey
from imgsvd.model.origin import ArrayForm, Origin
from imgsvd.model.picture import Picture, as_picture, check_size, split_alpha
from imgsvd.model.stack import Stack, as_stack, with_channels

Image = Picture | Stack
AnyImage = TypeVar("AnyImage", bound=Image)

_STRAY_COLOUR = 3  # in 8-bit levels: a lossy file or a profile may move a gray pixel's channels this far apart
_ALL_GRAY = "it is stored in colour but is all gray, so one matrix holds it"
_NEW_FRAMES = "the frames are made anew, so they come back without the file's own descriptions"
_AS_GRAYS = "rank-k frames have grays, which its 1-bit pages cannot hold, so they come back as plain 8-bit frames"


def checked_picture(image: Picture | ArrayLike) -> Picture:
    """From a picture, an array or a Pillow image. Pillow's is turned upright, and brings its metadata."""
    return as_picture(from_pillow(image) if is_pillow(image) else image, keep_hidden=True)


def checked_stack(stack: Stack | ArrayLike, axes: str | None = None) -> Stack:
    """From a stack, or an array with any number of axes."""
    if isinstance(stack, str | bytes) or hasattr(stack, "__fspath__"):
        raise UsageError("this takes a stack or an array; read the file with imgsvd.load_stack first")
    if isinstance(stack, Stack) and axes is not None:
        raise UsageError("a Stack has its frames already; give the axes to imgsvd.load_stack")
    return as_stack(stack) if isinstance(stack, Stack) else stack_of_array(stack, axes)


def is_pillow(image: object) -> bool:
    """Whether it is a Pillow image. This does not import Pillow."""
    return hasattr(image, "getbands")


def from_pillow(image: Any, info: dict[Any, Any] | None = None) -> Picture:
    """The current frame of a Pillow image in any mode, upright and with the metadata in `info` or else its own."""
    from imgsvd.files.images.pillow import raster_of
    from imgsvd.files.raster import upright_picture

    check_size(*image.size)
    image.load()
    return upright_picture(raster_of(image, image.info if info is None else info), image.format)


def with_no_data(image: Image, value: float | None) -> Image:
    """With one more value that marks a hole. Only a stack has holes, so a picture becomes a stack of one frame."""
    if value is not None and not isinstance(value, Real):
        raise UsageError(f"{option('no_data')} must be a number, not {value!r}")
    if value is None or not math.isfinite(value):
        return image
    if isinstance(image, Picture) and split_alpha(image.pixels)[1] is not None:
        raise Error(f"{option('no_data')} is for measurements, and this picture has transparency; leave it out")
    stack = to_stack(image)
    if not (values := as_samples([value], stack.pixels.dtype)):
        raise Error(f"{option('no_data')} is {value}, which no sample of the type {stack.pixels.dtype.name} can be")
    return replace(stack, origin=replace(stack.origin, no_data=[*stack.origin.no_data, *values]))


def to_stack(image: Image) -> Stack:
    """A picture as a stack of one frame, in which a fully transparent pixel is a hole."""
    if isinstance(image, Stack):
        return image
    colour, alpha = split_alpha(image.pixels)
    pixels = colour[None] if colour.shape[2] == 3 else colour[None, ..., 0]
    mask = None if alpha is None or alpha.all() else (alpha == 0).reshape(*pixels.shape[:3], *[1] * (pixels.ndim - 3))
    return Stack(pixels, image.metadata, Origin(), image.file_bytes, image.notices, image.altered, mask)


def prepared(image: AnyImage, *, gray: bool = False, resize: int | None = None, strip: bool = False) -> AnyImage:
    """With its longer side cut to `resize` pixels, as its luma, and without descriptions, as far as asked.

    If no sample changes, the result has the very same array as its `pixels`.
    """
    result: Any = image if resize is None or resize >= max(image.size) else _resized(image, resize)
    if gray:
        result = to_gray(result) if isinstance(result, Picture) else _made_anew(result, gray_stack(result), _NEW_FRAMES)
    if strip and isinstance(result, Stack):
        result = replace(without_hidden_colour(result), origin=result.origin.without_descriptions(), shell=None)
    return replace(result, metadata=policy.stripped(result.metadata)) if strip else result


def for_rank(image: Image) -> Image:
    """The image as the matrices whose rank is meant.

    Several frames are one matrix, with a row for each. A single picture's rank is that of its own rows and columns, so
    it becomes a `Picture` if one can hold it. Otherwise it stays a stack of one frame, for which `is_matrix` is true.
    """
    if isinstance(image, Picture):
        return _gray_if_colourless(image)
    if is_colour_array(image):
        with suppress(SampleError):
            return for_rank(to_picture(Stack(np.moveaxis(image.pixels, 2, 0), file_bytes=image.file_bytes)))
    if len(picture_frames(len(image.pixels), image.origin)) > 1 or image.origin.other_pages:
        if bands_of(image.origin).bits == 1 and not image.origin.other_pages:
            return replace(image, origin=image.origin.for_new_frames(), shell=None, notices=(*image.notices, _AS_GRAYS))
        return image
    has_holes = (image.mask is not None or image.origin.no_data) and image.holes is not None
    # An array keeps its own units, but an image file's floats from 0 to 1 are a picture's.
    if not has_holes and (image.origin.page or image.pixels.ndim == 4 or image.pixels.dtype in (np.uint8, np.uint16)):
        with suppress(SampleError):
            picture = to_picture(picture_of(image, 0))
            return _gray_if_colourless(replace(picture, notices=(*picture.notices, *_lost_at_a_rank(image))))
    return image


def is_colour_array(stack: Stack) -> bool:
    """Whether it is a .npy file of H×W×3 or H×W×4 samples, which is how NumPy's users save a colour picture."""
    shape, form = stack.pixels.shape, stack.origin.array
    is_as_saved = not form or (form["shape"], form["order"]) == (list(shape), [0, 1, 2])
    return stack.origin.format == "npy" and is_as_saved and shape[2:] in ((3,), (4,))


def is_matrix(image: Image) -> bool:
    """Whether it is a stack of one gray frame, which has no other frame to share components with."""
    return isinstance(image, Stack) and image.pixels.ndim == 3 and len(image.pixels) == 1


def as_rows(matrix: Stack) -> Stack:
    """A matrix as a stack with a frame for each row. That has the same SVD, and so gives the matrix's rank files."""
    height, width = matrix.pixels.shape[1:]
    form: ArrayForm = {"shape": [height, width], "order": [0, 1], "swapped": False, "masked": False}
    # In a bare array, an entry is no hole however far it stands from the others.
    no_data = matrix.survey.no_data if matrix.origin.page else as_samples(matrix.origin.no_data, matrix.pixels.dtype)
    rows = matrix.pixels.reshape(height, 1, width).astype(np.float64)
    mask = None if matrix.mask is None else np.broadcast_to(matrix.mask, matrix.pixels.shape).reshape(rows.shape)
    origin, notices = Origin(format="npy", array=form, no_data=no_data), (*matrix.notices, *_lost_at_a_rank(matrix))
    return _Rows(rows, origin=origin, file_bytes=matrix.file_bytes, notices=notices, mask=mask)


class _Rows(Stack):
    @cached_property
    def survey(self) -> Survey:
        mask = None if self.mask is None else with_channels(self.mask)
        return survey(with_channels(self.pixels), self.origin.no_data, mask, guess=False)


def _lost_at_a_rank(stack: Stack) -> list[str]:
    lost = "descriptions and georeferencing" if stack.origin.georeference else "descriptions"
    is_tiff = stack.shell and stack.origin.page
    return [f"a rank file holds only the samples, without the file's {lost}"] if is_tiff else []


def _gray_if_colourless(picture: Picture) -> Picture:
    colour = split_alpha(picture.pixels)[0]
    most = _STRAY_COLOUR * (1 if colour.itemsize == 1 else 257) if picture.was_lossy else 0
    for part in (colour[::16, ::16], colour):  # a subset first, which settles it for nearly any colour picture
        if colour.shape[2] == 1 or np.ptp(np.moveaxis(part, 2, 0).copy(), axis=0).max() > most:
            return picture
    return replace(to_gray(picture), notices=(*picture.notices, _ALL_GRAY))


def _resized(image: Image, long_side: int) -> Image:
    if isinstance(image, Stack):
        return _made_anew(image, resized_stack(image, long_side), f"{_NEW_FRAMES}, scale and place")
    if image.pixels.ndim == 2 and image.pixels.itemsize == 2:  # a measurement, such as a depth map, may have holes
        small = replace(image, pixels=resized_stack(to_stack(image), long_side).pixels[0])
    else:
        small = reduced(image, long_side)
    return replace(small, metadata=policy.for_upright(small.metadata, *small.size))


def _made_anew(old: Stack, new: Stack, notice: str) -> Stack:
    return replace(new, notices=(*new.notices, notice)) if old.shell and not new.shell else new
