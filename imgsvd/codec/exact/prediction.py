"""A sample's prediction: its left neighbour, plus a weighted sum of differences between samples near it.

The weights are a least-squares fit to the samples coded so far. A reader makes the same fit, so none are stored.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from imgsvd.codec.exact.block import Block, at, plane_distance
from imgsvd.codec.jit.kernels import inner, vector_twin, widen

# A tap is the difference between two places in one plane, each given as (rows down, columns right).
_HERE, _LEFT, _ABOVE, _CORNER, _AHEAD = (0, 0), (0, -1), (-1, 0), (-1, -1), (-1, 1)
_ACROSS, _DOWN = (_HERE, _LEFT), (_HERE, _ABOVE)
_NEAR = [(_CORNER, _ABOVE), (_AHEAD, _ABOVE), ((0, -2), _LEFT)]
_FAR = [((-2, 0), _ABOVE), ((-2, 1), _AHEAD), ((-1, -2), _CORNER), ((-1, 2), _AHEAD), ((-2, -1), _CORNER)]
_TAPS_BY_PLANES_BACK = [
    [(_ABOVE, _LEFT), *_NEAR, *_FAR],
    [_ACROSS, _DOWN, *_NEAR],
    [_ACROSS, _DOWN, *_NEAR[:2]],
    [_ACROSS, _DOWN],
    *[[_ACROSS], [_DOWN]] * 3,
]
_TAPS_OF_FRAME_BEFORE = [((0, 1), _HERE), ((1, 0), _HERE)]  # that frame is complete, so they can look ahead

TERMS = 32  # term 0 is what is to be predicted, and the taps follow
WEIGHT_BITS = 14
_LARGEST_WEIGHT = 2**16 - 1
_BATCH = 32  # samples between two refits
_EAGER_SAMPLES = 512  # a fit learns from each of its first samples, and then from every other one
_RIDGE = 64
_STRIP, _MOST_STRIPS = 128, 32  # each strip of columns has its own fit, which adapts to what lies above


class Predictor(NamedTuple):
    taps: np.ndarray  # by channel and term, the distances to a tap's two samples
    term_counts: np.ndarray  # by plane, as the first planes have fewer before them
    terms: np.ndarray  # those of the current sample
    # The rest have a row for each fit.
    weights: np.ndarray
    batches: np.ndarray  # the scaled terms of the latest samples
    moments: np.ndarray  # the sums of their products, with older batches fading
    learnt: np.ndarray  # how many samples


def tap_places(channels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By term, its two places and how many planes back they lie. Then the number of terms for each plane."""
    rows = [taps + _TAPS_OF_FRAME_BEFORE * (back == channels) for back, taps in enumerate(_TAPS_BY_PLANES_BACK)]
    rows[0] = [_ACROSS, *rows[0]]
    counts = np.array([len(row) for row in rows], np.int64)
    return np.concatenate(rows, dtype=np.int64), np.repeat(np.arange(len(rows)), counts), np.cumsum(counts)


def new_predictor(block: Block) -> Predictor:
    places, planes_back, term_counts = tap_places(block.channels)
    distances = places @ [block.row_pixels, 1] * block.channels
    back = np.array([[plane_distance(block, channel, k) for k in planes_back] for channel in range(block.channels)])
    taps = distances - back[..., None]

    fits = min(block.width // _STRIP + 1, _MOST_STRIPS) * block.channels
    weights = np.zeros((fits, TERMS), np.int32)
    weights[:, 1] = 1 << (WEIGHT_BITS - 1)  # the mean of the left and upper neighbours
    batches, moments = np.zeros((fits, TERMS, _BATCH), np.int16), np.zeros((fits, TERMS, TERMS), np.int32)
    terms, learnt = np.zeros(TERMS, np.int32), np.zeros(fits, np.int64)
    return Predictor(taps, term_counts, terms, weights, batches, moments, learnt)


@inner
def choose_fit(predictor: Predictor, block: Block, plane: int, channel: int, x: int) -> tuple[int, int]:
    """The fit that serves a sample, and its number of terms."""
    count = at(predictor.term_counts, min(plane, len(predictor.term_counts) - 1))
    return x // _STRIP % _MOST_STRIPS * block.channels + channel, count


@inner
def predict(predictor: Predictor, block: Block, fit: int, count: int, channel: int, place: int) -> int:
    """The sample at `place`, in sixteenths of a level. Its taps are left in `predictor.terms`."""
    taps, weights, total = predictor.taps[channel], predictor.weights[fit], 0
    for term in range(1, count):
        tap = at(block.samples, place + taps[term, 0]) - at(block.samples, place + taps[term, 1])
        predictor.terms[term] = tap
        total += tap * widen(weights[term])
    change = (total + (1 << (WEIGHT_BITS - 5))) >> (WEIGHT_BITS - 4)
    return min(max(16 * at(block.samples, place - block.channels) + change, 0), 16 * at(block.tops, channel))


@inner
def learn(predictor: Predictor, fit: int, count: int, change: int, noise: int, is_due: bool) -> None:
    """Learn that the current taps led to `change` from the left neighbour. The greater `noise`, the less it counts."""
    learnt, terms = at(predictor.learnt, fit), predictor.terms
    if not is_due and learnt >= _EAGER_SAMPLES:
        return
    largest = 0
    for term in range(1, count):
        largest = max(largest, abs(widen(terms[term])))
    if largest == 0:
        return
    terms[0] = change
    gain = (1 << 24) // max(noise, largest, abs(change))  # so that the scaled terms lie within ±1024
    batch = predictor.batches[fit]
    for term in range(count):
        batch[term, learnt % _BATCH] = (widen(terms[term]) * gain + (1 << 13)) >> 14
    predictor.learnt[fit] = learnt + 1
    if (learnt + 1) % _BATCH == 0:
        _refit(predictor.weights[fit], predictor.moments[fit], batch, count)


def refitter(batch_size: int, fade_shift: int, sweeps: int) -> Callable[..., None]:
    """A function that adds a batch of this size to the normal equations, after fading them, and updates the weights."""

    def dot_twin(batch: Any, first: Any, second: Any) -> Any:
        one, other = (batch.load(row, 0, lanes=batch_size).astype(32) for row in (first, second))
        return (one * other).sum()

    @vector_twin(dot_twin, returns_integer=True)
    def dot(batch: np.ndarray, first: int, second: int) -> int:
        return int(batch[first].astype(np.int64) @ batch[second])

    @inner
    def refit(weights: np.ndarray, moments: np.ndarray, batch: np.ndarray, count: int) -> None:
        for row in range(1, count):
            for column in range(row + 1):
                moment = widen(moments[row, column])
                moments[row, column] = moments[column, row] = moment - (moment >> fade_shift) + dot(batch, row, column)
        for _ in range(sweeps):
            _sweep(weights, moments, count)

    return refit


_refit = refitter(_BATCH, fade_shift=4, sweeps=1)


@inner
def _sweep(weights: np.ndarray, moments: np.ndarray, count: int) -> None:
    """Move the weights toward the solution of the normal equations, by one Gauss–Seidel sweep."""
    weighted = _weigh(moments, 1, weights)
    for row in range(1, count):
        # The next row's sum is started with this row's old weight, so that it need not wait for the division.
        following, old = min(row + 1, TERMS - 1), widen(weights[row])
        ahead = _weigh(moments, following, weights)
        shortfall, diagonal = (widen(moments[row, 0]) << WEIGHT_BITS) - weighted, widen(moments[row, row]) + _RIDGE
        weight = min(max(old + (shortfall + diagonal // 2) // diagonal, -_LARGEST_WEIGHT), _LARGEST_WEIGHT)
        weights[row], weighted = weight, ahead + widen(moments[following, row]) * (weight - old)


def _weigh_twin(moments: Any, row: Any, weights: Any) -> Any:
    return (moments.load(row, 0, lanes=TERMS).astype(64) * weights.load(0, lanes=TERMS).astype(64)).sum()


@vector_twin(_weigh_twin, returns_integer=True)
def _weigh(moments: np.ndarray, row: int, weights: np.ndarray) -> int:
    return int(moments[row].astype(np.int64) @ weights)
