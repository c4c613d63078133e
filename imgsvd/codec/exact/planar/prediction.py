"""The least-squares prediction of `exact/prediction.py`, a run at a time. Sums wrap round in 32 bits."""

from typing import Any, NamedTuple

import numpy as np

from imgsvd.codec.exact.block import RUN, Block, at
from imgsvd.codec.exact.prediction import TERMS, WEIGHT_BITS, sweep, tap_places
from imgsvd.codec.jit.kernels import inner, subroutine, vector_twin, widen

_FROM_ABOVE, _FROM_FAR_LEFT = 1, 4  # the two taps that wait for the sample on the left
_BATCH_RUNS = 4  # between two refits
_SWEEPS = 4
_UNIT_GAIN = 1 << 24


class Predictor(NamedTuple):
    # A plane's first row has nothing above it. So it has its own taps, which are 0 here, and its own fit.
    taps: np.ndarray  # for first rows and for others, by term, the distances to a tap's two samples
    early_taps: np.ndarray  # the same, without those that wait
    term_counts: np.ndarray  # by plane
    early_sums: np.ndarray  # for each sample of the run in hand, the weighted sum of its early taps
    noise: np.ndarray  # for each of them; the greater, the less it counts in the fit
    # The rest have a row for each fit: two for each channel.
    weights: np.ndarray
    batches: np.ndarray
    moments: np.ndarray
    learnt: np.ndarray  # how many runs


def new_predictor(block: Block) -> Predictor:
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
def start_run(predictor: Predictor, block: Block, fit: int, count: int, place: int) -> None:
    taps, weights = predictor.early_taps[fit % 2], predictor.weights[fit]
    _weigh_taps(predictor.early_sums, block.samples, place, taps, weights, count)


@inner
def predict(predictor: Predictor, fit: int, index: int, left: int, far_left: int, above: int, top: int) -> int:
    """The run's sample number `index`, in sixteenths of a level."""
    weights = predictor.weights[fit]
    total = at(predictor.early_sums, index) + (1 << (WEIGHT_BITS - 5))
    total += at(weights, _FROM_ABOVE) * (above - left) + at(weights, _FROM_FAR_LEFT) * (far_left - left)
    return min(max(16 * left + (widen(np.int32(total)) >> (WEIGHT_BITS - 4)), 0), 16 * top)


@subroutine
def learn(predictor: Predictor, samples: np.ndarray, fit: int, count: int, place: int, length: int) -> None:
    """Add the run just coded to its fit's batch, and refit if that is full."""
    batch, moments, slot = predictor.batches[fit], predictor.moments[fit], predictor.learnt[fit] % _BATCH_RUNS
    for index in range(length, RUN):
        predictor.noise[index] = _UNIT_GAIN + 1  # what lies past the row's end counts for nothing
    _scale_terms(batch, slot * RUN, samples, place, predictor.taps[fit % 2], count, predictor.noise)
    predictor.learnt[fit] += 1
    if slot < _BATCH_RUNS - 1:
        return
    for row in range(1, count):
        for column in range(row + 1):
            moment = widen(moments[row, column])
            moments[row, column] = moments[column, row] = moment - (moment >> 2) + _dot(batch, row, column)
    for _ in range(_SWEEPS):
        sweep(predictor.weights[fit], moments, count)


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


def _dot_twin(batch: Any, first: Any, second: Any) -> Any:
    lanes = _BATCH_RUNS * RUN
    return (batch.load(first, 0, lanes=lanes).astype(32) * batch.load(second, 0, lanes=lanes).astype(32)).sum()


@vector_twin(_dot_twin, returns_integer=True)
def _dot(batch: np.ndarray, first: int, second: int) -> int:
    return int(batch[first].astype(np.int64) @ batch[second])
