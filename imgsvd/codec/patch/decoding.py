"""From a patch file's sections to pixels, a line of tiles at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from imgsvd.codec.chunks import split_chunks
from imgsvd.codec.container import Header
from imgsvd.codec.patch.bases import DCT_BASES, read_bases
from imgsvd.codec.patch.colour import to_pixels
from imgsvd.codec.patch.geometry import TileCode, padded
from imgsvd.codec.patch.lapping import lap_blocks
from imgsvd.codec.patch.restoration import inverse_steps, read_restoration, restore, weights_of
from imgsvd.codec.patch.settings import Settings, read_settings
from imgsvd.codec.patch.syntax import read_tile
from imgsvd.codec.patch.synthesis import synthesise
from imgsvd.codec.patch.terms import MARGIN
from imgsvd.codec.threads import ParallelMap
from imgsvd.codec.tiles import Tile, all_tiles, tile_rows
from imgsvd.picture import Piece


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
        """A tile needs a margin from its neighbours, so three lines of tiles are in hand: across the shorter way."""
        lines = tile_rows(*map(padded, self.size))
        if len(lines[0]) > len(lines):
            lines = [list(column) for column in zip(*lines, strict=True)]
        samples: dict[Tile, np.ndarray] = {}
        per_step: dict[Tile, np.ndarray] = {}

        def start(tile: Tile) -> None:
            code = code_of(tile)
            samples[tile] = synthesise(code, tile, self.settings, self.bases)
            per_step[tile] = inverse_steps(code.patches, tile, self.settings.step)

        def finish(tile: Tile) -> Piece:
            # Only nonsense behind a valid checksum overflows, and any picture will do for that.
            with np.errstate(all="ignore"):
                planes = restore(self._with_margin(tile, samples), per_step.pop(tile), self.weights)
                pixels = to_pixels(planes, self.settings.colours, self.dtype)
            return tile.area, pixels[: self.size[0] - tile.top, : self.size[1] - tile.left]

        for before, line, after in zip([[], [], *lines], [[], *lines], [*lines, []], strict=False):
            parallel_map(start, after)
            yield from parallel_map(finish, line)
            for tile in before:
                del samples[tile]

    def _with_margin(self, tile: Tile, samples: dict[Tile, np.ndarray]) -> np.ndarray:
        """The tile's planes with all lapping undone, and a margin that repeats the edge where the picture ends."""
        window = tile.grown(MARGIN, *map(padded, self.size))
        planes = np.empty((self.settings.planes, window.height, window.width), np.float32)
        for neighbour, source in samples.items():
            if shared := window.overlap(neighbour):
                planes[:, *shared.within(window)] = source[:, *shared.within(neighbour)]
        lap_blocks(planes, self.settings.unlapping, window.top, window.left, undo=True)
        missing = [
            (MARGIN - inside.start, MARGIN + inside.stop - length)
            for inside, length in zip(tile.within(window), planes.shape[1:], strict=True)
        ]
        return np.pad(planes, [(0, 0), *missing], "edge") if np.any(missing) else planes
