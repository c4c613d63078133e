"""From a patch file's sections to pixels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from imgsvd.codec.chunks import split_chunks
from imgsvd.codec.container import Header
from imgsvd.codec.patch.bases import COSINE, Bases, project
from imgsvd.codec.patch.colour import to_pixels
from imgsvd.codec.patch.geometry import TileCode, list_patches, padded
from imgsvd.codec.patch.knobs import K
from imgsvd.codec.patch.lapping import REACH, lap_blocks, lap_patches
from imgsvd.codec.patch.means import resolve_means
from imgsvd.codec.patch.quantiser import dequantise
from imgsvd.codec.patch.settings import Settings, read_settings
from imgsvd.codec.patch.syntax import read_tile
from imgsvd.codec.threads import Spread
from imgsvd.codec.tiles import Tile, all_tiles, tile_rows


def read_patches(header: Header, sections: dict[str, memoryview], colour: np.ndarray, spread: Spread) -> None:
    planes = header.colour_channels
    settings = read_settings(sections["settings"], planes)
    tiles = all_tiles(padded(header.height), padded(header.width))
    streams = dict(zip(tiles, split_chunks(sections["patches"], len(tiles)), strict=True))

    def samples(tile: Tile) -> np.ndarray:
        code = read_tile(streams[tile], planes, tile.height, tile.width, settings.adaptive, 0)
        return synthesise(restore_coefficients(code, settings), code.choices, settings, COSINE)

    render(samples, settings, colour, spread)


def restore_coefficients(code: TileCode, settings: Settings, wanted: np.ndarray | None = None) -> np.ndarray:
    coefficients = np.empty(code.levels.shape, np.float32)
    patches = list_patches(code.choices)
    dequantise(coefficients, patches, settings.steps, *code)
    wanted = np.zeros((0, 0, 0), np.float32) if wanted is None else wanted
    knobs = np.array([K[name] for name in ("g1", "g2", "mround", "g3", "g4")])
    resolve_means(coefficients, patches, settings.mean_steps, code.levels, wanted, np.zeros((2, max(code.choices.shape))), knobs)
    return coefficients


def synthesise(coefficients: np.ndarray, choices: np.ndarray, settings: Settings, bases: Bases) -> np.ndarray:
    project(coefficients, list_patches(choices), bases, undo=True)
    lap_patches(coefficients, settings.unlapping, choices, undo=True)
    return coefficients


def render(samples: Callable[[Tile], np.ndarray], settings: Settings, colour: np.ndarray, spread: Spread) -> None:
    height, width = (padded(length) for length in colour.shape[:2])
    lines = tile_rows(height, width)
    if len(lines[0]) > len(lines):
        lines = [list(column) for column in zip(*lines, strict=True)]
    ready: dict[Tile, np.ndarray] = {}

    def finish(tile: Tile) -> None:
        window = tile.grown(REACH, height, width)
        planes = np.empty((colour.shape[2], window.height, window.width), np.float32)
        for neighbour, source in ready.items():
            if shared := window.overlap(neighbour):
                planes[:, *shared.within(window)] = source[:, *shared.within(neighbour)]
        lap_blocks(planes, settings.unlapping, window.top, window.left, undo=True)
        out = colour[tile.area]
        to_pixels(planes[:, *tile.within(window)][:, : out.shape[0], : out.shape[1]], settings.colours, out)

    for before, line, after in zip([[], [], *lines], [[], *lines], [*lines, []], strict=False):
        ready.update(zip(after, spread(samples, after), strict=True))
        spread(finish, line)
        for tile in before:
            del ready[tile]
