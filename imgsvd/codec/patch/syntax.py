"""A tile's stream: for each patch its shape and its coarseness, then each plane's chroma from luma, levels and mean."""

import numpy as np

from imgsvd.codec.entropy.range_coder import Coder, has_run_out, read_stream, spent, write_stream
from imgsvd.codec.jit.kernels import inner, kernel
from imgsvd.codec.patch.coefficients import (
    ACTIVITY,
    CONTEXT_CHROMA_FROM_LUMA,
    CONTEXT_COARSENESS,
    CONTEXT_MEAN,
    CONTEXT_SHAPE,
    CONTEXT_SIZE,
    code_levels,
    forget_sizes,
    new_sizes,
)
from imgsvd.codec.patch.geometry import (
    CELL,
    CHROMA_FROM_LUMA,
    COARSENESS,
    COLUMNS,
    COUNT,
    LEFT,
    MEAN,
    MOST_CHROMA_FROM_LUMA,
    MOST_COARSENESS,
    TALL,
    TOP,
    WIDE,
    TileCode,
)
from imgsvd.codec.patch.network import (
    CHROMA_FROM_LUMA_WEIGHT,
    COARSENESS_CHANGE,
    CODED,
    MEAN_RESIDUAL,
    SHAPE,
    Network,
    activate,
    code_decision,
    code_signed,
    grade,
    new_network,
    signed_grade,
)
from imgsvd.codec.patch.settings import Settings
from imgsvd.codec.tiles import Tile

Contexts = tuple[np.ndarray, np.ndarray, np.ndarray]  # of this patch, the one above and the one to the left


def write_tile(code: TileCode, tile: Tile, settings: Settings) -> bytes:
    return write_stream(lambda coder: _traverse(coder, code, tile, settings), 4 * code.levels.size + code.patches.size)


def patch_bits(code: TileCode, tile: Tile, settings: Settings) -> np.ndarray:
    """How many bits each patch takes in the stream that `write_tile` gives."""
    ends = np.empty((len(code.patches), 2), np.int64)
    write_stream(lambda coder: _traverse(coder, code, tile, settings, ends), 4 * code.levels.size + code.patches.size)
    return np.diff(8 * ends[:, 0] - np.log2(ends[:, 1] / 2**32), prepend=0)


def read_tile(stream: memoryview, tile: Tile, settings: Settings) -> TileCode:
    area = tile.height * tile.width
    code = TileCode(np.zeros((area // CELL**2, COLUMNS), np.int64), np.empty(settings.planes * area, np.int32))
    count = read_stream(lambda coder: _traverse(coder, code, tile, settings), stream)
    return TileCode(code.patches[:count], code.levels)


def _traverse(coder: Coder, code: TileCode, tile: Tile, settings: Settings, ends: np.ndarray | None = None) -> int:
    # A cell with no patch yet points to the last contexts, which stay blank.
    owners = np.full((tile.height // CELL, tile.width // CELL), -1)
    contexts = np.empty((len(code.patches) + 1, settings.planes, CONTEXT_SIZE), np.int64)
    contexts[-1] = 0
    ends = np.empty((len(code.patches), 2), np.int64) if ends is None else ends
    sizes = new_sizes(settings.planes)
    return _code_tile(coder, new_network(), *code, owners, contexts, sizes, ends, settings.adaptive)


@kernel
def _code_tile(
    coder: Coder,
    network: Network,
    patches: np.ndarray,
    levels: np.ndarray,
    owners: np.ndarray,
    contexts: np.ndarray,
    sizes: np.ndarray,
    ends: np.ndarray,
    adaptive: bool,
) -> int:
    """Code the patch that starts at each cell not yet covered, note the coder's position after each, and count them."""
    number = used = 0
    for cell in range(owners.size):
        y, x = divmod(cell, owners.shape[1])
        if owners[y, x] >= 0 or has_run_out(coder):
            continue
        patch, own = patches[number], contexts[number]
        above, left = neighbours(owners, y, x, 0, 0)
        tall, wide = _code_shape(coder, network, (own, contexts[above], contexts[left]), patch, _room(owners, y, x))
        patch[TOP], patch[LEFT], patch[TALL], patch[WIDE] = CELL * y, CELL * x, tall, wide
        above, left = neighbours(owners, y, x, (1 << tall) >> 1, (1 << wide) >> 1)
        around = (own, contexts[above], contexts[left])
        for plane in range(len(own)):
            for field in range(CONTEXT_SIZE):
                own[plane, field] = 0
            own[plane, CONTEXT_SHAPE] = 4 * tall + wide
        if adaptive:
            _code_coarseness(coder, network, around, patch)
        for plane in range(len(own)):
            coded = code_coded_flag(coder, network, around, patch, plane)
            code_plane(coder, network, around, sizes, patch, plane, coded, levels[used:])
            used += patch[COUNT + plane]
        for plane in range(len(own)):
            forget_sizes(sizes[plane], 4 * tall + wide, patch[COUNT + plane])
        claim_cells(owners, patch, number)
        ends[number, 0], ends[number, 1] = spent(coder)
        number += 1
    return number


@inner
def code_plane(
    coder: Coder,
    network: Network,
    contexts: Contexts,
    sizes: np.ndarray,
    patch: np.ndarray,
    plane: int,
    coded: int,
    levels: np.ndarray,
) -> None:
    """Code what follows a plane's flag in one patch: its chroma from luma, its levels and its mean."""
    if plane and patch[COUNT]:
        _code_chroma_from_luma(coder, network, contexts, patch, plane, coded)
    if coded:
        patch[COUNT + plane] = code_levels(coder, network, contexts, sizes, plane, levels, patch[COUNT + plane])
    _code_mean(coder, network, contexts, patch, plane)


@inner
def claim_cells(cells: np.ndarray, patch: np.ndarray, value: float) -> None:
    """Set each cell that the patch covers."""
    y, x = patch[TOP] // CELL, patch[LEFT] // CELL
    for row in range(y, y + (1 << patch[TALL])):
        for column in range(x, x + (1 << patch[WIDE])):
            cells[row, column] = value


@inner
def neighbours(owners: np.ndarray, y: int, x: int, down: int, across: int) -> tuple[int, int]:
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
    while tallest < 3 and (y & (1 << tallest)) == 0 and y + (2 << tallest) <= rows:
        tallest += 1
    while (x & (1 << widest)) == 0 and (2 << widest) <= free:
        widest += 1
    return tallest, widest


@inner
def _code_shape(
    coder: Coder, network: Network, contexts: Contexts, patch: np.ndarray, room: tuple[int, int]
) -> tuple[int, int]:
    above, left = contexts[1][0], contexts[2][0]
    tall = side = 0
    for axis in range(2):
        tall, side = side, 0
        features = (
            4 * room[0] + room[1],
            above[CONTEXT_SHAPE],
            left[CONTEXT_SHAPE],
            above[ACTIVITY],
            left[ACTIVITY],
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
def _code_coarseness(coder: Coder, network: Network, contexts: Contexts, patch: np.ndarray) -> None:
    own, above, left = contexts[0][0], contexts[1][0], contexts[2][0]
    expected = (above[CONTEXT_COARSENESS] + left[CONTEXT_COARSENESS] + 1) >> 1
    features = (
        own[CONTEXT_SHAPE],
        expected,
        16 + above[CONTEXT_COARSENESS] - left[CONTEXT_COARSENESS],
        above[CONTEXT_SHAPE],
        left[CONTEXT_SHAPE],
        above[ACTIVITY],
        left[ACTIVITY],
    )
    activate(network[1], network[0][COARSENESS_CHANGE], features)
    change = code_signed(coder, network, COARSENESS_CHANGE, 0, patch[COARSENESS] - expected)
    own[CONTEXT_COARSENESS] = patch[COARSENESS] = min(max(expected + change, 0), MOST_COARSENESS)


@inner
def code_coded_flag(coder: Coder, network: Network, contexts: Contexts, patch: np.ndarray, plane: int) -> int:
    own, above, left = contexts
    features = (
        own[0, CONTEXT_SHAPE],
        plane,
        above[plane, ACTIVITY],
        left[plane, ACTIVITY],
        own[0, ACTIVITY],
        own[max(plane - 1, 0), ACTIVITY],
        (above[0, ACTIVITY] + left[0, ACTIVITY]) >> 1,
        own[0, CONTEXT_COARSENESS],
    )
    activate(network[1], network[0][CODED], features)
    return code_decision(coder, network, CODED, plane, 1 if patch[COUNT + plane] else 0)


@inner
def _code_chroma_from_luma(
    coder: Coder, network: Network, contexts: Contexts, patch: np.ndarray, plane: int, coded: int
) -> None:
    own, above, left = contexts
    features = (
        own[0, CONTEXT_SHAPE] + 16 * (plane - 1),
        signed_grade(2 * above[plane, CONTEXT_CHROMA_FROM_LUMA]),
        signed_grade(2 * left[plane, CONTEXT_CHROMA_FROM_LUMA]),
        signed_grade(2 * own[1, CONTEXT_CHROMA_FROM_LUMA]),
        own[0, ACTIVITY],
        (above[0, ACTIVITY] + left[0, ACTIVITY]) >> 1,
        coded + 2 * min(own[1, ACTIVITY], 15),
    )
    activate(network[1], network[0][CHROMA_FROM_LUMA_WEIGHT], features)
    weight = code_signed(coder, network, CHROMA_FROM_LUMA_WEIGHT, plane - 1, patch[CHROMA_FROM_LUMA + plane])
    own[plane, CONTEXT_CHROMA_FROM_LUMA] = patch[CHROMA_FROM_LUMA + plane] = min(
        max(weight, -MOST_CHROMA_FROM_LUMA), MOST_CHROMA_FROM_LUMA
    )


@inner
def _code_mean(coder: Coder, network: Network, contexts: Contexts, patch: np.ndarray, plane: int) -> None:
    own, above, left = contexts
    first_residual = min(max(patch[MEAN], -2047), 2047) if plane else 0
    features = (
        own[0, CONTEXT_SHAPE],
        plane + (4 if patch[TOP] + patch[LEFT] == 0 else 0),
        own[plane, ACTIVITY],
        above[plane, CONTEXT_MEAN],
        left[plane, CONTEXT_MEAN],
        (above[plane, ACTIVITY] + left[plane, ACTIVITY]) >> 1,
        own[max(plane - 1, 0), CONTEXT_MEAN],
        signed_grade(first_residual),
        signed_grade((own[plane, CONTEXT_CHROMA_FROM_LUMA] * first_residual) >> 2),
        own[0, CONTEXT_COARSENESS],
    )
    activate(network[1], network[0][MEAN_RESIDUAL], features)
    patch[MEAN + plane] = code_signed(coder, network, MEAN_RESIDUAL, min(plane, 1), patch[MEAN + plane])
    own[plane, CONTEXT_MEAN] = grade(abs(patch[MEAN + plane]))
