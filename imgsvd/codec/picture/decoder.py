""".isvd bytes to pixels. Each layout's coder is imported only if it is used."""

from collections.abc import Iterator
from numbers import Integral

import numpy as np

from imgsvd.codec.container import Header, read_file, read_metadata
from imgsvd.codec.picture.alpha import read_alpha
from imgsvd.errors import Error, UsageError
from imgsvd.linalg.svd import rank_that_fits
from imgsvd.model.metrics import Errors, errors_of_pieces
from imgsvd.model.picture import Picture, Piece, split_alpha
from imgsvd.parallel import ParallelMap, thread_pool


def decode_picture(data: bytes, rank: int | None = None, *, threads: int | None = None) -> Picture:
    """The pixels of an .isvd file, with its metadata."""
    header, sections = _read_picture_file(data, rank)
    metadata = read_metadata(sections)
    shape = (header.height, header.width, header.channels) if header.channels > 1 else (header.height, header.width)
    palette = None
    with thread_pool(threads) as parallel_map:
        if header.layout == "exact":
            from imgsvd.codec.exact.layout import read_exact
            from imgsvd.codec.picture.palette import read_palette

            pixels = read_exact(sections["samples"], header, parallel_map).reshape(shape)
            if "palette" in sections:
                palette = read_palette(sections["palette"], header, pixels, parallel_map)
        else:
            pieces = _colour_pieces(header, sections, rank, parallel_map)
            pixels = np.empty(shape, header.dtype)
            colour, alpha = split_alpha(pixels)
            for area, piece in pieces:
                colour[area] = piece
            if alpha is not None:
                read_alpha(sections["alpha"], alpha, parallel_map)
    return Picture(pixels, metadata, file_bytes=len(data), palette=palette)


def picture_errors(original: np.ndarray, data: bytes, *, threads: int | None = None) -> Errors:
    """Decode a file piece by piece, so without a second picture in memory, and compare it with its original."""
    header, sections = _read_picture_file(data, None)
    with thread_pool(threads) as parallel_map:
        return errors_of_pieces(original, _colour_pieces(header, sections, None, parallel_map))


def _read_picture_file(data: bytes, rank: int | None) -> tuple[Header, dict[str, memoryview]]:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise UsageError(f"decode takes bytes, not {type(data).__name__}; imgsvd.load reads a path or a file")
    header, sections = read_file(data)
    if header.frames:
        raise Error("this file holds a stack, not a picture; read it with imgsvd.decode_stack or imgsvd decompress")
    if rank is not None and header.layout != "rank":
        holds = "patches" if header.layout == "patch" else "exact samples"
        raise Error(f"this file holds {holds}, so it has no rank to choose; compress with -k (rank=) to get one")
    return header, sections


def _colour_pieces(
    header: Header, sections: dict[str, memoryview], rank: int | None, parallel_map: ParallelMap
) -> Iterator[Piece]:
    if header.layout == "patch":
        from imgsvd.codec.patch.decoding import read_patches

        return read_patches(header, sections, parallel_map)
    if header.layout == "exact":
        from imgsvd.codec.exact.layout import exact_pieces

        blocks = exact_pieces(sections["samples"], header, parallel_map)
        return (((rows, columns), split_alpha(samples[0])[0]) for (_, rows, columns), samples in blocks)
    from imgsvd.codec.picture.rank import read_factors

    if isinstance(rank, Integral) and rank > header.rank:
        raise Error(f"this file holds ranks up to {header.rank}, not {rank}")
    rank = header.rank if rank is None else rank_that_fits(rank, (header.height, header.width))
    return read_factors(sections["factors"], header, rank)
