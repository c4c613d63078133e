""".isvd bytes to a stack's samples."""

from collections.abc import Callable
from numbers import Integral
from typing import NamedTuple

import numpy as np

from imgsvd.codec.container import Header, read_file, read_metadata, read_origin
from imgsvd.codec.exact.layout import exact_pieces, read_exact
from imgsvd.codec.stack.errors import differences
from imgsvd.codec.stack.exact import read_samples, read_values
from imgsvd.codec.stack.holes import MASKED, read_holes
from imgsvd.codec.stack.layout import CodedTile, Place, read_layout, read_pieces
from imgsvd.codec.stack.noise import KEPT, read_noise
from imgsvd.codec.stack.progress import Meter
from imgsvd.codec.stack.scaling import read_scaling
from imgsvd.errors import Error, UsageError
from imgsvd.model.stack import Stack, with_channels
from imgsvd.model.strips import slabs
from imgsvd.parallel import ParallelMap, Progress, thread_pool


class GroupBytes(NamedTuple):
    """Frames that share their components, and the bytes of each of those, strongest first."""

    first_frame: int  # from 0
    frames: int
    component_bytes: list[int]


class FrameErrors(NamedTuple):
    """For each frame, in the samples' units. An error is the decoded sample less the original."""

    squares: np.ndarray  # their sum
    sums: np.ndarray
    largest: np.ndarray
    kept: np.ndarray | None  # how many valid samples are stored as they are, if the file is compressed to the noise


def decode_frames(
    data: bytes,
    rank: int | None = None,
    *,
    frame: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    out: np.ndarray | None = None,
) -> Stack:
    """The stack in a file. With `frame`, counted from 1, it has only that one, but the origin of them all.

    It has no shell. Its frames are N×H×W or N×H×W×3, and are decoded into `out` if that is given.
    """
    header, sections = _read_stack_file(data)
    for name, value in (("rank", rank), ("frame", frame)):
        if value is not None and not (isinstance(value, Integral) and value >= 1):
            raise UsageError(f"{name} must be a whole number from 1, not {value!r}")
    if frame is not None and frame > header.frames:
        raise Error(f"there is no frame {frame}: the stack has {header.frames:,}")
    if rank is not None and header.layout == "exact":
        raise Error("this file holds exact samples, so it has no rank to choose; compress with -k (rank=) for one")
    metadata, origin = read_metadata(sections), read_origin(sections)
    index, meter = None if frame is None else int(frame) - 1, Meter(progress)
    try:
        with thread_pool(threads) as parallel_map:
            reader = _Reader(header, sections, parallel_map)
            shape = header.shape if index is None else (1, *header.shape[1:])
            pixels = np.empty(shape[: 3 + (header.channels > 1)], header.dtype) if out is None else out
            reader.fill(with_channels(pixels), rank, index, meter.watching(parallel_map, 0.99))
    except MemoryError as error:
        size = np.prod(header.shape, dtype=float) * header.dtype.itemsize / 1e9
        raise Error(f"there is not enough memory for the stack's {size:.2g} GB; decode a frame at a time") from error
    meter.finish()
    mask = reader.mask(index)
    mask = mask if mask is None or header.channels > 1 else mask[..., 0]
    return Stack(pixels, metadata, origin, file_bytes=len(data), mask=mask)


def measure_frames(stack: Stack, data: bytes, *, threads: int | None = None) -> FrameErrors:
    """Compare a file with the stack that it was made from, piece by piece, so without a second stack in memory."""
    header, sections = _read_stack_file(data)
    frames = with_channels(stack.pixels)
    if frames.shape != header.shape:
        raise Error(f"the file does not hold a stack of the shape {stack.pixels.shape}")
    found: dict[tuple[int, ...], np.ndarray] = {}

    def compare(place: Place, piece: np.ndarray) -> None:
        is_kept = reader.is_kept(place)
        if is_kept is not None and stack.holes is not None:
            is_kept &= ~with_channels(stack.holes)[place]
        original = frames[place]
        for slab in slabs(piece.shape):
            errors = differences(original[slab], piece[slab]).astype(np.float64)
            kept = np.zeros(len(errors)) if is_kept is None else np.count_nonzero(is_kept[slab], axis=(1, 2, 3))
            start = place[0].start + slab[0].start, place[1].start + slab[1].start, place[2].start
            figures = np.einsum("fi,fi->f", errors, errors), errors.sum(axis=1), kept, np.abs(errors).max(axis=1)
            found[start] = np.array(figures)

    with thread_pool(threads) as parallel_map:
        reader = _Reader(header, sections, parallel_map)
        reader.visit(compare, None, None, parallel_map)
    totals, largest = np.zeros((3, len(frames))), np.zeros(len(frames))
    for start, figures in sorted(found.items()):  # in a fixed order, so that threads change no digit
        own = slice(start[0], start[0] + figures.shape[1])
        totals[:, own] += figures[:3]
        largest[own] = np.maximum(largest[own], figures[3])
    return FrameErrors(totals[0], totals[1], largest, totals[2] if "noise" in sections else None)


def describe_components(data: bytes) -> list[GroupBytes]:
    """How a file's frames are grouped, and the bytes of each component. The exact layout has no groups."""
    header, sections = _read_stack_file(data)
    if header.layout == "exact":
        return []
    if "scaling" in sections:
        header = read_scaling(sections["scaling"], header).coded_header(header)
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


class _Reader:
    """Decodes the coded frames, scales them to the stack's own type, and puts the holes back."""

    def __init__(self, header: Header, sections: dict[str, memoryview], parallel_map: ParallelMap) -> None:
        self._header, self._sections = header, sections
        self._scaling = read_scaling(sections["scaling"], header) if "scaling" in sections else None
        self._coded_header = self._scaling.coded_header(header) if self._scaling else header
        # Read now, so that a damaged file is refused before its samples take any memory.
        self._layout = read_layout(self._coded_header, sections) if header.layout == "stack" else None
        self._holes = (
            read_holes(sections["holes"], header, bool(self._scaling), parallel_map) if "holes" in sections else None
        )
        self._noise = None
        if self._scaling and "noise" in sections:
            self._noise = read_noise(sections["noise"], header, self._scaling, parallel_map)

    def is_kept(self, place: Place) -> np.ndarray | None:
        """In a file that is compressed to the noise, the samples of its kept blocks and of its noiseless frames."""
        if not self._noise:
            return None
        return (self._noise.levels_at(place) == KEPT) | (self._noise.scaling.scales[place[0], None, None] == 0)

    def mask(self, frame: int | None) -> np.ndarray | None:
        if self._holes is None or not (mask := self._holes.labels == MASKED).any():
            return None
        return mask if frame is None or len(mask) == 1 else mask[frame : frame + 1]

    def fill(self, frames: np.ndarray, rank: int | None, frame: int | None, parallel_map: ParallelMap) -> None:
        def put(place: Place, piece: np.ndarray) -> None:
            if frame is None:
                frames[place] = piece
            else:
                frames[0][place[1:]] = piece[frame - place[0].start]

        if self._header.layout == "exact" and not self._scaling:
            read_samples(self._header, self._sections, parallel_map, frame, frames)
        else:
            self.visit(put, rank, frame, parallel_map)

    def visit(
        self, use: Callable[[Place, np.ndarray], None], rank: int | None, frame: int | None, parallel_map: ParallelMap
    ) -> None:
        """Call `use`, from any thread, with each piece of the stack, or with those that hold one frame."""
        header, sections, scaling = self._header, self._sections, self._scaling
        coded_header = self._coded_header
        held = max(group.components for group in self._layout[0].groups) if self._layout else 0
        if rank is not None and rank > held:
            raise Error(f"this file holds ranks up to {held}, not {rank}")

        def restore(place: Place, piece: np.ndarray) -> None:
            if self._noise:
                piece = self._noise.restored(place, piece, is_full_rank=rank in (None, held))
            elif scaling:
                piece = scaling.restored(place[0], piece, header.dtype)
            if self._holes:
                self._holes.put_back(place, piece)
            use(place, piece)

        def whole(number: int) -> Place:
            return slice(number, number + 1), slice(0, header.height), slice(0, header.width)

        if header.layout == "stack":
            self._mix(restore, rank, frame, parallel_map)
        elif frame is not None:
            restore(whole(frame), read_samples(coded_header, sections, parallel_map, frame))
        elif "values" in sections:
            values = read_values(sections["values"], header)
            indices = read_exact(sections["samples"], values.coded_header(header), parallel_map)
            parallel_map(
                lambda n: use(whole(n), values.samples(n, indices[n], header.dtype)[None]), range(len(indices))
            )
        else:
            for place, piece in exact_pieces(sections["samples"], coded_header, parallel_map):
                restore(place, piece)

    def _mix(
        self, use: Callable[[Place, np.ndarray], None], rank: int | None, frame: int | None, parallel_map: ParallelMap
    ) -> None:
        assert self._layout
        mixing, tiles = self._layout
        if frame is not None:
            tiles = [coded for coded in tiles if coded.group.frames.start <= frame < coded.group.frames.stop]

        def mix(coded: CodedTile) -> None:
            for place, piece in read_pieces(self._coded_header, mixing, coded, rank, frame):
                use(place, piece)

        parallel_map(mix, tiles)
