"""Bits under a logistic regression that learns as it codes.

Each context of a bit picks one weight from a table, and the sum of those weights is the log-odds of a 1.
"""

import numpy as np

from imgsvd.codec.entropy.range_coder import PROBABILITY_BITS, Coder, code_bit
from imgsvd.codec.jit.kernels import inner, widen

_LOG_ODDS = (np.arange(1024) - 511.5) / 32  # in bits
_PROBABILITIES = np.rint(65536 / (1 + 2**-_LOG_ODDS)).clip(1, 65535).astype(np.uint16)
_MOST_SURPRISE = 255 << PROBABILITY_BITS


Regression = tuple[np.ndarray, np.ndarray]  # by context, a weight and the sum of its errors; by that sum, a rate


def new_regression(contexts: int, is_quick: bool) -> Regression:
    """A quick one suits odds that are steep and change from place to place, as a drawing's do."""
    surprise = np.arange(256)
    rates = 14000 // (surprise + 8) + 20 if is_quick else 4000 // (surprise + 6) + 10
    return np.zeros((contexts, 2), np.int32), rates.astype(np.uint16)


@inner
def code_logistic(coder: Coder, regression: Regression, contexts: tuple[int, ...], offset: int, bit: int) -> int:
    """Code a bit under the weights at `offset` from each context. The first context sets the rate of learning."""
    weights, rates = regression
    total = 0
    for context in contexts:
        total += widen(weights[np.uint64(context + offset), 0])
    probability = widen(_PROBABILITIES[min(max((total >> 11) + 512, 0), 1023)])
    bit = code_bit(coder, probability, bit)

    # A context that has seldom been wrong is either new or very sure, and both call for long steps.
    error = (bit << PROBABILITY_BITS) - probability
    first = np.uint64(contexts[0] + offset)
    surprise = widen(weights[first, 1])
    weights[first, 1] = min(surprise + abs(error), _MOST_SURPRISE)
    change = (error * widen(rates[np.uint64(surprise >> PROBABILITY_BITS)]) + 2048) >> 12
    for context in contexts:
        weights[np.uint64(context + offset), 0] += change
    return bit
