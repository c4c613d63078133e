"""From pixels to a patch file's sections."""

from dataclasses import replace

import numpy as np

from imgsvd.codec.chunks import join_chunks
from imgsvd.codec.patch.bases import COSINE, project
from imgsvd.codec.patch.colour import principal_colours, to_planes
from imgsvd.codec.patch.decoding import render, restore_coefficients, synthesise
from imgsvd.codec.patch.geometry import CELL, TileCode, list_patches, padded
from imgsvd.codec.patch.knobs import K
from imgsvd.codec.patch.lapping import REACH, lap_blocks, lap_patches
from imgsvd.codec.patch.partition import choose_patches
from imgsvd.codec.patch.quantiser import quantise
from imgsvd.codec.patch.settings import Settings, write_settings
from imgsvd.codec.patch.syntax import write_tile
from imgsvd.codec.patch.trellis import new_workspace, rate_table
from imgsvd.codec.threads import Spread
from imgsvd.codec.tiles import Tile, all_tiles


class Analysis:
    def __init__(self, colour: np.ndarray, step: float, for_the_eye: bool, spread: Spread) -> None:
        self.colour, self.spread = colour, spread
        self.size = padded(colour.shape[0]), padded(colour.shape[1])
        tilts = (K["tilt0"], K["tilt1"], K["tilt1"]) if for_the_eye else (0, 0, 0)
        tilts = tuple(round(t * 32) / 32 for t in tilts)
        mean_step = round(32 * (K["eye_mean"] if for_the_eye else K["mean_step"])) / 32
        self.settings = Settings(float(np.float32(step)), True, for_the_eye, mean_step, tilts[: colour.shape[2]], principal_colours(colour, for_the_eye))
        self.tiles = all_tiles(*self.size)
        self.bases = COSINE
        self.choices = dict(zip(self.tiles, spread(self._partition, self.tiles), strict=True))

    def _planes(self, tile: Tile) -> np.ndarray:
        window = tile.grown(REACH, *self.size)
        planes = to_planes(self.colour[window.area], self.settings.colours)
        if planes.shape[1:] != (window.height, window.width):
            planes = np.pad(planes, ((0, 0), (0, window.height - planes.shape[1]), (0, window.width - planes.shape[2])), "edge")
        lap_blocks(planes, self.settings.lapping, window.top, window.left)
        return planes[:, *tile.within(window)].copy()

    def _partition(self, tile: Tile) -> np.ndarray:
        planes = self._planes(tile)
        coarseness = np.zeros((tile.height // CELL, tile.width // CELL))
        return choose_patches(planes, self.settings, coarseness)

    def _quantise(self, tile: Tile, settings: Settings) -> tuple[TileCode, np.ndarray]:
        planes, choices = self._planes(tile), self.choices[tile].copy()
        patches = list_patches(choices)
        lap_patches(planes, settings.lapping, choices)
        project(planes, patches, self.bases)
        code = TileCode(choices, np.zeros(planes.shape, np.int32))
        knobs = np.array([K["thr"], K["blend0"], K["blend1"]])
        quantise(planes, patches, settings.steps, *code, np.array([rate_table()] * 2), new_workspace(), np.zeros((64, 64), np.float32), knobs)
        return code, restore_coefficients(code, settings, planes)

    def sections(self, step: float) -> dict[str, bytes]:
        settings = replace(self.settings, step=float(np.float32(step)))
        streams = self.spread(lambda tile: write_tile(self._quantise(tile, settings)[0], settings.adaptive, 0), self.tiles)
        return {"settings": write_settings(settings), "restoration": b"", "patches": join_chunks(streams)}

    def preview(self, step: float) -> np.ndarray:
        settings = replace(self.settings, step=float(np.float32(step)))

        def samples(tile: Tile) -> np.ndarray:
            code, coefficients = self._quantise(tile, settings)
            return synthesise(coefficients, code.choices, settings, self.bases)

        colour = np.empty_like(self.colour)
        render(samples, settings, colour, self.spread)
        return colour
