"""Trellis-coded quantisation (Marcellin and Fischer, 1990).

Two quantisers take turns: one has the even multiples of the step, the other the odd ones and zero. The parities
of the indices so far decide whose turn it is, so the encoder can search for the path that costs least, and comes
nearly as close as a quantiser with both sets would, for the bits of one.
"""

import numpy as np

from imgsvd.codec.compiled import inner
from imgsvd.codec.patch.geometry import BLOCK, SCAN

STATES = 8
# NEXT_STATE[state, index & 1]: Ungerboeck's 8-state code. Odd states use the odd quantiser.
NEXT_STATE = np.array([[state >> 1 ^ 5 * (state & 1) ^ 2 * parity for parity in (0, 1)] for state in range(STATES)])
# The two ways into each state, each as 2 × the state before + the parity.
_WAYS_IN = np.array([np.flatnonzero(NEXT_STATE == state) for state in range(STATES)])

_CONTEXTS = 64
_RATED = 4  # indices with their own rate; each further one costs as much more as the last did

Workspace = tuple[np.ndarray, np.ndarray, np.ndarray]
K = dict(lam=0.42, a=0.22, b=1.0, dz=0.25, floor=0.6, thr=1.3)


def rate_table() -> np.ndarray:
    """What an index costs, in squared steps, by its neighbours' mean size and its quantiser: a Laplace model."""
    scale = K["a"] + K["b"] * (np.arange(_CONTEXTS) / 16) ** 2
    lower_ends = np.maximum(2 * np.arange(_RATED + 1) - 1.0 - np.arange(2)[:, None], 0.5) + K["dz"]
    lower_ends[:, 0] = 0
    tails = np.exp(-lower_ends / scale[:, None, None])
    bits = -np.log2(-np.diff(tails)) + (np.arange(_RATED) > 0)
    table = K["lam"] * bits
    table[-1, 0, 0] = table[-1, 0, 0]
    return table.astype(np.float32)


def new_workspace() -> Workspace:
    """The sizes around each coefficient, the paths' costs, and each step's candidates and winners."""
    return np.zeros((BLOCK + 4, BLOCK + 4), np.float32), np.zeros((3, STATES)), np.zeros((BLOCK * BLOCK, 5), np.int32)


@inner
def _cost(size: float, index: int, odd: int, rates: np.ndarray) -> float:
    miss = size - max(2 * index - odd, 0)
    rated = min(index, _RATED - 1)
    return miss * miss + rates[odd, rated] + (index - rated) * (rates[odd, _RATED - 1] - rates[odd, _RATED - 2])


@inner
def quantise_patch(
    values: np.ndarray, levels: np.ndarray, start: int, stop: int, rates: np.ndarray, workspace: Workspace, threshold: float
) -> None:
    """Fill `levels`, which is zero, with the multiples of the step that stand for `values`, which is in steps."""
    sizes, costs, trail = workspace
    while stop > start and abs(values[SCAN[stop - 1, 0], SCAN[stop - 1, 1]]) < threshold:
        stop -= 1
    if stop == start:
        return
    height, width = levels.shape
    for row in range(height + 4):
        for column in range(width + 4):
            sizes[row, column] = 0
    for place in range(start, stop):
        row, column = SCAN[place, 0], SCAN[place, 1]
        sizes[row + 2, column + 2] = max(abs(values[row, column]) - 0.6, 0)

    for state in range(STATES):
        costs[0, state] = 1e30 if state else 0
    best, best_stop, best_state = 0.0, start, 0  # costs are counted against leaving everything zero
    for place in range(start, stop):
        row, column = SCAN[place, 0] + 2, SCAN[place, 1] + 2
        size = abs(values[row - 2, column - 2])
        near = sizes[row - 1, column] + sizes[row, column - 1] + sizes[row + 1, column] + sizes[row, column + 1]
        far = sizes[row - 2, column] + sizes[row, column - 2] + sizes[row + 2, column] + sizes[row, column + 2]
        far += sizes[row - 1, column - 1] + sizes[row - 1, column + 1]
        far += sizes[row + 1, column - 1] + sizes[row + 1, column + 1]
        context = rates[min(int(4 * np.sqrt(2 * near + far)), _CONTEXTS - 1)]
        step = trail[place - start]
        for odd in range(2):
            below = int((size + odd) * 0.5)
            for index in (below, below + 1):
                costs[2, 2 * odd + (index & 1)] = _cost(size, index, odd, context) - size * size
                step[2 * odd + (index & 1)] = index
        winners = 0
        for state in range(STATES):
            one, other = _WAYS_IN[state, 0], _WAYS_IN[state, 1]
            first, second = costs[0, one >> 1] + costs[2, one & 3], costs[0, other >> 1] + costs[2, other & 3]
            costs[1, state] = min(first, second)
            winners |= (second < first) << state
        step[4] = winners
        for state in range(STATES):
            costs[0, state] = costs[1, state]
        if size > 0.9:
            for state in range(STATES):
                if costs[0, state] < best:
                    best, best_stop, best_state = costs[0, state], place + 1, state

    for place in range(best_stop - 1, start - 1, -1):
        way = _WAYS_IN[best_state, trail[place - start, 4] >> best_state & 1]
        best_state = way >> 1
        level = max(2 * trail[place - start, way & 3] - (best_state & 1), 0)
        row, column = SCAN[place, 0], SCAN[place, 1]
        levels[row, column] = -level if values[row, column] < 0 else level
