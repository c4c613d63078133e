"""From a tile's samples to its levels."""

from functools import cache

import numpy as np

from imgsvd.codec.jit.kernels import inner, kernel, subroutine, widen
from imgsvd.codec.patch.bases import DCT_BASES, multiply
from imgsvd.codec.patch.encode.trellis import WORTH_CODING, index_prices, quantise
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
from imgsvd.codec.patch.settings import COARSENESS_FACTOR, Settings
from imgsvd.codec.patch.synthesis import CHROMA_FROM_LUMA_UNIT, add_levels, new_edges, predict_mean, rebuild_patch

# What chroma from luma must save, in squared steps, to pay for its bits: for being there, and for each unit.
_WEIGHT_PRICE, _WEIGHT_UNIT_PRICE = 0.8, 0.2
_PSNR_BIT_PRICE, _PSNR_DISCOUNTS = 0.32, (0, 0.5)  # what suits the trellis's model of the bits best
# For the eye a bit is cheaper, which keeps faint texture. It is cheapest where the step is finest, as on skin and sky.
_EYE_BIT_PRICE, _EYE_PRICE_POWER, _EYE_DISCOUNTS = 0.16, 0.35, (1.2, 0.4)

# Each plane's steps as a table and in scan order, the means' step, the trellis's prices, the feedback across borders,
# and the bases with their transposes.
Quantiser = tuple[np.ndarray, np.ndarray, float, np.ndarray, np.ndarray, np.ndarray]
Scratch = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # three blocks, a scan, and the trellis's two arrays


def analyse(planes: np.ndarray, patches: np.ndarray, settings: Settings) -> TileCode:
    """Quantise planes that are lapped across the borders of blocks. They are overwritten."""
    lap_patches(planes, settings.lapping, patches)
    patches, levels = patches.copy(), np.empty(planes.size, np.int32)
    used = _analyse(planes, patches, levels, new_edges(len(planes)), new_quantiser(settings), new_scratch())
    return TileCode(patches, levels[:used])


def new_quantiser(settings: Settings) -> Quantiser:
    prices, both_ways = _prices(settings.adaptive), np.stack([DCT_BASES, DCT_BASES.swapaxes(2, 3)])
    return settings.step_table, settings.steps, settings.mean_step, prices, _feedback(settings), both_ways


def new_scratch() -> Scratch:
    sizes, trail = np.zeros((BLOCK + 4, BLOCK + 4), np.float32), np.empty(BLOCK * BLOCK, np.int64)
    return np.zeros((3, BLOCK, BLOCK), np.float32), np.empty(BLOCK * BLOCK, np.float32), sizes, trail


@cache
def _prices(for_the_eye: bool) -> np.ndarray:
    """The trellis's prices at each coarseness."""
    if for_the_eye:
        factors = (COARSENESS_FACTOR**_EYE_PRICE_POWER).astype(np.float32)
        return np.multiply.outer(factors, index_prices(_EYE_BIT_PRICE, _EYE_DISCOUNTS))
    return np.repeat(index_prices(_PSNR_BIT_PRICE, _PSNR_DISCOUNTS)[None], len(COARSENESS_FACTOR), axis=0)


def _feedback(settings: Settings) -> np.ndarray:
    """The errors on the far side of a border that best offset those on the near side, once the lapping is undone.

    Undoing it leaves the sums across the border alone and multiplies the differences by a matrix U. So errors a and b
    come to |a + b|² + |U (a − b)|², which is least at b = (UᵀU + I)⁻¹ (UᵀU − I) a.
    """
    gram, identity = settings.unlapping.T @ settings.unlapping, np.eye(REACH)
    return np.linalg.solve(gram + identity, gram - identity).astype(np.float32)


@subroutine
def _feed_forward(plane: np.ndarray, patch: np.ndarray, feedback: np.ndarray, sign: float) -> None:
    """Add the feedback of a patch's samples, times `sign`, to the samples below it and to its right."""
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
    """Take from a plane's values the multiple of the first plane's that saves most, and return it in sixteenths."""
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
    edges: np.ndarray,
    quantiser: Quantiser,
    scratch: Scratch,
) -> int:
    used = 0
    for number in range(len(patches)):
        patch, first = patches[number], levels[used:used]
        for plane in range(len(planes)):
            count, weight, mean = analyse_patch(
                planes[plane], plane, patch, levels[used:], first, edges[plane], quantiser, scratch
            )
            patch[COUNT + plane], patch[CHROMA_FROM_LUMA + plane], patch[MEAN + plane] = count, weight, mean
            first = first if plane else levels[used : used + count]
            used += count
    return used


@subroutine
def analyse_patch(
    samples: np.ndarray,
    plane: int,
    patch: np.ndarray,
    levels: np.ndarray,
    first: np.ndarray,
    edges: np.ndarray,
    quantiser: Quantiser,
    scratch: Scratch,
) -> tuple[int, int, int]:
    """Write one patch's levels in one plane, and give their count, its chroma from luma and its mean's residual.

    `samples` is the whole plane, fully lapped, and the patch is rebuilt in it. `first` holds the levels in the first
    plane that may predict it, or none.
    """
    step_table, steps, mean_step, prices, feedback, both_ways = quantiser
    blocks, scanned, sizes, trail = scratch
    decoded, halfway, block = blocks[0], blocks[1], blocks[2]
    y, x, height, width = patch[TOP], patch[LEFT], CELL << patch[TALL], CELL << patch[WIDE]
    start, factor = SCAN_START[4 * patch[TALL] + patch[WIDE]], COARSENESS_FACTOR[patch[COARSENESS]]
    multiply(halfway[:width, :height], samples[y : y + height, x : x + width], both_ways[1, 0, patch[TALL]])
    multiply(block[:height, :width], halfway[:width, :], both_ways[1, 1, patch[WIDE]])

    # Most of a patch is too faint to code, so the scan stops early.
    scan, own_steps, scale = SCAN[start:], steps[plane, start:], np.float32(factor)
    highest = _highest_frequency(block, step_table[plane, height - CELL :], height, width, scale)
    length = 0
    while length < height * width - 1 and (length < len(first) or scan[length, DIAGONAL] <= highest):
        scanned[length] = block[scan[length, ROW], scan[length, COLUMN]] / (scale * own_steps[length])
        length += 1
    weight = subtract_luma(scanned, first, steps[0, start:], own_steps) if len(first) else 0
    count = quantise(scanned[:length], start, levels, (prices[patch[COARSENESS]], sizes, trail))

    # The mean is predicted from what the decoder will have.
    last_row, last_column = add_levels(decoded, levels[:count], start, steps[plane], factor)
    if weight:
        reach = add_levels(decoded, first, start, steps[0], factor * CHROMA_FROM_LUMA_UNIT * weight)
        last_row, last_column = max(last_row, reach[0]), max(last_column, reach[1])
    mean = int(np.rint((block[0, 0] - predict_mean(edges, patch, decoded)) / (factor * mean_step)))

    # The patch's error, the rebuilt samples less the original ones, is passed on to the patches still to come.
    _feed_forward(samples, patch, feedback, -1.0)
    rebuild_patch(samples, patch, blocks, (last_row, last_column), factor * mean_step * mean, edges, both_ways[0])
    _feed_forward(samples, patch, feedback, 1.0)
    return count, weight, mean
