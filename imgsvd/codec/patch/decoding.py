"""From a patch file's sections to pixels, a line of tiles at a time."""

from collections.abc import Callable

import numpy as np

from imgsvd.codec.chunks import split_chunks
from imgsvd.codec.patch.bases import basis_table, read_rotations
from imgsvd.codec.patch.colour import to_pixels
from imgsvd.codec.patch.geometry import TileCode, padded
from imgsvd.codec.patch.lapping import lap_blocks
from imgsvd.codec.patch.restoration import inverse_steps, read_restoration, restore, weights_of
from imgsvd.codec.patch.settings import Settings, read_settings
from imgsvd.codec.patch.syntax import read_tile
from imgsvd.codec.patch.synthesis import synthesise
from imgsvd.codec.patch.terms import MARGIN
from imgsvd.codec.threads import Spread
from imgsvd.codec.tiles import Tile, all_tiles, tile_rows


def read_patches(sections: dict[str, memoryview], colour: np.ndarray, spread: Spread) -> None:
    """Fill `colour`, which is H×W×C."""
    height, width, planes = colour.shape
    tiles = all_tiles(padded(height), padded(width))
    streams = dict(zip(tiles, split_chunks(sections["patches"], len(tiles)), strict=True))
    settings = read_settings(sections["settings"], planes)
    bases = basis_table(read_rotations(sections["bases"]) if "bases" in sections else [])
    weights = weights_of(read_restoration(sections["restoration"], planes))
    render(lambda tile: read_tile(streams[tile], tile, settings), settings, bases, weights, colour, spread)


def render(
    code_of: Callable[[Tile], TileCode],
    settings: Settings,
    bases: np.ndarray,
    weights: np.ndarray,
    colour: np.ndarray,
    spread: Spread,
) -> None:
    """Fill `colour` from each tile's code. A tile needs a margin from its neighbours, so three lines are in hand."""
    height, width = (padded(length) for length in colour.shape[:2])
    lines = tile_rows(height, width)
    if len(lines[0]) > len(lines):
        lines = [list(column) for column in zip(*lines, strict=True)]
    samples: dict[Tile, np.ndarray] = {}
    per_step: dict[Tile, np.ndarray] = {}

    def start(tile: Tile) -> None:
        code = code_of(tile)
        samples[tile] = synthesise(code, tile, settings, bases)
        per_step[tile] = inverse_steps(code.patches, tile, settings.step)

    def finish(tile: Tile) -> None:
        window = tile.grown(MARGIN, height, width)
        planes = np.empty((settings.planes, window.height, window.width), np.float32)
        for neighbour, source in samples.items():
            if shared := window.overlap(neighbour):
                planes[:, *shared.within(window)] = source[:, *shared.within(neighbour)]
        lap_blocks(planes, settings.unlapping, window.top, window.left, undo=True)
        rows, columns = tile.within(window)
        missing = (
            (MARGIN - rows.start, MARGIN + rows.stop - window.height),
            (MARGIN - columns.start, MARGIN + columns.stop - window.width),
        )
        if np.any(missing):
            planes = np.pad(planes, ((0, 0), *missing), "edge")
        to_pixels(restore(planes, per_step.pop(tile), weights), settings.colours, colour[tile.area])

    for before, line, after in zip([[], [], *lines], [[], *lines], [*lines, []], strict=False):
        spread(start, after)
        spread(finish, line)
        for tile in before:
            del samples[tile]
