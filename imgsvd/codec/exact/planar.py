"""The planar method, for large stacks: one plane after another, in runs that suit vector instructions.

Its block has each plane as a frame of one channel. The prediction is the least-squares one of `prediction.py`, but
nearly all of its taps now lie in the rows above or in earlier planes, and are summed for a whole run at once. Sums wrap
round in 32 bits. One kernel writes and reads.
"""

from typing import Any, NamedTuple

import numpy as np

from imgsvd.codec.entropy.adaptive import bit_length
from imgsvd.codec.entropy.logistic import Regression, code_logistic, new_regression
from imgsvd.codec.entropy.range_coder import Coder, has_run_out, is_reading
from imgsvd.codec.exact.block import MARGIN, RUN, Block, at, copy_pixels
from imgsvd.codec.exact.misses import DECISIONS, TABLE, code_steps, size_context
from imgsvd.codec.exact.prediction import TERMS, WEIGHT_BITS, refitter, tap_places
from imgsvd.codec.jit.kernels import inner, kernel, subroutine, vector_twin, widen

_TABLES = 5  # four for the samples, and one for quiet runs
_LONGEST_STREAK = 7
_LEARNING_PERIOD = 4  # a fit learns from one run in so many

# The expected miss is a weighted mean of those around, in 32nds. Each is (rows down, columns right, weight).
_LEFT_WEIGHT, _FAR_LEFT_WEIGHT = 4, 1
_MISSES_ABOVE = [(-1, 0, 4), (-1, -1, 3), (-1, 1, 3), (-1, -2, 1), (-1, 2, 1), (-2, -1, 1), (-2, 0, 1), (-2, 1, 1)]
_MISSES_IN_EARLIER_PLANE = [(0, 0, 2), (0, -1, 1), (0, 1, 1), (-1, 0, 1), (1, 0, 1)]

_FROM_ABOVE, _FROM_FAR_LEFT = 1, 4  # the two taps that need the sample on the left
_BATCH_RUNS = 4  # between two refits
_refit = refitter(_BATCH_RUNS * RUN, fade_shift=2, sweeps=4)
_UNIT_GAIN = 1 << 24


class Predictor(NamedTuple):
    # A plane's first row has nothing above it. So it has its own taps, with 0 for those that reach up, and its own fit.
    taps: np.ndarray  # for first rows and for others, by term, the distances to a tap's two samples
    early_taps: np.ndarray  # the same, without the two that need the sample on the left
    term_counts: np.ndarray  # by plane
    early_sums: np.ndarray  # for each sample of the current run, the weighted sum of its early taps
    noise: np.ndarray  # for each of them; the greater, the less it counts in the fit
    # The rest have a row for each fit: two for each channel.
    weights: np.ndarray
    batches: np.ndarray
    moments: np.ndarray
    learnt: np.ndarray  # how many runs


def code_planes(coder: Coder, block: Block) -> None:
    """Write a block's samples or read them."""
    regression = new_regression(len(block.tops) * _TABLES * TABLE * DECISIONS, is_quick=True)
    around, streaks = np.zeros(RUN, np.int32), np.zeros(block.width // RUN + 2, np.int64)
    _code_planes(coder, block, _new_predictor(block), regression, around, streaks)


@kernel
def _code_planes(
    coder: Coder, block: Block, predictor: Predictor, regression: Regression, around: np.ndarray, streaks: np.ndarray
) -> None:
    """A run is *quiet* if every sample is as predicted. `streaks` counts the quiet rows above each run, from index 1.

    After two such rows, a single bit says whether the run is quiet again, and if so its samples are not coded.
    """
    channels, down = len(block.tops), block.row_pixels
    for plane in range(block.frames):
        channel = plane % channels
        count = at(predictor.term_counts, min(plane, len(predictor.term_counts) - 1))
        before, earlier = _distance_back(block, plane, 1), _distance_back(block, plane, max(channels, 2))
        for y in range(block.height if block.tops[channel] else 0):
            if has_run_out(coder):
                return
            start, fit = plane * block.frame_pixels + (y + MARGIN) * down + MARGIN, 2 * channel + min(y, 1)
            early_taps = predictor.early_taps[fit % 2]
            block.samples[start - 2] = block.samples[start - 1] = block.samples[start - down]
            for x in range(0, block.width, RUN):
                place, length = start + x, min(RUN, block.width - x)
                _weigh_taps(predictor.early_sums, block.samples, place, early_taps, predictor.weights[fit], count)
                run, is_skipped = x // RUN + 1, 0
                if y and streaks[run] > 1:
                    context = (channel * _TABLES + 4) * TABLE * DECISIONS + 2 * streaks[run] + min(streaks[run - 1], 1)
                    is_quiet = 0 if is_reading(coder) else _is_quiet(block, predictor, fit, place, length)
                    is_skipped = code_logistic(coder, regression, (context,), is_quiet)
                if is_skipped:
                    _fill_run(block, predictor, fit, place, length)
                    streaks[run] = min(streaks[run] + 1, _LONGEST_STREAK)
                    continue
                _weigh_misses(around, block.misses, place, down, before, earlier)
                is_quiet = _code_run(coder, block, predictor, regression, around, fit, place, length, before)
                streaks[run] = min(streaks[run] + 1, _LONGEST_STREAK) * is_quiet
                if y == 0 or (x // RUN + y) % _LEARNING_PERIOD == 0:
                    _learn(predictor, block.samples, fit, count, place, length)
            copy_pixels(block, start + block.width - 1, start + block.width, 2)
            if y == block.height - 1:
                copy_pixels(block, start, start + down, block.width)


@inner
def _distance_back(block: Block, plane: int, planes: int) -> int:
    """To the same place in an earlier plane. Where there is none, the place two rows up stands in."""
    return planes * block.frame_pixels if planes <= plane else 2 * block.row_pixels


@inner
def _is_quiet(block: Block, predictor: Predictor, fit: int, first: int, length: int) -> int:
    samples, top = block.samples, at(block.tops, fit // 2)
    for index in range(length):
        place = first + index
        left, far_left, above = at(samples, place - 1), at(samples, place - 2), at(samples, place - block.row_pixels)
        if (_predict(predictor, fit, index, left, far_left, above, top) + 8) >> 4 != at(samples, place):
            return 0
    return 1


@inner
def _fill_run(block: Block, predictor: Predictor, fit: int, first: int, length: int) -> None:
    """Set each sample to its prediction."""
    samples, top = block.samples, at(block.tops, fit // 2)
    left, far_left = at(samples, first - 1), at(samples, first - 2)
    for index in range(length):
        place = first + index
        prediction = _predict(predictor, fit, index, left, far_left, at(samples, place - block.row_pixels), top)
        left, far_left = (prediction + 8) >> 4, left
        samples[np.uint64(place)], block.misses[np.uint64(place)] = left, abs(16 * left - prediction)


@inner
def _code_run(
    coder: Coder,
    block: Block,
    predictor: Predictor,
    regression: Regression,
    around: np.ndarray,
    fit: int,
    first: int,
    length: int,
    before: int,
) -> int:
    """Code each sample, and give 1 if the run was quiet."""
    samples, misses, down, channel = block.samples, block.misses, block.row_pixels, fit // 2
    top, tables = at(block.tops, channel), channel * _TABLES * TABLE
    brightness_shift = max(bit_length(top) - 4, 0)
    left, far_left = at(samples, first - 1), at(samples, first - 2)
    left_miss, far_left_miss = at(misses, first - 1), at(misses, first - 2)
    any_steps = 0
    for index in range(length):
        place = first + index
        above = at(samples, place - down)
        prediction = _predict(predictor, fit, index, left, far_left, above, top)
        expected = (at(around, index) + _LEFT_WEIGHT * left_miss + _FAR_LEFT_WEIGHT * far_left_miss) >> 5
        centre = (prediction + 8) >> 4
        lean = prediction - 16 * centre
        side = -1 if lean < 0 else 1
        size, shift = size_context(expected, lean)
        coarseness = min(shift, 3)

        neighbours = 12 + side * (5 * _units(left - centre, shift) + _units(above - centre, shift))
        # What each neighbour predicts, if this plane changes as the one before does.
        there = place - before
        from_left = left + at(samples, there) - at(samples, there - 1)
        from_above = above + at(samples, there) - at(samples, there - down)
        pointers = 12 + side * (5 * _units(from_left - centre, shift) + _units(from_above - centre, shift))
        brightness = 16 if centre == 0 else 17 if centre == top else centre >> brightness_shift
        contexts = (
            (tables + size) * DECISIONS,
            (tables + TABLE + 4 * neighbours + coarseness) * DECISIONS,
            (tables + 2 * TABLE + 4 * pointers + coarseness) * DECISIONS,
            (tables + 3 * TABLE + 4 * brightness + coarseness) * DECISIONS,
        )
        steps = code_steps(coder, regression, contexts, shift, side * (at(samples, place) - centre))
        any_steps |= steps
        level = min(max(centre + side * steps, 0), top)
        miss = abs(16 * level - prediction)
        samples[np.uint64(place)], misses[np.uint64(place)] = level, miss
        predictor.noise[np.uint64(index)] = expected + (miss >> 2) + 4
        left, far_left, left_miss, far_left_miss = level, left, miss, left_miss
    return 0 if any_steps else 1


@inner
def _units(value: int, shift: int) -> int:
    """`five_ways` less 2, for a unit of 2 ^ `shift`: a number from −2 to 2."""
    size = min(abs(value) >> shift, 2)
    return -size if value < 0 else size


def _miss_places(place: Any, down: Any, before: Any, earlier: Any) -> list[tuple[Any, int]]:
    planes = (place, _MISSES_ABOVE), *((place - back, _MISSES_IN_EARLIER_PLANE) for back in (before, earlier))
    return [(centre + down * rows + columns, weight) for centre, near in planes for rows, columns, weight in near]


def _weigh_misses_twin(sums: Any, misses: Any, *where: Any) -> None:
    sums.store(0, value=sum(misses.load(start, lanes=RUN) * weight for start, weight in _miss_places(*where)))


@vector_twin(_weigh_misses_twin)
def _weigh_misses(sums: np.ndarray, misses: np.ndarray, place: int, down: int, before: int, earlier: int) -> None:
    """For each sample of a run, the weighted sum of the misses above it and in two earlier planes."""
    sums[:] = sum(misses[start : start + RUN] * weight for start, weight in _miss_places(place, down, before, earlier))


def _new_predictor(block: Block) -> Predictor:
    channels = len(block.tops)
    places, planes_back, term_counts = tap_places(channels)
    distances = places @ [block.row_pixels, 1] - planes_back[:, None] * block.frame_pixels
    reaches_up = (places[..., 0] < 0).any(axis=1, keepdims=True)
    taps = np.stack([np.where(reaches_up, 0, distances), distances])
    early_taps = taps.copy()
    early_taps[:, [_FROM_ABOVE, _FROM_FAR_LEFT]] = 0

    fits = 2 * channels
    weights = np.zeros((fits, TERMS), np.int32)
    weights[1::2, _FROM_ABOVE] = 1 << (WEIGHT_BITS - 1)
    batches, moments = np.zeros((fits, TERMS, _BATCH_RUNS * RUN), np.int16), np.zeros((fits, TERMS, TERMS), np.int32)
    early_sums, noise = np.zeros((2, RUN), np.int32)
    learnt = np.zeros(fits, np.int64)
    return Predictor(taps, early_taps, term_counts, early_sums, noise, weights, batches, moments, learnt)


@inner
def _predict(predictor: Predictor, fit: int, index: int, left: int, far_left: int, above: int, top: int) -> int:
    """The run's sample number `index`, in sixteenths of a level."""
    weights = predictor.weights[fit]
    total = at(predictor.early_sums, index) + (1 << (WEIGHT_BITS - 5))
    total += at(weights, _FROM_ABOVE) * (above - left) + at(weights, _FROM_FAR_LEFT) * (far_left - left)
    return min(max(16 * left + (widen(np.int32(total)) >> (WEIGHT_BITS - 4)), 0), 16 * top)


@subroutine
def _learn(predictor: Predictor, samples: np.ndarray, fit: int, count: int, place: int, length: int) -> None:
    """Add the run just coded to its fit's batch, and refit if that is full."""
    batch, slot = predictor.batches[fit], predictor.learnt[fit] % _BATCH_RUNS
    for index in range(length, RUN):
        predictor.noise[index] = _UNIT_GAIN + 1  # what lies past the row's end counts for nothing
    _scale_terms(batch, slot * RUN, samples, place, predictor.taps[fit % 2], count, predictor.noise)
    predictor.learnt[fit] += 1
    if slot == _BATCH_RUNS - 1:
        _refit(predictor.weights[fit], predictor.moments[fit], batch, count)


def _terms(samples: np.ndarray, place: int, taps: np.ndarray) -> np.ndarray:
    ends = samples[place + taps[..., None] + np.arange(RUN)]
    return ends[:, 0] - ends[:, 1]


def _term_twin(samples: Any, place: Any, taps: Any, term: Any) -> Any:
    return samples.load(place + taps.load(term, 0), lanes=RUN) - samples.load(place + taps.load(term, 1), lanes=RUN)


def _weigh_taps_twin(sums: Any, samples: Any, place: Any, taps: Any, weights: Any, count: Any) -> None:
    total = sums.new_sum(RUN)
    with (count - 1).loop() as index:
        total.add(_term_twin(samples, place, taps, index + 1) * weights.load(index + 1))
    sums.store(0, value=total.value)


@vector_twin(_weigh_taps_twin)
def _weigh_taps(
    sums: np.ndarray, samples: np.ndarray, place: int, taps: np.ndarray, weights: np.ndarray, count: int
) -> None:
    sums[:] = weights[1:count] @ _terms(samples, place, taps[1:count])


def _scale_terms_twin(batch: Any, start: Any, samples: Any, place: Any, taps: Any, count: Any, noise: Any) -> None:
    with count.loop() as term:
        value = _term_twin(samples, place, taps, term)
        noise.store(0, value=noise.load(0, lanes=RUN).clip(value).clip(value * -1))
    largest = noise.load(0, lanes=RUN)
    gain = (largest * 0 + _UNIT_GAIN) // largest
    with count.loop() as term:
        batch.store(term, start, value=((_term_twin(samples, place, taps, term) * gain + (1 << 13)) >> 14).astype(16))


@vector_twin(_scale_terms_twin)
def _scale_terms(
    batch: np.ndarray, start: int, samples: np.ndarray, place: int, taps: np.ndarray, count: int, noise: np.ndarray
) -> None:
    """Put a run's terms in a batch, each sample's scaled by its noise and to within ±1024."""
    terms = _terms(samples, place, taps[:count])
    gain = _UNIT_GAIN // np.maximum(noise, np.abs(terms).max(axis=0))
    batch[:count, start : start + RUN] = (terms * gain + (1 << 13)) >> 14
