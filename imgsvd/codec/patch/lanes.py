"""The context network's arithmetic, on all its hidden units at once. Integers wrap round, here and in the twins."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from imgsvd.codec.jit.vectors import INT16, INT32, INT64, load, repeated, store, vector_twin

UNITS = 16
FEATURE_VALUES = 32
MOST_ACTIVE = 2047
WEIGHT_SHIFT = 10
LEARNING_SHIFT = 12

_NARROW, _WIDE = ir.VectorType(INT16, UNITS), ir.VectorType(INT32, UNITS)


def _build_activate(builder: Any, hidden: Any, embeddings: Any, features: Any) -> None:
    total = _NARROW(None)
    for slot, value in enumerate(cgutils.unpack_tuple(builder, features)):
        row = builder.add(builder.and_(value, INT64(FEATURE_VALUES - 1)), INT64(slot * FEATURE_VALUES))
        start = builder.gep(embeddings.data, [builder.mul(row, INT64(UNITS))])
        total = builder.add(total, load(builder, start, _NARROW))
    for comparison, bound in (("<", _NARROW(None)), (">", _NARROW([MOST_ACTIVE] * UNITS))):
        total = builder.select(builder.icmp_signed(comparison, total, bound), bound, total)
    store(builder, hidden.data, builder.zext(total, _WIDE))


@vector_twin(_build_activate)
def activate(hidden: np.ndarray, embeddings: np.ndarray, features: tuple[int, ...]) -> None:
    """Each feature picks a row from its own table. The hidden layer is the rows' sum, clipped."""
    rows = embeddings[np.arange(len(features)), np.array(features) % FEATURE_VALUES]
    hidden[:] = rows.sum(axis=0, dtype=np.int16).clip(0, MOST_ACTIVE)


def _build_weigh(builder: Any, hidden: Any, weights: Any) -> Any:
    coarse = builder.ashr(load(builder, weights.data, _WIDE), _WIDE([WEIGHT_SHIFT] * UNITS))
    products = builder.mul(coarse, load(builder, hidden.data, _WIDE))
    name = f"llvm.vector.reduce.add.v{UNITS}i32"
    add_up = cgutils.get_or_insert_function(builder.module, ir.FunctionType(INT32, [_WIDE]), name)
    return builder.sext(builder.call(add_up, [products]), INT64)


@vector_twin(_build_weigh, types.int64)
def weigh(hidden: np.ndarray, weights: np.ndarray) -> int:
    return int(((weights >> WEIGHT_SHIFT) * hidden).sum(dtype=np.int32))


def _build_learn(builder: Any, hidden: Any, weights: Any, error: Any) -> None:
    change = builder.mul(load(builder, hidden.data, _WIDE), repeated(builder, builder.trunc(error, INT32), UNITS))
    change = builder.add(change, _WIDE([1 << (LEARNING_SHIFT - 1)] * UNITS))
    change = builder.ashr(change, _WIDE([LEARNING_SHIFT] * UNITS))
    store(builder, weights.data, builder.add(load(builder, weights.data, _WIDE), change))


@vector_twin(_build_learn)
def learn(hidden: np.ndarray, weights: np.ndarray, error: int) -> None:
    weights += (hidden * np.int32(error) + (1 << (LEARNING_SHIFT - 1))) >> LEARNING_SHIFT
