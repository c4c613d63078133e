"""A tile's stream: for each patch its shape and its coarseness, and then for each plane its blend, levels and mean."""

import numpy as np

from imgsvd.codec.compiled import inner, kernel
from imgsvd.codec.patch.coefficients import (
    BUSY,
    NOTED_BLEND,
    NOTED_COARSENESS,
    NOTED_MEAN,
    NOTED_SHAPE,
    NOTES,
    code_levels,
    forget_sizes,
    new_sizes,
)
from imgsvd.codec.patch.geometry import (
    BLEND,
    CELL,
    COARSENESS,
    COLUMNS,
    COUNT,
    LEFT,
    MEAN,
    MOST_BLEND,
    MOST_COARSENESS,
    TALL,
    TOP,
    WIDE,
    TileCode,
)
from imgsvd.codec.patch.lanes import activate
from imgsvd.codec.patch.network import (
    BLEND_CHOICE,
    COARSENESS_CHANGE,
    FILLED,
    MEAN_MISS,
    SHAPE,
    Network,
    code_decision,
    code_signed,
    grade,
    new_network,
    signed_grade,
)
from imgsvd.codec.patch.settings import Settings
from imgsvd.codec.rangecoder import Coder, has_run_out, read_stream, write_stream
from imgsvd.codec.tiles import Tile

Notes = tuple[np.ndarray, np.ndarray, np.ndarray]  # of this patch, the one above and the one to the left


def write_tile(code: TileCode, tile: Tile, settings: Settings) -> bytes:
    return write_stream(lambda coder: _traverse(coder, code, tile, settings), 4 * code.levels.size + code.patches.size)


def read_tile(stream: memoryview, tile: Tile, settings: Settings) -> TileCode:
    area = tile.height * tile.width
    code = TileCode(np.zeros((area // CELL**2, COLUMNS), np.int64), np.empty(settings.planes * area, np.int32))
    count = read_stream(lambda coder: _traverse(coder, code, tile, settings), stream)
    return TileCode(code.patches[:count], code.levels)


def _traverse(coder: Coder, code: TileCode, tile: Tile, settings: Settings) -> int:
    # A cell with no patch yet points to the last notes, which stay blank.
    owners = np.full((tile.height // CELL, tile.width // CELL), -1)
    notes = np.empty((len(code.patches) + 1, settings.planes, NOTES), np.int64)
    notes[-1] = 0
    return _code_tile(coder, new_network(), *code, owners, notes, new_sizes(settings.planes), settings.adaptive)


@kernel
def _code_tile(
    coder: Coder,
    network: Network,
    patches: np.ndarray,
    levels: np.ndarray,
    owners: np.ndarray,
    notes: np.ndarray,
    sizes: np.ndarray,
    adaptive: bool,
) -> int:
    """Code the patch that starts at each cell not yet covered, and give the number of patches."""
    number = used = 0
    for cell in range(owners.size):
        y, x = divmod(cell, owners.shape[1])
        if owners[y, x] >= 0 or has_run_out(coder):
            continue
        patch, own = patches[number], notes[number]
        above, left = _neighbours(owners, y, x, 0, 0)
        tall, wide = _code_shape(coder, network, (own, notes[above], notes[left]), patch, _room(owners, y, x))
        patch[TOP], patch[LEFT], patch[TALL], patch[WIDE] = CELL * y, CELL * x, tall, wide
        above, left = _neighbours(owners, y, x, 1 << tall >> 1, 1 << wide >> 1)
        around = (own, notes[above], notes[left])
        for plane in range(len(own)):
            for note in range(NOTES):
                own[plane, note] = 0
            own[plane, NOTED_SHAPE] = 4 * tall + wide
        if adaptive:
            _code_coarseness(coder, network, around, patch)
        for plane in range(len(own)):
            filled = _code_filled(coder, network, around, patch, plane)
            if plane and patch[COUNT]:
                _code_blend(coder, network, around, patch, plane, filled)
            if filled:
                count = code_levels(coder, network, around, sizes, plane, levels[used:], patch[COUNT + plane])
                patch[COUNT + plane] = count
                used += count
            _code_mean(coder, network, around, patch, plane)
        for plane in range(len(own)):
            forget_sizes(sizes[plane], 4 * tall + wide, patch[COUNT + plane])
        for row in range(y, y + (1 << tall)):
            for column in range(x, x + (1 << wide)):
                owners[row, column] = number
        number += 1
    return number


@inner
def _neighbours(owners: np.ndarray, y: int, x: int, down: int, across: int) -> tuple[int, int]:
    """The patches above and to the left, some cells along. At a tile's edge, each stands in for the other."""
    above = owners[y - 1, x + across] if y else -1
    left = owners[y + down if owners[y + down, x - 1] >= 0 else y, x - 1] if x else above
    return above if y else left, left


@inner
def _room(owners: np.ndarray, y: int, x: int) -> tuple[int, int]:
    """The greatest TALL and WIDE of a patch at this cell: it is aligned, inside the tile, and on free cells."""
    rows, columns = owners.shape
    free = 1
    while free < 8 and x + free < columns and owners[y, x + free] < 0:
        free += 1
    tallest = widest = 0
    while tallest < 3 and y & 1 << tallest == 0 and y + (2 << tallest) <= rows:
        tallest += 1
    while x & 1 << widest == 0 and 2 << widest <= free:
        widest += 1
    return tallest, widest


@inner
def _code_shape(
    coder: Coder, network: Network, notes: Notes, patch: np.ndarray, room: tuple[int, int]
) -> tuple[int, int]:
    above, left = notes[1][0], notes[2][0]
    tall = side = 0
    for axis in range(2):
        tall, side = side, 0
        features = (
            4 * room[0] + room[1],
            above[NOTED_SHAPE],
            left[NOTED_SHAPE],
            above[BUSY],
            left[BUSY],
            4 * axis + tall,
        )
        activate(network[1], network[0][SHAPE], features)
        while side < room[axis]:
            output = 16 * axis + 4 * room[axis] + side
            if not code_decision(coder, network, SHAPE, output, 1 if patch[TALL + axis] > side else 0):
                break
            side += 1
    return tall, side


@inner
def _code_coarseness(coder: Coder, network: Network, notes: Notes, patch: np.ndarray) -> None:
    own, above, left = notes[0][0], notes[1][0], notes[2][0]
    expected = above[NOTED_COARSENESS] + left[NOTED_COARSENESS] + 1 >> 1
    features = (
        own[NOTED_SHAPE],
        expected,
        16 + above[NOTED_COARSENESS] - left[NOTED_COARSENESS],
        above[NOTED_SHAPE],
        left[NOTED_SHAPE],
        above[BUSY],
        left[BUSY],
    )
    activate(network[1], network[0][COARSENESS_CHANGE], features)
    change = code_signed(coder, network, COARSENESS_CHANGE, 0, patch[COARSENESS] - expected)
    own[NOTED_COARSENESS] = patch[COARSENESS] = min(max(expected + change, 0), MOST_COARSENESS)


@inner
def _code_filled(coder: Coder, network: Network, notes: Notes, patch: np.ndarray, plane: int) -> int:
    own, above, left = notes
    features = (
        own[0, NOTED_SHAPE],
        plane,
        above[plane, BUSY],
        left[plane, BUSY],
        own[0, BUSY],
        own[max(plane - 1, 0), BUSY],
        above[0, BUSY] + left[0, BUSY] >> 1,
        own[0, NOTED_COARSENESS],
    )
    activate(network[1], network[0][FILLED], features)
    return code_decision(coder, network, FILLED, plane, 1 if patch[COUNT + plane] else 0)


@inner
def _code_blend(coder: Coder, network: Network, notes: Notes, patch: np.ndarray, plane: int, filled: int) -> None:
    own, above, left = notes
    features = (
        own[0, NOTED_SHAPE] + 16 * (plane - 1),
        signed_grade(2 * above[plane, NOTED_BLEND]),
        signed_grade(2 * left[plane, NOTED_BLEND]),
        signed_grade(2 * own[1, NOTED_BLEND]),
        own[0, BUSY],
        above[0, BUSY] + left[0, BUSY] >> 1,
        filled + 2 * min(own[1, BUSY], 15),
    )
    activate(network[1], network[0][BLEND_CHOICE], features)
    blend = code_signed(coder, network, BLEND_CHOICE, plane - 1, patch[BLEND + plane])
    own[plane, NOTED_BLEND] = patch[BLEND + plane] = min(max(blend, -MOST_BLEND), MOST_BLEND)


@inner
def _code_mean(coder: Coder, network: Network, notes: Notes, patch: np.ndarray, plane: int) -> None:
    own, above, left = notes
    first_miss = min(max(patch[MEAN], -2047), 2047) if plane else 0
    features = (
        own[0, NOTED_SHAPE],
        plane + (4 if patch[TOP] + patch[LEFT] == 0 else 0),
        own[plane, BUSY],
        above[plane, NOTED_MEAN],
        left[plane, NOTED_MEAN],
        above[plane, BUSY] + left[plane, BUSY] >> 1,
        own[max(plane - 1, 0), NOTED_MEAN],
        signed_grade(first_miss),
        signed_grade(own[plane, NOTED_BLEND] * first_miss >> 2),
        own[0, NOTED_COARSENESS],
    )
    activate(network[1], network[0][MEAN_MISS], features)
    patch[MEAN + plane] = code_signed(coder, network, MEAN_MISS, min(plane, 1), patch[MEAN + plane])
    own[plane, NOTED_MEAN] = grade(abs(patch[MEAN + plane]))
