""".isvd bytes to pixels."""

import numpy as np

from imgsvd.codec.alpha import read_alpha
from imgsvd.codec.container import read_file, read_metadata
from imgsvd.codec.patch.decoding import read_patches
from imgsvd.codec.rank import read_factors
from imgsvd.codec.threads import thread_pool
from imgsvd.errors import Error
from imgsvd.linalg.svd import rank_that_fits
from imgsvd.picture import Picture, split_alpha


def decode(data: bytes, rank: int | None = None, *, threads: int | None = None) -> np.ndarray:
    """The pixels of an .isvd file: uint8 or uint16, H×W or H×W×(2|3|4).

    `rank` reads a lower rank from a file that was written with one.
    """
    return decode_picture(data, rank, threads=threads).pixels


def decode_picture(data: bytes, rank: int | None = None, *, threads: int | None = None) -> Picture:
    """The pixels of an .isvd file, with its metadata."""
    header, sections = read_file(data)
    metadata = read_metadata(sections)
    if rank is not None and header.layout != "rank":
        raise Error("this file holds patches, so it has no rank to choose; compress with -k (rank=) to get one")
    if rank is not None and rank > header.rank:
        raise Error(f"this file holds ranks up to {header.rank}, not {rank}")
    channels = (header.channels,) if header.channels > 1 else ()
    pixels = np.empty((header.height, header.width, *channels), f"uint{header.depth}")
    colour, alpha = split_alpha(pixels)
    with thread_pool(threads) as spread:
        if header.layout == "rank":
            rank = header.rank if rank is None else rank_that_fits(rank, pixels.shape)
            colour[...] = read_factors(sections["factors"], header, rank)
        else:
            read_patches(sections, colour, spread)
        if alpha is not None:
            read_alpha(sections["alpha"], alpha, spread)
    return Picture(pixels, metadata, file_bytes=len(data))
