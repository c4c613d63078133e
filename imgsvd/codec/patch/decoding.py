"""From a patch file's sections to pixels, a few tiles at a time."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from imgsvd.codec.chunks import split_chunks
from imgsvd.codec.container import Header
from imgsvd.codec.jit.kernels import kernel
from imgsvd.codec.patch.bases import DCT_BASES, read_bases
from imgsvd.codec.patch.geometry import CELL, TileCode, padded
from imgsvd.codec.patch.lapping import lap_blocks
from imgsvd.codec.patch.restoration import MARGIN, inverse_steps, read_restoration, restore, weights_of
from imgsvd.codec.patch.settings import Settings, read_settings
from imgsvd.codec.patch.syntax import read_tile
from imgsvd.codec.patch.synthesis import synthesise
from imgsvd.codec.tiles import TILE, Tile, all_tiles
from imgsvd.model.picture import Piece, peak
from imgsvd.parallel import MOST_THREADS, ParallelMap

# Lapping and the restoration filter reach across a tile's borders. So its last rows and columns are finished with the
# tiles below it and to its right, and it leaves two narrow strips for them.
_LAG = 2 * CELL
_STRIP = _LAG + MARGIN
_BATCH_TILES = 2 * MOST_THREADS

Strips = dict[Tile, np.ndarray]


def read_patches(header: Header, sections: dict[str, memoryview], parallel_map: ParallelMap) -> Iterator[Piece]:
    """Check the sections, and give the H×W×C colour in pieces."""
    tiles = all_tiles(padded(header.height), padded(header.width))
    streams = dict(zip(tiles, split_chunks(sections["patches"], len(tiles)), strict=True))
    settings = read_settings(sections["settings"], header.colour_channels)
    bases = read_bases(sections["bases"]) if "bases" in sections else DCT_BASES
    weights = weights_of(read_restoration(sections["restoration"], settings.planes))
    renderer = Renderer((header.height, header.width), header.dtype, settings, bases, weights)
    return renderer.pieces(lambda tile: read_tile(streams[tile], tile, settings), parallel_map)


@dataclass(frozen=True)
class Renderer:
    """Turns tiles' codes into pixels, for the decoder and for an encoder that wants to see what the decoder will."""

    size: tuple[int, int]  # before padding
    dtype: np.dtype
    settings: Settings
    bases: np.ndarray
    weights: np.ndarray

    def pieces(self, code_of: Callable[[Tile], TileCode], parallel_map: ParallelMap) -> Iterator[Piece]:
        size = padded(self.size[0]), padded(self.size[1])
        tiles = all_tiles(*size)
        per_step = np.empty([length // CELL for length in size], np.float32)
        # A tile waits only for earlier ones, which the threads have already taken up.
        strips: dict[tuple[int, int], Future[Strips]] = {tile[:2]: Future() for tile in tiles}

        def start(tile: Tile) -> np.ndarray:
            code = code_of(tile)
            per_step[_cells(tile)] = inverse_steps(code.patches, tile, self.settings.step)
            return synthesise(code, tile, self.settings, self.bases, _STRIP)

        def render(tile: Tile) -> Piece:
            room = Tile(tile.top - _STRIP, tile.left - _STRIP, tile.height + 2 * _STRIP, tile.width + 2 * _STRIP)
            try:
                planes = start(tile)
                strips[tile[:2]].set_result({part: planes[:, *part.within(room)].copy() for part in _strips(tile)})
            except BaseException as error:
                strips[tile[:2]].set_exception(error)
                raise
            for up, back in (1, 1), (1, 0), (0, 1):
                if earlier := strips.get((tile.top - up * TILE, tile.left - back * TILE)):
                    for part, samples in earlier.result().items():
                        if shared := room.overlap(part):
                            planes[:, *shared.within(room)] = samples[:, *shared.within(part)]
            part = _finished_with(tile, *size)
            return part.area, self._finish(planes, room, part, per_step[_cells(part)].copy())

        for first in range(0, len(tiles), _BATCH_TILES):
            for corner in [corner for corner in strips if corner < (tiles[first].top - TILE, tiles[first].left - TILE)]:
                del strips[corner]
            yield from parallel_map(render, tiles[first : first + _BATCH_TILES])

    def _finish(self, planes: np.ndarray, room: Tile, part: Tile, per_step: np.ndarray) -> np.ndarray:
        """The pixels of a part of the planes, which fill `room`."""
        known = part.grown(MARGIN, *map(padded, self.size))
        lap_blocks(planes[:, *known.within(room)], self.settings.unlapping, known.top, known.left, undo=True)
        window = Tile(part.top - MARGIN, part.left - MARGIN, part.height + 2 * MARGIN, part.width + 2 * MARGIN)
        planes = planes[:, *window.within(room)]
        for lines, inside in zip((planes.swapaxes(0, 1), planes.T), known.within(window), strict=True):
            lines[: inside.start], lines[inside.stop :] = lines[inside.start], lines[inside.stop - 1]  # past the edge
        # Only a damaged file with a valid checksum can overflow, and then any pixels will do.
        with np.errstate(all="ignore"):
            pixels = to_pixels(restore(planes, per_step, self.weights), self.settings.colours, self.dtype)
        return pixels[: self.size[0] - part.top, : self.size[1] - part.left]


def _strips(tile: Tile) -> tuple[Tile, Tile]:
    """Along the tile's bottom and along its right side."""
    height, width = min(_STRIP, tile.height), min(_STRIP, tile.width)
    bottom = tile._replace(top=tile.top + tile.height - height, height=height)
    return bottom, tile._replace(left=tile.left + tile.width - width, width=width)


def _finished_with(tile: Tile, height: int, width: int) -> Tile:
    """The tile with each border moved back by `_LAG`, except at the edges of a picture of this size."""
    top, left = max(tile.top - _LAG, 0), max(tile.left - _LAG, 0)
    bottom, right = tile.top + tile.height, tile.left + tile.width
    return Tile(top, left, bottom - _LAG * (bottom < height) - top, right - _LAG * (right < width) - left)


def _cells(tile: Tile) -> tuple[slice, slice]:
    return Tile(*(length // CELL for length in tile)).area


def to_pixels(planes: np.ndarray, colours: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """C×H×W planes, with the middle of the range at zero, as H×W×C pixels: rounded and clipped."""
    pixels = np.empty((*planes.shape[1:], len(planes)), dtype)
    middle, most = np.float32((peak(pixels) + 1) // 2 + 0.5), np.float32(peak(pixels))
    if len(planes) == 1:
        pixels[..., 0] = (planes[0] * colours[0, 0] + middle).clip(0, most)
    else:
        _mix(pixels.reshape(-1), planes.reshape(3, -1), tuple(colours.ravel()), middle, most)
    return pixels


@kernel
def _mix(out: np.ndarray, planes: np.ndarray, colours: tuple[float, ...], middle: np.float32, most: np.float32) -> None:
    for index in range(planes.shape[1]):
        a, b, c = planes[0, index], planes[1, index], planes[2, index]
        for channel in range(3):
            value = colours[3 * channel] * a + colours[3 * channel + 1] * b + colours[3 * channel + 2] * c + middle
            out[3 * index + channel] = np.int32(min(value, most)) if value > 0 else 0
