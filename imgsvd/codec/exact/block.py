"""A block, which is one tile of a group of frames, as the kernels hold it.

Its arrays are flat and every frame has a margin, so each neighbour of a sample lies at a fixed distance from it.
A *plane* is one channel of one frame, and planes are counted through the block.
"""

from typing import NamedTuple

import numpy as np

from imgsvd.codec.jit.kernels import inner, widen

MARGIN = 3
RUN = 32  # samples that the planar method loads at once, even where a row ends sooner
MOST_SAMPLES = 2**24  # in a block, with its margins
MOST_LEVELS = 2**26  # so that a level in sixteenths fits in 32 bits
MOST_PLANAR_LEVELS = 2**16  # and so that a weighted sum of levels does


class Block(NamedTuple):
    samples: np.ndarray  # levels, by frame, row, column and channel
    misses: np.ndarray  # how far each sample lay from its prediction, in sixteenths of a step
    tops: np.ndarray  # each channel's highest level
    tolerances: np.ndarray  # how many levels each channel's samples may be off
    frames: int
    height: int
    width: int
    channels: int
    row_pixels: int  # with the margins, as is the next
    frame_pixels: int


def new_block(shape: tuple[int, ...], tops: list[int], tolerances: list[int]) -> Block:
    """A block of zeros, N×H×W×C."""
    frames, height, width, channels = map(int, shape)
    samples, misses = (np.zeros(padded_samples(shape) + RUN, np.int32) for _ in range(2))
    row_pixels = width + 2 * MARGIN
    frame_pixels = (height + 2 * MARGIN) * row_pixels
    limits = np.array(tops, np.int64), np.array(tolerances, np.int64)
    return Block(samples, misses, *limits, frames, height, width, channels, row_pixels, frame_pixels)


def padded_samples(shape: tuple[int, ...]) -> int:
    frames, height, width, channels = shape
    return frames * (height + 2 * MARGIN) * (width + 2 * MARGIN) * channels


def interior(block: Block) -> np.ndarray:
    """A view of the samples without their margins, N×H×W×C."""
    frames = block.samples[:-RUN].reshape(block.frames, -1, block.row_pixels, block.channels)
    return frames[:, MARGIN:-MARGIN, MARGIN:-MARGIN]


@inner
def at(array: np.ndarray, index: int) -> int:
    """An element of a flat array. An unsigned index spares the test for a negative one."""
    return widen(array[np.uint64(index)])


@inner
def plane_distance(block: Block, channel: int, planes: int) -> int:
    """How far back the same place lies in the plane that is `planes` before this one."""
    frames = (planes - channel + block.channels - 1) // block.channels
    return planes + frames * (block.frame_pixels - 1) * block.channels


@inner
def copy_pixels(block: Block, source: int, target: int, count: int) -> None:
    """Copy pixels one at a time and in order, so that a copy to the next place repeats one pixel."""
    source, target = source * block.channels, target * block.channels
    for index in range(count * block.channels):
        block.samples[np.uint64(target + index)] = at(block.samples, source + index)


@inner
def pixels_match(block: Block, first: int, second: int, count: int) -> int:
    """1 if two runs of pixels are the same, and otherwise 0."""
    first, second, differences = first * block.channels, second * block.channels, 0
    for index in range(count * block.channels):
        differences |= at(block.samples, first + index) ^ at(block.samples, second + index)
    return 0 if differences else 1
