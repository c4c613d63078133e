"""From a tile of the frames to its components' levels."""

import numpy as np

from imgsvd.codec.jit.kernels import kernel
from imgsvd.codec.patch.encode.analysis import Quantiser, Scratch, analyse_patch, new_quantiser, new_scratch
from imgsvd.codec.patch.lapping import lap_patches
from imgsvd.codec.patch.settings import Settings
from imgsvd.codec.patch.synthesis import new_edges
from imgsvd.codec.stack.matrix import centred_rows, strips
from imgsvd.codec.stack.syntax import COUNT, MEAN, WEIGHT, Components, new_components
from imgsvd.codec.stack.synthesis import COSINE_BASES, batches
from imgsvd.codec.tiles import Tile


def project(frames: np.ndarray, tile: Tile, means: np.ndarray, unit: float, projector: np.ndarray) -> np.ndarray:
    """The components in a tile of a group's frames, with the edges repeated where the tile is padded."""
    inside = frames[:, *tile.area]
    _, height, width, _ = inside.shape
    planes = np.empty((len(projector), tile.height, tile.width), np.float32)
    for strip in strips(inside):
        rows = centred_rows(inside[:, *strip.area], means, unit)
        planes[:, *strip.area] = np.dot(projector, rows).reshape(-1, strip.height, strip.width)
    planes[:, :height, width:] = planes[:, :height, width - 1 : width]
    planes[:, height:] = planes[:, height - 1 : height]
    return planes


def analyse(planes: np.ndarray, patches: np.ndarray, guides: np.ndarray, tile: Tile, settings: Settings) -> Components:
    """Quantise components that are lapped across the borders of blocks. They are overwritten."""
    for batch in batches(planes):
        lap_patches(batch, settings.lapping, patches)
    code = new_components(patches, len(planes), tile)
    _analyse(planes, *code, guides, new_edges(len(planes)), new_quantiser(settings, COSINE_BASES), new_scratch())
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
