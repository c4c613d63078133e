"""The bases of the patches, and the small matrix product that applies them.

The encoder uses the DCT's bases, and files from earlier releases may hold rotations of them. A rotation is stored as
the reflections that carry each coordinate axis onto its row, one after another, so any integers give an orthonormal
basis. The constant vector is left alone.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from imgsvd.codec.chunks import split_chunks
from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.entropy.adaptive import read_integers
from imgsvd.codec.jit.kernels import subroutine, vector_twin
from imgsvd.codec.patch.geometry import BLOCK, CELL, SIDES
from imgsvd.errors import DamagedFileError

_MOST_PRECISION = 24
_ORDER = list(product(enumerate(SIDES), range(2)))  # of the bases in a file: each side, down and then across


def basis_table(slopes_by_row: Sequence[np.ndarray]) -> np.ndarray:
    """Axis (0 down, 1 across) × side's number × 64 × 64, with each basis at the top left and a vector in each row."""
    table, remaining = np.zeros((2, len(SIDES), BLOCK, BLOCK), np.float32), iter(slopes_by_row)
    for (number, side), axis in _ORDER:
        vectors = cosine_basis(side)
        for row, slopes in zip(range(1, side - 1), remaining, strict=False):
            if len(slopes):
                _reflect(vectors[row:], slopes)
        table[axis, number, :side, :side] = vectors
    return table


DCT_BASES = basis_table([])


def read_bases(payload: memoryview) -> np.ndarray:
    precision_stream, slope_stream = split_chunks(payload, 2)
    # Each row of a rotation but its last has a precision. Above 0, it also has a slope toward each later row.
    later_rows = np.concatenate([np.arange(side - 2, 0, -1) for (_, side), _ in _ORDER])
    precisions = read_integers(precision_stream, len(later_rows))
    if precisions.min() < 0 or precisions.max() > _MOST_PRECISION:
        raise DamagedFileError("its bases are out of range")
    counts = later_rows * (precisions > 0)
    slopes = read_integers(slope_stream, int(counts.sum())) * np.repeat(2.0 ** (-precisions / 2), counts)
    return basis_table(np.split(slopes, np.cumsum(counts)))


def _reflect(rows: np.ndarray, slopes: np.ndarray) -> None:
    normal = np.append(1, slopes)
    rows -= np.outer(2 * normal / (normal @ normal), normal @ rows)
    rows[0] *= -1


def _cell_twin(out: Any, left: Any, right: Any, y: Any, x: Any) -> None:
    sums = [out.new_sum(CELL) for _ in range(CELL)]
    with left.shape[0].loop() as index:
        row = right.load(index, x, lanes=CELL)
        for offset, total in enumerate(sums):
            total.add(row * left.load(index, y + offset))
    for offset, total in enumerate(sums):
        out.store(y + offset, x, value=total.value)


@vector_twin(_cell_twin)
def _multiply_cell(out: np.ndarray, left: np.ndarray, right: np.ndarray, y: int, x: int) -> None:
    out[y : y + CELL, x : x + CELL] = left[:, y : y + CELL].T @ right[: len(left), x : x + CELL]


@subroutine
def multiply(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Set `out` to leftᵀ · right, from as much of `right` as that needs.

    All are float32 with contiguous rows, and the sides of `out` are multiples of 8.
    """
    for y in range(0, out.shape[0], CELL):
        for x in range(0, out.shape[1], CELL):
            _multiply_cell(out, left, right, y, x)
