"""A hash of a function as it is in memory, with all that it refers to.

The source on disk will not do: a package can be upgraded while a notebook still holds its old code.
"""

import hashlib
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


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
