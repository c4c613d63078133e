"""The `mixing` section: the scale of the samples, the groups with their vectors, and the restoration filters.

A group is a run of frames, seen as a matrix with a row for each frame and colour and a column for each pixel. Each row
is its mean plus a weighted sum of the group's components, which are gray images. A component's weights are its vector.
"""

import struct
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from imgsvd.codec.chunks import join_chunks, split_chunks
from imgsvd.codec.container import Header
from imgsvd.codec.cosine import cosine_basis, from_cosine
from imgsvd.codec.entropy.adaptive import GUESS_UNIT, code_integer, new_model, read_integers, write_integers
from imgsvd.codec.entropy.range_coder import Coder, has_run_out, read_stream, write_stream
from imgsvd.codec.jit.kernels import kernel
from imgsvd.codec.patch.geometry import CELL, padded
from imgsvd.codec.patch.restoration import read_restoration, write_restoration
from imgsvd.codec.patch.settings import Settings
from imgsvd.codec.tiles import TILE, Tile, all_tiles
from imgsvd.errors import DamagedFileError, Error

# The forms in which a vector's entries are stored: as they are, each less the one before, or as cosine coordinates.
PLAIN, DELTAS, COSINES = FORMS = range(3)
MOST_COSINE_FRAMES = 1024
MOST_PRECISION = 60
MOST_ENTRIES = 2**25  # in all the vectors of a file
_TILE_SAMPLES = 2**23  # in all the components of a tile, which a decoder holds at once
FINEST_STEP, COARSEST_STEP = 1 / 16, 16
_MEAN_RATIO = 32
_FIXED = struct.Struct("<ffffBBI")  # lowest, highest, unit, step, lapped, and the numbers of filters and of groups
_SHORTEST_GAP = 4  # fewer zeros than this at a vector's end are cheaper to code than to count


@dataclass(frozen=True)
class Vectors:
    """Vectors as a file holds them. Colours are in cosine coordinates too: their sum and two differences."""

    levels: np.ndarray  # vectors × channels × frames
    precisions: np.ndarray  # a vector's levels are in units of 2 ^ (−precision / 2)
    forms: np.ndarray

    def values(self) -> np.ndarray:
        """Vectors × rows, with each frame's colours side by side."""
        values = self.levels * 2.0 ** (-self.precisions[:, None, None] / 2)
        values[self.forms == DELTAS] = values[self.forms == DELTAS].cumsum(axis=2)
        if COSINES in self.forms:
            values[self.forms == COSINES] = from_cosine(values[self.forms == COSINES])
        _, channels, frames = values.shape
        return (values.swapaxes(1, 2) @ cosine_basis(channels)).reshape(len(values), frames * channels)


@dataclass(frozen=True)
class Group:
    first_frame: int
    vectors: Vectors  # the rows' means, and then a vector for each component
    guides: np.ndarray  # for each component, the earlier one that helps to code it; 0 for the first
    filters: np.ndarray  # for each component, its restoration filter's number from 1, or 0 for none

    @property
    def frames(self) -> slice:
        return slice(self.first_frame, self.first_frame + self.vectors.levels.shape[2])

    @property
    def components(self) -> int:
        return len(self.guides)

    def tile_side(self, height: int, width: int) -> int:
        """The more components there are, the smaller the tiles, so that memory stays bounded."""
        side = TILE
        while side > CELL and self.components * min(side, padded(height)) * min(side, padded(width)) > _TILE_SAMPLES:
            side //= 2
        return side

    def tiles(self, height: int, width: int) -> list[Tile]:
        """The tiles of frames of this size, padded to whole cells."""
        return all_tiles(padded(height), padded(width), self.tile_side(height, width))

    def count_tiles(self, height: int, width: int) -> int:
        side = self.tile_side(height, width)
        return (padded(height, side) // side) * (padded(width, side) // side)


@dataclass(frozen=True)
class Mixing:
    lowest: float  # samples are clipped to these
    highest: float
    unit_octaves: float  # a float32: the vectors and the components are in units of 2 to this power
    step: float  # a float32, in those units
    lapped: bool
    groups: list[Group]
    filters: list[np.ndarray]  # each as `weights_of` takes it

    @property
    def unit(self) -> float:
        return float(2.0**self.unit_octaves)

    @cached_property
    def settings(self) -> Settings:
        """What the patch coder needs to know of a component."""
        return Settings(self.step, self.lapped, False, _MEAN_RATIO, (0,), np.ones((1, 1), np.float32))


def write_mixing(mixing: Mixing) -> bytes:
    groups = mixing.groups
    levels = [group.vectors.levels for group in groups]
    gaps = [_gaps(own) for own in levels]
    sizes = [own.shape[2] for own in levels] + [group.components for group in groups]
    details = [
        np.diff(np.concatenate([group.vectors.precisions for group in groups]), prepend=0),
        *(group.vectors.forms for group in groups),
        *np.concatenate(gaps).T,
        *(np.arange(group.components - 1) - group.guides[1:] for group in groups),
        np.diff(np.concatenate([group.filters for group in groups]), prepend=0),
    ]
    entries = write_stream(lambda coder: _code_groups(coder, levels, gaps), 2 * sum(own.size for own in levels))
    scale = mixing.lowest, mixing.highest, mixing.unit_octaves, mixing.step
    chunks = write_integers(np.array(sizes)), write_integers(np.concatenate(details)), entries
    fixed = _FIXED.pack(*scale, mixing.lapped, len(mixing.filters), len(groups))
    return fixed + join_chunks([*chunks, *map(write_restoration, mixing.filters)])


def read_mixing(payload: memoryview, header: Header, most_components: int) -> Mixing:
    """Check and read the section. `most_components` is how many the rest of the file has room for."""
    _require(len(payload) > _FIXED.size, "its mixing is cut short")
    lowest, highest, unit_octaves, step, lapped, filter_count, group_count = _FIXED.unpack_from(payload)
    limits = np.finfo(header.dtype) if header.dtype.kind == "f" else np.iinfo(header.dtype)
    _require(float(limits.min) <= lowest <= highest <= float(limits.max), "its range of samples is impossible")
    _require(abs(unit_octaves) <= 200 and FINEST_STEP <= step <= COARSEST_STEP and lapped < 2, "its step is impossible")
    _require(1 <= group_count <= header.frames, "its groups do not match its frames")
    sizes, details, entries, *filters = split_chunks(payload[_FIXED.size :], 3 + filter_count)

    frames, components = read_integers(sizes, 2 * group_count).reshape(2, -1)
    _require(frames.min() >= 1 and frames.sum() == header.frames, "its groups do not match its frames")
    rows = frames * header.channels
    _require(components.min() >= 1 and (components <= rows).all(), "its components do not match its frames")
    _require(components.sum() <= most_components, "it is cut short")
    _require(rows @ (components + 1) <= MOST_ENTRIES, "its vectors are over the limit")
    groups, gaps = _read_details(details, frames, components, header.channels, filter_count)
    read_stream(lambda coder: _code_groups(coder, [group.vectors.levels for group in groups], gaps), entries)
    return Mixing(lowest, highest, unit_octaves, step, bool(lapped), groups, [read_restoration(f, 1) for f in filters])


def _read_details(
    stream: memoryview, frames: np.ndarray, components: np.ndarray, channels: int, filter_count: int
) -> tuple[list[Group], list[np.ndarray]]:
    """The groups, with their levels still zero, and the gaps of each one's vectors."""
    vectors, followers = components + 1, components - 1
    lengths = [vectors.sum()] * 4 + [followers.sum(), components.sum()]
    precisions, forms, before, after, distances, filters = _split(read_integers(stream, sum(lengths)), lengths)
    precisions, filters, room = precisions.cumsum(), filters.cumsum(), frames.repeat(vectors)
    _require(_within(precisions, MOST_PRECISION) and _within(forms, FORMS[-1]), "a vector's form is impossible")
    _require(_within(room[forms == COSINES], MOST_COSINE_FRAMES), "a vector's form is impossible")
    _require(_within(before, room) and _within(after, room - before), "a vector is longer than its group")
    _require(_within(filters, filter_count), "a component's filter is missing")
    columns = _split(precisions, vectors), _split(forms, vectors), _split(distances, followers)
    groups, first_frame = [], 0
    for length, own_precisions, own_forms, back, own_filters in zip(
        frames.tolist(), *columns, _split(filters, components), strict=True
    ):
        _require(_within(back, np.arange(len(back))), "a component's guide is missing")
        guides = np.append(0, np.arange(len(back)) - back)
        levels = np.zeros((len(own_forms), channels, length), np.int64)
        groups.append(Group(first_frame, Vectors(levels, own_precisions, own_forms), guides, own_filters))
        first_frame += length
    return groups, _split(np.stack([before, after], axis=1), vectors)


def _require(condition: object, cause: str) -> None:
    if not condition:
        raise DamagedFileError(cause)


def _within(values: np.ndarray, most: int | np.ndarray) -> bool:
    return bool(((values >= 0) & (values <= most)).all())


def _split(values: np.ndarray, lengths: np.ndarray | list[int]) -> list[np.ndarray]:
    return [values[end - length : end] for length, end in zip(lengths, accumulate(lengths), strict=True)]


def _gaps(levels: np.ndarray) -> np.ndarray:
    """For each vector, how many frames at its start and at its end hold only zeros, and are left out."""
    in_use = np.count_nonzero(levels, axis=1) > 0
    gaps = np.stack([in_use.argmax(axis=1), in_use[:, ::-1].argmax(axis=1)], axis=1)
    gaps[~in_use.any(axis=1)] = 0, levels.shape[2]
    return np.where(gaps < _SHORTEST_GAP, 0, gaps)


def _code_groups(coder: Coder, levels: list[np.ndarray], gaps: list[np.ndarray]) -> None:
    model = new_model()
    for own_levels, own_gaps in zip(levels, gaps, strict=True):
        _require(_code_vectors(coder, model, own_levels, own_gaps), "its vectors are cut short")


@kernel
def _code_vectors(coder: Coder, model: np.ndarray, levels: np.ndarray, gaps: np.ndarray) -> bool:
    """An entry's size is guessed from the entries before it, and from the same place in the vector before."""
    _, channels, frames = levels.shape
    for number in range(len(levels)):
        first, stop = gaps[number, 0], frames - gaps[number, 1]
        for channel in range(channels):
            own, earlier = levels[number, channel], levels[max(number - 1, 0), channel]
            recent = GUESS_UNIT * abs(earlier[first]) if number > 1 and first < stop else GUESS_UNIT
            for frame in range(first, stop):
                guess = (3 * recent + GUESS_UNIT * abs(earlier[frame])) >> 2 if number > 1 else recent
                own[frame] = code_integer(coder, model, guess, own[frame])
                recent += (GUESS_UNIT * abs(own[frame]) - recent) >> (1 if frame == first else 2)
        if has_run_out(coder):
            return False
    return True


def check_entries(rows: int, rank: int) -> None:
    if (entries := rows * (rank + 1)) > MOST_ENTRIES:
        raise Error(f"rank {rank} takes {entries:,} weights, over the limit of {MOST_ENTRIES:,}; choose a lower rank")
