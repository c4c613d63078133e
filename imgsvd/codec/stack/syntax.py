"""The streams of a tile's components, one each, so that a lower rank reads only the first few.

The first component is coded as a gray tile of a picture is, and the others share its patches. Each of those is coded
like the last colour plane of a picture. In the first plane's place stands its guide, an earlier component that is busy
in the same places, and in the second's the component just before it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from imgsvd.codec.entropy.range_coder import Coder, has_run_out, read_stream, write_stream
from imgsvd.codec.jit.kernels import kernel, subroutine
from imgsvd.codec.patch import geometry
from imgsvd.codec.patch.coefficients import (
    CONTEXT_CHROMA_FROM_LUMA,
    CONTEXT_MEAN,
    CONTEXT_SHAPE,
    CONTEXT_SIZE,
    forget_sizes,
    new_sizes,
    recall_levels,
)
from imgsvd.codec.patch.geometry import CELL, CHROMA_FROM_LUMA, COLUMNS, LEFT, TALL, TOP, WIDE, TileCode
from imgsvd.codec.patch.network import Network, grade, new_network
from imgsvd.codec.patch.settings import Settings
from imgsvd.codec.patch.syntax import claim_cells, code_coded_flag, code_plane, neighbours, read_tile, write_tile
from imgsvd.codec.tiles import Tile

# What a component has in each patch: its number of levels, the multiple of its guide (in sixteenths) that predicts it,
# and its mean's residual.
COUNT, WEIGHT, MEAN = range(3)
_MOST_BYTES = 64  # for one number. A stream must fit at the first try, since coding it teaches the network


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
    traverse = _traversal(code, guides, tile)
    capacities = _MOST_BYTES * (code.fields[..., COUNT].sum(axis=1) + 2 * len(patches))
    for number in range(1, len(in_use)):
        streams.append(write_stream(partial(traverse, number), capacities[number]) if in_use[number] else b"")
    return streams


def read_components(streams: Sequence[memoryview], guides: np.ndarray, tile: Tile, settings: Settings) -> Components:
    """The components whose streams are given. The first stream is not empty."""
    first = read_tile(streams[0], tile, settings)
    code = new_components(first.patches, len(streams), tile)
    code.fields[0][:, [COUNT, MEAN]], code.levels[0] = first.patches[:, [geometry.COUNT, geometry.MEAN]], first.levels
    traverse = _traversal(code, guides, tile)
    for number in range(1, len(streams)):
        if len(streams[number]):
            read_stream(partial(traverse, number), streams[number])
    return code


def _traversal(code: Components, guides: np.ndarray, tile: Tile) -> Callable[[int, Coder], None]:
    """A function that codes any component but the first. Its network goes on learning from one to the next."""
    network, owners = new_network(), np.empty((tile.height // CELL, tile.width // CELL), np.int64)
    # A cell with no patch yet points to the last contexts, which stay blank.
    contexts = np.zeros((len(code.patches) + 1, 3, CONTEXT_SIZE), np.int64)
    scratch = owners, contexts, new_sizes(3), np.zeros(COLUMNS, np.int64)

    def traverse(number: int, coder: Coder) -> None:
        owners[:] = -1
        _code_component(coder, network, *code, scratch, number, int(guides[number]))

    return traverse


@kernel
def _code_component(
    coder: Coder,
    network: Network,
    patches: np.ndarray,
    fields: np.ndarray,
    levels: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    this: int,
    guide: int,
) -> None:
    owners, contexts, sizes, patch = scratch
    plane, before = min(this, 2), this - 1
    used = guide_used = before_used = 0
    for number in range(len(patches)):
        if has_run_out(coder):
            return
        for column in range(COLUMNS):
            patch[column] = patches[number, column]
        shape, context, own = 4 * patch[TALL] + patch[WIDE], contexts[number], fields[this, number]
        guide_used += _recall(patch, context, sizes, 0, fields[guide, number], levels[guide, guide_used:])
        if plane == 2:
            before_used += _recall(patch, context, sizes, 1, fields[before, number], levels[before, before_used:])
        for field in range(CONTEXT_SIZE):
            context[plane, field] = 0
        context[plane, CONTEXT_SHAPE] = shape
        columns = geometry.COUNT + plane, CHROMA_FROM_LUMA + plane, geometry.MEAN + plane
        patch[columns[COUNT]], patch[columns[WEIGHT]], patch[columns[MEAN]] = own[COUNT], own[WEIGHT], own[MEAN]

        y, x = patch[TOP] // CELL, patch[LEFT] // CELL
        above, left = neighbours(owners, y, x, (1 << patch[TALL]) >> 1, (1 << patch[WIDE]) >> 1)
        around = context, contexts[above], contexts[left]
        coded = code_coded_flag(coder, network, around, patch, plane)
        code_plane(coder, network, around, sizes, patch, plane, coded, levels[this, used:])

        own[COUNT], own[WEIGHT], own[MEAN] = patch[columns[COUNT]], patch[columns[WEIGHT]], patch[columns[MEAN]]
        used += own[COUNT]
        for seen in range(plane + 1):
            forget_sizes(sizes[seen], shape, patch[geometry.COUNT + seen])
        claim_cells(owners, patch, number)


@subroutine
def _recall(
    patch: np.ndarray, context: np.ndarray, sizes: np.ndarray, plane: int, fields: np.ndarray, levels: np.ndarray
) -> int:
    """Leave what coding an earlier component as this plane of the patch would have left, and give its count."""
    patch[geometry.COUNT + plane], patch[geometry.MEAN + plane] = fields[COUNT], fields[MEAN]
    own = context[plane]
    own[CONTEXT_SHAPE] = 4 * patch[TALL] + patch[WIDE]
    own[CONTEXT_CHROMA_FROM_LUMA], own[CONTEXT_MEAN] = fields[WEIGHT], grade(abs(fields[MEAN]))
    recall_levels(own, sizes[plane], levels[: fields[COUNT]])
    return int(fields[COUNT])
