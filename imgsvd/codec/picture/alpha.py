"""Alpha, coded exactly: each sample is predicted from its neighbours, and the difference is stored."""

import numpy as np

from imgsvd.codec.chunks import join_chunks, split_chunks
from imgsvd.codec.entropy.adaptive import code_integer, new_model
from imgsvd.codec.entropy.range_coder import Coder, read_stream, write_stream
from imgsvd.codec.jit.kernels import kernel
from imgsvd.codec.tiles import Tile, all_tiles
from imgsvd.model.picture import peak
from imgsvd.parallel import ParallelMap


def write_alpha(alpha: np.ndarray, parallel_map: ParallelMap) -> bytes:
    def write_tile(tile: Tile) -> bytes:
        samples = alpha[tile.area].astype(np.int64, order="C")
        return write_stream(lambda coder: _code_tile(coder, new_model(), samples, peak(alpha)), 3 * samples.size)

    return join_chunks(parallel_map(write_tile, all_tiles(*alpha.shape)))


def read_alpha(payload: memoryview, alpha: np.ndarray, parallel_map: ParallelMap) -> None:
    """Fill `alpha` from its section."""

    def read_tile(job: tuple[Tile, memoryview]) -> None:
        tile, stream = job
        samples = np.zeros((tile.height, tile.width), np.int64)
        read_stream(lambda coder: _code_tile(coder, new_model(), samples, peak(alpha)), stream)
        alpha[tile.area] = samples

    tiles = all_tiles(*alpha.shape)
    parallel_map(read_tile, zip(tiles, split_chunks(payload, len(tiles)), strict=True))


@kernel
def _code_tile(coder: Coder, model: np.ndarray, samples: np.ndarray, opaque: int) -> None:
    height, width = samples.shape
    for y in range(height):
        residual = 0
        for x in range(width):
            left = samples[y, x - 1] if x else (samples[y - 1, 0] if y else opaque)
            above = samples[y - 1, x] if y else left
            corner = samples[y - 1, x - 1] if y and x else above
            ahead = samples[y - 1, x + 1] if y and x + 1 < width else above
            predicted = min(max(left + above - corner, min(left, above)), max(left, above))
            guess = 2 * (abs(left - corner) + abs(above - corner) + abs(ahead - above)) + 4 * abs(residual)
            residual = code_integer(coder, model, guess, samples[y, x] - predicted)
            samples[y, x] = (predicted + residual) & opaque
