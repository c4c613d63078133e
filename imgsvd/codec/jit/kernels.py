"""How the codec's sequential loops are compiled."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Widens a narrow integer from an array, which would otherwise overflow when compilation is off.
widen: Callable[[Any], int] = cast(Any, np.int64)

# Kernels allocate nothing, so they need no reference counts, which would cost more than the coding does.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# Numba's cache notices edits to a kernel's own file only, and not whether bounds are checked. So the name of each
# cache entry covers all the files, and that too.
_SOURCES = sorted(Path(str(files(__package__))).rglob("*.py"))
_FINGERPRINT = hashlib.sha256(b"".join(source.read_bytes() for source in _SOURCES)).hexdigest()[:8]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    function.__qualname__ += f"_{_FINGERPRINT}" + ("_checked" if numba.config.BOUNDSCHECK else "")
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return numba.njit(**_OPTIONS)(function)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It becomes part of their machine code."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def subroutine(function: Function) -> Function:
    """Like `inner`, for a function too long to copy into each caller."""
    return register_jitable(**_OPTIONS)(function)


class _FirstCompilation(event.Listener):
    def __init__(self, callback: Callable[[], object]) -> None:
        self._pending = [callback]

    def on_start(self, _: object) -> None:
        while self._pending:
            self._pending.pop()()

    def on_end(self, _: object) -> None:
        pass


@contextmanager
def on_compile(callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback` once, just before the first compilation inside the block, if there is one."""
    with event.install_listener("numba:compile", _FirstCompilation(callback)):
        yield
