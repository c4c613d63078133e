"""The model behind the patch layout's range coder: a small integer network that gives the odds of each decision.

Features of a symbol's surroundings set the hidden layer, whose weights are fixed. The output weights start from
fitted values and go on learning inside each tile. `tools/fit_network.py` made the numbers in `network.npz`.
"""

from functools import cache
from importlib.resources import files

import numpy as np

from imgsvd.codec.compiled import inner
from imgsvd.codec.patch.lanes import UNITS, learn, weigh
from imgsvd.codec.rangecoder import PROBABILITY_BITS, Coder, code_bit, code_raw

# Each kind of symbol has its own weights. Where there are two, the second is for the colour planes.
SHAPE, FILLED, COARSENESS_CHANGE, TURN_CHOICE, BLEND_CHOICE, MEAN = range(6)
MAGNITUDE, SIGN, MORE = 6, 8, 10
KINDS = 12
SLOTS = 24  # features a symbol, at most
OUTPUTS = 64  # decisions a kind
ODDS_SHIFT = 11  # leaves log odds in 128ths
MOST_ODDS = 1151

# A number is coded as its class, in unary, and then its offset in the class as raw bits.
CLASS_START = np.array([0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, *(1 << np.arange(6, 24))])
CLASS_BITS = np.array([*(int(width).bit_length() - 1 for width in np.diff(CLASS_START)), 27])
_LAST_CLASS = len(CLASS_START) - 1
SIGN_OUTPUT = _LAST_CLASS + 1

Network = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # embeddings, hidden layer, output weights, logistic


@cache
def _tables() -> dict[str, np.ndarray]:
    with files(__package__).joinpath("network.npz").open("rb") as file:
        return dict(np.load(file))


def new_network() -> Network:
    tables = _tables()
    return tables["embeddings"], np.zeros(UNITS, np.int32), tables["outputs"].copy(), tables["logistic"]


@inner
def code_decision(coder: Coder, network: Network, kind: int, output: int, bit: int) -> int:
    """Code one bit by the hidden layer as it stands, and learn from it."""
    _, hidden, outputs, logistic = network
    weights = outputs[kind, output]
    odds = min(max(weigh(hidden, weights) >> ODDS_SHIFT, -MOST_ODDS), MOST_ODDS)
    probability = int(logistic[odds + MOST_ODDS])
    bit = code_bit(coder, probability, bit)
    learn(hidden, weights, (bit << PROBABILITY_BITS) - probability)
    return bit


@inner
def code_number(coder: Coder, network: Network, kind: int, first_output: int, value: int) -> int:
    """Code a number that is not negative."""
    group = 0
    while group < _LAST_CLASS and code_decision(
        coder, network, kind, first_output + group, 1 if value >= CLASS_START[group + 1] else 0
    ):
        group += 1
    start = int(CLASS_START[group])
    return start + code_raw(coder, int(CLASS_BITS[group]), value - start)
