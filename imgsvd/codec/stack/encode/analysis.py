"""From a tile of the frames to its components' levels."""

import numpy as np

from imgsvd.codec.jit.kernels import kernel
from imgsvd.codec.patch.encode.analysis import subtract_luma
from imgsvd.codec.patch.encode.trellis import Workspace, new_workspace, quantise
from imgsvd.codec.patch.geometry import BLOCK, CELL, COLUMN, LEFT, ROW, SCAN, SCAN_START, TALL, TOP, WIDE
from imgsvd.codec.patch.lapping import lap_patches
from imgsvd.codec.patch.product import multiply
from imgsvd.codec.patch.settings import Settings
from imgsvd.codec.patch.synthesis import CHROMA_FROM_LUMA_UNIT, add_levels, clear, new_edges, note_edges, predict_mean
from imgsvd.codec.stack.matrix import centred_rows, strips
from imgsvd.codec.stack.syntax import COUNT, MEAN, WEIGHT, Components, new_components
from imgsvd.codec.stack.synthesis import COSINE_BASES, batches
from imgsvd.codec.tiles import Tile

_TRANSPOSED_BASES = COSINE_BASES.swapaxes(2, 3).copy()
_CORNER = 10  # the levels that reach (0, 1) and (1, 0), in the longest patch
_MEAN_ROUNDING = 0.4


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
    """Quantise components that are lapped across the borders of blocks. They are lapped further in place."""
    for batch in batches(planes):
        lap_patches(batch, settings.lapping, patches)
    code = new_components(patches, len(planes), tile)
    scratch = np.zeros((3, BLOCK, BLOCK), np.float32), np.empty(BLOCK * BLOCK, np.float32), new_edges(len(planes))
    steps = settings.steps[0], settings.mean_step
    _analyse(planes, *code, guides, *steps, _TRANSPOSED_BASES, scratch, new_workspace())
    return code


@kernel
def _analyse(
    planes: np.ndarray,
    patches: np.ndarray,
    fields: np.ndarray,
    levels: np.ndarray,
    guides: np.ndarray,
    steps: np.ndarray,
    mean_step: float,
    transposed_bases: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    workspace: Workspace,
) -> None:
    blocks, scanned, edges = scratch
    block, halfway, decoded = blocks[0], blocks[1], blocks[2]
    for this in range(len(planes)):
        guide, used, guide_used = guides[this], 0, 0
        for number in range(len(patches)):
            patch, own = patches[number], fields[this, number]
            y, x, height, width = patch[TOP], patch[LEFT], CELL << patch[TALL], CELL << patch[WIDE]
            start = SCAN_START[4 * patch[TALL] + patch[WIDE]]
            samples = planes[this, y : y + height, x : x + width]
            multiply(halfway[:width, :height], samples, transposed_bases[0, patch[TALL]])
            multiply(block[:height, :width], halfway[:width, :], transposed_bases[1, patch[WIDE]])
            values, scan, own_steps = scanned[: height * width - 1], SCAN[start:], steps[start:]
            for index in range(len(values)):
                values[index] = block[scan[index, ROW], scan[index, COLUMN]] / own_steps[index]
            guides_levels = levels[guide, guide_used : guide_used + fields[guide, number, COUNT]]
            if len(guides_levels):
                own[WEIGHT] = subtract_luma(values, guides_levels, own_steps, own_steps)
            own[COUNT] = quantise(values, start, levels[this, used:], workspace)

            # The mean is predicted from what the decoder will have.
            add_levels(decoded, levels[this, used : used + min(own[COUNT], _CORNER)], start, steps, 1.0)
            add_levels(decoded, guides_levels[:_CORNER], start, steps, CHROMA_FROM_LUMA_UNIT * own[WEIGHT])
            predicted = predict_mean(edges[this], patch, decoded)
            residual = (block[0, 0] - predicted) / mean_step
            own[MEAN] = int(residual + (_MEAN_ROUNDING if residual > 0 else -_MEAN_ROUNDING))
            note_edges(edges[this], patch, decoded, predicted + mean_step * own[MEAN])
            clear(decoded, CELL, CELL)
            used, guide_used = used + own[COUNT], guide_used + len(guides_levels)
