"""Holes: the samples of a stack that hold no measurement. They are NaN or infinite, masked, or a no-data value.

Frames are N×H×W×C here. The work goes a slab at a time, so that it needs little memory beside the samples.
"""

import math
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from imgsvd.model.strips import slabs


class Survey(NamedTuple):
    no_data: list[Any]  # the finite values that mark a hole, whether or not any sample has them
    lowest: float  # of the valid samples, as is the next; both 0 if there are none
    highest: float
    has_few_values: bool  # three at most, as in a mask, so that no value can be guessed to mark holes


def survey(frames: np.ndarray, declared: Iterable[Any], mask: np.ndarray | None, guess: bool = True) -> Survey:
    """Find the no-data values, and the range of the other samples.

    Many programs declare none, so we also guess. A signed type's lowest value counts. So does a lowest or highest value
    that is repeated and stands further from the rest than their whole range, as −9999 and 1e20 do.

    Example:
        >>> survey(np.array([3, 8, -9999, 4, 9, -9999], np.int16).reshape(1, 1, 6, 1), [], None)[:3]
        ([-9999], 3, 9)
    """
    no_data = as_samples(declared, frames.dtype)
    ends = _ends(frames, no_data, mask)
    if guess and frames.dtype.kind == "i" and ends[:1] == [np.iinfo(frames.dtype).min]:
        no_data.append(ends[0])
        ends = _ends(frames, no_data, mask)
    if len(ends) < 4 or not guess:
        return Survey(no_data, min(ends, default=0), max(ends, default=0), guess)
    lowest, low, high, highest = ends
    are_both_far = min(low - lowest, highest - high) > high - low
    if (are_both_far or low - lowest > highest - low) and _is_repeated(frames, lowest):
        no_data.append(lowest)
    if (are_both_far or highest - high > high - lowest) and _is_repeated(frames, highest):
        no_data.append(highest)
    return Survey(no_data, low if lowest in no_data else lowest, high if highest in no_data else highest, False)


def find_holes(samples: np.ndarray, no_data: list[Any], mask: np.ndarray | None) -> np.ndarray:
    """Which of these samples are holes."""
    holes = ~np.isfinite(samples) if samples.dtype.kind == "f" else np.zeros(samples.shape, bool)
    for value in no_data:
        holes |= samples == value
    return holes if mask is None else holes | mask


def parse_no_data(text: str) -> list[float]:
    """The no-data value that a file states, if any. NaN and infinity are holes without being named."""
    for kind in (int, float):
        with suppress(ValueError):
            return [number] if abs(number := kind(text.replace(",", "."))) < float("inf") else []
    return []


def as_samples(values: Iterable[Any], dtype: np.dtype) -> list[Any]:
    """The values that a finite sample of this type can have, each rounded as that type would round it."""
    numbers: list[Any] = [value for value in values if isinstance(value, Real)]
    numbers = [value for value in numbers if abs(value) <= sys.float_info.max]  # a whole number may be beyond it
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return list(dict.fromkeys(filter(math.isfinite, np.array(numbers, np.float64).astype(dtype).tolist())))
    if dtype.kind == "b":
        return []
    wholes = (math.floor(value) for value in numbers if value == math.floor(value))
    return list(dict.fromkeys(value for value in wholes if np.iinfo(dtype).min <= value <= np.iinfo(dtype).max))


def _is_repeated(frames: np.ndarray, value: Any) -> bool:
    """A lone far sample is data, such as a star."""
    counts = accumulate(np.count_nonzero(frames[slab] == value) for slab in slabs(frames.shape))
    return any(count > 1 for count in counts)


def _ends(frames: np.ndarray, no_data: list[Any], mask: np.ndarray | None) -> list[Any]:
    """The two lowest and the two highest values of the valid samples, in order and without repeats."""
    ends: list[Any] = []
    for slab in slabs(frames.shape):
        samples = frames[slab].view(np.uint8) if frames.dtype == bool else frames[slab]
        if len(ends) == 4 and ends[1] <= samples.min() and samples.max() <= ends[2]:
            continue
        samples = samples[~find_holes(samples, no_data, None if mask is None else mask[slab])]
        for _ in range(2):
            if samples.size:
                lowest, highest = samples.min(), samples.max()
                ends += lowest.item(), highest.item()
                samples = samples[(samples > lowest) & (samples < highest)]
        ends = sorted(set(ends))
        del ends[2:-2]
    return ends
