"""An array with any number of axes as frames, and back. In `axes`, Y and X mark the rows and the columns."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.errors import DamagedFileError, Error, UsageError
from imgsvd.model.origin import Origin
from imgsvd.model.stack import Stack, check_sample_type, check_stack_shape

_CROP_SIDE = 48  # of the part of an array in which its axes are compared
_FEW_BANDS = 16
_MUCH_SIMPLER = 4


def stack_of_array(values: ArrayLike, axes: str | None = None, pixels: np.ndarray | None = None) -> Stack:
    """The array's frames, unless those are given as `pixels`. If it has another shape, the origin records that.

    Example:
        >>> stack = stack_of_array(np.zeros((4, 5, 6)), "YXC")
        >>> stack.pixels.shape, array_of_stack(stack).shape
        ((6, 4, 5), (4, 5, 6))
    """
    try:
        array = np.asarray(values)
    except ValueError:
        raise Error("the frames differ in size, and those of a stack must not") from None
    check_sample_type(array.dtype)
    order, shape = frames_of(array.shape, axes)
    check_stack_shape(shape)
    is_masked = isinstance(values, np.ma.MaskedArray)
    origin = Origin()
    if shape != array.shape or order != sorted(order) or not array.dtype.isnative or is_masked:
        swapped = not array.dtype.isnative
        origin = Origin(array={"shape": list(array.shape), "order": order, "swapped": swapped, "masked": is_masked})
    if pixels is None:
        pixels = np.asarray(array.transpose(order).reshape(shape), array.dtype.name)
    mask = (
        np.ma.getmaskarray(np.ma.asarray(values)).transpose(order).reshape(shape) if np.ma.is_masked(values) else None
    )
    notices = () if axes or not _has_bands_last(array) else (_BANDS_LAST.format(*array.shape[-2:]),)
    return Stack(pixels, origin=origin, notices=notices, mask=mask)


def array_of_stack(stack: Stack) -> np.ndarray:
    """The inverse of `stack_of_array`."""
    if not (form := stack.origin.array):
        return stack.pixels
    try:
        array = unfolded(stack.pixels, form)
        array = np.asarray(array, array.dtype.newbyteorder() if form["swapped"] else array.dtype, order="C")
        if not form["masked"]:
            return array
        mask = np.broadcast_to(False if stack.mask is None else stack.mask, stack.pixels.shape)
        return np.ma.MaskedArray(array, unfolded(mask, form).copy())
    except (LookupError, TypeError, ValueError) as error:
        raise DamagedFileError(f"its description of the frames does not fit them: {error}") from error


def unfolded(pixels: np.ndarray, form: Mapping[str, Any]) -> np.ndarray:
    """A view of the frames in the `shape` that they had before they were transposed to this `order`."""
    return pixels.reshape([form["shape"][axis] for axis in form["order"]]).transpose(np.argsort(form["order"]))


def frames_of(shape: tuple[int, ...], axes: str | None) -> tuple[list[int], tuple[int, ...]]:
    """The order of an array's axes that puts those of the frames first, and the stack's shape.

    Without `axes` the last two are the rows and columns, unless there are four or more and the last is 3: colour.
    """
    order = list(range(len(shape)))
    if axes is not None:
        check_axes(axes)
        if len(axes) != len(shape):
            raise Error(f"the axes {axes} name {len(axes)}, and the array has {len(shape)}: its shape is {shape}")
        order.sort(key=lambda axis: "YX".find(axes[axis].upper()))
    sides = [1] * (2 - len(shape)) + [shape[axis] for axis in order]
    kept = 3 if axes is None and len(shape) > 3 and shape[-1] == 3 else 2
    return order, (math.prod(sides[:-kept]), *sides[-kept:])


def check_axes(axes: object) -> None:
    if not (isinstance(axes, str) and axes.isalpha() and axes.upper().count("Y") == axes.upper().count("X") == 1):
        raise UsageError(f"--axes (axes=) takes a letter for each axis, with one Y and one X, as in YXC, not {axes!r}")


_BANDS_LAST = (
    "its frames are taken to be {}×{}, but the last axis looks like the bands; "
    "if it is, give --axes (axes=), such as YXC"
)


def _has_bands_last(array: np.ndarray) -> bool:
    """Whether the last axis plainly holds bands: it is very short, or the rank along it is far lower."""
    if array.ndim < 3 or min(array.shape[-3:-1]) <= _FEW_BANDS or (array.ndim > 3 and array.shape[-1] == 3):
        return False
    if array.shape[-1] <= _FEW_BANDS:
        return min(array.shape[-3:-1]) >= 2 * array.shape[-1]
    cube = array[(0,) * (array.ndim - 3)]
    side = min(*cube.shape, _CROP_SIDE)
    crop = cube[np.ix_(*(np.linspace(0, length - 1, side).astype(int) for length in cube.shape))].astype(np.float64)
    crop = np.nan_to_num(crop, posinf=0, neginf=0)
    crop /= np.abs(crop).max() or 1

    def unexplained(axis: int) -> float:
        matrix = np.moveaxis(crop, axis, 0).reshape(side, -1)
        return float(np.linalg.eigvalsh(matrix @ matrix.T)[: -side // 8].sum())

    return _MUCH_SIMPLER * max(unexplained(2), 1e-12 * crop.size) < min(unexplained(0), unexplained(1))
