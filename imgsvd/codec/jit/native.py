"""Calling a kernel's machine code with LLVM's linker and ctypes. Importing Numba would take longer than most jobs."""

import ctypes
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm
import numpy as np

_RETURNED = (0, -2)  # Numba's statuses for a function that returned a value, and for one that returned None
_engines: list[Any] = []  # code lives only as long as the engine that linked it


class MachineCode(NamedTuple):
    symbol: str
    result: str  # the NumPy name of the result's type, or "none"
    needs: list[str]  # the functions that it calls and does not hold, such as the C library's
    object_file: bytes


@cache
def machine() -> str:
    """All about this machine that compiled code depends on."""
    features = llvm.get_host_cpu_features().flatten()
    return f"{llvmlite.__version__} {llvm.get_process_triple()} {llvm.get_host_cpu_name()} {features}"


def flatten(argument: Any, values: list[Any]) -> Hashable:
    """Add an argument to `values` as Numba's calling convention passes it, and return a key for its type."""
    if isinstance(argument, np.ndarray):
        memory_owners = 0, 0  # only code that allocates looks at them
        values += *memory_owners, argument.size, argument.itemsize, argument.ctypes.data
        values += argument.shape + argument.strides
        return argument.dtype, argument.ndim, argument.flags.c_contiguous
    if isinstance(argument, tuple):
        return type(argument), *[flatten(item, values) for item in argument]
    values.append(argument)
    return np.dtype(type(argument))


def link(code: MachineCode, example: list[Any]) -> Callable[[list[Any]], Any]:
    """A function that runs the code on flattened arguments of the same types as `example`."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target)
    if missing := [name for name in code.needs if not llvm.address_of_symbol(name)]:
        raise LookupError(f"no {missing[0]} to link with")  # which LLVM would answer by ending the process
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    _engines.append(engine)
    if not (address := engine.get_function_address(code.symbol)):
        raise LookupError(f"no {code.symbol} in its object file")

    # The result and any exception come back through two pointers that precede the arguments.
    result_type = ctypes.c_void_p if code.result == "none" else _c_type(np.dtype(code.result))
    pointers = ctypes.POINTER(result_type), ctypes.POINTER(ctypes.c_void_p)
    prototype = ctypes.CFUNCTYPE(ctypes.c_int32, *pointers, *(_c_type(np.dtype(type(value))) for value in example))
    function = prototype(address)

    def run(values: list[Any]) -> Any:
        result = result_type()
        if function(result, ctypes.c_void_p(), *values) not in _RETURNED:
            raise RuntimeError(f"{code.symbol} raised an exception; NUMBA_DISABLE_JIT=1 shows where")
        return None if code.result == "none" else result.value

    return run


@cache
def _c_type(kind: np.dtype) -> Any:
    return np.ctypeslib.as_ctypes_type(kind)
