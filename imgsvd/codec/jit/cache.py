"""Machine code on disk. An entry that is missing, damaged or cannot be written only costs a compilation."""

import os
import re
import sys
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from imgsvd.codec.jit.fingerprint import fingerprint
from imgsvd.codec.jit.native import MachineCode, machine

_JIT = Path(__file__).parent
_SETTING = re.compile("NUMBA_(?!CACHE_DIR|NUM_THREADS|THREADING_LAYER|CUDA)")  # those leave the code as it is


def _compiler_source() -> list[bytes]:
    return [path.read_bytes() for path in sorted(_JIT.glob("*.py"))]


# A warm run does not import the compiler, so that alone is known by its source.
_COMPILER_AT_IMPORT = _compiler_source()
_COMPILER = fingerprint(_COMPILER_AT_IMPORT)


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
