"""The `holes` section: the samples that are kept exactly, however coarsely the rest are coded.

It holds two small exact files of its own: a label for each sample, and the values of the holes.
"""

from dataclasses import dataclass

import numpy as np

from imgsvd.codec.chunks import join_chunks, split_chunks
from imgsvd.codec.container import Header
from imgsvd.codec.stack.exact import read_layer, write_layer
from imgsvd.parallel import ParallelMap

MASKED = 2  # the label of a sample that the input masks. Any other hole has 1, and a sample that is coded has 0


@dataclass(frozen=True)
class Holes:
    """Both have the shape of the frames, N×H×W×C, or 1 along an axis on which they do not change."""

    labels: np.ndarray
    values: np.ndarray | None = None  # None in an exact file, which needs only to know its mask

    def put_back(self, place: tuple[slice, ...], piece: np.ndarray) -> None:
        if self.values is not None:
            np.copyto(piece, _part(self.values, place), where=_part(self.labels, place) > 0)


def write_holes(
    frames: np.ndarray, holes: np.ndarray | None, mask: np.ndarray | None, parallel_map: ParallelMap
) -> bytes:
    """`holes` includes the `mask`. Without it, only the mask is stored."""
    layers = []
    if holes is None:
        assert mask is not None
        layers.append(MASKED * _collapsed(mask).view(np.uint8))
    else:
        labels = _collapsed(holes).view(np.uint8)
        layers += labels if mask is None else labels + _collapsed(mask), _hole_values(frames, holes)
    return join_chunks(write_layer(layer, parallel_map) for layer in layers)


def read_holes(payload: memoryview, header: Header, has_values: bool, parallel_map: ParallelMap) -> Holes:
    def fits(shape: tuple[int, ...]) -> bool:
        return all(side in (1, whole) for side, whole in zip(shape, header.shape, strict=True))

    files = zip(split_chunks(payload, 1 + has_values), (np.dtype(np.uint8), header.dtype), strict=False)
    return Holes(*(read_layer(data, dtype, fits, parallel_map) for data, dtype in files))


def _hole_values(frames: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """Mostly they are all one value. If not, the first also fills the rest, since a constant costs few bytes."""
    bits = frames.view(f"u{frames.itemsize}")
    first = bits[np.unravel_index(holes.argmax(), holes.shape)]
    if all((frame[own] == first).all() for frame, own in zip(bits, holes, strict=True)):
        return np.full((1, 1, 1, 1), first).view(frames.dtype)
    return np.where(holes, bits, first).view(frames.dtype)


def _collapsed(layer: np.ndarray) -> np.ndarray:
    """One frame if all are alike, and one channel if all are."""
    if all(np.array_equal(frame, layer[0]) for frame in layer[1:]):
        layer = layer[:1]
    return layer[..., :1] if layer.shape[3] == 1 or (layer == layer[..., :1]).all() else layer


def _part(layer: np.ndarray, place: tuple[slice, ...]) -> np.ndarray:
    return layer[tuple(cut if side > 1 else slice(None) for cut, side in zip(place, layer.shape, strict=False))]
