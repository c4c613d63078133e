"""The `holes` section: the samples that are kept exactly, however coarsely the rest are coded.

It holds two small exact files of its own: a label for each sample, and the values of those that are kept.
"""

from dataclasses import dataclass

import numpy as np

from imgsvd.codec.chunks import join_chunks, split_chunks
from imgsvd.codec.container import Header, read_file
from imgsvd.codec.stack.exact import lossless_sections, read_samples, stack_file
from imgsvd.errors import DamagedFileError
from imgsvd.parallel import ParallelMap

KEPT, MASKED = 1, 2  # a sample that is coded has the label 0


@dataclass(frozen=True)
class Holes:
    """Both have the shape of the frames, N×H×W×C, or 1 along an axis on which they do not change."""

    labels: np.ndarray
    values: np.ndarray | None  # None in an exact file, which needs only to know its mask

    def put_back(self, place: tuple[slice, ...], piece: np.ndarray) -> None:
        if self.values is not None:
            np.copyto(piece, _part(self.values, place), where=_part(self.labels, place) > 0)


def write_holes(
    frames: np.ndarray, kept: np.ndarray | None, mask: np.ndarray | None, parallel_map: ParallelMap
) -> bytes:
    """`kept` includes the `mask`. Without it, only the mask is stored."""
    layers = []
    if kept is None:
        assert mask is not None
        layers.append(MASKED * _collapsed(mask).view(np.uint8))
    else:
        labels = _collapsed(kept).view(np.uint8)
        layers += labels if mask is None else labels + _collapsed(mask), _kept_values(frames, kept)
    return join_chunks(stack_file(layer, lossless_sections(layer, parallel_map)) for layer in layers)


def read_holes(payload: memoryview, header: Header, has_values: bool, parallel_map: ParallelMap) -> Holes:
    def layer(data: memoryview, dtype: np.dtype) -> np.ndarray:
        own, sections = read_file(bytes(data))
        fits = all(side in (1, whole) for side, whole in zip(own.shape, header.shape, strict=True))
        if not (fits and own.frames and own.dtype == dtype and sections.keys() <= {"samples", "values"}):
            raise DamagedFileError("its holes do not fit its frames")
        return read_samples(own, sections, parallel_map)

    labels, *values = split_chunks(payload, 1 + has_values)
    return Holes(layer(labels, np.dtype(np.uint8)), layer(values[0], header.dtype) if values else None)


def _kept_values(frames: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Mostly they are all one value. If not, the first stands wherever none is kept, as flat ground is cheap."""
    bits = frames.view(f"u{frames.itemsize}")
    first = bits[np.unravel_index(kept.argmax(), kept.shape)]
    if all((frame[own] == first).all() for frame, own in zip(bits, kept, strict=True)):
        return np.full((1, 1, 1, 1), first).view(frames.dtype)
    return np.where(kept, bits, first).view(frames.dtype)


def _collapsed(layer: np.ndarray) -> np.ndarray:
    """One frame if all are alike, and one channel if all are."""
    if all(np.array_equal(frame, layer[0]) for frame in layer[1:]):
        layer = layer[:1]
    return layer[..., :1] if layer.shape[3] == 1 or (layer == layer[..., :1]).all() else layer


def _part(layer: np.ndarray, place: tuple[slice, ...]) -> np.ndarray:
    return layer[tuple(cut if side > 1 else slice(None) for cut, side in zip(place, layer.shape, strict=False))]
