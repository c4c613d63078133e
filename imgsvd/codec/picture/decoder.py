""".isvd bytes to pixels. Each layout's coder is imported only if it is used."""

from collections.abc import Iterator
from numbers import Integral

import numpy as np

from imgsvd.codec.container import Header, read_file, read_metadata
from imgsvd.codec.picture.alpha import read_alpha
from imgsvd.errors import Error, UsageError
from imgsvd.linalg.svd import rank_that_fits
from imgsvd.model.metrics import mse_of_pieces, psnr_from_mse
from imgsvd.model.picture import Picture, Piece, peak, split_alpha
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


def measure(original: np.ndarray, data: bytes, *, threads: int | None = None) -> tuple[float, int]:
    """Decode a file piece by piece, so without a second picture in memory, and compare it with its original.

    Args:
        original: The pixels that were compressed, H×W or H×W×(2|3|4).
        data: The bytes of the .isvd file.
        threads: How many to use; one a core by default.

    Returns:
        The PSNR in dB and the largest error, both over the colour of the visible pixels.

    Example:
        >>> import imgsvd
        >>> pixels = imgsvd.load("sample_images/tartan.png").pixels
        >>> measure(pixels, imgsvd.encode(pixels, lossless=True))
        (inf, 0)
    """
    header, sections = _read_picture_file(data, None)
    largest = 0

    def watched(pieces: Iterator[Piece]) -> Iterator[Piece]:
        nonlocal largest
        for area, piece in pieces:
            yield area, piece
            largest = max(largest, _largest_error(original[area], piece))

    with thread_pool(threads) as parallel_map:
        mse = mse_of_pieces(original, watched(_colour_pieces(header, sections, None, parallel_map)))
    return psnr_from_mse(mse, peak(original)), largest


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


def _largest_error(original: np.ndarray, copy: np.ndarray) -> int:
    (first, alpha), (second, _) = split_alpha(original), split_alpha(copy)
    errors = np.maximum(first, second) - np.minimum(first, second)
    return int((errors if alpha is None else errors * (alpha > 0)[..., None]).max())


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
