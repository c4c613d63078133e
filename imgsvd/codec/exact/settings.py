"""What an exact file says before its blocks: the bound, how the samples are cut into blocks, and their levels."""

import math
import struct
from dataclasses import dataclass

import numpy as np

from imgsvd.codec.chunks import join_chunks, read_prefixed
from imgsvd.codec.container import Header
from imgsvd.codec.entropy.adaptive import read_integers, write_integers
from imgsvd.codec.exact.block import MOST_LEVELS, MOST_SAMPLES, padded_samples
from imgsvd.codec.exact.levels import Grid, Levels, Table
from imgsvd.errors import DamagedFileError

_BOUND = struct.Struct("<d")
_GRID = struct.Struct("<dd")


@dataclass(frozen=True)
class Settings:
    bound: float
    has_repeats: bool
    block_shape: tuple[int, int, int]  # frames, rows and columns; the last block in each direction may be smaller
    levels: list[Levels]  # by channel


def write_settings(settings: Settings) -> bytes:
    numbers = [settings.has_repeats, *settings.block_shape]
    for levels in settings.levels:
        numbers += levels.top, levels.tolerance
    chunks = [write_integers(np.array(numbers)), *map(_write_levels, settings.levels)]
    return _BOUND.pack(settings.bound) + join_chunks(chunks)


def read_bound(payload: bytes | memoryview) -> float:
    if len(payload) < _BOUND.size:
        raise DamagedFileError("it is cut short")
    (bound,) = _BOUND.unpack_from(payload)
    _require(0 <= bound < math.inf, "largest error")
    return bound


def read_settings(payload: memoryview, header: Header) -> tuple[Settings, memoryview]:
    """The settings, and the rest of the payload."""
    bound = read_bound(payload)
    chunk, position = read_prefixed(payload, _BOUND.size)
    has_repeats, frames, height, width, *limits = read_integers(chunk, 4 + 2 * header.channels).tolist()
    _require(has_repeats in (0, 1), "choice of repeats")
    fits = 1 <= frames <= max(header.frames, 1) and 1 <= height <= header.height and 1 <= width <= header.width
    _require(fits and padded_samples((frames, height, width, header.channels)) <= MOST_SAMPLES, "block size")
    levels = []
    for top, tolerance in zip(limits[::2], limits[1::2], strict=True):
        _require(0 <= top < min(2**header.depth, MOST_LEVELS), "number of levels")
        _require(0 <= tolerance <= (0 if has_repeats else min(top, 65535)), "tolerance")
        chunk, position = read_prefixed(payload, position)
        levels.append(_read_levels(chunk, header.dtype, top, tolerance))
    return Settings(bound, bool(has_repeats), (frames, height, width), levels), payload[position:]


def _write_levels(levels: Levels) -> bytes:
    if isinstance(levels, Grid):
        return _GRID.pack(levels.origin, levels.spacing)
    # Evenly spaced values cost next to nothing as changes of the gap.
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
