"""The levels of one patch in one plane: the order of their symbols, and the features of each."""

import numpy as np

from imgsvd.codec.entropy.range_coder import Coder, code_raw
from imgsvd.codec.jit.kernels import inner, subroutine, widen
from imgsvd.codec.patch.geometry import BAND, BLOCK, COLUMN, DIAGONAL, ROW, SCAN, SCAN_START
from imgsvd.codec.patch.network import (
    MAGNITUDE,
    MORE,
    Network,
    activate,
    code_decision,
    code_number,
    grade,
    signed_grade,
)

STATES = 8  # of trellis-coded quantisation; they say which of two quantisers a level belongs to
# NEXT_STATE[state, index & 1] is Ungerboeck's 8-state code. Odd states use the odd quantiser.
NEXT_STATE = np.array(
    [[(state >> 1) ^ (5 * (state & 1)) ^ (2 * parity) for parity in (0, 1)] for state in range(STATES)]
)


# The context that a patch leaves, in each plane, for the patches after it: the mean magnitude in each of 64 bands,
# its last diagonal and its activity. The rest is for syntax.py.
BANDS = 64
LAST_DIAGONAL, ACTIVITY, CONTEXT_SHAPE, CONTEXT_COARSENESS, CONTEXT_CHROMA_FROM_LUMA, CONTEXT_MEAN = range(
    BANDS, BANDS + 6
)
CONTEXT_SIZE = BANDS + 6

_MARGIN = 2
_STRIDE = BLOCK + 2 * _MARGIN
_LARGEST = 255  # features see no magnitude beyond this


def new_sizes(planes: int) -> np.ndarray:
    """Room for the current patch's magnitudes, as a flattened square with a margin of zeros."""
    return np.zeros((planes, _STRIDE * _STRIDE), np.int64)


@inner
def _corner(place: int) -> int:
    """The index, in the flattened square, of the spot two rows above a coefficient and two columns before it."""
    return widen(SCAN[place, ROW]) * _STRIDE + widen(SCAN[place, COLUMN])


_UP2, _UP, _HERE, _DOWN = (row * _STRIDE + _MARGIN for row in range(4))


@subroutine
def code_levels(
    coder: Coder,
    network: Network,
    contexts: tuple[np.ndarray, np.ndarray, np.ndarray],
    sizes: np.ndarray,
    plane: int,
    levels: np.ndarray,
    count: int,
) -> int:
    """Code the first `count` levels, which end with a diagonal that is not all zero, and give that count.

    `contexts` are those of this patch, of the one above and of the one to the left.
    """
    embeddings, hidden = network[0], network[1]
    own, above, left = contexts[0][plane], contexts[1][plane], contexts[2][plane]
    seen, first, second = sizes[plane], sizes[0], sizes[max(plane - 1, 0)]
    colour, shape = min(plane, 1), own[CONTEXT_SHAPE]
    start, stop = SCAN_START[shape], SCAN_START[shape + 1]
    place, state = start, 0
    total = recent = on_diagonal = on_previous = empty_diagonals = diagonal = 0
    while place < stop:
        at, band, diagonal = _corner(place), widen(SCAN[place, BAND]), widen(SCAN[place, DIAGONAL])
        near = 2 * (seen[at + _UP] + seen[at + _HERE - 1]) + seen[at + _UP - 1] + seen[at + _UP + 1]
        wide = seen[at + _UP2 - 1] + seen[at + _UP - 2] + seen[at + _UP2 + 1] + seen[at + _DOWN - 2]
        features = (
            5 * min(widen(SCAN[place, ROW]), 4) + min(widen(SCAN[place, COLUMN]), 4),
            diagonal >> 2,
            shape + 16 * (plane >> 1),
            min(empty_diagonals, 7) + 8 * min(on_diagonal, 1) + 16 * min(total, 1),
            grade(near + seen[at + _DOWN - 1]),
            grade(seen[at + _UP2] + seen[at + _HERE - 2]),
            grade(wide),
            grade(recent >> 4),
            grade(above[band]),
            grade(left[band]),
            grade(_colocated(first, at)) if plane else 0,
            grade(_colocated(second, at)) if plane == 2 else 0,
        )
        activate(hidden, embeddings[MAGNITUDE + colour], features)
        level = widen(levels[place - start])
        index = code_number(coder, network, MAGNITUDE + colour, state & 1, (abs(level) + 1) >> 1)
        magnitude = max(2 * index - (state & 1), 0)
        levels[place - start] = magnitude * (1 - 2 * code_raw(coder, min(index, 1), 1 if level < 0 else 0))
        size = min(magnitude, _LARGEST)
        seen[at + _HERE] = size
        own[band] += size
        total += size
        on_diagonal += size
        recent += 16 * size - ((recent + 15) >> 4)
        state = NEXT_STATE[state, index & 1]
        place += 1
        if place < stop and SCAN[place, DIAGONAL] != diagonal:
            if on_diagonal:
                more_features = (
                    shape + 16 * (plane >> 1),
                    diagonal >> 2,
                    grade(on_diagonal),
                    grade(on_previous),
                    state + 8 * min(empty_diagonals, 3),
                    grade(total),
                    grade(recent >> 4),
                    signed_grade(above[LAST_DIAGONAL] - diagonal),
                    signed_grade(left[LAST_DIAGONAL] - diagonal),
                    signed_grade(contexts[0][0, LAST_DIAGONAL] - diagonal) if plane else 0,
                    signed_grade(contexts[0][1, LAST_DIAGONAL] - diagonal) if plane == 2 else 0,
                    contexts[0][0, ACTIVITY] if plane else 0,
                )
                activate(hidden, embeddings[MORE + colour], more_features)
                if not code_decision(coder, network, MORE + colour, 0, 1 if place - start < count else 0):
                    break
            empty_diagonals = 0 if on_diagonal else empty_diagonals + 1
            on_previous, on_diagonal = on_diagonal, 0

    cells = (shape >> 2) + (shape & 3)  # as a power of two
    for band in range(BANDS):
        own[band] = (8 * own[band]) >> cells
    own[LAST_DIAGONAL], own[ACTIVITY] = diagonal, _activity(total, shape)
    return place - start


@inner
def _activity(total: int, shape: int) -> int:
    """A grade for the mean magnitude in a patch, from their sum."""
    return grade(((8 * total - 1) >> ((shape >> 2) + (shape & 3))) + 1)


@inner
def _colocated(seen: np.ndarray, at: int) -> int:
    """The magnitudes at and around a coefficient, in a plane that is already coded."""
    return 2 * seen[at + _HERE] + seen[at + _UP] + seen[at + _DOWN] + seen[at + _HERE - 1] + seen[at + _HERE + 1]


@inner
def recall_levels(own: np.ndarray, seen: np.ndarray, levels: np.ndarray) -> None:
    """Set the magnitudes, the last diagonal and the activity as coding these levels would."""
    start, total = SCAN_START[own[CONTEXT_SHAPE]], 0
    for index in range(len(levels)):
        size = min(abs(widen(levels[index])), _LARGEST)
        seen[_corner(start + index) + _HERE] = size
        total += size
    own[LAST_DIAGONAL] = SCAN[start + len(levels) - 1, DIAGONAL] if len(levels) else 0
    own[ACTIVITY] = _activity(total, own[CONTEXT_SHAPE])


@inner
def forget_sizes(seen: np.ndarray, shape: int, count: int) -> None:
    for place in range(SCAN_START[shape], SCAN_START[shape] + count):
        seen[_corner(place) + _HERE] = 0
