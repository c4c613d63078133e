"""One block's samples to its stream, and back."""

from itertools import product

import numpy as np

from imgsvd.codec.entropy.range_coder import Coder, read_stream, write_stream
from imgsvd.codec.exact.block import Block, interior, new_block
from imgsvd.codec.exact.planar.traversal import code_planes
from imgsvd.codec.exact.settings import Method, Settings
from imgsvd.codec.exact.traversal import code_block

_BAND_PIXELS = 2**16


def write_block(samples: np.ndarray, settings: Settings) -> bytes:
    def traverse(coder: Coder) -> None:
        block = _empty_block(samples.shape, settings)
        for band, (channel, levels) in product(_bands(samples.shape), enumerate(settings.levels)):
            _levels(block)[:, band, :, channel] = levels.to_levels(samples[:, band, :, channel])
        _traverse(coder, block, settings.method)

    return write_stream(traverse, 2 * samples.nbytes + 64)


def read_block(
    stream: memoryview, shape: tuple[int, ...], dtype: np.dtype, settings: Settings, whole: bool
) -> np.ndarray:
    """The N×H×W×C samples of a stream: all that it holds, or with `whole` false its first frames."""
    block = _empty_block(shape, settings)
    read_stream(lambda coder: _traverse(coder, block, settings.method), stream, whole)
    samples = np.empty(shape, dtype)
    for band, (channel, levels) in product(_bands(shape), enumerate(settings.levels)):
        samples[:, band, :, channel] = levels.to_samples(_levels(block)[:, band, :, channel])
    return samples


def _traverse(coder: Coder, block: Block, method: Method) -> None:
    if method is Method.PLANES:
        code_planes(coder, block)
    else:
        code_block(coder, block, method is Method.REPEATS)


def _bands(shape: tuple[int, ...]) -> list[slice]:
    """Runs of rows short enough that converting one stays in the processor's cache."""
    frames, height, width, _ = shape
    rows = max(_BAND_PIXELS // (frames * width), 1)
    return [slice(top, top + rows) for top in range(0, height, rows)]


def _empty_block(shape: tuple[int, ...], settings: Settings) -> Block:
    frames, height, width, channels = shape
    if settings.method is Method.PLANES:
        shape = frames * channels, height, width, 1
    return new_block(shape, [one.top for one in settings.levels], [one.tolerance for one in settings.levels])


def _levels(block: Block) -> np.ndarray:
    """A view of a block's levels, N×H×W×C, whichever way it holds them."""
    if block.channels == len(block.tops):
        return interior(block)
    return np.moveaxis(interior(block).reshape(-1, len(block.tops), block.height, block.width), 1, 3)
