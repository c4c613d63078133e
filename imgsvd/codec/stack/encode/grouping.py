"""Which frames to mix: all that are in hand, a few at a time, or none."""

import numpy as np

from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.stack.encode import basis as B
from imgsvd.codec.stack.encode.basis import Basis, assess, refine, singular_vectors, with_unseen
from imgsvd.codec.stack.encode.sample import Sample
from imgsvd.codec.stack.groups import MOST_ENTRIES
from imgsvd.codec.stack.matrix import strongest_first

_MOST_ROWS = 512
_LONE_PIXELS = 128 * 128  # smaller frames share a group even when they are not mixed, to spread its overhead
_GROUP_BITS = 80  # for a group's sizes and means, and for its network's fresh start
FORCE = None


def spans(frames: np.ndarray) -> list[slice]:
    """The longest runs of frames that are ever mixed."""
    count, channels = len(frames), frames.shape[3]
    rows = min(_MOST_ROWS, MOST_ENTRIES // (count * channels) - 1)
    return _even_parts(count, rows // channels)


def find_bases(sample: Sample, transform: str) -> list[Basis]:
    """A basis for each group that the sample's frames are divided into."""
    count = len(sample.frames)
    if transform == "svd":
        bases = [assess(sample, singular_vectors(sample))]
    elif transform == "cosine":
        bases = [assess(sample, np.kron(cosine_basis(count).T, _colour_axes(sample)))]
    elif transform == "none" or count == 1:
        bases = _unmixed(sample)
    else:
        bases = _cheapest(sample)
    return [with_unseen(basis) for basis in bases] if sample.scale > 1 else bases


def _cheapest(sample: Sample) -> list[Basis]:
    count = len(sample.frames)
    if FORCE:
        return [_refined(sample.part(part.start, part.stop)) for part in _even_parts(count, FORCE)]
    best, length = [_refined(sample)], count
    while (length := -(-length // 3)) > 1 and length * sample.pixels >= _LONE_PIXELS:
        shorter = [_refined(sample.part(part.start, part.stop)) for part in _even_parts(count, length)]
        if _cost(shorter) > _cost(best):
            break
        best = shorter
    return min(best, _unmixed(sample), key=_cost)


def _refined(sample: Sample) -> Basis:
    promising = assess(sample, singular_vectors(sample), keep=0.3).vectors
    return assess(sample, refine(sample, promising, B.ROUNDS))


def _unmixed(sample: Sample) -> list[Basis]:
    """Each frame on its own, with only its colours mixed."""
    length = 1 if sample.pixels >= _LONE_PIXELS else 16 * _LONE_PIXELS // sample.pixels
    parts = [sample.part(part.start, part.stop) for part in _even_parts(len(sample.frames), length)]
    return [assess(part, np.kron(np.eye(len(part.frames)), _colour_axes(part))) for part in parts]


def _colour_axes(sample: Sample) -> np.ndarray:
    count, _, _, channels = sample.frames.shape
    colours = sample.matrix.reshape(count, channels, -1)
    weighted = colours / np.sqrt(np.einsum("fci,fci->fi", colours, colours) + B.PULL * channels)[:, None]
    axes = strongest_first((weighted @ weighted.swapaxes(1, 2)).sum(axis=0, dtype=np.float64))[1]
    return axes


def _cost(bases: list[Basis]) -> float:
    return sum(basis.cost + _GROUP_BITS for basis in bases)


def _even_parts(count: int, longest: int) -> list[slice]:
    parts = -(-count // longest)
    return [slice(number * count // parts, (number + 1) * count // parts) for number in range(parts)]
