"""The `samples` section: settings, then one stream for each block."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from imgsvd.codec.chunks import chunks_after, split_chunks
from imgsvd.codec.container import Header
from imgsvd.codec.exact.choices import choose_settings
from imgsvd.codec.exact.settings import Settings, read_settings, write_settings
from imgsvd.codec.exact.streams import read_block, write_block
from imgsvd.errors import DamagedFileError
from imgsvd.parallel import MOST_THREADS, ParallelMap

Region = tuple[slice, ...]  # frames, rows and columns

# Each block sets up large tables, so a small file of tiny blocks could otherwise take minutes.
_FREE_BLOCKS, _SAMPLES_A_BLOCK = 1000, 1000


def write_exact(frames: np.ndarray, max_error: float, parallel_map: ParallelMap) -> bytes:
    """Code frames so that every sample comes back within `max_error`, and alpha exactly.

    Args:
        frames: N×H×W×C, of uint8, uint16, int16 or finite float32. The last of 2 or 4 channels is alpha.
        max_error: 0 or more for integers, where it is rounded down, and above 0 for floats.
        parallel_map: What spreads the blocks over threads.

    Returns:
        The payload of the `samples` section.

    Example:
        >>> from imgsvd.parallel import in_turn
        >>> frames = np.arange(24, dtype=np.uint8).reshape(2, 3, 4, 1)
        >>> payload = write_exact(frames, 0, in_turn)
        >>> header = Header("exact", "svd", channels=1, depth=8, width=4, height=3, rank=0, frames=2)
        >>> read_exact(payload, header, in_turn, frame=1)[0, 0, :, 0].tolist()
        [12, 13, 14, 15]
    """
    settings = choose_settings(frames, max_error)
    regions = _regions(frames.shape, settings)
    return chunks_after(write_settings(settings), lambda own: write_block(frames[own], settings), regions, parallel_map)


def read_exact(
    payload: bytes | memoryview,
    header: Header,
    parallel_map: ParallelMap,
    frame: int | None = None,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """All the frames, N×H×W×C. With `frame`, counted from 0, that one alone, for which only its group is read."""
    settings, streams = _read_streams(payload, header)
    frames = np.empty(header.shape if frame is None else (1, *header.shape[1:]), header.dtype) if out is None else out

    def fill(job: tuple[Region, memoryview]) -> None:
        (group, rows, columns), stream = job
        if frame is None:
            frames[group, rows, columns] = _read_region(stream, (group, rows, columns), header, settings)
        elif group.start <= frame < group.stop:
            start = slice(group.start, frame + 1), rows, columns
            frames[0, rows, columns] = _read_region(stream, start, header, settings, whole=frame + 1 == group.stop)[-1]

    parallel_map(fill, streams)
    return frames


def exact_pieces(
    payload: bytes | memoryview, header: Header, parallel_map: ParallelMap
) -> Iterator[tuple[Region, np.ndarray]]:
    """Each block's place among the frames and its n×h×w×C samples, a few blocks at a time to save memory."""
    settings, streams = _read_streams(payload, header)
    for first in range(0, len(streams), MOST_THREADS):
        batch = streams[first : first + MOST_THREADS]
        yield from parallel_map(lambda job: (job[0], _read_region(job[1], job[0], header, settings)), batch)


def _regions(shape: tuple[int, ...], settings: Settings) -> list[Region]:
    cuts = [
        [slice(start, min(start + side, length)) for start in range(0, length, side)]
        for length, side in zip(shape[:3], settings.block_shape, strict=True)
    ]
    return list(product(*cuts))


def _read_streams(payload: bytes | memoryview, header: Header) -> tuple[Settings, list[tuple[Region, memoryview]]]:
    settings, rest = read_settings(memoryview(payload), header)
    sides = zip(header.shape[:3], settings.block_shape, strict=True)
    count = math.prod(math.ceil(length / side) for length, side in sides)
    if count > _FREE_BLOCKS + math.prod(header.shape) // _SAMPLES_A_BLOCK:
        raise DamagedFileError("its blocks are too small")
    streams = split_chunks(rest, count)
    return settings, list(zip(_regions(header.shape, settings), streams, strict=True))


def _read_region(
    stream: memoryview, region: Region, header: Header, settings: Settings, whole: bool = True
) -> np.ndarray:
    shape = *(cut.stop - cut.start for cut in region), header.channels
    return read_block(stream, shape, header.dtype, settings, whole)
