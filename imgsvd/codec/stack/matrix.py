"""A stack as a matrix, with a row for each frame and colour and a column for each pixel, read a strip at a time."""

from collections.abc import Iterator

import numpy as np

from imgsvd.codec.tiles import Tile, all_tiles

_STRIP_SAMPLES = 2**19
_FEWEST_COLUMNS = 512  # matrix products on fewer are slow


def working_type(dtype: np.dtype) -> type[np.floating]:
    """A type in which samples can be shifted and scaled without harm, whatever their size."""
    return np.float64 if dtype.kind == "f" else np.float32


def rows_of(frames: np.ndarray, dtype: type[np.floating]) -> np.ndarray:
    """A copy of N×H×W×C samples as an N·C × H·W matrix."""
    return np.moveaxis(frames, 3, 1).astype(dtype, order="C").reshape(len(frames) * frames.shape[3], -1)


def centred_rows(frames: np.ndarray, means: np.ndarray, unit: float) -> np.ndarray:
    """The same in float32, less the rows' means, and in this unit."""
    rows = rows_of(frames, working_type(frames.dtype))
    rows -= means[:, None].astype(rows.dtype)
    rows *= 1 / unit
    return rows.astype(np.float32, copy=False)


def strips(frames: np.ndarray) -> Iterator[Tile]:
    """Parts of the frames that are small enough to hold as floats for all the frames at once."""
    count, height, width, channels = frames.shape
    columns = max(_STRIP_SAMPLES // (count * channels), _FEWEST_COLUMNS)
    if columns < width:
        yield from all_tiles(height, width, int(np.sqrt(columns)))
        return
    for top in range(0, height, columns // width):
        yield Tile(top, 0, min(columns // width, height - top), width)


def gram_matrix(frames: np.ndarray, means: np.ndarray | float = 0.0) -> np.ndarray:
    """A Aᵀ in float64, for the matrix less its rows' means. Its eigenvectors are A's left singular vectors."""
    gram = np.zeros((len(frames) * frames.shape[3],) * 2)
    for strip in strips(frames):
        rows = rows_of(frames[:, *strip.area], np.float64)
        rows -= np.reshape(means, (-1, 1))
        gram += rows @ rows.T
    return gram


def strongest_first(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squared singular values and the left singular vectors, a column each, from one Gram matrix or several."""
    energies, vectors = np.linalg.eigh(gram)
    return energies[..., ::-1].clip(0), np.ascontiguousarray(vectors[..., ::-1])
