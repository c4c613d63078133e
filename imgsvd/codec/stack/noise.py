"""The `noise` section: what a file that is compressed to the noise adds to its scaled samples.

The samples were coded on a square-root scale, on which their noise is even, and `growths` undoes that. Then each block
of 4×4 samples either gets back the mean of what the coding removed from it, or is kept exactly.
"""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imgsvd.codec.chunks import inflate, join_chunks, split_chunks
from imgsvd.codec.container import Header
from imgsvd.codec.stack.exact import read_layer, write_layer
from imgsvd.codec.stack.layout import Place
from imgsvd.codec.stack.scaling import Scaling
from imgsvd.errors import DamagedFileError
from imgsvd.model.strips import strips
from imgsvd.parallel import ParallelMap

SIDE = 4  # of a block
KEPT, ZERO = 0, 128  # the levels of a block that is kept, and of one whose mean needs no change
_DITHER_STRIDES = 159, 146, 193  # in 256ths, for a frame, a row and a column
_MOST_ROWS = 2**24  # of kept blocks in one frame of their layer


@dataclass(frozen=True)
class Noise:
    scaling: Scaling
    growths: np.ndarray  # N×C: how fast the noise's variance grows above the offset, as a share of the variance there
    step: float  # of the blocks' means, in coded units
    levels: np.ndarray  # uint8, for each block: N × H/4 × W/4 × C
    kept: np.ndarray  # the samples of the kept blocks, a row of 16 for each, in the order of `_kept_numbers`

    def curve(self, place: Place, coded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values that a piece's coded samples stand for, and the curve's slope at each."""
        scales, growths = self.scaling.scales[place[0], None, None], self.growths[place[0], None, None]
        values = coded * scales
        bends = values.clip(0) * (growths / 4) if growths.any() else 0
        return values * (1 + bends) + self.scaling.offsets[place[0], None, None], scales * (1 + 2 * bends)

    def with_means(self, place: Place, values: np.ndarray, slopes: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """The samples from `curve`, with a level for each."""
        values = values + (levels - np.float64(ZERO)) * self.step * slopes
        if self.kept.dtype.kind != "f":
            values += dither(place)
        return self.scaling.rounded(values, self.kept.dtype)

    def restored(self, place: Place, coded: np.ndarray, *, is_full_rank: bool) -> np.ndarray:
        """The samples that a piece stands for. The means and the kept blocks belong to the full rank alone."""
        with np.errstate(over="ignore", invalid="ignore"):  # only a damaged file overflows
            values, slopes = self.curve(place, coded)
            if not is_full_rank:
                return self.scaling.rounded(values, self.kept.dtype)
            samples = self.with_means(place, values, slopes, levels := self.levels_at(place))
        where = np.unravel_index(np.flatnonzero(levels == KEPT), levels.shape)
        frame, y, x = (own + cut.start for own, cut in zip(where, place, strict=False))
        blocks = np.ravel_multi_index((y // SIDE, x // SIDE, where[3], frame), np.roll(self.levels.shape, -1))
        samples[where] = self.kept[np.searchsorted(self._kept_blocks, blocks), y % SIDE * SIDE + x % SIDE]
        return samples

    def levels_at(self, place: Place) -> np.ndarray:
        """The level of each sample's block."""
        rows, columns = (np.arange(cut.start, cut.stop) // SIDE for cut in place[1:])
        return self.levels[place[0], rows[0] : rows[-1] + 1].take(columns, axis=2).take(rows - rows[0], axis=1)

    @cached_property
    def _kept_blocks(self) -> np.ndarray:
        return _kept_numbers(self.levels)


def kept_samples(frames: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """A row for each kept block. One that overhangs the frame repeats the samples at the edge."""
    blocks, (_, height, width, _) = _kept_numbers(levels), frames.shape
    kept = np.empty((len(blocks), SIDE, SIDE), frames.dtype)
    for part in strips(len(blocks), SIDE**2):
        row, column, channel, frame = np.unravel_index(blocks[part, None, None], np.roll(levels.shape, -1))
        y, x = SIDE * row + np.arange(SIDE)[:, None], SIDE * column + np.arange(SIDE)
        kept[part] = frames[frame, y.clip(max=height - 1), x.clip(max=width - 1), channel]
    return kept.reshape(-1, SIDE**2)


def dither(place: Place) -> np.ndarray:
    """Numbers between −½ and ½ that spread evenly over any few neighbours. Rounding is unbiased after adding them."""
    terms = (np.arange(cut.start, cut.stop) * stride for cut, stride in zip(place, _DITHER_STRIDES, strict=True))
    frames, rows, columns = np.ix_(*(term.astype(np.uint8) for term in terms))  # their sums wrap round at 256
    return np.asarray(((frames + rows + columns)[..., None] - 127.5) / 256)


def blocks_shape(shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    return shape[0], -(-shape[1] // SIDE), -(-shape[2] // SIDE), shape[3]


def write_noise(noise: Noise, parallel_map: ParallelMap) -> bytes:
    rows = max(len(noise.kept), 1)
    frames = -(-rows // _MOST_ROWS)
    kept = np.resize(noise.kept, (frames, -(-rows // frames), SIDE**2, 1))
    numbers = zlib.compress(np.append(noise.step, noise.growths).astype("<f8").tobytes(), 9)
    return join_chunks([numbers, write_layer(noise.levels, parallel_map), write_layer(kept, parallel_map)])


def read_noise(payload: memoryview, header: Header, scaling: Scaling, parallel_map: ParallelMap) -> Noise:
    packed, levels_file, kept_file = split_chunks(payload, 3)
    planes = header.frames, header.channels
    size = 8 * (1 + header.frames * header.channels)
    numbers = np.frombuffer(inflate(packed, size, "noise", least=size), "<f8")
    if not (np.isfinite(numbers).all() and (numbers >= 0).all() and scaling.scales.shape == planes):
        raise DamagedFileError("its noise is out of range")
    levels = read_layer(levels_file, np.dtype(np.uint8), lambda own: own == blocks_shape(header.shape), parallel_map)
    count = int(np.count_nonzero(levels == KEPT))

    def fits(shape: tuple[int, ...]) -> bool:
        return shape[2:] == (SIDE**2, 1) and count <= shape[0] * shape[1] <= count + 64

    kept = read_layer(kept_file, header.dtype, fits, parallel_map).reshape(-1, SIDE**2)
    return Noise(scaling, numbers[1:].reshape(planes), float(numbers[0]), levels, kept)


def _kept_numbers(levels: np.ndarray) -> np.ndarray:
    """Those of the kept blocks, counted by row, column, channel and frame, so that each follows one that is like it."""
    return np.flatnonzero(np.moveaxis(levels, 0, 3) == KEPT)
