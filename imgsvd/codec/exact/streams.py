"""One block's samples to its stream, and back."""

from itertools import product

import numpy as np

from imgsvd.codec.entropy.range_coder import Coder, read_stream, write_stream
from imgsvd.codec.exact.block import Block, interior, new_block
from imgsvd.codec.exact.settings import Settings
from imgsvd.codec.exact.traversal import code_block

_BAND_PIXELS = 2**16


def write_block(samples: np.ndarray, settings: Settings) -> bytes:
    def traverse(coder: Coder) -> None:
        block = _empty_block(samples.shape, settings)
        for band, (channel, levels) in product(_bands(block), enumerate(settings.levels)):
            interior(block)[:, band, :, channel] = levels.to_levels(samples[:, band, :, channel])
        code_block(coder, block, settings.has_repeats)

    return write_stream(traverse, 2 * samples.nbytes + 64)


def read_block(
    stream: memoryview, shape: tuple[int, ...], dtype: np.dtype, settings: Settings, whole: bool
) -> np.ndarray:
    """The N×H×W×C samples of a stream: all that it holds, or with `whole` false its first frames."""
    block = _empty_block(shape, settings)
    read_stream(lambda coder: code_block(coder, block, settings.has_repeats), stream, whole)
    samples = np.empty(shape, dtype)
    for band, (channel, levels) in product(_bands(block), enumerate(settings.levels)):
        samples[:, band, :, channel] = levels.to_samples(interior(block)[:, band, :, channel])
    return samples


def _bands(block: Block) -> list[slice]:
    """Runs of rows short enough that converting one stays in the processor's cache."""
    rows = max(_BAND_PIXELS // (block.frames * block.width), 1)
    return [slice(top, top + rows) for top in range(0, block.height, rows)]


def _empty_block(shape: tuple[int, ...], settings: Settings) -> Block:
    channels = settings.levels
    return new_block(shape, [levels.top for levels in channels], [levels.tolerance for levels in channels])
