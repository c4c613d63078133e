"""Low-rank pictures: the truncated SVD of each colour channel, and the way back to pixels."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from imgsvd.errors import Error
from imgsvd.linalg.krylov import is_worthwhile
from imgsvd.linalg.scheme import TO_RGB, Scheme
from imgsvd.linalg.svd import Factors, rank_that_fits, signed, solve
from imgsvd.model.picture import Picture, Piece, as_picture, join_alpha, peak, split_alpha
from imgsvd.model.strips import strips
from imgsvd.model.transparent import fill_hidden

_STRIP_PIXELS = 2**18
_NOISE = 1e-5  # of σ₁: a weaker component is mostly rounding error, if it was found in float32 or from AAᵀ
_GRAM_ZERO = 1e-9  # of σ₁: a singular value of 0 can come out this large when it is found from AAᵀ


def at_rank(
    image: Picture | ArrayLike, rank: int, block: int | None = None, chroma_rank: int | None = None
) -> np.ndarray:
    """The rank-k pixels of a picture, or of an array of whole numbers or floats."""
    floats = float_pixels(image)
    pixels = as_picture(image).pixels if floats is None else _without_hidden_colour(floats)
    scheme = Scheme.of(pixels, block, chroma_rank)
    rank = rank_that_fits(rank, scheme.matrix_shape)
    return join_alpha(rebuild(decompose(pixels, rank, scheme), rank, pixels.dtype, scheme), split_alpha(pixels)[1])


def float_pixels(image: Picture | ArrayLike) -> np.ndarray | None:
    """The checked pixels if the image is an array of floats, as Matplotlib's `imread` gives. Otherwise None."""
    if isinstance(image, Picture) or (pixels := np.asarray(image)).dtype.kind != "f":
        return None
    as_picture(np.broadcast_to(np.uint8(1), pixels.shape))  # the same shapes and limits hold
    if not np.isfinite([pixels.min(), pixels.max()]).all():
        raise Error("the pixels hold NaN or infinity; replace those with numbers first")
    return pixels


def _without_hidden_colour(floats: np.ndarray) -> np.ndarray:
    """Replace the colour under alpha 0, as `as_picture` does, in floats of any range."""
    colour, alpha = split_alpha(floats)
    if alpha is None or alpha.all():
        return floats
    visible = alpha[..., None] != 0
    seen = colour[visible[..., 0]] if visible.any() else np.zeros(1)
    low, unit = float(seen.min()), (float(seen.max()) - float(seen.min())) / 65535 or 1
    levels = (np.where(visible, colour, low).astype(np.float64) - low) / unit
    filled = fill_hidden(np.dstack([np.rint(levels), visible]).astype(np.uint16))[..., :-1]
    return join_alpha(np.where(visible, colour, filled * unit + low).astype(floats.dtype), alpha)


def decompose(pixels: np.ndarray, rank: int, scheme: Scheme | None = None) -> list[Factors]:
    """The factors of each channel, with `rank` components or as many as the matrices and the scheme allow."""
    scheme = scheme or Scheme.of(pixels)
    planes, ranks = scheme.planes(split_alpha(pixels)[0]), scheme.ranks(min(rank, *scheme.matrix_shape))
    if scheme.block:
        return [decompose_blocks(scheme.blocks(plane), ranks[0])[0] for plane in planes]
    return [_decompose_channel(plane, count) for plane, count in zip(planes, ranks, strict=True)]


def decompose_blocks(blocks: np.ndarray, rank: int) -> tuple[Factors, np.ndarray]:
    """The first `rank` components of each block, and all its singular values. The grid's two axes come first."""
    rows, columns, height, width = blocks.shape
    u, vt = np.empty((rows, columns, height, rank)), np.empty((rows, columns, rank, width))
    values = np.empty((rows, columns, min(height, width)))
    for part in strips(rows, columns * height * width, _STRIP_PIXELS):
        left, values[part], right = np.linalg.svd(blocks[part].astype(np.float64), full_matrices=False)
        u[part], vt[part] = left[..., :rank], right[..., :rank, :]
    return Factors(u, values[..., :rank], vt), values


def rebuild(factors: Sequence[Factors], rank: int, dtype: DTypeLike, scheme: Scheme | None = None) -> np.ndarray:
    """The H×W×C colour that the first `rank` components give, rounded and then clipped unless it is floats."""
    scheme = scheme or Scheme(len(factors[0].u), factors[0].vt.shape[1], len(factors))
    colour = np.empty((scheme.height, scheme.width, scheme.channels), dtype)
    for area, piece in rebuild_pieces(factors, rank, dtype, scheme):
        colour[area] = piece
    return colour


def rebuild_pieces(factors: Sequence[Factors], rank: int, dtype: DTypeLike, scheme: Scheme) -> Iterator[Piece]:
    """The same, a few rows at a time."""
    for rows, channels in product_strips(factors, rank, scheme):
        piece = np.empty((*channels[0].shape, len(channels)), dtype)
        for channel, strip in enumerate(channels):
            piece[..., channel] = rounded_for(piece, strip)
        yield (rows, slice(None)), piece


def rounded_for(pixels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Round and clip the values in place, so that they fit the pixels' type. Floats are left as they are."""
    return values if pixels.dtype.kind == "f" else np.rint(values, out=values).clip(0, peak(pixels), out=values)


def product_strips(factors: Sequence[Factors], rank: int, scheme: Scheme) -> Iterator[tuple[slice, list[np.ndarray]]]:
    """The rank-k picture before rounding, a few rows of each channel at a time so that it is never whole in memory."""
    kept = [
        (u[..., :count] * s[..., None, :count], vt[..., :count, :])
        for (u, s, vt), count in zip(factors, scheme.ranks(rank), strict=True)
    ]
    unit = scheme.matrix_shape[0] if scheme.block else 1  # rows that are multiplied out together
    for part in strips(scheme.grid[0] if scheme.block else scheme.height, unit * scheme.width, _STRIP_PIXELS):
        rows = slice(part.start * unit, min(part.stop * unit, scheme.height))
        if scheme.block:
            blocks = [(us[part] @ vt[part]).swapaxes(1, 2) for us, vt in kept]
            channels = [each.reshape(len(each) * unit, -1)[: rows.stop - rows.start, : scheme.width] for each in blocks]
        else:
            channels = [us[rows] @ vt for us, vt in kept]
        yield rows, list(np.tensordot(TO_RGB, channels, 1)) if scheme.chroma_rank else channels


def dense_channel(channel: np.ndarray, rank: int) -> tuple[Factors, np.ndarray]:
    """The first `rank` components of a channel of whole numbers, and all its singular values.

    For such numbers AAᵀ is exact in float64, and its eigenvectors are U at less than half the cost of LAPACK's SVD.
    The singular values are the lengths of the rows of UᵀA, which is far more accurate than the eigenvalues' roots.
    """
    is_tall = channel.shape[0] > channel.shape[1]
    wide = (channel.T if is_tall else channel).astype(np.float64)
    u = np.linalg.eigh(wide @ wide.T)[1]
    scaled = u.T @ wide
    values = np.sqrt(np.vecdot(scaled, scaled))
    order = np.argsort(-values, kind="stable")
    values, kept = values[order], order[:rank]
    values[values <= _GRAM_ZERO * values[0]] = 0
    if values[rank - 1] <= _NOISE * values[0]:
        return solve(channel, rank, np.float64, exact_vectors=False), values
    u, vt = u[:, kept], scaled[kept] / values[:rank, None]
    return signed(vt.T, values[:rank], u.T) if is_tall else signed(u, values[:rank], vt), values


def _decompose_channel(channel: np.ndarray, rank: int) -> Factors:
    """Float32 is twice as fast. Float64 is needed for 16-bit data, and if the last singular value is nearly 0."""
    if channel.dtype.kind == "u" and not is_worthwhile(channel.shape, rank):
        return dense_channel(channel, rank)[0]
    if channel.dtype in (np.uint8, np.float32):
        factors = solve(channel, rank, np.float32, exact_vectors=False)
        if factors.s.dtype == np.float64 or factors.s[-1] >= _NOISE * factors.s[0]:
            return factors
    return solve(channel, rank, np.float64, exact_vectors=False)
