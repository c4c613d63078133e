"""A sample's miss: how many steps it lies from its prediction, coded under contexts from its neighbours."""

from typing import NamedTuple

import numpy as np

from imgsvd.codec.entropy.adaptive import bit_length, code_excess
from imgsvd.codec.entropy.logistic import Regression, code_unary, new_regression
from imgsvd.codec.entropy.range_coder import Coder, code_raw
from imgsvd.codec.exact.block import Block, at, plane_distance
from imgsvd.codec.jit.kernels import inner

LARGEST_MISS = 2**24  # larger ones are remembered as this
_UNARY = 14  # larger numbers escape to an Elias gamma code
_LONGEST = 28  # bits in an escaped number
TABLE, DECISIONS = 256, 16  # contexts in a table, and weights for each
_TABLES = 6


class MissModel(NamedTuple):
    regression: Regression
    distances: np.ndarray  # by channel, back to the two planes before


def new_miss_model(block: Block, has_repeats: bool) -> MissModel:
    distances = [[plane_distance(block, channel, planes) for planes in (1, 2)] for channel in range(block.channels)]
    regression = new_regression(block.channels * _TABLES * TABLE * DECISIONS, is_quick=has_repeats)
    return MissModel(regression, np.array(distances, np.int64))


@inner
def nearby_miss(block: Block, place: int) -> int:
    """A weighted mean of the misses at the ten nearest samples in the plane."""
    misses, across = block.misses, block.channels
    above, higher = place - block.row_pixels * across, place - 2 * block.row_pixels * across
    beside = at(misses, place - across) + at(misses, above)
    diagonal = at(misses, above - across) + at(misses, above + across)
    wide = at(misses, place - 2 * across) + at(misses, above - 2 * across) + at(misses, above + 2 * across)
    high = at(misses, higher - across) + at(misses, higher) + at(misses, higher + across)
    return (3 * beside + 2 * diagonal + wide + high) >> 4


@inner
def code_sample(
    coder: Coder,
    model: MissModel,
    block: Block,
    plane: int,
    channel: int,
    place: int,
    prediction: int,
    expected: int,
    activity: int,
    refused: int,
) -> int:
    """Code the sample at `place`, and give its level as a reader finds it.

    `prediction` is in sixteenths of a level. `expected`, the miss to expect, and `activity`, the size of the nearest
    taps, are in sixteenths of a step. `refused` is the level that a repeat wrongly proposed, or −1.
    """
    samples, across, down = block.samples, block.channels, block.row_pixels * block.channels
    top, tolerance = at(block.tops, channel), at(block.tolerances, channel)
    step, centre = 2 * tolerance + 1, (prediction + 8) >> 4
    left, above = at(samples, place - across) - centre, at(samples, place - down) - centre
    corner, ahead = at(samples, place - down - across) - centre, at(samples, place - down + across) - centre

    # Misses are counted outward from the centre, and first to the side that the prediction leans to.
    lean = 4 * (left + above + corner + ahead) // step if tolerance else prediction - 16 * centre
    side = -1 if lean < 0 else 1
    size, shift = size_context(expected, lean)
    coarseness, unit = min(shift, 3), max(step >> 2, 1) << shift

    neighbours = 25 * coarseness + 5 * five_ways(side * left, unit) + five_ways(side * above, unit)
    before = earlier = 0
    back = model.distances[channel, 0]
    if plane >= 1:
        misses, there = block.misses, place - back
        around = at(misses, there - across) + at(misses, there - down)
        around += at(misses, there - down - across) + at(misses, there - down + across)
        before = 8 * _half_octaves(at(misses, there) >> (shift + 1)) + _octaves(around >> (shift + 3))
    if plane >= 2:
        earlier = _octaves(at(block.misses, place - model.distances[channel, 1]) >> (shift + 1))
    busyness = 8 * _half_octaves(activity >> shift) + earlier

    if channel:  # what each neighbour predicts, if this channel changes as the one before did
        here = at(samples, place - 1)
        others = 5 * five_ways(side * (left + here - at(samples, place - 1 - across)), unit)
        others += five_ways(side * (above + here - at(samples, place - 1 - down)), unit)
        others += 25 * three_ways(side * (ahead + here - at(samples, place - 1 - down + across)), unit)
        others += 75 * min(shift, 2)
    else:
        others = 3 * three_ways(side * ahead, unit) + three_ways(side * corner, unit)
        if plane:
            there = place - block.frame_pixels * across
            others += 9 * three_ways(side * (at(samples, there) - centre), unit)
            others += 27 * three_ways(side * (at(samples, there + down) - centre), unit)
        others += 81 * min(shift, 2)

    if refused >= 0:
        level = 18 + five_ways(side * (refused - centre), 1)
    elif centre == 0 or centre == top:
        level = 17 if centre else 16
    else:
        level = centre >> max(bit_length(top) - 4, 0)

    first = channel * _TABLES * TABLE
    contexts = (
        (first + size) * DECISIONS,
        (first + TABLE + neighbours) * DECISIONS,
        (first + 2 * TABLE + before) * DECISIONS,
        (first + 3 * TABLE + busyness) * DECISIONS,
        (first + 4 * TABLE + others) * DECISIONS,
        (first + 5 * TABLE + 4 * level + coarseness) * DECISIONS,
    )
    steps = at(samples, place) - centre
    if tolerance:
        steps = (steps + tolerance) // step
    steps = side * code_steps(coder, model.regression, contexts, shift, side * steps)
    return min(max(centre + steps * step, 0), top)


@inner
def size_context(expected: int, lean: int) -> tuple[int, int]:
    """The context for the size of miss to expect, and how many of its low bits are as good as random."""
    guess = expected + (expected >> 1)
    shift = max(bit_length(guess) - 5, 0)
    return 120 + 4 * shift + (guess >> (shift + 2)) if shift else 4 * guess + min(abs(lean) >> 1, 3), shift


@inner
def code_steps(coder: Coder, regression: Regression, contexts: tuple[int, ...], shift: int, steps: int) -> int:
    """Code a signed number by its place in 0, 1, −1, 2, −2, …: the high part in unary, and the low bits as they are."""
    number = 2 * steps - 1 if steps > 0 else -2 * steps
    high = code_unary(coder, regression, contexts, _UNARY, number >> shift)
    if high == _UNARY:
        high += code_excess(coder, _LONGEST - shift, (number >> shift) - _UNARY)
    number = (high << shift) + code_raw(coder, shift, number)
    return (number + 1) >> 1 if number & 1 else -(number >> 1)


_OCTAVES = np.array([min(value.bit_length(), 7) for value in range(256)], np.uint8)
_HALF_OCTAVES = np.digitize(np.arange(256), [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192]).astype(np.uint8)


@inner
def _octaves(value: int) -> int:
    return at(_OCTAVES, min(value, 255))


@inner
def _half_octaves(value: int) -> int:
    return at(_HALF_OCTAVES, min(value, 255))


@inner
def three_ways(value: int, unit: int) -> int:
    """0, 1 or 2 for a value that is well below, near or well above 0."""
    return (1 if value > -unit else 0) + (1 if value >= unit else 0)


@inner
def five_ways(value: int, unit: int) -> int:
    return three_ways(value, unit) + three_ways(value, 2 * unit)
