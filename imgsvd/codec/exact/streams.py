"""One block's samples to its stream, and back."""

import numpy as np

from imgsvd.codec.entropy.range_coder import Coder, read_stream, write_stream
from imgsvd.codec.exact.block import Block, interior, new_block
from imgsvd.codec.exact.settings import Settings
from imgsvd.codec.exact.traversal import code_block


def write_block(samples: np.ndarray, settings: Settings) -> bytes:
    def traverse(coder: Coder) -> None:
        block = _empty_block(samples.shape, settings)
        for channel, levels in enumerate(settings.levels):
            interior(block)[..., channel] = levels.to_levels(samples[..., channel])
        code_block(coder, block, settings.has_repeats)

    return write_stream(traverse, 2 * samples.nbytes + 64)


def read_block(
    stream: memoryview, shape: tuple[int, ...], dtype: np.dtype, settings: Settings, whole: bool
) -> np.ndarray:
    """The N×H×W×C samples of a stream: all that it holds, or with `whole` false its first frames."""
    block = _empty_block(shape, settings)
    read_stream(lambda coder: code_block(coder, block, settings.has_repeats), stream, whole)
    samples = np.empty(shape, dtype)
    for channel, levels in enumerate(settings.levels):
        samples[..., channel] = levels.to_samples(interior(block)[..., channel])
    return samples


def _empty_block(shape: tuple[int, ...], settings: Settings) -> Block:
    channels = settings.levels
    return new_block(shape, [levels.top for levels in channels], [levels.tolerance for levels in channels])
