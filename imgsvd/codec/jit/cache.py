"""Machine code on disk. An entry that is missing, damaged or cannot be written only costs a compilation.

An entry is named by a hash of its function as it is in memory, with all that it refers to. The source on disk will
not do: a package can be upgraded while a notebook still holds its old code.
"""

import hashlib
import os
import re
import sys
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from imgsvd.codec.jit.native import MachineCode, machine

_JIT = Path(__file__).parent
_SETTING = re.compile("NUMBA_(?!CACHE_DIR|NUM_THREADS|THREADING_LAYER|CUDA)")  # those leave the code as it is


def _compiler_source() -> list[bytes]:
    return [path.read_bytes() for path in sorted(_JIT.glob("*.py"))]


# A run that finds its code in the cache never imports the compiler, so the compiler is identified by its source.
_COMPILER_AT_IMPORT = _compiler_source()
_COMPILER = hashlib.sha256(b"".join(_COMPILER_AT_IMPORT)).digest()


def cache_name(function: Callable[..., Any], signature: Hashable) -> str:
    """A file name that changes with anything that could change the function's machine code."""
    settings = sorted(item for item in os.environ.items() if _SETTING.match(item[0]))
    key = fingerprint(function, signature, _COMPILER, sys.implementation.cache_tag, machine(), settings)
    return f"{function.__name__}-{key}.kernel"


def read_cached(name: str) -> MachineCode | None:
    for folder in _folders():
        with suppress(OSError):
            checksum, _, entry = (folder / name).read_bytes().partition(b" ")
            if checksum == _checksum(entry):
                header, _, object_file = entry.partition(b"\n")
                symbol, result, *needs = header.decode().split()
                return MachineCode(symbol, result, needs, object_file)
    return None


def write_cached(name: str, code: MachineCode) -> bool:
    """Keep the code, unless an upgrade has replaced the compiler that `name` describes. Tells whether it was kept."""
    entry = " ".join([code.symbol, code.result, *code.needs]).encode() + b"\n" + code.object_file
    for folder in _folders():
        with suppress(OSError):
            if _compiler_source() == _COMPILER_AT_IMPORT:
                folder.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(_checksum(entry) + b" " + entry)
                return True
    return False


def _folders() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen)
        return
    yield _JIT.parent / "__pycache__"
    from platformdirs import user_cache_path

    yield user_cache_path("imgsvd")


def _checksum(entry: bytes) -> bytes:
    return b"%08x" % zlib.crc32(entry)


def fingerprint(*values: Any) -> str:
    return hashlib.sha256(repr(_describe(values, (), set())).encode()).hexdigest()[:20]


def _describe(value: Any, names: tuple[str, ...], seen: set[Any]) -> Any:
    """Something whose repr changes if the value does, for a function whose code mentions `names`."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, dict):
        return _describe(list(value.items()), names, seen)
    if isinstance(value, tuple | list):
        return getattr(value, "_fields", ()), [_describe(item, names, seen) for item in value]
    if isinstance(value, partial):
        return _describe((value.func, value.args, value.keywords), names, seen)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_varnames, _describe(value.co_consts, names, seen)
    if not (callable(value) or isinstance(value, ModuleType)) or not hasattr(value, "__name__"):
        return value
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    title = home, getattr(value, "__qualname__", value.__name__)
    key = id(value), () if isinstance(value, FunctionType) else names
    if key in seen or not home or home.partition(".")[0] in ("builtins", "numpy"):
        return title
    seen.add(key)
    if isinstance(value, FunctionType):
        names = tuple(_names(value.__code__))
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        parts = value.__code__, value.__defaults__, vars(value), closure, _mentioned(value.__globals__, names)
        return title, _describe(parts, names, seen)
    return title, _describe(_mentioned(getattr(value, "__dict__", {}), (*names, "_fields")), names, seen)


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that some code mentions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _mentioned(namespace: Any, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: namespace[name] for name in names if name in namespace}
