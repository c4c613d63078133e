"""Samples rounded to a fixed grid. It bounds the error for any type, and rounding twice changes nothing more."""

import math

import numpy as np

from imgsvd.model.stack import Stack
from imgsvd.model.strips import slabs


def on_grid(stack: Stack, max_error: float) -> np.ndarray:
    """The pixels, but for any hole, and any sample that would become one or move too far: those stay as they are."""
    result = stack.pixels.copy()
    if stack.survey.has_few_values:
        return result
    exact_frames = stack.exact_frames
    for slab in slabs(result.shape):
        rounded, is_near = nearest_on_grid(result[slab], max_error)
        is_near &= ~np.isin(rounded, np.array(stack.survey.no_data, result.dtype))
        is_near[exact_frames[slab[0]]] = False
        np.copyto(result[slab], rounded, where=is_near if stack.holes is None else is_near & ~stack.holes[slab])
    return result


def nearest_on_grid(samples: np.ndarray, max_error: float) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's nearest value on the grid, and whether its type holds that within `max_error`."""
    if samples.dtype.kind == "f":
        spacing, limits = float_spacing(max_error), np.finfo(samples.dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            steps = np.rint(np.divide(samples, spacing, dtype=np.float64))
            rounded = (steps * spacing).clip(limits.min, limits.max).astype(samples.dtype)
            return rounded, np.abs(np.subtract(rounded, samples, dtype=np.float64)) <= max_error
    bound = min(math.floor(max_error), np.iinfo(samples.dtype).max // 2)
    remainders = samples % (2 * bound + 1)
    is_up = remainders > bound
    rounded = samples - remainders + is_up.astype(samples.dtype) * (2 * bound + 1)
    return rounded, (rounded > samples) == is_up  # or else it has wrapped round


def float_spacing(max_error: float) -> float:
    """Up to twice the error, with so few binary digits that its multiples are float32 values."""
    fraction, exponent = math.frexp(max_error)
    return math.ldexp(math.floor(16 * fraction) / 8, exponent)
