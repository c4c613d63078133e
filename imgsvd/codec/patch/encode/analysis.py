"""From a tile's samples to its levels."""

import numpy as np

from imgsvd.codec.jit.kernels import inner, kernel
from imgsvd.codec.patch.encode.trellis import Workspace, new_workspace, quantise
from imgsvd.codec.patch.geometry import (
    BLOCK,
    CELL,
    CHROMA_FROM_LUMA,
    COARSENESS,
    COLUMN,
    COUNT,
    LEFT,
    MEAN,
    MOST_CHROMA_FROM_LUMA,
    ROW,
    SCAN,
    SCAN_START,
    TALL,
    TOP,
    WIDE,
    TileCode,
)
from imgsvd.codec.patch.lapping import lap_patches
from imgsvd.codec.patch.product import multiply
from imgsvd.codec.patch.settings import COARSENESS_FACTOR, Settings
from imgsvd.codec.patch.synthesis import CHROMA_FROM_LUMA_UNIT, add_levels, clear, new_edges, note_edges, predict_mean

# What chroma from luma must save, in squared steps, to pay for its bits: for being there, and for each unit.
_WEIGHT_PRICE, _WEIGHT_UNIT_PRICE = 0.8, 0.2
_CORNER = 9  # the two first components are among this many of any scan


def analyse(planes: np.ndarray, patches: np.ndarray, settings: Settings, bases: np.ndarray) -> TileCode:
    """Quantise planes that are lapped across the borders of blocks. They are lapped further in place."""
    lap_patches(planes, settings.lapping, patches)
    code = TileCode(patches.copy(), np.empty(planes.size, np.int32))
    scratch = np.zeros((3, BLOCK, BLOCK), np.float32), np.empty(BLOCK * BLOCK, np.float32), new_edges(len(planes))
    transposed = bases.swapaxes(2, 3).copy()
    used = _analyse(planes, *code, settings.steps, settings.mean_step, transposed, scratch, new_workspace())
    return TileCode(code.patches, code.levels[:used])


@inner
def subtract_luma(values: np.ndarray, first: np.ndarray, first_steps: np.ndarray, steps: np.ndarray) -> int:
    """Take from a plane's values the multiple of the first plane's that pays best, and give it in sixteenths."""
    match = energy = 0.0
    for index in range(len(first)):
        guide = CHROMA_FROM_LUMA_UNIT * first[index] * (first_steps[index] / steps[index])
        match, energy = match + guide * values[index], energy + guide * guide
    weight = min(int((abs(match) - _WEIGHT_UNIT_PRICE / 2) / energy + 0.5), MOST_CHROMA_FROM_LUMA)
    if weight <= 0 or weight * (2 * abs(match) - weight * energy - _WEIGHT_UNIT_PRICE) < _WEIGHT_PRICE:
        return 0
    weight = weight if match > 0 else -weight
    for index in range(len(first)):
        values[index] -= weight * CHROMA_FROM_LUMA_UNIT * first[index] * (first_steps[index] / steps[index])
    return weight


@kernel
def _analyse(
    planes: np.ndarray,
    patches: np.ndarray,
    levels: np.ndarray,
    steps: np.ndarray,
    mean_step: float,
    transposed_bases: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    workspace: Workspace,
) -> int:
    blocks, scanned, edges = scratch
    block, halfway, decoded = blocks[0], blocks[1], blocks[2]
    used = 0
    for number in range(len(patches)):
        patch = patches[number]
        y, x, height, width = patch[TOP], patch[LEFT], CELL << patch[TALL], CELL << patch[WIDE]
        start, factor = SCAN_START[4 * patch[TALL] + patch[WIDE]], COARSENESS_FACTOR[patch[COARSENESS]]
        values, first = scanned[: height * width - 1], levels[used:used]
        for plane in range(len(planes)):
            samples = planes[plane, y : y + height, x : x + width]
            multiply(halfway[:width, :height], samples, transposed_bases[0, patch[TALL]])
            multiply(block[:height, :width], halfway[:width, :], transposed_bases[1, patch[WIDE]])
            scan, own_steps, scale = SCAN[start:], steps[plane, start:], np.float32(factor)
            for index in range(len(values)):
                values[index] = block[scan[index, ROW], scan[index, COLUMN]] / (scale * own_steps[index])
            if len(first):
                patch[CHROMA_FROM_LUMA + plane] = subtract_luma(values, first, steps[0, start:], own_steps)
            patch[COUNT + plane] = quantise(values, start, levels[used:], workspace)
            own = levels[used : used + patch[COUNT + plane]]
            used += len(own)

            # The mean is predicted from what the decoder will have.
            add_levels(decoded, own[:_CORNER], start, steps[plane], factor)
            add_levels(
                decoded,
                first[:_CORNER],
                start,
                steps[0],
                factor * CHROMA_FROM_LUMA_UNIT * patch[CHROMA_FROM_LUMA + plane],
            )
            predicted = predict_mean(edges[plane], patch, decoded)
            patch[MEAN + plane] = int(np.rint((block[0, 0] - predicted) / (factor * mean_step)))
            note_edges(edges[plane], patch, decoded, predicted + factor * mean_step * patch[MEAN + plane])
            clear(decoded, 1, 1)
            first = first if plane else own
    return used
