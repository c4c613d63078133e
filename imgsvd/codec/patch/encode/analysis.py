"""From a tile's samples to its levels."""

from functools import cache

import numpy as np

from imgsvd.codec.jit.kernels import inner, kernel, subroutine, widen
from imgsvd.codec.patch.encode.trellis import WORTH_CODING, Workspace, index_prices, new_workspace, quantise
from imgsvd.codec.patch.geometry import (
    BLOCK,
    CELL,
    CHROMA_FROM_LUMA,
    COARSENESS,
    COLUMN,
    COUNT,
    DIAGONAL,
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
from imgsvd.codec.patch.lapping import REACH, lap_patches
from imgsvd.codec.patch.product import multiply
from imgsvd.codec.patch.settings import COARSENESS_FACTOR, Settings
from imgsvd.codec.patch.synthesis import CHROMA_FROM_LUMA_UNIT, add_levels, new_edges, predict_mean, rebuild_patch

# What chroma from luma must save, in squared steps, to pay for its bits: for being there, and for each unit.
_WEIGHT_PRICE, _WEIGHT_UNIT_PRICE = 0.8, 0.2
# For the eye a bit is cheaper, which keeps faint texture. It is cheapest where the step is finest, as on skin and sky.
_EYE_BIT_PRICE, _EYE_PRICE_POWER, _EYE_DISCOUNTS = 0.16, 0.35, (1.2, 0.4)


def analyse(planes: np.ndarray, patches: np.ndarray, settings: Settings, bases: np.ndarray) -> TileCode:
    """Quantise planes that are lapped across the borders of blocks. They are overwritten."""
    lap_patches(planes, settings.lapping, patches)
    code = TileCode(patches.copy(), np.empty(planes.size, np.int32))
    scratch = np.zeros((3, BLOCK, BLOCK), np.float32), np.empty(BLOCK * BLOCK, np.float32), new_edges(len(planes))
    both_ways = np.stack([bases, bases.swapaxes(2, 3)])
    quantiser = settings.step_table, settings.steps, settings.mean_step, _prices(settings.adaptive), _feedback(settings)
    used = _analyse(planes, code.patches, code.levels, *quantiser, both_ways, scratch, new_workspace())
    return TileCode(code.patches, code.levels[:used])


@cache
def _prices(for_the_eye: bool) -> np.ndarray:
    """The trellis's prices at each coarseness."""
    if for_the_eye:
        factors = (COARSENESS_FACTOR**_EYE_PRICE_POWER).astype(np.float32)
        return np.multiply.outer(factors, index_prices(_EYE_BIT_PRICE, _EYE_DISCOUNTS))
    return np.repeat(new_workspace()[0][None], len(COARSENESS_FACTOR), axis=0)


def _feedback(settings: Settings) -> np.ndarray:
    """The errors on the far side of a border that best offset those on the near side, once the lapping is undone.

    Undoing it leaves the sums across the border alone and multiplies the differences by a matrix U. So errors a and b
    come to |a + b|² + |U (a − b)|², which is least at b = (UᵀU + I)⁻¹ (UᵀU − I) a.
    """
    gram, identity = settings.unlapping.T @ settings.unlapping, np.eye(REACH)
    return np.linalg.solve(gram + identity, gram - identity).astype(np.float32)


@subroutine
def _feed_forward(plane: np.ndarray, patch: np.ndarray, feedback: np.ndarray, sign: float) -> None:
    """Add to the samples below and to the right of a patch, or take from them, the feedback of those inside it."""
    top, left = patch[TOP], patch[LEFT]
    bottom, right = top + (CELL << patch[TALL]), left + (CELL << patch[WIDE])
    if bottom < plane.shape[0]:
        _feed_across(plane[bottom - REACH : bottom + REACH, left:right], feedback, np.float32(sign))
    if right < plane.shape[1]:
        _feed_across(plane[top:bottom, right - REACH : right + REACH].T, feedback, np.float32(sign))


@inner
def _feed_across(lines: np.ndarray, feedback: np.ndarray, sign: np.float32) -> None:
    for x in range(lines.shape[1]):
        a, b, c, d = sign * lines[3, x], sign * lines[2, x], sign * lines[1, x], sign * lines[0, x]
        for far in range(REACH):
            lines[REACH + far, x] += (
                feedback[far, 0] * a + feedback[far, 1] * b + feedback[far, 2] * c + feedback[far, 3] * d
            )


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


@inner
def _highest_frequency(block: np.ndarray, step_table: np.ndarray, height: int, width: int, factor: np.float32) -> int:
    """The last diagonal with a coefficient that is worth coding. The table starts at the row for this height."""
    highest, least = 0, np.float32(WORTH_CODING) * factor
    for y in range(height):
        row, steps, last = block[y], step_table[y, width - CELL :], np.int32(-BLOCK)
        for x in range(width):
            last = max(last, np.int32(x if abs(row[x]) >= least * steps[x] else -BLOCK))
        highest = max(highest, y * (BLOCK // height) + widen(last) * (BLOCK // width))
    spacing = BLOCK // min(height, width, 32)
    return -(-highest // spacing) * spacing


@kernel
def _analyse(
    planes: np.ndarray,
    patches: np.ndarray,
    levels: np.ndarray,
    step_table: np.ndarray,
    steps: np.ndarray,
    mean_step: float,
    prices: np.ndarray,
    feedback: np.ndarray,
    both_ways: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    workspace: Workspace,
) -> int:
    blocks, scanned, edges = scratch
    decoded, halfway, block = blocks[0], blocks[1], blocks[2]
    bases, transposed_bases = both_ways[0], both_ways[1]
    used = 0
    for number in range(len(patches)):
        patch = patches[number]
        y, x, height, width = patch[TOP], patch[LEFT], CELL << patch[TALL], CELL << patch[WIDE]
        start, factor = SCAN_START[4 * patch[TALL] + patch[WIDE]], COARSENESS_FACTOR[patch[COARSENESS]]
        first = levels[used:used]
        priced = prices[patch[COARSENESS]], workspace[1], workspace[2]
        for plane in range(len(planes)):
            samples = planes[plane, y : y + height, x : x + width]
            multiply(halfway[:width, :height], samples, transposed_bases[0, patch[TALL]])
            multiply(block[:height, :width], halfway[:width, :], transposed_bases[1, patch[WIDE]])
            scan, own_steps, scale = SCAN[start:], steps[plane, start:], np.float32(factor)
            # Most of a patch is too faint to code, so the scan stops early.
            highest = _highest_frequency(block, step_table[plane, height - CELL :], height, width, scale)
            length = 0
            while length < height * width - 1 and (length < len(first) or scan[length, DIAGONAL] <= highest):
                scanned[length] = block[scan[length, ROW], scan[length, COLUMN]] / (scale * own_steps[length])
                length += 1
            values = scanned[:length]
            if len(first):
                patch[CHROMA_FROM_LUMA + plane] = subtract_luma(values, first, steps[0, start:], own_steps)
            patch[COUNT + plane] = quantise(values, start, levels[used:], priced)
            own = levels[used : used + patch[COUNT + plane]]
            used += len(own)

            # The mean is predicted from what the decoder will have.
            last_row, last_column = add_levels(decoded, own, start, steps[plane], factor)
            weight = patch[CHROMA_FROM_LUMA + plane]
            if weight:
                reach = add_levels(decoded, first, start, steps[0], factor * CHROMA_FROM_LUMA_UNIT * weight)
                last_row, last_column = max(last_row, reach[0]), max(last_column, reach[1])
            predicted = predict_mean(edges[plane], patch, decoded)
            patch[MEAN + plane] = int(np.rint((block[0, 0] - predicted) / (factor * mean_step)))

            # The patch's error, which is its rebuilt samples less its own, goes on to the patches still to come.
            residual = factor * mean_step * patch[MEAN + plane]
            _feed_forward(planes[plane], patch, feedback, -1.0)
            rebuild_patch(planes[plane], patch, blocks, (last_row, last_column), residual, edges[plane], bases)
            _feed_forward(planes[plane], patch, feedback, 1.0)
            first = first if plane else own
    return used
