"""Compiling a kernel and the functions that it calls, with Numba's public interface."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, overload, register_jitable

from imgsvd.codec.jit.vectors import twin_argument

# Without Numba's runtime and its wrappers for Python, the code needs nothing but the C library.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}


def compile_kernel(function: Callable[..., Any], arguments: tuple[Any, ...], for_python: bool) -> Any:
    """Numba's result for these types of argument. `for_python` gives it an `entry_point` that Python can call."""
    dispatcher = numba.njit(**_OPTIONS | {"no_cpython_wrapper": not for_python, "nogil": for_python})(function)
    dispatcher.compile(tuple(map(_numba_type, arguments)))
    (compiled,) = dispatcher.overloads.values()
    result = types.unliteral(compiled.signature.return_type)
    if not isinstance(result, types.NoneType | types.Number | types.Boolean):
        raise TypeError(f"a kernel returns a scalar or None, and {function.__name__} returns {result}")
    return compiled


def register(function: Any) -> None:
    """Let kernels call a function that one of the decorators in `kernels` has marked."""
    if hasattr(function, "twin"):
        _register_twin(function, function.twin, function.returns_integer)
    else:
        register_jitable(forceinline=function.inline, **_OPTIONS)(function)


def _register_twin(function: Callable[..., Any], twin: Callable[..., Any], returns_integer: bool) -> None:
    """Where a kernel calls `function`, emit the instructions that `twin` describes."""

    def emit(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        kinds = enumerate(signature.args[0])
        result = twin(
            *(twin_argument(context, builder, kind, builder.extract_value(packed[0], at)) for at, kind in kinds)
        )
        return result.astype(64).code if returns_integer else None

    emitter = intrinsic(lambda _, arguments: ((types.int64 if returns_integer else types.void)(arguments), emit))
    options = {"forceinline": True, **_OPTIONS}
    overload(function, jit_options=options)(lambda *arguments: lambda *arguments: emitter(arguments))


def _numba_type(argument: Any) -> Any:
    """The type that `native.flatten` takes an argument to have."""
    if isinstance(argument, np.ndarray):
        return types.Array(numba.from_dtype(argument.dtype), argument.ndim, "C" if argument.flags.c_contiguous else "A")
    if isinstance(argument, tuple):
        return types.BaseTuple.from_types([_numba_type(item) for item in argument], type(argument))
    return numba.from_dtype(np.dtype(type(argument)))
