"""The `palette` section of an exact picture. Its colours are coded as any are, and the indices follow from them."""

import zlib
from dataclasses import replace

import numpy as np

from imgsvd.codec.chunks import inflate, join_chunks, split_chunks
from imgsvd.codec.container import Header
from imgsvd.codec.exact.layout import read_exact, write_exact
from imgsvd.errors import DamagedFileError
from imgsvd.model.picture import Palette
from imgsvd.parallel import ParallelMap


def write_palette(palette: Palette, pixels: np.ndarray, parallel_map: ParallelMap) -> bytes:
    """Where two entries have one colour, the second chunk says which of them each pixel has."""
    later = palette.indices - Palette.of(palette.entries, pixels).indices
    choices = write_exact(later[None, ..., None], 0, parallel_map) if later.any() else b""
    return join_chunks([zlib.compress(palette.entries.tobytes(), 9), choices])


def read_palette(payload: memoryview, header: Header, pixels: np.ndarray, parallel_map: ParallelMap) -> Palette:
    table, choices = split_chunks(payload, 2)
    entries = np.frombuffer(inflate(table, 256 * header.channels, "palette"), np.uint8)
    if len(entries) % header.channels or header.depth != 8:
        raise DamagedFileError("its palette does not fit its pixels")
    palette = Palette.of(entries.reshape(-1, header.channels), pixels)
    if len(choices):
        palette.indices[:] += read_exact(choices, replace(header, channels=1), parallel_map)[0, ..., 0]
    return palette
