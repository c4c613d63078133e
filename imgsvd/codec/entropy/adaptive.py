"""Signed integers under a model that learns as it codes, given a guess at each one's size."""

import numpy as np

from imgsvd.codec.entropy.range_coder import PROBABILITY_BITS, Coder, code_bit, code_raw, read_stream, write_stream
from imgsvd.codec.jit.kernels import inner, kernel, subroutine

GUESS_UNIT = 16  # guesses are in sixteenths
_CONTEXTS = 24
_UNARY = 14  # larger magnitudes escape to an Elias gamma code
_LONGEST = 44  # bits in an escaped magnitude
_LARGEST = (1 << _LONGEST) - 1
_SLOWEST_RATE = 250
_CERTAIN = 1 << 24  # the model's probabilities have finer steps than the coder's


def new_model() -> np.ndarray:
    """For each context and decision, the probability of a 1 and the number of decisions seen."""
    model = np.zeros((_CONTEXTS, _UNARY, 2), np.int64)
    model[..., 0] = _CERTAIN // 2
    return model


@inner
def bit_length(value: int) -> int:
    length, rest = 0, np.uint64(value)
    while rest:  # the compiler knows this form, and makes one instruction of it
        length, rest = length + 1, rest >> np.uint64(1)
    return length


@inner
def _code_learning(coder: Coder, entry: np.ndarray, bit: int) -> int:
    probability, seen = entry[0], entry[1]
    bit = code_bit(coder, min(max(probability >> (24 - PROBABILITY_BITS), 16), 65520), bit)
    entry[0] = probability + (bit * _CERTAIN - probability) // (seen + 2)
    entry[1] = min(seen + 1, _SLOWEST_RATE)
    return bit


@subroutine
def code_excess(coder: Coder, longest: int, excess: int) -> int:
    """Code a rare number from 0 up in the Elias gamma code, with at most `longest` bits after the leading 1."""
    number = max(excess, 0) + 1
    length = 0
    while length < longest and code_raw(coder, 1, 1 if number >> (length + 1) else 0):
        length += 1
    return (1 << length) + code_raw(coder, length, number) - 1


@subroutine
def code_integer(coder: Coder, model: np.ndarray, guess: int, value: int) -> int:
    """Code `value`, whose magnitude is expected to be near `guess` / 16."""
    # A large guess drops low bits, which are as good as random, so that values of every size share four contexts.
    shift = max(bit_length(guess) - 6, 0)
    context = 20 + ((guess >> (shift + 3)) & 3) if shift else (guess if guess < 4 else min(4 + guess // 4, 19))
    magnitude = abs(value)
    high = 0
    while high < _UNARY and _code_learning(coder, model[context, high], 1 if (magnitude >> shift) > high else 0):
        high += 1
    if high == _UNARY:
        high += code_excess(coder, _LONGEST - shift, (magnitude >> shift) - _UNARY)
    magnitude = min((high << shift) + code_raw(coder, shift, magnitude), _LARGEST)
    return -magnitude if magnitude and code_raw(coder, 1, 1 if value < 0 else 0) else magnitude


@kernel
def _code_list(coder: Coder, model: np.ndarray, values: np.ndarray) -> None:
    guess = GUESS_UNIT
    for index in range(len(values)):
        values[index] = code_integer(coder, model, guess, values[index])
        guess = (3 * guess + GUESS_UNIT * abs(values[index])) // 4


def write_integers(values: np.ndarray) -> bytes:
    """A list of integers in which neighbours have similar sizes."""
    flat = values.astype(np.int64).ravel()
    return write_stream(lambda coder: _code_list(coder, new_model(), flat), 4 * flat.size)


def read_integers(stream: memoryview, count: int, whole: bool = True) -> np.ndarray:
    """A list of `count` integers, or with `whole` false the first of a longer one."""
    values = np.zeros(count, np.int64)
    read_stream(lambda coder: _code_list(coder, new_model(), values), stream, whole)
    return values
