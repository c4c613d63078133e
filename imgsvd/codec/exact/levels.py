"""Levels, the whole numbers from 0 that stand for a channel's values while they are coded."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imgsvd.codec.exact.block import MOST_LEVELS
from imgsvd.errors import Error
from imgsvd.model.strips import slabs

_LEAST_SAVING = 0.1  # bits a sample that a list must save, since uneven levels make predictions worse
_LEVEL_BITS = 2  # about what a listed value costs, beyond the bits of its gap
_FLOAT_TOLERANCE = 7


@dataclass(frozen=True, eq=False)
class Table:
    """The levels of integers: each stands for a listed value."""

    values: np.ndarray  # rising, in the samples' type
    tolerance: int = 0  # how many levels a sample may be off

    @property
    def top(self) -> int:
        return len(self.values) - 1

    def to_levels(self, samples: np.ndarray) -> np.ndarray:
        return self._nearest_levels.take(samples)

    def to_samples(self, levels: np.ndarray) -> np.ndarray:
        return self.values.take(levels)

    @cached_property
    def _nearest_levels(self) -> np.ndarray:
        """By a sample's value, with the negative ones at the end."""
        everything = np.arange(256**self.values.itemsize).astype(self.values.dtype)
        return np.searchsorted(self.values[:-1] / 2 + self.values[1:] / 2, everything).astype(np.int32)


@dataclass(frozen=True)
class Grid:
    """The levels of floats, evenly spaced."""

    origin: float
    spacing: float
    top: int
    tolerance: int

    def to_levels(self, samples: np.ndarray) -> np.ndarray:
        return np.rint((samples.astype(np.float64) - self.origin) / self.spacing)

    def to_samples(self, levels: np.ndarray) -> np.ndarray:
        largest = np.finfo(np.float32).max
        return (self.origin + levels * self.spacing).clip(-largest, largest).astype(np.float32)


Levels = Table | Grid


def choose_levels(frames: np.ndarray, channel: int, bound: float) -> tuple[Levels, Levels]:
    """Two ways to keep a channel of the frames within `bound`: fine levels with a tolerance, and coarse ones without.

    The first usually takes fewer bytes, but only the pixel method can use a tolerance.
    """
    if frames.dtype.kind == "f":
        lowest, highest = float(frames[..., channel].min()), float(frames[..., channel].max())
        return _grid(lowest, highest, bound, _FLOAT_TOLERANCE), _grid(lowest, highest, bound, 0)
    values, counts = _histogram(frames, channel)
    bound = int(min(bound, values[-1] - values[0]))
    fine = _table(values, counts, frames.dtype, bound)
    return fine, Table(_merged(values, counts, bound).astype(frames.dtype)) if bound else fine


def _table(values: np.ndarray, counts: np.ndarray, dtype: np.dtype, bound: int) -> Table:
    if len(values) > 1:  # listing only the values in use pays if the gaps are wider than a step
        gaps = np.diff(values)
        spare_bits = np.log2(np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]]))
        saving = counts @ spare_bits - counts.sum() * (math.log2(2 * bound + 1) + _LEAST_SAVING)
        if saving > np.sum(spare_bits + _LEVEL_BITS):
            return Table(values.astype(dtype))
    return Table(np.arange(values[0], values[-1] + 1).astype(dtype), bound)


def _grid(lowest: float, highest: float, bound: float, most_tolerance: int) -> Grid:
    # Rounding to float32 adds at most half a gap between floats. It also at most doubles a float32 sample's error.
    half_gap = math.ulp(max(-lowest, highest) + bound) * 2**28
    reach = min(max(bound - max(half_gap, 2**-150), bound / 2) * (1 - 2**-16), highest - lowest or 1.0)
    # With a tolerance, steps are counted from the prediction and not on a fixed grid, which takes fewer bytes.
    for tolerance in most_tolerance, 0:
        spacing = reach / (tolerance + 0.5)
        if highest - lowest < spacing * (MOST_LEVELS - 1):
            top = round((highest - lowest) / spacing)
            return Grid(lowest, spacing, top, min(tolerance, top))
    raise Error(
        f"a largest error of {bound:g} is too fine for samples from {lowest:g} to {highest:g}; "
        f"allow {1.1 * (highest - lowest) / MOST_LEVELS:.2g} or more, or replace fill values that lie far from the data"
    )


def _histogram(frames: np.ndarray, channel: int) -> tuple[np.ndarray, np.ndarray]:
    """The values in use, and how often each is."""
    lowest, size = np.iinfo(frames.dtype).min, 256**frames.itemsize
    counts = np.zeros(size, np.int64)
    for slab in slabs(frames.shape):
        counts += np.bincount(np.subtract(frames[slab][..., channel], lowest, dtype=np.intp).ravel(), minlength=size)
    used = np.flatnonzero(counts)
    return used + lowest, counts[used]


def _merged(values: np.ndarray, counts: np.ndarray, bound: int) -> np.ndarray:
    """Fewer values, such that each of the given ones is within `bound` of one of them.

    The commonest, which is a drawing's background, is kept, and so is any that has no other near it.
    """
    step, commonest = 2 * bound + 1, values[counts.argmax()]
    bins, firsts, sizes = np.unique((values - commonest + bound) // step, return_index=True, return_counts=True)
    return (commonest + bins * step).clip(values[firsts], values[firsts + sizes - 1])
