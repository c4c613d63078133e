"""Groups: runs of frames that are mixed from the same components.

A group is a matrix with a row for each frame and colour, and a column for each pixel. Each row is its mean plus a
weighted sum of the components, which are gray images. A component's weights in all the rows are its vector.
"""

from dataclasses import dataclass

import numpy as np

from imgsvd.codec.cosine import cosine_basis, from_cosine
from imgsvd.codec.patch.geometry import CELL, padded
from imgsvd.codec.tiles import TILE, Tile, all_tiles

# The forms in which a vector's entries are stored: as they are, each less the one before, or as cosine coordinates.
PLAIN, DELTAS, COSINES = FORMS = range(3)
MOST_COSINE_FRAMES = 1024
MOST_PRECISION = 60
MOST_ENTRIES = 2**25  # in all the vectors of a file
_TILE_SAMPLES = 2**23  # in all the components of a tile, which a decoder holds at once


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
