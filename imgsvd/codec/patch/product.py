"""The small matrix product behind every transform of a patch."""

from typing import Any

import numpy as np

from imgsvd.codec.jit.kernels import subroutine, vector_twin
from imgsvd.codec.patch.geometry import CELL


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
