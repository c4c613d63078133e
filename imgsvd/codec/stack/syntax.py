"""The streams of a tile's components, one each, so that a lower rank reads only the first few.

The first component is coded as a gray tile of a picture is, and the others share its patches. Each of those is coded
like a picture's third plane, with other company: in the first plane's place stands a running mean of the magnitudes in
the components before it, and in the second's its guide, one earlier component that is busy in the same places.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from imgsvd.codec.entropy.range_coder import Coder, has_run_out, read_stream, write_stream
from imgsvd.codec.jit.kernels import inner, kernel, subroutine, widen
from imgsvd.codec.patch import geometry
from imgsvd.codec.patch.coefficients import (
    ACTIVITY,
    CONTEXT_SHAPE,
    CONTEXT_SIZE,
    LARGEST_SIZE,
    LAST_DIAGONAL,
    activity,
    code_levels,
    forget_sizes,
    new_sizes,
    size_index,
)
from imgsvd.codec.patch.geometry import (
    CELL,
    COLUMN,
    DIAGONAL,
    LEFT,
    MOST_CHROMA_FROM_LUMA,
    ROW,
    SCAN,
    SCAN_START,
    TALL,
    TOP,
    WIDE,
    TileCode,
)
from imgsvd.codec.patch.lanes import activate
from imgsvd.codec.patch.network import (
    CHROMA_FROM_LUMA_WEIGHT,
    CODED,
    MEAN_RESIDUAL,
    Network,
    code_decision,
    code_signed,
    grade,
    new_network,
    signed_grade,
)
from imgsvd.codec.patch.settings import Settings
from imgsvd.codec.patch.syntax import claim_cells, neighbours, read_tile, write_tile
from imgsvd.codec.tiles import Tile

# What a component has in each patch: its number of levels, the multiple of its guide (in sixteenths) that predicts it,
# and its mean's residual.
COUNT, WEIGHT, MEAN = range(3)
_MEMORY, _GUIDE, _OWN = range(3)  # the planes, as `code_levels` sees them
_MOST_BYTES = 64  # for one number. A stream must fit at the first try, since coding it moves the history on
_MEMORY_UNIT = 64
_SLOWEST_FORGETTING = 4  # a new component has at least 2 to the minus this of a say in the running mean


class Components(NamedTuple):
    """All that a tile's streams hold."""

    patches: np.ndarray  # their places and shapes, as in a picture's table
    fields: np.ndarray  # int64: components × patches × 3
    levels: np.ndarray  # int32: for each component, the levels of its patches end to end, in a row as long as the tile

    def in_use(self) -> np.ndarray:
        """Whether each component has anything in this tile."""
        return np.asarray(self.fields.any(axis=(1, 2)))


def new_components(patches: np.ndarray, count: int, tile: Tile) -> Components:
    fields = np.zeros((count, len(patches), 3), np.int64)
    return Components(patches, fields, np.empty((count, tile.height * tile.width), np.int32))


def write_components(code: Components, guides: np.ndarray, tile: Tile, settings: Settings) -> list[bytes]:
    """A stream for each component. It is empty for one that has nothing in this tile."""
    in_use = code.in_use()
    if not in_use.any():
        return [b""] * len(in_use)
    patches = code.patches.copy()
    patches[:, [geometry.COUNT, geometry.MEAN]] = code.fields[0][:, [COUNT, MEAN]]
    streams = [write_tile(TileCode(patches, code.levels[0]), tile, settings)]
    history = _History(code, guides, tile)
    for number in range(1, len(in_use)):
        capacity = _MOST_BYTES * (int(code.fields[number, :, COUNT].sum()) + 2 * len(patches))
        streams.append(write_stream(partial(history.code, number), capacity) if in_use[number] else b"")
    return streams


def read_components(streams: Sequence[memoryview], guides: np.ndarray, tile: Tile, settings: Settings) -> Components:
    """The components whose streams are given. The first stream is not empty."""
    first = read_tile(streams[0], tile, settings)
    code = new_components(first.patches, len(streams), tile)
    code.fields[0][:, [COUNT, MEAN]], code.levels[0] = first.patches[:, [geometry.COUNT, geometry.MEAN]], first.levels
    history = _History(code, guides, tile)
    for number in range(1, len(streams)):
        if len(streams[number]):
            read_stream(partial(history.code, number), streams[number])
    return code


class _History:
    """What the components so far teach about the next. Only those that have a stream take part."""

    def __init__(self, code: Components, guides: np.ndarray, tile: Tile) -> None:
        self._code, self._guides = code, guides
        self._seen = [0]
        if len(code.fields) == 1:
            return
        count = len(code.patches)
        self._network = new_network("imgsvd.codec.stack")
        self._memory = np.zeros((tile.height, tile.width), np.int32)  # a patch's coefficients lie on its own samples
        # The last row of these two stands for a neighbour that does not exist.
        self._activities = np.zeros((len(code.fields), count + 1), np.int64)
        self._scratch = np.zeros((count + 1, 3, CONTEXT_SIZE), np.int64), new_sizes(3)
        self._around = np.empty((count, 2), np.int64)
        _find_neighbours(self._around, code.patches, np.full((tile.height // CELL, tile.width // CELL), -1))

    def code(self, number: int, coder: Coder) -> None:
        company = number, int(self._guides[number]), self._seen[-1], len(self._seen)
        forgetting = min((len(self._seen) - 1).bit_length(), _SLOWEST_FORGETTING)
        state = self._memory, self._activities, self._around
        _code_component(coder, self._network, *self._code, state, self._scratch, company, forgetting)
        self._seen.append(number)


@kernel
def _find_neighbours(around: np.ndarray, patches: np.ndarray, owners: np.ndarray) -> None:
    for number in range(len(patches)):
        patch = patches[number]
        middle = (1 << patch[TALL]) >> 1, (1 << patch[WIDE]) >> 1
        around[number, 0], around[number, 1] = neighbours(owners, patch[TOP] // CELL, patch[LEFT] // CELL, *middle)
        claim_cells(owners, patch, number)


@kernel
def _code_component(
    coder: Coder,
    network: Network,
    patches: np.ndarray,
    fields: np.ndarray,
    levels: np.ndarray,
    state: tuple[np.ndarray, np.ndarray, np.ndarray],
    scratch: tuple[np.ndarray, np.ndarray],
    company: tuple[int, int, int, int],
    forgetting: int,
) -> None:
    """`company` is this component's number, its guide's, that of the one coded last, and how many have been coded."""
    memory, activities, around = state
    contexts, sizes = scratch
    this, guide, last, coded_so_far = company
    _remember(memory, activities[last], patches, fields[last], levels[last], forgetting)
    age, used, guide_used = grade(coded_so_far), 0, 0
    for number in range(len(patches)):
        if has_run_out(coder):
            return
        patch, own, guides = patches[number], fields[this, number], fields[guide, number]
        above, left, shape = around[number, 0], around[number, 1], 4 * patch[TALL] + patch[WIDE]
        context = contexts[number]
        for field in range(CONTEXT_SIZE):
            context[_OWN, field] = 0
        beside = contexts[above, _OWN, ACTIVITY], contexts[left, _OWN, ACTIVITY]
        nearby = (beside[0] + beside[1]) >> 1

        coded_features = (
            shape,
            age,
            beside[0],
            beside[1],
            activities[0, number],
            activities[last, number],
            (activities[last, above] + activities[last, left]) >> 1,
            activities[guide, number],
            (activities[guide, above] + activities[guide, left]) >> 1,
        )
        activate(network[1], network[0][CODED], coded_features)
        coded = code_decision(coder, network, CODED, 0, 1 if own[COUNT] else 0)

        if guides[COUNT]:
            weight_features = (
                shape + 16 * coded,
                age,
                signed_grade(2 * fields[this, above, WEIGHT] if number else 0),
                signed_grade(2 * fields[this, left, WEIGHT] if number else 0),
                activities[guide, number],
                activities[last, number],
                nearby,
            )
            activate(network[1], network[0][CHROMA_FROM_LUMA_WEIGHT], weight_features)
            weight = code_signed(coder, network, CHROMA_FROM_LUMA_WEIGHT, 0, own[WEIGHT])
            own[WEIGHT] = min(max(weight, -MOST_CHROMA_FROM_LUMA), MOST_CHROMA_FROM_LUMA)

        if coded:
            context[_OWN, CONTEXT_SHAPE], context[_MEMORY, ACTIVITY] = shape, activities[last, number]
            context[_MEMORY, LAST_DIAGONAL] = _last_diagonal(shape, fields[last, number, COUNT])
            context[_GUIDE, LAST_DIAGONAL] = _last_diagonal(shape, guides[COUNT])
            _recall(sizes, memory, patch, levels[guide, guide_used : guide_used + guides[COUNT]])
            all_contexts = context, contexts[above], contexts[left]
            own[COUNT] = code_levels(coder, network, all_contexts, sizes, _OWN, levels[this, used:], own[COUNT])
            forget_sizes(sizes[_GUIDE], shape, guides[COUNT])
            forget_sizes(sizes[_OWN], shape, own[COUNT])
        used, guide_used = used + own[COUNT], guide_used + guides[COUNT]

        guides_mean = min(max(guides[MEAN], -2047), 2047)
        mean_features = (
            shape + (0 if number else 16),
            age,
            context[_OWN, ACTIVITY],
            grade(abs(fields[this, above, MEAN])) if number else 0,
            grade(abs(fields[this, left, MEAN])) if number else 0,
            nearby,
            grade(abs(fields[last, number, MEAN])),
            signed_grade(guides_mean),
            signed_grade((own[WEIGHT] * guides_mean) >> 2),
        )
        activate(network[1], network[0][MEAN_RESIDUAL], mean_features)
        own[MEAN] = code_signed(coder, network, MEAN_RESIDUAL, 0, own[MEAN])


@inner
def _last_diagonal(shape: int, count: int) -> int:
    return widen(SCAN[SCAN_START[shape] + count - 1, DIAGONAL]) if count else 0


@subroutine
def _remember(
    memory: np.ndarray,
    activities: np.ndarray,
    patches: np.ndarray,
    fields: np.ndarray,
    levels: np.ndarray,
    forgetting: int,
) -> None:
    """Take a component's magnitudes into the running mean, and note its activity in each patch."""
    for y in range(len(memory)):
        row = memory[y]
        for x in range(len(row)):
            row[x] += (-row[x]) >> forgetting
    used = 0
    for number in range(len(patches)):
        patch, total = patches[number], 0
        shape, own = 4 * patch[TALL] + patch[WIDE], memory[patch[TOP] :, patch[LEFT] :]
        scan = SCAN[SCAN_START[shape] :]
        for index in range(fields[number, COUNT]):
            size = min(abs(widen(levels[used + index])), LARGEST_SIZE)
            own[scan[index, ROW], scan[index, COLUMN]] += (_MEMORY_UNIT * size) >> forgetting
            total += size
        used += fields[number, COUNT]
        activities[number] = activity(total, shape)


@subroutine
def _recall(sizes: np.ndarray, memory: np.ndarray, patch: np.ndarray, guides_levels: np.ndarray) -> None:
    """Lay out the running mean, in quarters, and the guide's magnitudes as the two planes before a patch's own."""
    height, width = CELL << patch[TALL], CELL << patch[WIDE]
    for y in range(height + 1):
        out = sizes[_MEMORY, size_index(y, 0) : size_index(y, width + 1)]
        for x in range(len(out)):
            out[x] = 0
        if y < height:
            row = memory[patch[TOP] + y, patch[LEFT] : patch[LEFT] + width]
            for x in range(len(row)):
                out[x] = (row[x] + _MEMORY_UNIT // 8) >> 4
    scan = SCAN[SCAN_START[4 * patch[TALL] + patch[WIDE]] :]
    for index in range(len(guides_levels)):
        at = size_index(widen(scan[index, ROW]), widen(scan[index, COLUMN]))
        sizes[_GUIDE, at] = min(abs(widen(guides_levels[index])), LARGEST_SIZE)
