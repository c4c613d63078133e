"""Machine code on disk. An entry that is missing, damaged or cannot be written only costs a compilation."""

import hashlib
import os
import re
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from imgsvd.codec.jit.native import MachineCode, machine

_CODEC = Path(__file__).parents[1]
_IMPORTED_MODULE = re.compile(rb"^from (imgsvd[\w.]+) import", re.MULTILINE)


def cache_name(function: Callable[..., Any], signature: Hashable) -> str:
    """A file name that changes with anything that could change the function's machine code."""
    settings = sorted(item for item in os.environ.items() if re.match("NUMBA_(?!CACHE_DIR)", item[0]))
    facts = _fingerprint(function.__module__), _fingerprint(__name__.rpartition(".")[0]), signature, machine(), settings
    return f"{function.__name__}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:20]}.kernel"


def read_cached(name: str) -> MachineCode | None:
    for folder in _folders():
        with suppress(OSError):
            checksum, _, entry = (folder / name).read_bytes().partition(b" ")
            if checksum == _checksum(entry):
                symbol, result, object_file = entry.split(b" ", 2)
                return MachineCode(symbol.decode(), result.decode(), object_file)
    return None


def write_cached(name: str, code: MachineCode) -> None:
    entry = f"{code.symbol} {code.result} ".encode() + code.object_file
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(_checksum(entry) + b" " + entry)
            return


def _folders() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen)
        return
    yield _CODEC / "__pycache__"
    from platformdirs import user_cache_path

    yield user_cache_path("imgsvd")


def _checksum(entry: bytes) -> bytes:
    return b"%08x" % zlib.crc32(entry)


@cache
def _fingerprint(module: str) -> bytes:
    """A hash of a module's source and of all in this package that it imports. A package counts with all its modules."""
    path = _CODEC.parents[1].joinpath(*module.split("."))
    if path.is_dir():
        return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(path.glob("*.py")))).digest()
    source = path.with_suffix(".py").read_bytes()
    imported = (_fingerprint(name.decode()) for name in _IMPORTED_MODULE.findall(source))
    return hashlib.sha256(source + b"".join(imported)).digest()
