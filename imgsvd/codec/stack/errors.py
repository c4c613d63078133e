"""How far a stack's samples are from those of a copy."""

from collections.abc import Iterable

import numpy as np

from imgsvd.codec.stack.layout import StackPiece
from imgsvd.codec.stack.matrix import working_type
from imgsvd.model.strips import slabs


def squared_errors(original: np.ndarray, pieces: Iterable[StackPiece]) -> np.ndarray:
    """Their sum in each frame of finite N×H×W×C samples, for a copy that comes in pieces."""
    sums = np.zeros(len(original))
    for place, piece in pieces:
        errors = np.subtract(original[place], piece, dtype=working_type(piece.dtype)).reshape(len(piece), -1)
        sums[place[0]] += np.einsum("fi,fi->f", errors, errors, dtype=np.float64)
    return sums


def frame_errors(original: np.ndarray, copy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's sum of squared errors, and its largest error. A hole that does not come back is infinitely wrong."""
    sums, largest = np.zeros((2, len(original)))
    bits = f"u{original.itemsize}"
    for slab in slabs(original.shape):
        first, second = original[slab], copy[slab]
        if not (differs := first.view(bits) != second.view(bits)).any():
            continue
        with np.errstate(invalid="ignore", over="ignore"):
            if original.dtype.kind == "f":
                errors = np.abs(np.subtract(first, second, dtype=np.float64))
                errors = np.where(differs, np.nan_to_num(errors, nan=np.inf, posinf=np.inf), 0)
            else:  # the larger less the smaller is exact even in 64 bits
                errors = (np.maximum(first, second).view(bits) - np.minimum(first, second).view(bits)).astype(
                    np.float64
                )
            errors = errors.reshape(len(errors), -1)
            sums[slab[0]] += np.einsum("fi,fi->f", errors, errors)
        largest[slab[0]] = np.maximum(largest[slab[0]], errors.max(axis=1))
    return sums, largest
