""".isvd bytes to a stack's samples."""

import math
from numbers import Integral
from typing import NamedTuple

import numpy as np

from imgsvd.codec.container import Header, read_file, read_metadata, read_origin
from imgsvd.codec.exact.layout import exact_pieces, read_exact
from imgsvd.codec.stack.errors import frame_errors
from imgsvd.codec.stack.layout import CodedTile, read_layout, read_pieces
from imgsvd.codec.stack.matrix import with_channels
from imgsvd.codec.stack.progress import Meter, Progress
from imgsvd.codec.threads import ParallelMap, thread_pool
from imgsvd.errors import Error, UsageError
from imgsvd.metrics import psnr_from_mse
from imgsvd.stack import Stack, stack_peak


class StackMeasures(NamedTuple):
    """How far a file is from its original. Errors are in the samples' own units."""

    psnr: float
    rmse: float
    max_error: float
    worst_frame: int  # from 0
    worst_rmse: float


class GroupBytes(NamedTuple):
    """Frames that share their components, and the bytes of each of those, strongest first."""

    first_frame: int  # from 0
    frames: int
    component_bytes: list[int]


def decode_stack(
    data: bytes, rank: int | None = None, *, frame: int | None = None, threads: int | None = None
) -> np.ndarray:
    """The samples of an .isvd file that holds a stack.

    Args:
        data: The file's bytes.
        rank: Use only this many components, the strongest, of each group of frames.
        frame: Decode only this frame, counted from 1.
        threads: How many to use; one a core by default.

    Returns:
        An N×H×W or N×H×W×3 array of the type that was stored; with `frame`, H×W or H×W×3.

    Example:
        >>> import imgsvd
        >>> cube = imgsvd.load_stack("sample_images/indian-pines.tif")
        >>> data = imgsvd.encode_stack(cube, rank=5)
        >>> imgsvd.decode_stack(data).shape == cube.pixels.shape
        True
        >>> imgsvd.decode_stack(data, rank=2, frame=10).shape == cube.pixels.shape[1:]
        True
    """
    pixels = _decode(*_read_stack_file(data), rank, frame, threads, None)
    return pixels if frame is None else pixels[0]


def decode_whole_stack(
    data: bytes,
    rank: int | None = None,
    *,
    frame: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Stack:
    """Like `decode_stack`, with the metadata and the origin. `frame` gives a stack of one, with no origin."""
    header, sections = _read_stack_file(data)
    metadata, origin = read_metadata(sections), read_origin(sections)
    pixels = _decode(header, sections, rank, frame, threads, progress)
    return Stack(pixels, metadata, origin if frame is None else {}, file_bytes=len(data))


def measure_stack(original: np.ndarray, data: bytes, *, threads: int | None = None) -> StackMeasures:
    """Decode a file and compare it with the N×H×W or N×H×W×3 samples that it was made from, piece by piece."""
    header, sections = _read_stack_file(data)
    frames = with_channels(original)
    if frames.shape != (header.frames, header.height, header.width, header.channels):
        raise Error(f"the file does not hold a stack of the shape {original.shape}")
    with thread_pool(threads) as parallel_map:
        if header.layout == "exact":
            sums, largest = frame_errors(frames, exact_pieces(sections["samples"], header, parallel_map))
        else:
            mixing, tiles = read_layout(header, sections)

            def compare(coded: CodedTile) -> tuple[np.ndarray, float]:
                own_sums, own_largest = frame_errors(frames, read_pieces(header, mixing, coded))
                return own_sums[coded.group.frames].copy(), own_largest

            sums, largest = np.zeros(len(frames)), 0.0
            for coded, (own_sums, own_largest) in zip(tiles, parallel_map(compare, tiles), strict=True):
                sums[coded.group.frames] += own_sums
                largest = max(largest, own_largest)
    mse, worst = float(sums.sum()) / frames.size, int(sums.argmax())
    worst_rmse = math.sqrt(sums[worst] / frames[0].size)
    return StackMeasures(psnr_from_mse(mse, stack_peak(original)), math.sqrt(mse), largest, worst, worst_rmse)


def describe_components(data: bytes) -> list[GroupBytes]:
    """How a file's frames are grouped, and the bytes of each component. The exact layout has no groups."""
    header, sections = _read_stack_file(data)
    if header.layout == "exact":
        return []
    mixing, tiles = read_layout(header, sections)
    totals = {group.first_frame: np.zeros(group.components, int) for group in mixing.groups}
    for group, _, streams in tiles:
        totals[group.first_frame] += np.array([len(stream) for stream in streams], int)
    return [
        GroupBytes(group.first_frame, group.frames.stop - group.first_frame, totals[group.first_frame].tolist())
        for group in mixing.groups
    ]


def _read_stack_file(data: bytes) -> tuple[Header, dict[str, memoryview]]:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise UsageError(f"decode_stack takes bytes, not {type(data).__name__}; imgsvd.load_stack reads a path")
    header, sections = read_file(data)
    if not header.frames:
        raise Error("this file holds one picture, not a stack; imgsvd.decode reads it")
    return header, sections


def _decode(
    header: Header,
    sections: dict[str, memoryview],
    rank: int | None,
    frame: int | None,
    threads: int | None,
    progress: Progress | None,
) -> np.ndarray:
    for name, value in (("rank", rank), ("frame", frame)):
        if value is not None and not (isinstance(value, Integral) and value >= 1):
            raise UsageError(f"{name} must be a whole number from 1, not {value!r}")
    if frame is not None and frame > header.frames:
        raise Error(f"there is no frame {frame}: the stack has {header.frames:,}")
    index, meter = None if frame is None else int(frame) - 1, Meter(progress)
    with thread_pool(threads) as parallel_map:
        watched_map = meter.watching(parallel_map, 0.99)
        if header.layout == "stack":
            pixels = _mix_frames(header, sections, rank, index, watched_map)
        elif rank is None:
            pixels = read_exact(sections["samples"], header, watched_map, index)
        else:
            raise Error("this file holds exact samples, so it has no rank to choose; compress with -k (rank=) for one")
    meter.finish()
    return pixels if header.channels > 1 else pixels[..., 0]


def _mix_frames(
    header: Header, sections: dict[str, memoryview], rank: int | None, frame: int | None, parallel_map: ParallelMap
) -> np.ndarray:
    mixing, tiles = read_layout(header, sections)
    if rank is not None and rank > (held := max(group.components for group in mixing.groups)):
        raise Error(f"this file holds ranks up to {held}, not {rank}")
    if frame is not None:
        tiles = [coded for coded in tiles if coded.group.frames.start <= frame < coded.group.frames.stop]
    count = header.frames if frame is None else 1
    pixels = np.empty((count, header.height, header.width, header.channels), header.dtype)

    def fill(coded: CodedTile) -> None:
        for (frames, rows, columns), piece in read_pieces(header, mixing, coded, rank, frame):
            if frame is None:
                pixels[frames, rows, columns] = piece
            else:
                pixels[0, rows, columns] = piece[frame - frames.start]

    parallel_map(fill, tiles)
    return pixels
