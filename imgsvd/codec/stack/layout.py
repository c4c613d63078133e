"""Decoding the stack layout, a tile at a time: from streams to levels, to components, and then to frames."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from imgsvd.codec.chunks import split_chunks
from imgsvd.codec.container import Header
from imgsvd.codec.jit.kernels import kernel
from imgsvd.codec.patch.bases import DCT_BASES
from imgsvd.codec.patch.geometry import BLOCK, CELL, SCAN_START, TALL, WIDE
from imgsvd.codec.patch.lapping import lap_blocks, lap_patches
from imgsvd.codec.patch.restoration import MARGIN, restore, weights_of
from imgsvd.codec.patch.settings import Settings
from imgsvd.codec.patch.synthesis import CHROMA_FROM_LUMA_UNIT, add_levels, new_edges, rebuild_patch
from imgsvd.codec.stack.mixing import Group, Mixing, read_mixing
from imgsvd.codec.stack.syntax import COUNT, MEAN, WEIGHT, Components, read_components
from imgsvd.codec.tiles import Tile
from imgsvd.errors import DamagedFileError
from imgsvd.linalg.stack import working_type

Place = tuple[slice, ...]  # some frames, rows and columns of a stack
StackPiece = tuple[Place, np.ndarray]  # with the n×h×w×C samples there

_BATCH_FRAMES = 32  # frames are mixed in fixed batches, so that one frame alone is rounded as it is among the rest
_CACHED_SAMPLES = 2**17  # work on this many at a time stays in the processor's cache


class CodedTile(NamedTuple):
    """One tile of one group's frames, which is decoded on its own."""

    group: Group
    tile: Tile
    streams: list[memoryview]  # one a component


def read_layout(header: Header, sections: dict[str, memoryview]) -> tuple[Mixing, list[CodedTile]]:
    """Check the sections, and find each stream."""
    mixing = read_mixing(sections["mixing"], header, len(sections["components"]))
    size = header.height, header.width
    # The streams come first, so that a damaged file cannot ask for more tiles than it has bytes.
    count = sum(group.components * group.count_tiles(*size) for group in mixing.groups)
    streams = iter(split_chunks(sections["components"], count))
    tiles = [
        CodedTile(group, tile, list(islice(streams, group.components)))
        for group in mixing.groups
        for tile in group.tiles(*size)
    ]
    if any(not len(tile.streams[0]) and any(map(len, tile.streams)) for tile in tiles):
        raise DamagedFileError("a tile has components, but not the first")
    return mixing, tiles


def read_pieces(
    header: Header, mixing: Mixing, coded: CodedTile, rank: int | None = None, frame: int | None = None
) -> Iterator[StackPiece]:
    """The samples that the first `rank` components give: of all the group's frames, or of those around `frame`."""
    group, tile, streams = coded.group, coded.tile, coded.streams[:rank]
    while streams and not len(streams[-1]):
        streams.pop()
    planes = np.zeros((0, tile.height, tile.width), np.float32)
    if streams:
        code = read_components(streams, group.guides, tile, mixing.settings)
        planes = synthesise(code, group.guides, tile, mixing.settings)
        restore_components(planes, group.filters[: len(planes)] * code.in_use(), mixing)
    shape = header.frames, header.height, header.width, header.channels
    return Mixer(mixing, group, shape, header.dtype).pieces(planes, tile, frame)


def synthesise(code: Components, guides: np.ndarray, tile: Tile, settings: Settings) -> np.ndarray:
    """The components' samples, before restoration: components × height × width."""
    planes = np.empty((len(code.fields), tile.height, tile.width), np.float32)
    blocks, edges = np.zeros((2, BLOCK, BLOCK), np.float32), new_edges(len(planes))
    _synthesise(planes, *code, guides, settings.steps[0], settings.mean_step, DCT_BASES, blocks, edges)
    for batch in batches(planes):
        lap_patches(batch, settings.unlapping, code.patches, undo=True)
        lap_blocks(batch, settings.unlapping, 0, 0, undo=True)
    return planes


def batches(planes: np.ndarray, samples: int = 4 * _CACHED_SAMPLES) -> list[np.ndarray]:
    """A few planes at a time: enough to spread the cost of a call, and few enough to stay in the cache."""
    count = max(samples // (planes.shape[1] * planes.shape[2]), 1)
    return [planes[first : first + count] for first in range(0, len(planes), count)]


def restore_components(planes: np.ndarray, filters: np.ndarray, mixing: Mixing) -> None:
    """Apply to each plane, in place, the filter that has its number."""
    for number in np.unique(filters[filters > 0]):
        chosen, weights = np.flatnonzero(filters == number), weights_of(mixing.filters[number - 1])
        count = max(_CACHED_SAMPLES // planes[0].size, 1)
        for batch in np.split(chosen, range(count, len(chosen), count)):
            column, per_step = as_column(planes[batch], mixing.step)
            restored = restore(column, per_step, weights)[0]
            for place, index in enumerate(batch):
                planes[index] = restored[place * (planes.shape[1] + CELL) :][: planes.shape[1]]


def as_column(planes: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Planes one under another as one plane with a margin, and one over the step in each of its cells.

    Each keeps its own margin, so a row of cells parts one from the next, and they are filtered in a single call.
    """
    column = np.pad(planes, [(0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)], "edge")
    column = column.reshape(1, -1, column.shape[2])
    return column, np.full([(length - 2 * MARGIN) // CELL for length in column.shape[1:]], 1 / step, np.float32)


class Mixer:
    """Mixes one group's components into frames."""

    def __init__(self, mixing: Mixing, group: Group, shape: tuple[int, ...], dtype: np.dtype) -> None:
        """`shape` is the stack's: frames × height × width × channels."""
        self._mixing, self._group, self._shape, self._dtype = mixing, group, shape, dtype
        values = group.vectors.values()
        with np.errstate(over="ignore"):
            self.vectors = np.ascontiguousarray(values[1:].T, np.float32)  # rows × components
        self.means = values[0] * mixing.unit

    def pieces(self, planes: np.ndarray, tile: Tile, frame: int | None = None) -> Iterator[StackPiece]:
        """The samples that the first few components give in a tile: of every frame, or of those around one."""
        _, height, width, channels = self._shape
        height, width = min(tile.height, height - tile.top), min(tile.width, width - tile.left)
        first, stop = self._group.frames.start, self._group.frames.stop
        starts = range(first, stop, _BATCH_FRAMES)
        strip = max(_CACHED_SAMPLES // (min(_BATCH_FRAMES, stop - first) * channels * tile.width), 1)
        for top in range(0, height, strip):
            bottom = min(top + strip, height)
            components = planes[:, top:bottom].reshape(len(planes), (bottom - top) * tile.width)
            area = slice(tile.top + top, tile.top + bottom), slice(tile.left, tile.left + width)
            for start in starts if frame is None else [starts[(frame - first) // _BATCH_FRAMES]]:
                frames = slice(start, min(start + _BATCH_FRAMES, stop))
                rows = slice((frames.start - first) * channels, (frames.stop - first) * channels)
                samples = self._mix(rows, components).reshape(-1, channels, bottom - top, tile.width)
                yield (frames, *area), np.moveaxis(samples[..., :width], 1, 3)

    def _mix(self, rows: slice, components: np.ndarray) -> np.ndarray:
        # Only a damaged file with valid checksums overflows, and its samples do not matter.
        with np.errstate(all="ignore"):
            samples = np.dot(self.vectors[rows, : len(components)], components)
            samples = samples.astype(working_type(self._dtype), copy=False)
            samples *= self._mixing.unit
            samples += self.means[rows, None].astype(samples.dtype)
            np.fmin(np.fmax(samples, self._mixing.lowest, out=samples), self._mixing.highest, out=samples)
            return (samples if self._dtype.kind == "f" else np.rint(samples, out=samples)).astype(self._dtype)


@kernel
def _synthesise(
    planes: np.ndarray,
    patches: np.ndarray,
    fields: np.ndarray,
    levels: np.ndarray,
    guides: np.ndarray,
    steps: np.ndarray,
    mean_step: float,
    bases: np.ndarray,
    blocks: np.ndarray,
    edges: np.ndarray,
) -> None:
    for this in range(len(planes)):
        guide, used, guide_used = guides[this], 0, 0
        for number in range(len(patches)):
            patch, own, guide_count = patches[number], fields[this, number], fields[guide, number, COUNT]
            start = SCAN_START[4 * patch[TALL] + patch[WIDE]]
            reach = add_levels(blocks[0], levels[this, used : used + own[COUNT]], start, steps, 1.0)
            if own[WEIGHT]:
                guides_levels = levels[guide, guide_used : guide_used + guide_count]
                other = add_levels(blocks[0], guides_levels, start, steps, CHROMA_FROM_LUMA_UNIT * own[WEIGHT])
                reach = max(reach[0], other[0]), max(reach[1], other[1])
            rebuild_patch(planes[this], patch, blocks, reach, mean_step * own[MEAN], edges[this], bases)
            used, guide_used = used + own[COUNT], guide_used + guide_count
