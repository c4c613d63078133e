"""Bits under a logistic regression that learns as it codes.

Each context of a bit picks one weight from a table, and the sum of those weights is the log-odds of a 1.
"""

import numpy as np

from imgsvd.codec.entropy.range_coder import PROBABILITY_BITS, Coder, code_bit, narrow, split_range
from imgsvd.codec.jit.kernels import inner, widen

_LOG_ODDS = (np.arange(1024) - 511.5) / 32  # in bits
_PROBABILITIES = np.rint(65536 / (1 + 2**-_LOG_ODDS)).clip(1, 65535).astype(np.uint16)
_MOST_SURPRISE = 255 << PROBABILITY_BITS

# Each context's weight; each context's *surprise*, the sum of its errors so far; and the learning rate for a surprise.
Regression = tuple[np.ndarray, np.ndarray, np.ndarray]


def new_regression(contexts: int, is_quick: bool) -> Regression:
    """A quick one learns faster, which suits odds that are steep and change from place to place, as a drawing's do."""
    surprise = np.arange(256)
    rates = 14000 // (surprise + 8) + 20 if is_quick else 4000 // (surprise + 6) + 10
    return np.zeros(contexts, np.int32), np.zeros(contexts, np.int32), rates.astype(np.uint16)


@inner
def code_logistic(coder: Coder, regression: Regression, contexts: tuple[int, ...], bit: int) -> int:
    """Code a bit under some contexts, the first of which sets the rate of learning."""
    probability = _probability(regression, contexts, 0)
    bit = code_bit(coder, probability, bit)
    _learn(regression, contexts, 0, probability, bit)
    return bit


@inner
def code_unary(coder: Coder, regression: Regression, contexts: tuple[int, ...], longest: int, number: int) -> int:
    """Code `min(number, longest)` as that many ones and a zero. Each context has `longest` + 1 weights in a row."""
    count, probability = 0, _probability(regression, contexts, 0)
    while count < longest:
        # The processor often mispredicts a reader's bit. It recovers sooner if the next odds are ready, and if the
        # branch comes before the work that depends on the bit.
        following = _probability(regression, contexts, count + 1)
        low, middle, high, bit = split_range(coder, probability, 1 if number > count else 0)
        if not bit:
            _learn(regression, contexts, count, probability, 0)
            narrow(coder, middle + 1, high)
            break
        _learn(regression, contexts, count, probability, 1)
        narrow(coder, low, middle)
        count, probability = count + 1, following
    return count


@inner
def _probability(regression: Regression, contexts: tuple[int, ...], offset: int) -> int:
    total = 0
    for context in contexts:
        total += widen(regression[0][np.uint64(context + offset)])
    return widen(_PROBABILITIES[np.uint64(min(max(total >> 11, -512), 511) + 512)])


@inner
def _learn(regression: Regression, contexts: tuple[int, ...], offset: int, probability: int, bit: int) -> None:
    weights, surprises, rates = regression
    # A context that has seldom been wrong is either new or very sure, and both call for a high rate.
    error = (bit << PROBABILITY_BITS) - probability
    first = np.uint64(contexts[0] + offset)
    surprise = widen(surprises[first])
    surprises[first] = min(surprise + abs(error), _MOST_SURPRISE)
    change = (error * widen(rates[np.uint64(surprise >> PROBABILITY_BITS)]) + 2048) >> 12
    for context in contexts:
        weights[np.uint64(context + offset)] += change
