"""A second core for the one-time compilation, which Numba does on one thread.

The tile coder takes longest to compile, and an encoder needs it last. So another process can have it in the cache by
then. If that process fails or is late, the encoder compiles it as it would have.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from imgsvd.codec.patch.encode.source import Source
from imgsvd.codec.patch.geometry import CELL, COLUMNS, TileCode
from imgsvd.codec.patch.syntax import write_tile


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Compile the tile coder in another process, for as long as the block lasts."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=quiet, stdout=quiet, stderr=quiet) as process:
        try:
            yield
        finally:
            process.terminate()


def compile_tile_coder() -> None:
    source = Source(np.zeros((CELL, CELL), np.uint8), for_the_eye=False)
    code = TileCode(np.zeros((1, COLUMNS), np.int64), np.zeros(0, np.int32))
    write_tile(code, source.tiles[0], source.settings(1))


if __name__ == "__main__":
    compile_tile_coder()
