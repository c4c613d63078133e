"""The context network's three vector operations.

Each is a NumPy function, which is the definition and runs when compilation is off, and the same arithmetic as LLVM
vector instructions for kernels. Numba does not vectorise loops this short, and left to it they are ten times slower.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

UNITS = 32  # in the hidden layer
FEATURE_VALUES = 32
MOST_ACTIVE = 2047
WEIGHT_SHIFT = 10
LEARNING_SHIFT = 13

_I16, _I32 = ir.IntType(16), ir.IntType(32)


def activate(hidden: np.ndarray, embeddings: np.ndarray, features: tuple[int, ...]) -> None:
    """Each feature picks a row from its own table. The hidden layer is the rows' sum, clipped."""
    rows = embeddings[np.arange(len(features)), np.array(features) % FEATURE_VALUES]
    hidden[:] = rows.sum(axis=0, dtype=np.int16).clip(0, MOST_ACTIVE)


def weigh(hidden: np.ndarray, weights: np.ndarray) -> int:
    return int(((weights >> WEIGHT_SHIFT) * hidden).sum(dtype=np.int32))


def learn(hidden: np.ndarray, weights: np.ndarray, error: int) -> None:
    weights += (hidden * np.int32(error) + (1 << LEARNING_SHIFT - 1)) >> LEARNING_SHIFT


class _Lanes:
    """An LLVM builder's operations on vectors of UNITS integers."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.ops = builder
        self.arguments = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]

    def load(self, start: Any, element: Any = _I32) -> Any:
        return self.ops.load(self._pointer(start, element), align=2, typ=ir.VectorType(element, UNITS))

    def store(self, start: Any, vector: Any) -> None:
        self.ops.store(vector, self._pointer(start, _I32), align=4)

    def constant(self, value: int, element: Any = _I32) -> Any:
        return ir.Constant(ir.VectorType(element, UNITS), [value] * UNITS)

    def _pointer(self, start: Any, element: Any) -> Any:
        return self.ops.bitcast(start, ir.VectorType(element, UNITS).as_pointer())


def _generator(build: Callable[..., Any]) -> Callable[..., Any]:
    def generate(*llvm: Any) -> Any:
        lanes = _Lanes(*llvm)
        return build(lanes, *lanes.arguments)

    return generate


def _build_activate(lanes: _Lanes, hidden: Any, embeddings: Any, features: Any) -> None:
    ops, total = lanes.ops, lanes.constant(0, _I16)
    for slot, value in enumerate(cgutils.unpack_tuple(ops, features)):
        row = ops.add(ops.and_(value, value.type(FEATURE_VALUES - 1)), value.type(slot * FEATURE_VALUES))
        total = ops.add(total, lanes.load(ops.gep(embeddings, [ops.mul(row, row.type(UNITS))]), _I16))
    for comparison, bound in (("<", lanes.constant(0, _I16)), (">", lanes.constant(MOST_ACTIVE, _I16))):
        total = ops.select(ops.icmp_signed(comparison, total, bound), bound, total)
    lanes.store(hidden, ops.zext(total, ir.VectorType(_I32, UNITS)))


def _build_weigh(lanes: _Lanes, hidden: Any, weights: Any) -> Any:
    ops = lanes.ops
    products = ops.mul(ops.ashr(lanes.load(weights), lanes.constant(WEIGHT_SHIFT)), lanes.load(hidden))
    add_up = cgutils.get_or_insert_function(
        ops.module, ir.FunctionType(_I32, [products.type]), f"llvm.vector.reduce.add.v{UNITS}i32"
    )
    return ops.sext(ops.call(add_up, [products]), ir.IntType(64))


def _build_learn(lanes: _Lanes, hidden: Any, weights: Any, error: Any) -> None:
    ops, zeros = lanes.ops, lanes.constant(0)
    errors = ops.shuffle_vector(ops.insert_element(zeros, ops.trunc(error, _I32), _I32(0)), zeros, zeros)
    change = ops.add(ops.mul(lanes.load(hidden), errors), lanes.constant(1 << LEARNING_SHIFT - 1))
    lanes.store(weights, ops.add(lanes.load(weights), ops.ashr(change, lanes.constant(LEARNING_SHIFT))))


@intrinsic
def _activate(_: Any, hidden: Any, embeddings: Any, features: Any) -> Any:
    return types.void(hidden, embeddings, types.UniTuple(types.int64, len(features))), _generator(_build_activate)


@intrinsic
def _weigh(_: Any, hidden: Any, weights: Any) -> Any:
    return types.int64(hidden, weights), _generator(_build_weigh)


@intrinsic
def _learn(_: Any, hidden: Any, weights: Any, error: Any) -> Any:
    return types.void(hidden, weights, types.int64), _generator(_build_learn)


_in_kernels = {"inline": "always", "strict": False}
overload(activate, **_in_kernels)(lambda *_: lambda hidden, embeddings, features: _activate(hidden, embeddings, features))
overload(weigh, **_in_kernels)(lambda *_: lambda hidden, weights: _weigh(hidden, weights))
overload(learn, **_in_kernels)(lambda *_: lambda hidden, weights, error: _learn(hidden, weights, error))
