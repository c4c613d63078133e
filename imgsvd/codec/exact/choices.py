"""The encoder's choices for an exact file. A reader depends on none of them."""

import math
from dataclasses import replace

import numpy as np

from imgsvd.codec.exact.block import MOST_PLANAR_LEVELS, RUN, padded_samples
from imgsvd.codec.exact.levels import choose_levels
from imgsvd.codec.exact.settings import Method, Settings
from imgsvd.codec.exact.streams import write_block
from imgsvd.codec.exact.survey import flat_share, frames_repeat, repeats_pay, sample_cells

# Each block restarts the model, so large blocks make smaller files. Small blocks run better in parallel.
_BLOCK_SAMPLES = 6_500_000  # bounds the memory
_BLOCK_WORK = 2**21  # samples that are not flat
_WORK_TO_SHARE = 2**18  # less than this is not worth a second block
_GROUP_FRAMES, _GROUP_SAMPLES = 64, 2**19  # a group has up to 64 frames, or more if they are small
_PLANAR_SAMPLES = 2**19  # the smallest stack that gets the planar method
_HALVED_FRAMES = 32  # the shortest stack that is cut into two groups

_SURELY_DRAWN = 0.8  # the share of flat pixels above which repeats need no trial
_TRIAL_SIDE, _TRIAL_CELLS, _TRIAL_FRAMES = 48, 16, 4
_REPEATS_MARGIN = 0.95  # repeats gain more on the whole than on a subset
_PLANAR_MARGIN = 1.018  # times the pixel method's bytes, which the planar method may take for its speed


def choose_settings(frames: np.ndarray, max_error: float) -> Settings:
    count, _, width, channels = frames.shape
    bound = float(max_error) if frames.dtype.kind == "f" else math.floor(max_error)
    bounds = [0 if channels in (2, 4) and channel == channels - 1 else bound for channel in range(channels)]  # alpha
    fine, coarse = zip(*(choose_levels(frames, channel, own) for channel, own in enumerate(bounds)), strict=True)
    cells = sample_cells(frames)
    flat = flat_share(cells)
    pixels = Settings(bound, Method.PIXELS, _block_shape(frames.shape, 1), fine)
    repeats = Settings(bound, Method.REPEATS, _block_shape(frames.shape, 1 - flat), coarse)
    if flat > _SURELY_DRAWN or (repeats_pay(cells) and _trial_ratio(frames, pixels, repeats) >= _REPEATS_MARGIN):
        return repeats

    # The planar method takes under half the time, but needs version 3. So it is kept for large stacks.
    has_tolerance = any(levels.tolerance for levels in fine)
    planes = replace(pixels, method=Method.PLANES, levels=coarse if has_tolerance else fine)
    is_large = count > 1 and frames.size >= _PLANAR_SAMPLES and width >= RUN
    if not is_large or any(levels.top >= MOST_PLANAR_LEVELS for levels in planes.levels):
        return pixels
    if has_tolerance:
        # Coarse levels cost next to nothing if the noise is larger than the bound, and otherwise they can cost a lot.
        is_worth_a_trial = frames.size >= _BLOCK_WORK
        return planes if is_worth_a_trial and _trial_ratio(frames, planes, pixels) <= _PLANAR_MARGIN else pixels
    # With two groups, one frame is read in half the time. Each restarts the model, which costs bytes if frames repeat.
    is_halved = count >= _HALVED_FRAMES and frames.size >= _BLOCK_WORK and not frames_repeat(frames)
    return replace(planes, block_shape=_block_shape(frames.shape, 1, 2 if is_halved else 1))


def _trial_ratio(frames: np.ndarray, first: Settings, second: Settings) -> float:
    """The bytes of a mosaic of cells under the first settings, divided by those under the second."""
    depth = min(len(frames), _TRIAL_FRAMES)
    cells = sample_cells(frames, _TRIAL_SIDE, _TRIAL_CELLS, depth)
    mosaic = np.concatenate(cells.reshape(-1, depth, *cells.shape[1:]), axis=1)
    return len(write_block(mosaic, first)) / len(write_block(mosaic, second))


def _block_shape(shape: tuple[int, ...], busy_share: float, fewest_groups: int = 1) -> tuple[int, int, int]:
    """Blocks of equal size and nearly square. They never depend on the cores, so every machine writes the same file."""
    count, height, width, channels = shape
    longest = max(_GROUP_FRAMES, _GROUP_SAMPLES // padded_samples((1, height, width, channels)))
    groups = math.ceil(count / longest)
    frames = math.ceil(count / max(groups, fewest_groups))
    samples = padded_samples((frames, height, width, channels))
    work = busy_share * samples
    tiles = math.ceil(max(samples / _BLOCK_SAMPLES, work / _BLOCK_WORK))
    if groups == 1 and (tiles > 1 or work > _WORK_TO_SHARE):
        tiles += tiles % 2
    columns = min(
        (divisor for divisor in range(1, tiles + 1) if tiles % divisor == 0),
        key=lambda columns: width / columns + height * columns / tiles,
    )
    return frames, math.ceil(height * columns / tiles), math.ceil(width / columns)
