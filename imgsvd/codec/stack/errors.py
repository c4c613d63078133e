"""How far a stack's samples are from those of a copy that comes in pieces."""

from collections.abc import Iterable

import numpy as np

from imgsvd.codec.stack.matrix import working_type
from imgsvd.codec.stack.synthesis import StackPiece


def frame_errors(original: np.ndarray, pieces: Iterable[StackPiece]) -> tuple[np.ndarray, float]:
    """The sum of the squared errors in each frame of N×H×W×C samples, and the largest error."""
    sums, largest = np.zeros(len(original)), 0.0
    for place, piece in pieces:
        errors = np.subtract(original[place], piece, dtype=working_type(piece.dtype)).reshape(len(piece), -1)
        sums[place[0]] += np.einsum("fi,fi->f", errors, errors, dtype=np.float64)
        largest = max(largest, float(errors.max()), -float(errors.min()))
    return sums, largest
