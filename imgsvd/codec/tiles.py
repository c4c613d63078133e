"""The grid of tiles, each of which is coded on its own."""

from itertools import product
from typing import NamedTuple

TILE = 512


class Tile(NamedTuple):
    top: int
    left: int
    height: int
    width: int

    @property
    def area(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def within(self, outer: "Tile") -> tuple[slice, slice]:
        """The tile's place in an array that holds `outer`."""
        return self._replace(top=self.top - outer.top, left=self.left - outer.left).area

    def overlap(self, other: "Tile") -> "Tile | None":
        top, left = max(self.top, other.top), max(self.left, other.left)
        height = min(self.top + self.height, other.top + other.height) - top
        width = min(self.left + self.width, other.left + other.width) - left
        return Tile(top, left, height, width) if height > 0 and width > 0 else None

    def grown(self, margin: int, height: int, width: int) -> "Tile":
        """The tile with a margin, as far as a picture of that size has one."""
        top, left = max(self.top - margin, 0), max(self.left - margin, 0)
        bottom, right = min(self.top + self.height + margin, height), min(self.left + self.width + margin, width)
        return Tile(top, left, bottom - top, right - left)

    def shrunk(self, margin: int, height: int, width: int) -> "Tile":
        """The tile less a margin on each side where a picture of that size goes on."""
        top, left = self.top and self.top + margin, self.left and self.left + margin
        bottom, right = self.top + self.height, self.left + self.width
        return Tile(top, left, bottom - margin * (bottom < height) - top, right - margin * (right < width) - left)


def all_tiles(height: int, width: int, side: int = TILE) -> list[Tile]:
    corners = product(range(0, height, side), range(0, width, side))
    return [Tile(top, left, min(side, height - top), min(side, width - left)) for top, left in corners]
