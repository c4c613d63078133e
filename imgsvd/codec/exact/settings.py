"""What an exact file says before its blocks: the bound, how the samples are cut into blocks, and their levels."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from imgsvd.codec.chunks import join_chunks, read_prefixed
from imgsvd.codec.container import Header
from imgsvd.codec.entropy.adaptive import read_integers, write_integers
from imgsvd.codec.exact.block import MOST_LEVELS, MOST_PLANAR_LEVELS, MOST_SAMPLES, padded_samples
from imgsvd.codec.exact.levels import Grid, Levels, Table
from imgsvd.errors import DamagedFileError

_BOUND = struct.Struct("<d")
_GRID = struct.Struct("<dd")


class Method(IntEnum):
    """How a block is coded."""

    PIXELS = 0
    REPEATS = 1  # pixels, each of which may be a copy of an earlier one
    PLANES = 2

    @property
    def version(self) -> int:
        """The first version of the format that has it."""
        return 3 if self is Method.PLANES else 2


@dataclass(frozen=True)
class Settings:
    bound: float
    method: Method
    block_shape: tuple[int, int, int]  # frames, rows and columns; the last block in each direction may be smaller
    levels: Sequence[Levels]  # by channel


def write_settings(settings: Settings) -> bytes:
    numbers = [int(settings.method), *settings.block_shape]
    for levels in settings.levels:
        numbers += levels.top, levels.tolerance
    chunks = [write_integers(np.array(numbers)), *map(_write_levels, settings.levels)]
    return _BOUND.pack(settings.bound) + join_chunks(chunks)


def stated_bound(payload: bytes | memoryview) -> float:
    """The largest error that the writer allowed; 0 for a lossless file."""
    if len(payload) < _BOUND.size:
        raise DamagedFileError("it is cut short")
    (bound,) = _BOUND.unpack_from(payload)
    _require(0 <= bound < math.inf, "largest error")
    return bound


def needed_version(payload: bytes | memoryview) -> int:
    """The lowest version of the format that holds a payload from `write_exact`."""
    chunk, _ = read_prefixed(memoryview(payload), _BOUND.size)
    return Method(read_integers(chunk, 1, whole=False)[0]).version


def read_settings(payload: memoryview, header: Header) -> tuple[Settings, memoryview]:
    """The settings, and the rest of the payload."""
    bound = stated_bound(payload)
    chunk, position = read_prefixed(payload, _BOUND.size)
    method, frames, height, width, *limits = read_integers(chunk, 4 + 2 * header.channels).tolist()
    _require(method in list(Method) and Method(method).version <= max(header.version, 2), "choice of repeats or planes")
    fits = 1 <= frames <= max(header.frames, 1) and 1 <= height <= header.height and 1 <= width <= header.width
    _require(fits and padded_samples((frames, height, width, header.channels)) <= MOST_SAMPLES, "block size")
    levels, most_levels = [], MOST_PLANAR_LEVELS if method == Method.PLANES else MOST_LEVELS
    for top, tolerance in zip(limits[::2], limits[1::2], strict=True):
        _require(0 <= top < min(2**header.depth, most_levels), "number of levels")
        _require(0 <= tolerance <= (min(top, 65535) if method == Method.PIXELS else 0), "tolerance")
        chunk, position = read_prefixed(payload, position)
        levels.append(_read_levels(chunk, header.dtype, top, tolerance))
    return Settings(bound, Method(method), (frames, height, width), levels), payload[position:]


def _write_levels(levels: Levels) -> bytes:
    if isinstance(levels, Grid):
        return _GRID.pack(levels.origin, levels.spacing)
    # Each gap is stored as its change from the one before, so evenly spaced values cost next to nothing.
    first, gaps = levels.values[:1], np.diff(levels.values.astype(np.int64))
    return write_integers(np.r_[first, np.diff(gaps, prepend=1)])


def _read_levels(chunk: memoryview, dtype: np.dtype, top: int, tolerance: int) -> Levels:
    if dtype.kind == "f":
        _require(len(chunk) == _GRID.size, "grid of levels")
        origin, spacing = _GRID.unpack(chunk)
        _require(abs(origin) < 2.0**128 and 0 < spacing < 2.0**130, "grid of levels")
        return Grid(origin, spacing, top, tolerance)
    numbers = read_integers(chunk, top + 1)
    gaps = 1 + np.cumsum(numbers[1:])
    _require(bool(np.all((gaps >= 1) & (gaps < 2**16))), "table of levels")
    values = np.cumsum(np.r_[numbers[0], gaps])
    _require(np.iinfo(dtype).min <= values[0] and values[-1] <= np.iinfo(dtype).max, "table of levels")
    return Table(values.astype(dtype), tolerance)


def _require(holds: bool, name: str) -> None:
    if not holds:
        raise DamagedFileError(f"its {name} is out of range")
