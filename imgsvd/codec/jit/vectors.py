"""A way to give a NumPy function a twin made of vector instructions, for use inside kernels.

The NumPy function is the definition, and runs when compilation is off. Numba does not vectorise very short loops,
and left to it the few that matter are several times slower.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from imgsvd.codec.jit.kernels import Function

INT16, INT32, INT64, FLOAT = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()


def vector_twin(build: Callable[..., Any], result: Any = types.void) -> Callable[[Function], Function]:
    """Decorate a function so that kernels call what `build(builder, *arguments)` emits in its place.

    Arrays reach `build` as Numba's structures, and integers and tuples of integers as 64 bits wide.
    """

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        arguments = []
        for index, kind in enumerate(signature.args[0]):
            value = builder.extract_value(packed[0], index)
            if isinstance(kind, types.Array):
                value = context.make_array(kind)(context, builder, value)
            else:
                wide = types.UniTuple(types.int64, len(kind)) if isinstance(kind, types.BaseTuple) else types.int64
                value = context.cast(builder, value, kind, wide)
            arguments.append(value)
        return build(builder, *arguments)

    twin = intrinsic(lambda _, arguments: (result(arguments), generate))

    def decorate(function: Function) -> Function:
        options = {"forceinline": True, "_nrt": False, "no_cfunc_wrapper": True}
        overload(function, jit_options=options)(lambda *arguments: lambda *arguments: twin(arguments))
        return function

    return decorate


def load(builder: Any, start: Any, kind: ir.VectorType) -> Any:
    return builder.load(builder.bitcast(start, kind.as_pointer()), align=1, typ=kind)


def store(builder: Any, start: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(start, vector.type.as_pointer()), align=1)


def repeated(builder: Any, value: Any, count: int) -> Any:
    """A vector with `value` in each of its `count` lanes."""
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, count)(None))


def element(builder: Any, array: Any, *indices: Any) -> Any:
    """A pointer into an array of floats whose rows are contiguous. Indices are LLVM values or Python integers."""
    *outer, offset = (INT64(index) if isinstance(index, int) else index for index in indices)
    for axis, index in enumerate(outer):
        stride = builder.ashr(builder.extract_value(array.strides, axis), INT64(2))
        offset = builder.add(offset, builder.mul(index, stride))
    return builder.gep(array.data, [offset])


class Floats:
    """A vector of floats under construction, with enough of an array's operators for one formula to serve both."""

    def __init__(self, builder: Any, vector: Any) -> None:
        self.builder, self.vector = builder, vector

    def __add__(self, other: "Floats | float") -> "Floats":
        return self._combine(self.builder.fadd, other)

    def __sub__(self, other: "Floats | float") -> "Floats":
        return self._combine(self.builder.fsub, other)

    def __mul__(self, other: "Floats | float") -> "Floats":
        return self._combine(self.builder.fmul, other)

    def __abs__(self) -> "Floats":
        kind = self.vector.type
        name = f"llvm.fabs.v{kind.count}f32"
        fabs = cgutils.get_or_insert_function(self.builder.module, ir.FunctionType(kind, [kind]), name)
        return Floats(self.builder, self.builder.call(fabs, [self.vector]))

    def clip(self, lowest: "Floats | float", highest: "Floats | None" = None) -> "Floats":
        vector = self.vector
        for comparison, limit in ((">", lowest), ("<", highest)):
            if limit is not None:
                bound = self._vector(limit)
                vector = self.builder.select(self.builder.fcmp_ordered(comparison, vector, bound), vector, bound)
        return Floats(self.builder, vector)

    def _combine(self, operation: Callable[..., Any], other: "Floats | float") -> "Floats":
        return Floats(self.builder, operation(self.vector, self._vector(other), flags=("contract",)))

    def _vector(self, value: "Floats | float") -> Any:
        return value.vector if isinstance(value, Floats) else self.vector.type([float(value)] * self.vector.type.count)
