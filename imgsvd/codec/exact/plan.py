"""The encoder's choices for an exact file. A reader depends on none of them."""

import math

import numpy as np

from imgsvd.codec.exact.block import padded_samples
from imgsvd.codec.exact.levels import Levels, choose_grid, choose_table
from imgsvd.codec.exact.settings import Settings
from imgsvd.codec.exact.survey import flat_share, repeats_pay, sample_cells
from imgsvd.codec.threads import ParallelMap

# Each block learns from nothing, so larger ones make smaller files, and smaller ones share out better.
_BLOCK_SAMPLES = 2**23  # bounds the memory
_BLOCK_WORK = 2**21  # samples that are not flat
_WORK_TO_SHARE = 2**18  # less than this is not worth a second block
_GROUP_FRAMES, _GROUP_SAMPLES = 64, 2**19  # a group has up to this many frames, or more while it is this small


def choose_settings(frames: np.ndarray, max_error: float, parallel_map: ParallelMap) -> Settings:
    cells, channels = sample_cells(frames), frames.shape[3]
    has_repeats = repeats_pay(cells)
    bound = float(max_error) if frames.dtype.kind == "f" else math.floor(max_error)

    def choose_levels(channel: int) -> Levels:
        if frames.dtype.kind == "f":
            return choose_grid(frames[..., channel], bound, has_repeats)
        is_alpha = channels in (2, 4) and channel == channels - 1
        return choose_table(frames[..., channel], 0 if is_alpha else int(min(bound, 2**16)), has_repeats)

    block_shape = _block_shape(frames.shape, 1 - flat_share(cells) if has_repeats else 1)
    return Settings(bound, has_repeats, block_shape, parallel_map(choose_levels, range(channels)))


def _block_shape(shape: tuple[int, ...], busy_share: float) -> tuple[int, int, int]:
    """Blocks of equal size and nearly square. They never depend on the cores, so every machine writes the same file."""
    count, height, width, channels = shape
    longest = max(_GROUP_FRAMES, _GROUP_SAMPLES // padded_samples((1, height, width, channels)))
    groups = math.ceil(count / longest)
    frames = math.ceil(count / groups)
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
