"""Bits under a logistic regression that learns as it codes.

Each context of a bit picks one weight from a table, and the sum of those weights is the log-odds of a 1.
"""

import numpy as np

from imgsvd.codec.entropy.range_coder import PROBABILITY_BITS, Coder, code_bit
from imgsvd.codec.jit.kernels import inner, widen

_LOG_ODDS = (np.arange(1024) - 511.5) / 32  # in bits
_PROBABILITIES = np.rint(65536 / (1 + 2**-_LOG_ODDS)).clip(1, 65535).astype(np.uint16)
_RATES = (4800 // (np.arange(256) + 6) + 10).astype(np.uint16)
_MOST_SURPRISE = 255 << PROBABILITY_BITS


def new_weights(contexts: int) -> np.ndarray:
    """For each context, its weight and the sum of the errors made in it."""
    return np.zeros((contexts, 2), np.int32)


@inner
def code_logistic(coder: Coder, weights: np.ndarray, contexts: tuple[int, ...], offset: int, bit: int) -> int:
    """Code a bit under the weights at `offset` from each context. The first context sets the rate of learning."""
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
    change = (error * widen(_RATES[np.uint64(surprise >> PROBABILITY_BITS)]) + 2048) >> 12
    for context in contexts:
        weights[np.uint64(context + offset), 0] += change
    return bit
