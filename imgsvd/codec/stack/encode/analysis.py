"""From a tile of the frames to its components, their shared partition into patches, and their levels."""

import numpy as np

from imgsvd.codec.jit.kernels import kernel
from imgsvd.codec.patch.encode.analysis import Quantiser, Scratch, analyse_patch, new_quantiser, new_scratch
from imgsvd.codec.patch.encode.partition import choose_patches
from imgsvd.codec.patch.geometry import BLOCK, CELL
from imgsvd.codec.patch.lapping import lap_patches
from imgsvd.codec.patch.settings import Settings
from imgsvd.codec.patch.synthesis import new_edges
from imgsvd.codec.stack.layout import batches
from imgsvd.codec.stack.syntax import COUNT, MEAN, WEIGHT, Components, new_components
from imgsvd.codec.tiles import Tile, all_tiles
from imgsvd.linalg.stack import areas, centred_rows

_BUSIEST = 6  # the partition of each block is chosen on this many of its components
_LEAST_DETAIL = 0.1  # of the busiest plane's. A quieter plane would only add its overhead, and so favour large patches
_FAINT = 0.02  # what a cell counts for if it is too smooth for its differences to take bits


def project(frames: np.ndarray, tile: Tile, means: np.ndarray, unit: float, projector: np.ndarray) -> np.ndarray:
    """The components in a tile of a group's frames, with the edges repeated where the tile is padded."""
    inside = frames[:, *tile.area]
    _, height, width, _ = inside.shape
    planes = np.empty((len(projector), tile.height, tile.width), np.float32)
    for area in areas(inside):
        rows = centred_rows(inside[:, *area], means, unit)
        planes[:, *area] = np.dot(projector, rows).reshape(planes[:, *area].shape)
    planes[:, :height, width:] = planes[:, :height, width - 1 : width]
    planes[:, height:] = planes[:, height - 1 : height]
    return planes


def analyse(planes: np.ndarray, patches: np.ndarray, guides: np.ndarray, tile: Tile, settings: Settings) -> Components:
    """Quantise components that are lapped across the borders of blocks. They are overwritten."""
    for batch in batches(planes):
        lap_patches(batch, settings.lapping, patches)
    code = new_components(patches, len(planes), tile)
    _analyse(planes, *code, guides, new_edges(len(planes)), new_quantiser(settings), new_scratch())
    return code


@kernel
def _analyse(
    planes: np.ndarray,
    patches: np.ndarray,
    fields: np.ndarray,
    levels: np.ndarray,
    guides: np.ndarray,
    edges: np.ndarray,
    quantiser: Quantiser,
    scratch: Scratch,
) -> None:
    for this in range(len(planes)):
        guide, used, guide_used = guides[this], 0, 0
        for number in range(len(patches)):
            own = fields[this, number]
            guides_levels = levels[guide, guide_used : guide_used + fields[guide, number, COUNT]]
            own[COUNT], own[WEIGHT], own[MEAN] = analyse_patch(
                planes[this], 0, patches[number], levels[this, used:], guides_levels, edges[this], quantiser, scratch
            )
            used, guide_used = used + own[COUNT], guide_used + len(guides_levels)


def choose_partition(planes: np.ndarray, settings: Settings) -> np.ndarray:
    """The table of patches for K×H×W components that are lapped across blocks."""
    count, height, width = planes.shape
    if count > 1:
        detail = np.concatenate([_detail(batch) for batch in batches(planes)])
        busiest = np.argsort(-detail, axis=0, kind="stable")[:_BUSIEST]
        totals = np.take_along_axis(detail, busiest, axis=0).sum(axis=(1, 2))
        busiest = busiest[: max(np.count_nonzero(totals > _LEAST_DETAIL * totals[0]), 1)]
        leaders = np.empty((len(busiest), height, width), np.float32)
        for block in all_tiles(height, width, BLOCK):
            leaders[:, *block.area] = planes[busiest[:, block.top // BLOCK, block.left // BLOCK], *block.area]
        planes = leaders
    return choose_patches(planes, np.zeros((height // CELL, width // CELL), np.float32), settings)


def _detail(planes: np.ndarray) -> np.ndarray:
    """A rough count of each plane's bits in each block, from its differences two pixels apart."""
    count, height, width = planes.shape
    differences = np.zeros_like(planes)
    np.subtract(planes[:, 2:, 2:], planes[:, :-2, :-2], out=differences[:, 2:, 2:])
    rows = differences.reshape(-1, CELL, width)
    energies = np.einsum("cyx,cyx->cx", rows, rows).reshape(-1, CELL) @ np.full(CELL, 1 / CELL**2, np.float32)
    cells = (np.log2(np.maximum(energies, 1)) + _FAINT * np.minimum(energies, 1)).reshape(count, height // CELL, -1)
    for axis in (1, 2):
        cells = np.add.reduceat(cells, np.arange(0, cells.shape[axis], BLOCK // CELL), axis=axis)
    return np.asarray(cells)
