"""Choices that the model cannot make, settled by really coding a few windows of the frames each way."""

from collections.abc import Sequence
from itertools import cycle, product
from typing import NamedTuple, TypeVar

import numpy as np

from imgsvd.codec.patch.encode.planes import scattered
from imgsvd.codec.patch.encode.trellis import BIT_PRICE
from imgsvd.codec.stack.encode.plan import Plan
from imgsvd.codec.stack.mixing import Mixing
from imgsvd.codec.tiles import Tile, all_tiles
from imgsvd.parallel import ParallelMap, in_turn

Item = TypeVar("Item")

_MOST_WINDOWS, _SHARE = 24, 1 / 10
_LAPPED_PLANES = 96
_PROBES, _PROBE_SIDE = 4, 128


class Windows(NamedTuple):
    side: int
    fewest: int


FOR_GROUPING = Windows(128, 4)  # whether mixing pays depends on what moves where


def for_lapping(components: int) -> Windows:
    """Whether lapping pays is much the same all over the frames, and many components say more than a few."""
    return Windows(64, min(max(_LAPPED_PLANES // components, 1), 4))


class Score(NamedTuple):
    cost: float  # the bits, and the error at the price of a bit
    bits: float


def scores(frames: np.ndarray, mixings: Sequence[Mixing], windows: Windows, parallel_map: ParallelMap) -> list[Score]:
    """About what mixings of one scale would make of these N×H×W×C frames, from a few windows of them."""
    _, height, width, _ = frames.shape
    tiles = [Tile(0, 0, height, width)]
    if height * width > windows.fewest * windows.side**2:
        tiles = _whole_tiles(height, width, windows.side)
        count = min(max(round(_SHARE * len(tiles)), windows.fewest), _MOST_WINDOWS)
        tiles = _spread(tiles, count)
    scale = height * width / sum(tile.height * tile.width for tile in tiles)

    def run(job: tuple[Mixing, Tile]) -> tuple[float, int, int]:
        outcome = Plan(frames[:, *job[1].area], job[0], in_turn).run(1, measure=True, write=True)
        sections = outcome.sections()
        return outcome.squared_error, len(sections["components"]), len(sections["mixing"])

    results = np.array(parallel_map(run, product(mixings, tiles))).reshape(len(mixings), len(tiles), 3)
    errors, components, vectors = results.sum(axis=1).T
    bits = 8 * (scale * components + vectors / len(tiles))
    costs = bits + scale * errors / mixings[0].unit ** 2 / BIT_PRICE
    return list(map(Score, costs.tolist(), bits.tolist()))


def probes(frames: np.ndarray) -> np.ndarray:
    """A few windows from different places in different frames, as a small stack."""
    count, height, width, _ = frames.shape
    places = zip(_spread(range(count), _PROBES), cycle(_spread(_whole_tiles(height, width, _PROBE_SIDE), _PROBES)))
    return np.stack([frames[frame, *tile.area] for frame, tile in places])


def _whole_tiles(height: int, width: int, side: int) -> list[Tile]:
    tiles = all_tiles(height, width, side)
    return [tile for tile in tiles if (tile.height, tile.width) == (tiles[0].height, tiles[0].width)]


def _spread(items: Sequence[Item], count: int) -> list[Item]:
    """Some from all over. The very first is passed over if there are plenty, as a corner is seldom typical."""
    skipped = 1 if len(items) > count else 0
    return [items[index] for index in scattered(count + skipped, len(items))[skipped:]]
