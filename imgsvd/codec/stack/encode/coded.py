"""Samples made ready for a lossy coder: of one of its four types, without holes, and on one scale or on a grid."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from imgsvd.codec.container import CODED_TYPES
from imgsvd.codec.stack.layout import StackPiece
from imgsvd.codec.stack.scaling import MOST_SWAPS, Scaling, value_limits
from imgsvd.errors import Error
from imgsvd.model.stack import Stack, with_channels
from imgsvd.model.strips import slabs

_ONE = np.ones((1, 1))
_SCALES_AN_OCTAVE = 16  # scales and offsets are rounded, so that those of thousands of frames pack well
_OFFSET_SPACING = 4096  # in a frame's units


@dataclass(frozen=True)
class Coded:
    stack: Stack
    frames: np.ndarray  # N×H×W×C
    scaling: Scaling | None  # None if they are the stack's own
    kept: np.ndarray | None  # the samples that the holes section gives back
    units: np.ndarray  # of the errors that count: 1×1 or N×C. Where one is 0, the plane has no error

    def squared_errors(self, pieces: Iterable[StackPiece]) -> np.ndarray:
        """For each frame, those of the valid samples that a decoder will really give, in `units`."""
        assert self.scaling
        original = with_channels(self.stack.pixels)
        sums = np.zeros((len(original), original.shape[3]))
        units = np.broadcast_to(np.where(self.units > 0, self.units, 1), sums.shape)
        for place, piece in pieces:
            restored = self.scaling.restored(place[0], piece, original.dtype)
            wanted = original[place] if self.kept is None else np.where(self.kept[place], restored, original[place])
            errors = np.subtract(wanted, restored, dtype=np.float64)
            errors /= units[place[0], None, None]
            sums[place[0]] += np.einsum("fyxc,fyxc->fc", errors, errors)
        return sums.sum(axis=1)

    def valid_counts(self) -> np.ndarray:
        """How many samples of each frame can have an error."""
        shape = len(self.frames), self.frames.shape[3]
        kept = 0 if self.kept is None else np.array([np.count_nonzero(own, axis=(0, 1)) for own in self.kept])
        return ((self.frames[0, ..., 0].size - kept) * np.broadcast_to(self.units > 0, shape)).sum(axis=1)


def coded_frames(stack: Stack, *, may_overshoot: bool = False) -> Coded:
    """With `may_overshoot`, as a rank-k stack does, the samples are not held to the range of the valid ones."""
    dtype, kept = stack.pixels.dtype, _kept(stack)
    filled = with_channels(stack.filled) if may_overshoot else _to_code(stack)
    lowest, highest = stack.survey.lowest, stack.survey.highest
    limits = value_limits(dtype) if may_overshoot else (lowest, highest)
    swaps = _swaps(stack, *limits)
    if dtype.name in CODED_TYPES:
        is_plain = kept is None and not len(swaps)
        return Coded(stack, filled, None if is_plain else Scaling(dtype, *limits, swaps, 0 * _ONE, _ONE), kept, _ONE)
    if dtype.kind != "f" and highest - lowest < 2**16 and not may_overshoot:
        scaling = Scaling(np.dtype(np.uint16), *limits, swaps, lowest * _ONE, _ONE)
    else:
        scale = math.ldexp(0.5, math.frexp(highest / 2 - lowest / 2)[1])
        scaling = Scaling(np.dtype(np.float32), *limits, swaps, (lowest / 2 + highest / 2) * _ONE, scale * _ONE)
    return Coded(stack, _scaled(filled, scaling), scaling, kept, scaling.scales)


def whitened_frames(stack: Stack, units: np.ndarray) -> Coded:
    """Each frame and colour in a unit of its own, N×C, which is small beside its noise. With 0 it is kept exactly."""
    filled, kept, is_noisy = _to_code(stack), _kept(stack), units > 0
    lowest, highest = filled.min(axis=(1, 2)).astype(np.float64), filled.max(axis=(1, 2)).astype(np.float64)
    octaves = np.log2(np.where(is_noisy, units, 1))
    scales = is_noisy * 2 ** (np.rint(_SCALES_AN_OCTAVE * octaves) / _SCALES_AN_OCTAVE)
    spacings = _OFFSET_SPACING * 2 ** np.rint(octaves)
    offsets = np.where(is_noisy, np.rint((lowest / 2 + highest / 2) / spacings) * spacings, lowest)
    if (varies := ~is_noisy & (lowest < highest)).any():
        kept = np.broadcast_to(varies[:, None, None], filled.shape) | (False if kept is None else kept)
    limits = stack.survey.lowest, stack.survey.highest
    fits_16_bits = (np.maximum(highest - offsets, offsets - lowest) < 32767 * scales)[is_noisy].all()
    scaling = Scaling(
        np.dtype(np.int16 if fits_16_bits else np.float32), *limits, _swaps(stack, *limits), offsets, scales
    )
    return Coded(stack, _scaled(filled, scaling), scaling, kept, units)


def _to_code(stack: Stack) -> np.ndarray:
    """Frames that are kept exactly are blank here, so that they are not paid for twice."""
    filled = with_channels(stack.filled)
    if not stack.exact_frames.any():
        return filled
    return np.where(stack.exact_frames[:, None, None, None], filled.dtype.type(stack.survey.lowest), filled)


def _kept(stack: Stack) -> np.ndarray | None:
    """The holes, and the frames that say which pixels are holes, as an alpha band does."""
    kept = None if stack.holes is None else with_channels(stack.holes)
    if stack.exact_frames.any():
        kept = np.zeros(with_channels(stack.pixels).shape, bool) if kept is None else kept.copy()
        kept[stack.exact_frames] = True
    return kept


def _swaps(stack: Stack, lowest: float, highest: float) -> np.ndarray:
    """For each no-data value that a valid sample could come out as, a value just nearer to the middle of the data."""
    dtype, middle = stack.pixels.dtype, stack.survey.lowest / 2 + stack.survey.highest / 2
    reached = [value for value in stack.survey.no_data if lowest <= value <= highest]
    if len(reached) > MOST_SWAPS:
        raise Error(f"it has {len(reached)} no-data values, over the limit of {MOST_SWAPS}")
    swaps = []
    for value in sorted(reached, key=lambda value: -abs(value - middle)):  # a substitute may be swapped in turn
        # Readers such as GDAL take a float that is within a few steps of the no-data value for that value.
        gap = 8 * float(np.finfo(dtype).eps) * max(abs(value), 1e-3 * stack.peak) if dtype.kind == "f" else 1
        swaps.append((value, value + math.copysign(gap, middle - value)))
    return np.array(swaps, np.float64).reshape(-1, 2)


def _scaled(frames: np.ndarray, scaling: Scaling) -> np.ndarray:
    coded = np.empty(frames.shape, scaling.coded_type)
    planes = len(frames), frames.shape[3]
    offsets = np.broadcast_to(scaling.offsets, planes)[:, None, None]
    scales = np.broadcast_to(np.where(scaling.scales > 0, scaling.scales, np.inf), planes)[:, None, None]
    for slab in slabs(frames.shape):
        values = (frames[slab] - offsets[slab[0]]) / scales[slab[0]]
        coded[slab] = values if coded.dtype.kind == "f" else np.rint(values, out=values)
    return coded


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
