"""The encoder's choices for an exact file. A reader depends on none of them."""

import math
from dataclasses import replace

import numpy as np

from imgsvd.codec.exact.block import MOST_PLANAR_LEVELS, RUN, padded_samples
from imgsvd.codec.exact.levels import Levels, choose_levels
from imgsvd.codec.exact.settings import Method, Settings
from imgsvd.codec.exact.streams import write_block
from imgsvd.codec.exact.survey import flat_share, frames_repeat, repeats_pay, sample_cells

# Each block learns from nothing, so larger ones make smaller files, and smaller ones share out better.
_BLOCK_SAMPLES = 6_500_000  # bounds the memory
_BLOCK_WORK = 2**21  # samples that are not flat
_WORK_TO_SHARE = 2**18  # less than this is not worth a second block
_GROUP_FRAMES, _GROUP_SAMPLES = 64, 2**19  # a group has up to this many frames, or more while it is this small
_PLANAR_SAMPLES = 2**19
_HALVED_FRAMES = 32

_SURELY_DRAWN = 0.8  # the share of flat pixels above which repeats need no trial
_TRIAL_SIDE, _TRIAL_CELLS, _TRIAL_FRAMES = 48, 16, 4
_TRIAL_MARGIN = 0.95  # repeats gain more on the whole than on a sample


def choose_settings(frames: np.ndarray, max_error: float) -> Settings:
    cells, channels = sample_cells(frames), frames.shape[3]
    flat = flat_share(cells)
    choices = [True] if flat > _SURELY_DRAWN else [True, False] if repeats_pay(cells) else [False]
    bound = float(max_error) if frames.dtype.kind == "f" else math.floor(max_error)

    def channel_levels(channel: int) -> list[Levels]:
        is_alpha = channels in (2, 4) and channel == channels - 1
        return choose_levels(frames[..., channel], 0 if is_alpha else bound, choices)

    candidates = [
        Settings(bound, Method(has_repeats), _block_shape(frames.shape, 1 - flat if has_repeats else 1), levels)
        for has_repeats, *levels in zip(choices, *map(channel_levels, range(channels)), strict=True)
    ]
    settings = candidates[0] if len(candidates) == 1 else _try_both(frames, candidates)
    if not _suits_planes(frames, settings):
        return settings
    # One frame of two groups is read in half the time. A group starts from nothing, which is dear if frames repeat.
    is_halved = len(frames) >= _HALVED_FRAMES and frames.size >= _BLOCK_WORK and not frames_repeat(frames)
    return replace(settings, method=Method.PLANES, block_shape=_block_shape(frames.shape, 1, 2 if is_halved else 1))


def _suits_planes(frames: np.ndarray, settings: Settings) -> bool:
    """The planar method is quicker, but older releases cannot read it. So it is kept for where time matters."""
    is_large_stack = len(frames) > 1 and frames.size >= _PLANAR_SAMPLES and frames.shape[2] >= RUN
    is_allowed = all(levels.tolerance == 0 and levels.top < MOST_PLANAR_LEVELS for levels in settings.levels)
    return is_large_stack and is_allowed and settings.method is Method.PIXELS


def _try_both(frames: np.ndarray, candidates: list[Settings]) -> Settings:
    """Code a mosaic of cells with repeats and without."""
    depth = min(len(frames), _TRIAL_FRAMES)
    cells = sample_cells(frames, _TRIAL_SIDE, _TRIAL_CELLS, depth)
    mosaic = np.concatenate(cells.reshape(-1, depth, *cells.shape[1:]), axis=1)
    repeating, plain = (len(write_block(mosaic, settings)) for settings in candidates)
    return candidates[1] if plain < _TRIAL_MARGIN * repeating else candidates[0]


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
