"""The decorators that turn the codec's sequential loops into machine code.

Compiled code allocates nothing and checks no bounds. With NUMBA_DISABLE_JIT=1 it all runs as plain Python.
"""

import logging
import os
import threading
from collections.abc import Callable, Hashable
from functools import cache, partial, wraps
from typing import Any, TypeVar, cast

import numpy as np

from imgsvd.codec.jit.cache import cache_name, read_cached, write_cached
from imgsvd.codec.jit.native import MachineCode, flatten, link

Function = TypeVar("Function", bound=Callable[..., Any])

# Widens a narrow integer from an array, which would otherwise overflow when compilation is off.
widen: Callable[[Any], int] = cast(Any, np.int64)

_lock = threading.Lock()
_unregistered: list[Callable[[Any], None]] = []  # what the compiler must be told before it next compiles


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, once for each set of argument types, and keep the code on disk.

    It takes arrays, scalars and tuples of them by position, and returns a scalar or None. Other threads run meanwhile.
    """
    if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
        return function
    linked: dict[Hashable, Callable[[list[Any]], Any]] = {}

    @wraps(function)
    def call(*arguments: Any) -> Any:
        values: list[Any] = []
        signature = flatten(arguments, values)
        if signature not in linked:
            with _lock:
                if signature not in linked:
                    linked[signature] = link(_machine_code(function, signature, arguments), values)
        return linked[signature](values)

    return cast(Function, call)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It becomes part of their machine code."""
    _unregistered.append(lambda compiler: compiler.register(function, inline=True))
    return function


def subroutine(function: Function) -> Function:
    """Like `inner`, for a function too long to copy into each caller."""
    _unregistered.append(lambda compiler: compiler.register(function, inline=False))
    return function


def vector_twin(twin: Callable[..., Any], returns_integer: bool = False) -> Callable[[Function], Function]:
    """Give a NumPy function a twin that kernels call in its place, written with the classes in `vectors`.

    The NumPy function is the definition, and runs when compilation is off. Numba does not vectorise very short loops,
    and left to it the few that matter are several times slower.
    """
    return partial(_with_twin, twin, returns_integer)


def _with_twin(twin: Callable[..., Any], returns_integer: bool, function: Function) -> Function:
    _unregistered.append(lambda compiler: compiler.register_twin(function, twin, returns_integer))
    return function


def _machine_code(function: Callable[..., Any], signature: Hashable, arguments: tuple[Any, ...]) -> MachineCode:
    name = cache_name(function, signature)
    if code := read_cached(name):
        return code
    _explain_the_wait()
    from imgsvd.codec.jit import compiler

    while _unregistered:
        _unregistered.pop()(compiler)
    code = compiler.compile_kernel(function, arguments)
    write_cached(name, code)
    return code


@cache
def _explain_the_wait() -> None:
    logging.getLogger(__name__).info("compiling what this job needs of the codec; that takes some seconds, once")
