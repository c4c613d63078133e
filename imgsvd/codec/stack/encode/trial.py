"""A choice that the model cannot make, settled by really coding a few windows of the frames each way."""

import numpy as np

from imgsvd.codec.patch.encode.source import scattered
from imgsvd.codec.patch.encode.trellis import BIT_PRICE
from imgsvd.codec.stack.encode.plan import Plan
from imgsvd.codec.stack.mixing import Mixing
from imgsvd.codec.threads import ParallelMap
from imgsvd.codec.tiles import all_tiles

_WINDOW = 128
_FEWEST_WINDOWS, _MOST_WINDOWS, _SHARE = 4, 24, 1 / 8


def cheapest(frames: np.ndarray, mixings: list[Mixing], parallel_map: ParallelMap) -> Mixing:
    """The mixing of these N×H×W×C frames that has the least bits and error together."""
    if len(mixings) == 1:
        return mixings[0]
    windows = _windows(frames)
    scale = frames.size / sum(window.size for window in windows)

    def cost(mixing: Mixing) -> float:
        outcomes = [Plan(window, mixing, parallel_map).run(1, measure=True, write=True) for window in windows]
        error = sum(outcome.squared_error for outcome in outcomes) / mixing.unit**2
        components = sum(len(outcome.sections["components"]) for outcome in outcomes)
        return scale * (8 * components + error / BIT_PRICE) + 8 * len(outcomes[0].sections["mixing"])

    return min(mixings, key=cost)


def _windows(frames: np.ndarray) -> list[np.ndarray]:
    height, width = frames.shape[1:3]
    if height * width <= _FEWEST_WINDOWS * _WINDOW**2:
        return [frames]
    tiles = all_tiles(height, width, _WINDOW)
    count = min(max(round(_SHARE * len(tiles)), _FEWEST_WINDOWS), _MOST_WINDOWS)
    return [frames[:, *tiles[index].area] for index in scattered(count, len(tiles))]
