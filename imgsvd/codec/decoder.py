""".isvd bytes to pixels."""

from collections.abc import Iterator
from numbers import Integral

import numpy as np

from imgsvd.codec.alpha import read_alpha
from imgsvd.codec.container import Header, read_file, read_metadata
from imgsvd.codec.patch.decoding import read_patches
from imgsvd.codec.rank import read_factors
from imgsvd.codec.threads import ParallelMap, thread_pool
from imgsvd.errors import Error, UsageError
from imgsvd.linalg.svd import rank_that_fits
from imgsvd.metrics import mse_of_pieces, psnr_from_mse
from imgsvd.picture import Picture, Piece, peak, split_alpha


def decode(data: bytes, rank: int | None = None, *, threads: int | None = None) -> np.ndarray:
    """The pixels of an .isvd file: uint8 or uint16, H×W or H×W×(2|3|4).

    `rank` reads a lower rank from a file that was written with one.
    """
    return decode_picture(data, rank, threads=threads).pixels


def decode_picture(data: bytes, rank: int | None = None, *, threads: int | None = None) -> Picture:
    """The pixels of an .isvd file, with its metadata."""
    if not isinstance(data, bytes | bytearray | memoryview):
        raise UsageError(f"decode takes bytes, not {type(data).__name__}; imgsvd.load reads a path or a file")
    header, sections = read_file(data)
    metadata = read_metadata(sections)
    channels = (header.channels,) if header.channels > 1 else ()
    with thread_pool(threads) as parallel_map:
        pieces = _colour_pieces(header, sections, rank, parallel_map)
        pixels = np.empty((header.height, header.width, *channels), header.dtype)
        colour, alpha = split_alpha(pixels)
        for area, piece in pieces:
            colour[area] = piece
        if alpha is not None:
            read_alpha(sections["alpha"], alpha, parallel_map)
    return Picture(pixels, metadata, file_bytes=len(data))


def decoded_psnr(original: np.ndarray, data: bytes, *, threads: int | None = None) -> float:
    """The PSNR of what a file decodes to, without holding a second picture in memory."""
    with thread_pool(threads) as parallel_map:
        return psnr_from_mse(
            mse_of_pieces(original, _colour_pieces(*read_file(data), None, parallel_map)), peak(original)
        )


def _colour_pieces(
    header: Header, sections: dict[str, memoryview], rank: int | None, parallel_map: ParallelMap
) -> Iterator[Piece]:
    if header.layout == "patch":
        if rank is not None:
            raise Error("this file holds patches, so it has no rank to choose; compress with -k (rank=) to get one")
        return read_patches(header, sections, parallel_map)
    if isinstance(rank, Integral) and rank > header.rank:
        raise Error(f"this file holds ranks up to {header.rank}, not {rank}")
    rank = header.rank if rank is None else rank_that_fits(rank, (header.height, header.width))
    return read_factors(sections["factors"], header, rank)
