"""A span's groups and the file's lapping. Where the model is in doubt, a trial codes a few windows each way."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, cycle, product
from typing import NamedTuple, TypeVar

import numpy as np

from imgsvd.codec.patch.encode.planes import scattered
from imgsvd.codec.patch.encode.trellis import BIT_PRICE
from imgsvd.codec.stack.encode.basis import Basis, round_vectors, with_unseen
from imgsvd.codec.stack.encode.encoding import Encoding
from imgsvd.codec.stack.encode.grouping import Grouping, grouping_cost, groupings
from imgsvd.codec.stack.encode.model import Subset, take_subset
from imgsvd.codec.stack.mixing import Group, Mixing
from imgsvd.codec.tiles import Tile, all_tiles
from imgsvd.parallel import ParallelMap, in_turn

Item = TypeVar("Item")

_MOST_WINDOWS, _SHARE = 24, 1 / 10
_LAPPED_PLANES = 96
_PROBES, _PROBE_SIDE = 4, 128
# Lapping usually saves bits. Where it costs single frames this share of theirs, they are drawings, or came from JPEG
# files or a video and are coded finely. The model knows nothing of such structure.
_BLOCKY = 0.08
_TINY_FRAME, _TINY_STACK = 48 * 48, 2**19  # in a Zarr chunk this small, trying without lapping is half of the work
_ALIKE = 0.02  # a span that the model rates this much like the last one tried needs no trial of its own


class Windows(NamedTuple):
    side: int
    fewest: int


FOR_GROUPING = Windows(128, 4)  # whether mixing pays depends on what moves where


def for_lapping(components: int) -> Windows:
    """Lapping helps about equally all over the frames, so small windows do, and fewer if there are many components."""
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
        outcome = Encoding(frames[:, *job[1].area], job[0], in_turn).run(1, measure=True, write=True)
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


class Chooser:
    """Goes through a stack's spans in order. The first one decides `lapped` for the whole file."""

    def __init__(self, frames: np.ndarray, blank: Mixing, transform: str, parallel_map: ParallelMap) -> None:
        """`blank` has the file's scale, and no groups yet."""
        self._blank, self._transform, self._parallel_map = blank, transform, parallel_map
        self._last_trial = math.nan, 0  # the ratio of the two groupings' costs in the model, and which really won
        if frames[0, ..., 0].size <= _TINY_FRAME and frames.size <= _TINY_STACK:
            self._harm, self.lapped, self._is_first = 0.0, True, False
            return
        windows = probes(frames)
        groups = _as_groups(groupings(take_subset(windows, blank.unit), "none")[0])
        mixings = [replace(blank, groups=groups, lapped=lapped) for lapped in (True, False)]
        lapped, plain = scores(windows, mixings, FOR_GROUPING, parallel_map)
        self._harm = (lapped.cost - plain.cost) / lapped.bits
        self.lapped = self._harm < _BLOCKY
        self._is_first = True

    def groups(self, subset: Subset) -> list[Group]:
        """The groups of a span, with their frames counted from its start."""
        proposed = groupings(subset, self._transform, trusted=self._harm < _BLOCKY)
        ratio = grouping_cost(proposed[-1]) / grouping_cost(proposed[0])
        if not self._is_first and len(proposed) == 1:
            return _as_groups(proposed[0])
        if abs(ratio - self._last_trial[0]) < _ALIKE:
            return _as_groups(proposed[self._last_trial[1]])

        first, *unmixed = map(_as_groups, proposed)
        options = [(first, lapped) for lapped in ((True, False) if self._is_first else (self.lapped,))]
        options += [(groups, self._harm <= 0 if self._is_first else self.lapped) for groups in unmixed]
        windows = FOR_GROUPING if unmixed else for_lapping(sum(group.components for group in first))
        groups, self.lapped = self._cheapest(subset.frames, options, windows)
        self._is_first = False
        if unmixed:
            self._last_trial = ratio, 0 if groups is first else 1
        return groups

    def _cheapest(
        self, frames: np.ndarray, options: list[tuple[list[Group], bool]], windows: Windows
    ) -> tuple[list[Group], bool]:
        mixings = [replace(self._blank, groups=groups, lapped=lapped) for groups, lapped in options]
        found = scores(frames, mixings, windows, self._parallel_map)
        return options[found.index(min(found))]


def as_group(basis: Basis, first_frame: int) -> Group:
    subset = basis.subset
    rows, channels = len(subset.means), subset.frames.shape[3]
    if not basis.vectors.size:  # a group has at least one component, and the first frame's brightness costs least
        basis = Basis(subset, (np.arange(rows)[:, None] < channels) / math.sqrt(channels), np.zeros(1))
    wanted = np.vstack([subset.means / subset.unit, basis.vectors.T])
    vectors, _ = round_vectors(wanted, np.append(subset.pixels, basis.stakes), channels)
    guides, filters = np.zeros((2, len(basis.stakes)), np.int64)  # the first component guides all the others
    return Group(first_frame, vectors, guides, filters)


def _as_groups(grouping: Grouping) -> list[Group]:
    starts = accumulate((len(basis.subset.frames) for basis in grouping), initial=0)
    return [as_group(with_unseen(basis), start) for basis, start in zip(grouping, starts, strict=False)]
