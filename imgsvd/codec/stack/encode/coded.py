"""Samples made ready for a lossy coder: of one of its four types, without holes, and on one scale or on a grid."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import starmap

import numpy as np

from imgsvd.codec.container import CODED_TYPES
from imgsvd.codec.stack.errors import squared_error
from imgsvd.codec.stack.layout import Place, StackPiece
from imgsvd.codec.stack.scaling import MOST_SWAPS, Scaling, value_limits
from imgsvd.errors import Error
from imgsvd.linalg.noise import NoiseCurves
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
    holes: np.ndarray | None  # the samples that the holes section gives back

    @property
    def unit(self) -> float:
        """What 1 stands for, where all the frames are on one scale."""
        return float(self.scaling.scales[0, 0]) if self.scaling else 1.0

    def squared_error(self, pieces: Iterable[StackPiece]) -> float:
        """That of the samples which a decoder will really give, in that unit."""
        original = with_channels(self.stack.pixels)

        def restored(place: Place, piece: np.ndarray) -> StackPiece:
            assert self.scaling
            samples = self.scaling.restored(place[0], piece, original.dtype)
            return place, samples if self.holes is None else np.where(self.holes[place], original[place], samples)

        return squared_error(original, starmap(restored, pieces)) / self.unit**2

    def valid_counts(self) -> np.ndarray:
        """How many samples of each frame and colour are not holes."""
        count, height, width, channels = self.frames.shape
        holes = 0 if self.holes is None else np.array([np.count_nonzero(own, axis=(0, 1)) for own in self.holes])
        return np.full((count, channels), height * width) - holes


def coded_frames(stack: Stack, *, may_overshoot: bool = False) -> Coded:
    """With `may_overshoot`, as a rank-k stack does, the samples are not held to the range of the valid ones."""
    dtype, holes = stack.pixels.dtype, _holes(stack)
    filled = with_channels(stack.filled) if may_overshoot else _to_code(stack)
    lowest, highest = stack.survey.lowest, stack.survey.highest
    limits = value_limits(dtype) if may_overshoot else (lowest, highest)
    swaps = _swaps(stack, *limits)
    if dtype.name in CODED_TYPES:
        is_plain = holes is None and not len(swaps)
        return Coded(stack, filled, None if is_plain else Scaling(dtype, *limits, swaps, 0 * _ONE, _ONE), holes)
    if dtype.kind != "f" and highest - lowest < 2**16 and not may_overshoot:
        scaling = Scaling(np.dtype(np.uint16), *limits, swaps, lowest * _ONE, _ONE)
    else:
        scale = math.ldexp(0.5, math.frexp(highest / 2 - lowest / 2)[1])
        scaling = Scaling(np.dtype(np.float32), *limits, swaps, (lowest / 2 + highest / 2) * _ONE, scale * _ONE)
    return Coded(stack, _scaled(filled, scaling.coded_type, scaling.offsets, scaling.scales), scaling, holes)


def whitened_frames(stack: Stack, curves: NoiseCurves, unit: float, removed: float) -> Coded:
    """Each frame and colour on a scale on which 1 is this share of the noise at any brightness.

    That scale is a square root: the generalised Anscombe transform. `removed` is the share of the noise's variance
    that the coding will remove. A frame without noise is kept exactly.
    """
    filled, holes, is_noisy = _to_code(stack), _holes(stack), (curves.rms > 0) & ~stack.exact_frames[:, None]
    lowest, highest = filled.min(axis=(1, 2)).astype(np.float64), filled.max(axis=(1, 2)).astype(np.float64)
    octaves = np.log2(np.where(is_noisy, unit * curves.floor, 1))
    scales = is_noisy * 2 ** (np.rint(_SCALES_AN_OCTAVE * octaves) / _SCALES_AN_OCTAVE)
    spacings = _OFFSET_SPACING * 2 ** np.rint(octaves)
    middles = np.rint((lowest / 2 + highest / 2) / spacings) * spacings
    offsets = np.where(is_noisy, np.where(curves.growth > 0, curves.knee, middles), lowest)
    if (varies := ~is_noisy & (lowest < highest)).any():
        holes = np.broadcast_to(varies[:, None, None], filled.shape) | (False if holes is None else holes)
    # The mean of a root is below the root of the mean, by a quarter of a photon if all the noise goes.
    starts = offsets - removed * curves.growth * curves.floor**2 / 4
    limits, ends = (stack.survey.lowest, stack.survey.highest), np.stack([lowest, highest], axis=1)[:, None]
    fits_16_bits = np.abs(_scaled(ends, np.dtype(np.float64), starts, scales, curves.growth)).max() < 32767
    coded_type = np.dtype(np.int16 if fits_16_bits else np.float32)
    scaling = Scaling(coded_type, *limits, _swaps(stack, *limits), offsets, scales)
    return Coded(stack, _scaled(filled, coded_type, starts, scales, curves.growth), scaling, holes)


def _to_code(stack: Stack) -> np.ndarray:
    """Frames that are kept exactly are blank here, so that they are not stored twice."""
    filled = with_channels(stack.filled)
    if not stack.exact_frames.any():
        return filled
    return np.where(stack.exact_frames[:, None, None, None], filled.dtype.type(stack.survey.lowest), filled)


def _holes(stack: Stack) -> np.ndarray | None:
    """The holes, and the frames that say which pixels are holes, as an alpha band does."""
    holes = None if stack.holes is None else with_channels(stack.holes)
    if stack.exact_frames.any():
        holes = np.zeros(with_channels(stack.pixels).shape, bool) if holes is None else holes.copy()
        holes[stack.exact_frames] = True
    return holes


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


def _scaled(
    frames: np.ndarray, dtype: np.dtype, offsets: np.ndarray, scales: np.ndarray, growths: np.ndarray = 0 * _ONE
) -> np.ndarray:
    """The inverse of `Scaling.restored` or, with `growths`, of `Noise.curve`."""
    coded = np.empty(frames.shape, dtype)
    offsets, scales, growths = (
        np.broadcast_to(each, (len(frames), frames.shape[3]))[:, None, None]
        for each in (offsets, np.where(scales > 0, scales, np.inf), growths)
    )
    for slab in slabs(frames.shape):
        values = frames[slab] - offsets[slab[0]]
        if growths[slab[0]].any():
            values /= (1 + np.sqrt(1 + growths[slab[0]] * values.clip(0))) / 2
        values /= scales[slab[0]]
        coded[slab] = values if dtype.kind == "f" else np.rint(values, out=values)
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
