"""The model behind the patch layout's range coder: a small integer network that gives the odds of each decision.

Features of a symbol's surroundings set the hidden layer, whose weights are fixed. The output weights start from
fitted values and go on learning inside each tile. `tools/fit_network.py` made the numbers in `network.npz`.
Integers wrap round, both in the NumPy definitions and in their vector twins.
"""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from imgsvd.codec.entropy.range_coder import PROBABILITY_BITS, Coder, code_bit, code_raw
from imgsvd.codec.jit.kernels import inner, subroutine, vector_twin, widen

UNITS = 16
FEATURE_VALUES = 32
MOST_ACTIVE = 2047
WEIGHT_SHIFT = 10
LEARNING_SHIFT = 12

# Each kind of symbol has its own weights. The last two kinds have a second set, for the planes after the first.
SHAPE, COARSENESS_CHANGE, CODED, CHROMA_FROM_LUMA_WEIGHT, MEAN_RESIDUAL = range(5)
MAGNITUDE, MORE = 5, 7
KINDS = 9
SLOTS = 12  # features a symbol, at most
OUTPUTS = 64  # decisions a kind, in two groups of 32
ODDS_SHIFT = 11  # leaves log odds in 128ths
MOST_ODDS = 1151

# A number is coded as its class, in unary, and then its offset in the class as raw bits.
CLASS_START = np.array([0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, *(1 << np.arange(6, 24))])
CLASS_BITS = np.array([*(int(width).bit_length() - 1 for width in np.diff(CLASS_START)), 28])
_LAST_CLASS = len(CLASS_START) - 1
_SIGN_OUTPUT = 31

# fmt: off
GRADE_START = (
    1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 19, 23, 27, 32, 38, 45, 54, 64, 80, 100, 128, 160, 200, 256, 360, 512, 720,
    1024, 2047,
)
# fmt: on
_GRADES = np.searchsorted(GRADE_START, np.arange(2048), side="right").astype(np.uint8)

Network = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # embeddings, hidden layer, output weights, logistic


def _activate_twin(hidden: Any, embeddings: Any, features: Any) -> None:
    rows = [(value & (FEATURE_VALUES - 1)) + slot * FEATURE_VALUES for slot, value in enumerate(features)]
    total: Any = sum(embeddings.load(row * UNITS, lanes=UNITS) for row in rows)
    hidden.store(0, value=total.clip(0, MOST_ACTIVE).astype(32))


@vector_twin(_activate_twin)
def activate(hidden: np.ndarray, embeddings: np.ndarray, features: tuple[int, ...]) -> None:
    """Each feature picks a row from its own table. The hidden layer is the rows' sum, clipped."""
    rows = embeddings[np.arange(len(features)), np.array(features) % FEATURE_VALUES]
    hidden[:] = rows.sum(axis=0, dtype=np.int16).clip(0, MOST_ACTIVE)


def _weigh_twin(hidden: Any, weights: Any) -> Any:
    return ((weights.load(0, lanes=UNITS) >> WEIGHT_SHIFT) * hidden.load(0, lanes=UNITS)).sum()


@vector_twin(_weigh_twin, returns_integer=True)
def weigh(hidden: np.ndarray, weights: np.ndarray) -> int:
    return int(((weights >> WEIGHT_SHIFT) * hidden).sum(dtype=np.int32))


def _learn_twin(hidden: Any, weights: Any, error: Any) -> None:
    change = (hidden.load(0, lanes=UNITS) * error.astype(32) + (1 << (LEARNING_SHIFT - 1))) >> LEARNING_SHIFT
    weights.store(0, value=weights.load(0, lanes=UNITS) + change)


@vector_twin(_learn_twin)
def learn(hidden: np.ndarray, weights: np.ndarray, error: int) -> None:
    weights += (hidden * np.int32(error) + (1 << (LEARNING_SHIFT - 1))) >> LEARNING_SHIFT


@cache
def _tables() -> dict[str, np.ndarray]:
    with files(__package__).joinpath("network.npz").open("rb") as file:
        return dict(np.load(file))


def new_network() -> Network:
    tables = _tables()
    return tables["embeddings"], np.zeros(UNITS, np.int32), tables["outputs"].copy(), tables["logistic"]


@inner
def grade(size: int) -> int:
    """A size as a feature: from 0 to 31, on a roughly logarithmic scale."""
    return widen(_GRADES[min(size, 2047)])


@inner
def signed_grade(value: int) -> int:
    half = min((grade(abs(value)) + 1) >> 1, 15)
    return 16 - half if value < 0 else 16 + half


@inner
def code_decision(coder: Coder, network: Network, kind: int, output: int, bit: int) -> int:
    """Code one bit by the hidden layer as it stands, and learn from it."""
    _, hidden, outputs, logistic = network
    weights = outputs[kind, output]
    odds = min(max(weigh(hidden, weights) >> ODDS_SHIFT, -MOST_ODDS), MOST_ODDS)
    probability = widen(logistic[odds + MOST_ODDS])
    bit = code_bit(coder, probability, bit)
    learn(hidden, weights, (bit << PROBABILITY_BITS) - probability)
    return bit


@inner
def code_number(coder: Coder, network: Network, kind: int, group: int, value: int) -> int:
    """Code a number that is not negative."""
    found = 0
    while found < _LAST_CLASS:
        if not code_decision(coder, network, kind, 32 * group + found, 1 if value >= CLASS_START[found + 1] else 0):
            break
        found += 1
    start = CLASS_START[found]
    return start + code_raw(coder, CLASS_BITS[found], value - start)


@subroutine
def code_signed(coder: Coder, network: Network, kind: int, group: int, value: int) -> int:
    magnitude = code_number(coder, network, kind, group, abs(value))
    if magnitude and code_decision(coder, network, kind, 32 * group + _SIGN_OUTPUT, 1 if value < 0 else 0):
        return -magnitude
    return magnitude
