"""The small matrix product behind every transform of a patch."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from imgsvd.codec.jit.kernels import subroutine
from imgsvd.codec.jit.vectors import FLOAT, INT64, element, load, repeated, store, vector_twin
from imgsvd.codec.patch.geometry import CELL

_ROW = ir.VectorType(FLOAT, CELL)


def _build_cell(builder: Any, out: Any, left: Any, right: Any, y: Any, x: Any) -> None:
    fused = ("contract",)
    sums = [cgutils.alloca_once_value(builder, _ROW(None)) for _ in range(CELL)]
    with cgutils.for_range(builder, builder.extract_value(left.shape, 0)) as loop:
        row = load(builder, element(builder, right, loop.index, x), _ROW)
        for offset, total in enumerate(sums):
            factor = repeated(
                builder, builder.load(element(builder, left, loop.index, builder.add(y, INT64(offset)))), CELL
            )
            builder.store(builder.fadd(builder.load(total), builder.fmul(factor, row, flags=fused), flags=fused), total)
    for offset, total in enumerate(sums):
        store(builder, element(builder, out, builder.add(y, INT64(offset)), x), builder.load(total))


@vector_twin(_build_cell)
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
