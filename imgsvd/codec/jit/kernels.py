"""The decorators that turn the codec's sequential loops into machine code.

Compiled code allocates nothing and checks no bounds. With NUMBA_DISABLE_JIT=1 it all runs as plain Python.
"""

import gc
import logging
import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache, partial, wraps
from typing import Any, TypeVar, cast

import numpy as np

from imgsvd.codec.jit.cache import cache_name, read_cached, write_cached
from imgsvd.codec.jit.native import flatten, link
from imgsvd.forks import compiler_lock

Function = TypeVar("Function", bound=Callable[..., Any])
Runner = Callable[[tuple[Any, ...], list[Any]], Any]  # takes a kernel's arguments, and the same flattened

# Widens a narrow integer from an array, which would otherwise overflow when compilation is off.
widen: Callable[[Any], int] = cast(Any, np.int64)

_log = logging.getLogger(__name__)
_unregistered: list[Callable[..., Any]] = []  # functions to register with Numba before it next compiles


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, once for each set of argument types, and keep the code on disk.

    It takes arrays, scalars and tuples of them by position, and returns a scalar or None. Other threads run meanwhile.
    """
    if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
        return function
    ready: dict[Hashable, Runner] = {}

    @wraps(function)
    def call(*arguments: Any) -> Any:
        values: list[Any] = []
        signature = flatten(arguments, values)
        if signature not in ready:
            with compiler_lock:
                if signature not in ready:
                    ready[signature] = _runner(function, signature, arguments, values)
        return ready[signature](arguments, values)

    return cast(Function, call)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It becomes part of their machine code."""
    return _register(function, inline=True)


def subroutine(function: Function) -> Function:
    """Like `inner`, for a function too long to copy into each caller."""
    return _register(function, inline=False)


def vector_twin(twin: Callable[..., Any], returns_integer: bool = False) -> Callable[[Function], Function]:
    """Give a NumPy function a twin that kernels call in its place, written with the classes in `vectors`.

    The NumPy function is the definition, and runs when compilation is off. Numba does not vectorise very short loops,
    and left to it the few that matter are several times slower.
    """
    return partial(_register, twin=twin, returns_integer=returns_integer)


def _register(function: Function, **options: Any) -> Function:
    vars(function).update(options)  # for the compiler, and for the cache's fingerprint
    _unregistered.append(function)
    return function


def _runner(function: Callable[..., Any], signature: Hashable, arguments: tuple[Any, ...], values: list[Any]) -> Runner:
    """The kernel's machine code, linked here. Should any step of that fail, Numba compiles and links it as usual."""
    try:
        name = cache_name(function, signature)
        if not (code := read_cached(name)):
            with _compiling(function):
                from imgsvd.codec.jit.object_file import machine_code

                code = machine_code(function, arguments)
            if not write_cached(name, code):
                _tell_once("the compiled code cannot be kept; NUMBA_CACHE_DIR can name a folder for it")
        run = link(code, values)
    except Exception:
        _log.debug("%s cannot be linked", function.__name__, exc_info=True)
    else:
        return lambda _, values: run(values)
    with _compiling(function) as compiler:
        entry_point = compiler.compile_kernel(function, arguments, for_python=True).entry_point
    _tell_once("compiled code cannot be reused on this system, so every run needs this time")
    return lambda arguments, _: entry_point(*arguments)


@contextmanager
def _compiling(function: Callable[..., Any]) -> Iterator[Any]:
    """Gives the compiler, with every function registered. The log's `compiling` says when it starts and ends."""
    _tell_once("compiling the parts of the codec that this job is the first to use; that takes some seconds")
    _log.debug("compiling %s", function.__name__, extra={"compiling": True})
    try:
        with _no_garbage_collection():
            from imgsvd.codec.jit import compiler

            while _unregistered:
                compiler.register(_unregistered.pop())
            yield compiler
    finally:
        _log.debug("compiled %s", function.__name__, extra={"compiling": False})


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Numba makes millions of objects and keeps most, so looking for garbage among them wastes a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # or else the program has frozen objects, and wants them left so
            gc.freeze()
            gc.unfreeze()  # together these make the new objects old, and old ones are seldom looked at
        if was_enabled:
            gc.enable()


@cache
def _tell_once(message: str) -> None:
    _log.info(message)
