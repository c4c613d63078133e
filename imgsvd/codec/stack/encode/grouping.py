"""Which frames to mix: all of a span, a few at a time, or none."""

import numpy as np

from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.stack.encode.basis import Basis, assess, refine, singular_vectors, weighted_down
from imgsvd.codec.stack.encode.model import Subset, local_mean, plane_costs
from imgsvd.codec.stack.mixing import MOST_ENTRIES
from imgsvd.linalg.stack import strongest_first

Grouping = list[Basis]

_MOST_ROWS = 512
_FEWEST_PIXELS = 128 * 128  # in the frames of a shortened group together
_SMALL_FRAME = 64 * 64  # up to this, frames share a group even if they are not mixed, to spread its overhead
_TINY_FRAME = 32 * 32  # up to this, as in a Zarr chunk, a second refinement takes a tenth of the time and saves 0.2%
_SHORTENING = 3
_PROMISING = 0.3  # a component that saves this share of its vector's cost may be worth keeping once it is refined
# How far the model may overrate mixing, as a share of the coded cost. It knows nothing of patch shapes, which suit a
# frame alone better than a mixture.
_DOUBT = 0.25


def spans(frames: np.ndarray) -> list[slice]:
    """The longest runs of frames that are ever mixed."""
    count, channels = len(frames), frames.shape[3]
    rows = min(_MOST_ROWS, MOST_ENTRIES // (count * channels) - 1)
    return _even_parts(count, rows // channels)


def groupings(subset: Subset, transform: str, trusted: bool = True) -> list[Grouping]:
    """The ways to group a span's frames that the model cannot choose between, or if it is not `trusted`, both."""
    count = len(subset.frames)
    if transform == "svd":
        return [[assess(subset, singular_vectors(subset))]]
    if transform == "cosine":
        return [[assess(subset, np.kron(cosine_basis(count).T, _colour_axes(subset)))]]
    if transform == "none" or count == 1:
        return [_unmixed(subset)]
    mixed = _best_mixed(subset)
    if not trusted:
        return [mixed, _unmixed(subset)]
    planes = _colour_axes(subset).T.astype(np.float32) @ subset.matrix.reshape(count, subset.frames.shape[3], -1)
    unmixed_cost = subset.scale * plane_costs(local_mean(np.square(planes).reshape(subset.spectra.shape))).sum()
    return [mixed, _unmixed(subset)] if unmixed_cost < grouping_cost(mixed, _DOUBT) else [mixed]


def _best_mixed(subset: Subset) -> Grouping:
    """Shorten the groups while that lowers the cost. Refining helps long groups most, so the longest is refined too."""
    length = len(subset.frames)
    longest = best = _plain_svds(subset, length)
    while (length := -(-length // _SHORTENING)) > 1 and length * subset.pixels >= _FEWEST_PIXELS:
        if grouping_cost(shorter := _plain_svds(subset, length)) > grouping_cost(best):
            break
        best = shorter
    candidates = [best] if best is longest or subset.pixels <= _TINY_FRAME else [longest, best]
    return min(([refine(basis) for basis in candidate] for candidate in candidates), key=grouping_cost)


def _plain_svds(subset: Subset, length: int) -> Grouping:
    return [assess(part, singular_vectors(part), _PROMISING) for part in _parts(subset, length)]


def _unmixed(subset: Subset) -> Grouping:
    """Each frame on its own, with only its colours mixed."""
    length = 1 if subset.pixels > _SMALL_FRAME else 4 * _FEWEST_PIXELS // subset.pixels
    bases = [assess(part, np.kron(np.eye(len(part.frames)), _colour_axes(part))) for part in _parts(subset, length)]
    return [refine(basis) if length == 1 and len(basis.stakes) > 1 else basis for basis in bases]


def _colour_axes(subset: Subset) -> np.ndarray:
    count, _, _, channels = subset.frames.shape
    if channels == 1:
        return np.ones((1, 1))
    colours = weighted_down(subset.matrix.reshape(count, channels, -1), strong=1)
    return strongest_first((colours @ colours.swapaxes(1, 2)).sum(axis=0, dtype=np.float64))[1]


def grouping_cost(grouping: Grouping, doubt: float = 0) -> float:
    return sum(basis.cost + doubt * basis.coded_cost for basis in grouping)


def _parts(subset: Subset, longest: int) -> list[Subset]:
    return [subset.part(part.start, part.stop) for part in _even_parts(len(subset.frames), longest)]


def _even_parts(count: int, longest: int) -> list[slice]:
    parts = -(-count // longest)
    return [slice(number * count // parts, (number + 1) * count // parts) for number in range(parts)]
