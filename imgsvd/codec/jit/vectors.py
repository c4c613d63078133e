"""What a vector twin works with: arrays and values whose operators emit LLVM instructions instead of computing."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partialmethod
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def twin_argument(context: Any, builder: Any, kind: Any, code: Any) -> Any:
    """A kernel's argument as a twin sees it: an `Array`, a 64-bit integer `Value`, or a list of them."""
    if isinstance(kind, types.Array):
        return Array(builder, context.make_array(kind)(context, builder, code), kind.dtype.bitwidth // 8)
    if isinstance(kind, types.BaseTuple):
        items = zip(kind, cgutils.unpack_tuple(builder, code, len(kind)), strict=True)
        return [twin_argument(context, builder, *item) for item in items]
    return Value(builder, context.cast(builder, code, kind, types.int64))


class Value:
    """A scalar or a vector, of signed integers that wrap round or of float32. A scalar operand fills every lane."""

    def __init__(self, builder: Any, code: Any) -> None:
        self.builder, self.code = builder, code
        self._lanes = getattr(code.type, "count", 0)
        self._element = code.type.element if self._lanes else code.type
        self._is_float = not isinstance(self._element, ir.IntType)

    def _operate(self, for_integers: str, for_floats: str, other: "Value | float") -> "Value":
        # "contract" lets a product and a sum fuse into one instruction.
        name, flags = (for_floats, ("contract",)) if self._is_float else (for_integers, ())
        return Value(self.builder, getattr(self.builder, name)(self.code, self._alike(other), flags=flags))

    __add__ = __radd__ = partialmethod(_operate, "add", "fadd")
    __sub__ = partialmethod(_operate, "sub", "fsub")
    __mul__ = __rmul__ = partialmethod(_operate, "mul", "fmul")
    __floordiv__ = partialmethod(_operate, "udiv", "")  # of numbers that are not negative
    __and__ = partialmethod(_operate, "and_", "")
    __rshift__ = partialmethod(_operate, "ashr", "")

    def __rtruediv__(self, other: float) -> "Value":
        return Value(self.builder, self.builder.fdiv(self._alike(other), self.code))

    def __abs__(self) -> "Value":
        return self._intrinsic(f"llvm.fabs.v{self._lanes}f32", self.code.type)

    def sum(self) -> "Value":
        return self._intrinsic(f"llvm.vector.reduce.add.v{self._lanes}{self._element}", self._element)

    def clip(self, lowest: "Value | float", highest: "Value | float | None" = None) -> "Value":
        compare = self.builder.fcmp_ordered if self._is_float else self.builder.icmp_signed
        code = self.code
        for comparison, limit in ((">", lowest), ("<", highest)):
            if limit is not None:
                bound = self._alike(limit)
                code = self.builder.select(compare(comparison, code, bound), code, bound)
        return Value(self.builder, code)

    def astype(self, bits: int) -> "Value":
        """The integers at another width."""
        kind = ir.VectorType(ir.IntType(bits), self._lanes) if self._lanes else ir.IntType(bits)
        convert = self.builder.sext if bits > self._element.width else self.builder.trunc
        return Value(self.builder, convert(self.code, kind))

    def repeat(self, count: int) -> "Value":
        """A vector in which the scalar, or each lane, stands `count` times in a row."""
        code = self.code
        if not self._lanes:
            code = self.builder.insert_element(ir.VectorType(code.type, 1)(None), code, _INT32(0))
        sources = [lane // count for lane in range(code.type.count * count)]
        return Value(
            self.builder, self.builder.shuffle_vector(code, code, ir.VectorType(_INT32, len(sources))(sources))
        )

    @contextmanager
    def loop(self) -> Iterator["Value"]:
        """Run the block for each index from 0 up to this number."""
        with cgutils.for_range(self.builder, self.code) as loop:
            yield Value(self.builder, loop.index)

    def _alike(self, other: "Value | float") -> Any:
        if not isinstance(other, Value):
            number = float(other) if self._is_float else other
            return self.code.type([number] * self._lanes if self._lanes else number)
        return other.code if other._lanes == self._lanes else other.repeat(self._lanes).code

    def _intrinsic(self, name: str, result: Any) -> "Value":
        function = cgutils.get_or_insert_function(self.builder.module, ir.FunctionType(result, [self.code.type]), name)
        return Value(self.builder, self.builder.call(function, [self.code]))


class Sum:
    """A running total that outlives a loop. It starts at zero."""

    def __init__(self, builder: Any, kind: Any) -> None:
        self._builder, self._slot = builder, cgutils.alloca_once_value(builder, kind(None))

    @property
    def value(self) -> Value:
        return Value(self._builder, self._builder.load(self._slot))

    def add(self, term: Value) -> None:
        self._builder.store((self.value + term).code, self._slot)


class Array:
    """An array whose last axis is contiguous. A lone index counts elements from the start, whatever the axes."""

    def __init__(self, builder: Any, fields: Any, itemsize: int) -> None:
        self._builder, self._data = builder, fields.data
        self.shape = [Value(builder, length) for length in cgutils.unpack_tuple(builder, fields.shape)]
        shift = itemsize.bit_length() - 1
        self._strides = [Value(builder, stride) >> shift for stride in cgutils.unpack_tuple(builder, fields.strides)]

    def load(self, *indices: Value | int, lanes: int = 0) -> Value:
        """One element, or a vector of `lanes` that starts there."""
        kind = ir.VectorType(self._data.type.pointee, lanes) if lanes else self._data.type.pointee
        return Value(self._builder, self._builder.load(self._pointer(indices, kind), align=1, typ=kind))

    def store(self, *indices: Value | int, value: Value) -> None:
        self._builder.store(value.code, self._pointer(indices, value.code.type), align=1)

    def new_sum(self, lanes: int) -> Sum:
        return Sum(self._builder, ir.VectorType(self._data.type.pointee, lanes))

    def _pointer(self, indices: tuple[Value | int, ...], kind: Any) -> Any:
        offset = Value(self._builder, _INT64(0)) + indices[-1]
        for stride, index in zip(self._strides, indices[:-1], strict=False):
            offset += stride * index
        return self._builder.bitcast(self._builder.gep(self._data, [offset.code]), kind.as_pointer())
