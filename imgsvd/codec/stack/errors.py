"""How far a stack's samples are from those of a copy."""

from collections.abc import Iterable

import numpy as np

from imgsvd.codec.stack.layout import StackPiece


def differences(original: np.ndarray, copy: np.ndarray) -> np.ndarray:
    """The copy less the original, a row for each frame. A hole that does not come back is infinitely wrong."""
    bits = f"u{original.itemsize}"
    if original.dtype.kind == "f":
        with np.errstate(invalid="ignore", over="ignore"):
            errors = np.subtract(copy, original, dtype=np.float64)
        if (unknown := np.isnan(errors)).any():
            errors[unknown] = np.where(copy[unknown].view(bits) == original[unknown].view(bits), 0, np.inf)
    elif original.itemsize < 8:
        errors = np.subtract(copy, original, dtype=np.float32 if original.itemsize <= 2 else np.float64)
    else:  # the larger less the smaller is exact even in 64 bits
        sizes = np.maximum(original, copy).view(bits) - np.minimum(original, copy).view(bits)
        errors = sizes * np.where(copy < original, -1.0, 1.0)
    return errors.reshape(len(errors), -1)


def squared_error(original: np.ndarray, pieces: Iterable[StackPiece]) -> float:
    """Its sum over N×H×W×C samples, for a copy that comes in pieces."""
    errors = (differences(original[place], piece) for place, piece in pieces)
    return sum(float(np.einsum("fi,fi", own, own, dtype=np.float64)) for own in errors)
