"""Trellis-coded quantisation (Marcellin and Fischer, 1990).

Two quantisers take turns: one has the even multiples of the step, the other the odd ones and zero. The parities
of the indices so far decide whose turn it is. So the encoder can search for the path that costs least, and comes
nearly as close as a quantiser with both sets would, for the bits of one.
"""

import numpy as np

from imgsvd.codec.jit.kernels import inner, subroutine, widen
from imgsvd.codec.patch.coefficients import NEXT_STATE, STATES
from imgsvd.codec.patch.geometry import COLUMN, DIAGONAL, ROW, SCAN

# The two ways into each state, each as 2 × the state before + the parity.
_WAYS_IN = np.array([np.flatnonzero(state == NEXT_STATE) for state in range(STATES)])

BIT_PRICE = 0.35  # in squared steps
_CONTEXTS = 64
_RATED = 4  # indices with a price of their own; each further one adds as much as the last did
WORTH_CODING = 1.1  # in steps: after the last value this large, the smaller ones are not worth their bits
_NOISE = np.float32(0.6)  # in steps: values under this say nothing about the neighbours' sizes


def index_prices(bit_price: float, discounts: tuple[float, float]) -> np.ndarray:
    """What an index costs, in squared steps, by its neighbours' sizes and its quantiser: a Laplace model.

    `discounts` are, for each quantiser, the bits taken off the price of a nonzero index among small neighbours.
    """
    contexts = np.arange(_CONTEXTS)[:, None, None]
    scale = 0.26 + 1.85 * (contexts / 16) ** 2
    lower_ends = np.maximum(2 * np.arange(_RATED + 1) - 1.0 - np.arange(2)[:, None], 0.5)
    lower_ends[:, 0] = 0
    bits: np.ndarray = -np.log2(-np.diff(np.exp(-lower_ends / scale)))
    bits[..., 1:] += 1 - np.array(discounts)[:, None] * np.exp(-contexts / 12)  # one bit is the sign
    return (bit_price * bits).astype(np.float32)


@inner
def _ends_diagonal(start: int, count: int, length: int) -> bool:
    """Whether a patch with `length` coefficients may stop after `count` of them."""
    if count == 0 or count == length:
        return True
    return bool(SCAN[start + count, DIAGONAL] != SCAN[start + count - 1, DIAGONAL])


@inner
def _candidate(size: float, odd: int, parity: int) -> int:
    """Of the two indices whose levels lie either side of a size, the one with this parity."""
    below = int((size + odd) * 0.5)
    return below + ((below + parity) & 1)


@inner
def _cost(size: float, odd: int, parity: int, prices: np.ndarray) -> float:
    """The candidate's squared error and its price, less the squared error of a zero."""
    index = _candidate(size, odd, parity)
    level, rated = max(2 * index - odd, 0), min(index, _RATED - 1)
    price = prices[odd, rated] + (index - rated) * (prices[odd, _RATED - 1] - prices[odd, _RATED - 2])
    return level * (level - 2.0 * size) + price


@inner
def _enter(state: int, paths: tuple[float, ...], branches: tuple[float, ...], winners: int) -> tuple[float, int]:
    one, other = _WAYS_IN[state, 0], _WAYS_IN[state, 1]
    first, second = paths[one >> 1] + branches[one & 3], paths[other >> 1] + branches[other & 3]
    return min(first, second), winners + ((1 if second < first else 0) << state)


@subroutine
def quantise(values: np.ndarray, start: int, levels: np.ndarray, workspace: tuple[np.ndarray, ...]) -> int:
    """Write the multiples of the step that stand for `values`, up to the end of a diagonal, and give their count.

    `values` are in steps, in the order of the scan that begins at `start`. `workspace` is the indices' prices, room
    for the sizes around each coefficient, and room to note which way won into each state.
    """
    prices, sizes, trail = workspace
    length = len(values)
    while length and abs(values[length - 1]) < WORTH_CODING:
        length -= 1
    while not _ends_diagonal(start, length, len(values)):
        length += 1
    for index in range(length):
        y, x = widen(SCAN[start + index, ROW]), widen(SCAN[start + index, COLUMN])
        sizes[y + 2, x + 2] = max(abs(values[index]) - _NOISE, np.float32(0))

    paths = (0.0, 1e30, 1e30, 1e30, 1e30, 1e30, 1e30, 1e30)
    least, count, state = 0.0, 0, 0
    for index in range(length):
        y, x = widen(SCAN[start + index, ROW]), widen(SCAN[start + index, COLUMN])
        near = sizes[y + 1, x + 2] + sizes[y + 3, x + 2] + (sizes[y + 2, x + 1] + sizes[y + 2, x + 3])
        far = sizes[y, x + 2] + sizes[y + 4, x + 2] + (sizes[y + 2, x] + sizes[y + 2, x + 4])
        slant = sizes[y + 1, x + 1] + sizes[y + 1, x + 3] + (sizes[y + 3, x + 1] + sizes[y + 3, x + 3])
        price = prices[min(int(4 * np.sqrt(near + near + far + slant)), _CONTEXTS - 1)]
        size = abs(values[index])
        branches = (
            _cost(size, 0, 0, price),
            _cost(size, 0, 1, price),
            _cost(size, 1, 0, price),
            _cost(size, 1, 1, price),
        )
        # Tuples keep the paths in registers.
        path0, winners = _enter(0, paths, branches, 0)
        path1, winners = _enter(1, paths, branches, winners)
        path2, winners = _enter(2, paths, branches, winners)
        path3, winners = _enter(3, paths, branches, winners)
        path4, winners = _enter(4, paths, branches, winners)
        path5, winners = _enter(5, paths, branches, winners)
        path6, winners = _enter(6, paths, branches, winners)
        path7, winners = _enter(7, paths, branches, winners)
        paths, trail[index] = (path0, path1, path2, path3, path4, path5, path6, path7), winners
        if not _ends_diagonal(start, index + 1, length):
            continue
        lowest = min(min(min(path0, path1), min(path2, path3)), min(min(path4, path5), min(path6, path7)))
        if lowest < least:
            least, count, state = lowest, index + 1, 0
            for candidate in range(1, STATES):
                state = candidate if paths[candidate] == lowest else state

    for index in range(length):
        sizes[widen(SCAN[start + index, ROW]) + 2, widen(SCAN[start + index, COLUMN]) + 2] = 0
    for index in range(count - 1, -1, -1):
        way = _WAYS_IN[state, (trail[index] >> state) & 1]
        state = way >> 1
        level = max(2 * _candidate(abs(values[index]), state & 1, way & 1) - (state & 1), 0)
        levels[index] = -level if values[index] < 0 else level
    while count and levels[count - 1] == 0:
        count -= 1
    while not _ends_diagonal(start, count, len(values)):
        levels[count] = 0
        count += 1
    return count
