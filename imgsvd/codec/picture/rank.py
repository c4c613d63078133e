"""The rank layout: the textbook factors of each channel, stored well.

The columns of UΣ and VΣ share one quantiser step, so weak components get few bits. Σ is not stored: it is their length.
Without blocks, a channel is stored as a grid of one block.
"""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from imgsvd.codec.container import Header, read_file, write_file
from imgsvd.codec.cosine import from_cosine, to_cosine
from imgsvd.codec.entropy.adaptive import GUESS_UNIT, bit_length, code_integer, new_model
from imgsvd.codec.entropy.range_coder import Coder, code_raw, has_run_out, read_stream, write_stream
from imgsvd.codec.jit.kernels import inner, kernel
from imgsvd.codec.target import LEAST_LIKENESS, LEAST_PROMISED_MSE, MOST_ADDED_ERROR, Target
from imgsvd.errors import DamagedFileError, Error
from imgsvd.linalg.approximation import decompose, rebuild, rebuild_pieces
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import residual_energy
from imgsvd.linalg.svd import Factors, rank_that_fits
from imgsvd.model.metrics import bulk_levels, mse
from imgsvd.model.picture import Piece, join_alpha, split_alpha

MAX_NUMBERS = 300_000_000
FINEST_STEP, COARSEST_STEP = 1e-4, 1e9
_PREFIX = struct.Struct("<dB")  # the step, and the flags below
_DELTAS, _BLOCKS, _YCBCR = 1, 2, 4
_VARIANT = struct.Struct("<I")  # after either of the last two: the block's side, or the chroma rank
_LEAST_MARGIN, _MOST_MARGIN = 0.07, 0.3  # the share of the allowed loss that is not aimed for
_REFINEMENTS = 3
_ROUNDING_NOISE = 1 / 6  # the mean squared difference that rounding two pictures adds
_INVISIBLE_NOISE = 0.07  # in levels: this much seldom changes a rounded pixel
_SOLVER_NOISE = 0.001  # in levels: more than float32 factors are off by


class Levels(NamedTuple):
    """The columns of UΣ and of VΣ in steps. Each side is rank × channels × the rows and columns of blocks × length."""

    sides: Sequence[np.ndarray]
    step: float
    deltas: bool  # each entry less the one before, which suits flags; otherwise the DCT, which suits photos
    scheme: Scheme


def check_numbers(scheme: Scheme, rank: int) -> None:
    """Refuse factors past the limit, counting every block and channel in full. Call it before allocating."""
    numbers = rank * (sum(scheme.matrix_shape) + 1) * math.prod(scheme.grid) * scheme.channels
    if numbers > MAX_NUMBERS:
        raise Error(f"rank {rank} takes {numbers:,} numbers, over the limit of {MAX_NUMBERS:,}; choose a lower rank")


def decompose_pixels(pixels: np.ndarray, target: Target) -> list[Factors]:
    """The factors of each channel, up to the target's rank."""
    assert target.rank
    scheme = Scheme.of(pixels, target.block, target.chroma_rank)
    check_numbers(scheme, min(target.rank, *scheme.matrix_shape))
    return decompose(pixels, target.rank, scheme)


def encode_rank(
    pixels: np.ndarray, target: Target, factors: Sequence[Factors] | None, others: dict[str, bytes]
) -> bytes:
    """A rank file, with the sections of alpha and metadata in `others`. `factors` may come from `decompose_pixels`."""
    assert target.rank
    scheme = Scheme.of(pixels, target.block, target.chroma_rank)
    rank = rank_that_fits(target.rank, scheme.matrix_shape)
    check_numbers(scheme, rank)
    scheme = replace(scheme, chroma_rank=scheme.chroma_rank and min(scheme.chroma_rank, rank))
    payload = _coarsest_payload(pixels, factors or decompose(pixels, rank, scheme), rank, scheme)
    height, width, channels = np.atleast_3d(pixels).shape
    version = 3 if scheme.block or scheme.chroma_rank else 1
    header = Header("rank", "svd", channels, 8 * pixels.itemsize, width, height, rank, version=version)
    return write_file(header, {"factors": payload} | others)


def read_scheme(data: bytes) -> Scheme:
    """How a rank file's picture was decomposed: its `block` and its `chroma_rank` are None unless it has one."""
    header, sections = read_file(data)
    return _read_prefix(sections["factors"], header)[0].scheme


def read_factors(payload: memoryview, header: Header, rank: int) -> Iterator[Piece]:
    """The H×W×C colour of the first `rank` components, in pieces."""
    levels, stream = _read_prefix(payload, header)
    scheme = levels.scheme
    check_numbers(scheme, header.rank)
    sides = [np.zeros((rank, scheme.channels, side, *scheme.grid), np.int64) for side in scheme.matrix_shape]
    levels = levels._replace(sides=[np.moveaxis(side, 2, -1) for side in sides])
    read_stream(lambda coder: _code_components(coder, levels), stream, whole=rank == header.rank)
    return _pieces(levels, header.dtype)


def _read_prefix(payload: memoryview, header: Header) -> tuple[Levels, memoryview]:
    """The levels without their sides, and the stream that holds those."""
    step, flags = _PREFIX.unpack_from(payload) if len(payload) > _PREFIX.size else (0, 0)
    if not FINEST_STEP <= step <= COARSEST_STEP:
        raise DamagedFileError("its quantiser is out of range")
    scheme, stream = Scheme(header.height, header.width, header.colour_channels), payload[_PREFIX.size :]
    if variant := flags & ~_DELTAS:
        (size,) = _VARIANT.unpack_from(stream) if header.version >= 3 and len(stream) > _VARIANT.size else (0,)
        stream = stream[_VARIANT.size :]
        if variant == _BLOCKS and header.rank <= size < max(header.height, header.width):
            scheme = replace(scheme, block=size)
        elif variant == _YCBCR and 1 <= size <= header.rank and scheme.channels == 3:
            scheme = replace(scheme, chroma_rank=size)
        else:
            raise DamagedFileError("its blocks or its chroma rank do not fit its header")
    return Levels([], step, bool(flags & _DELTAS), scheme), stream


def _payload(levels: Levels) -> bytes:
    block, chroma_rank = levels.scheme.block, levels.scheme.chroma_rank
    flags = _DELTAS * levels.deltas + _BLOCKS * bool(block) + _YCBCR * bool(chroma_rank)
    prefix = _PREFIX.pack(levels.step, flags) + (_VARIANT.pack(block or chroma_rank) if block or chroma_rank else b"")
    capacity = 2 * sum(side.size for side in levels.sides)
    return prefix + write_stream(lambda coder: _code_components(coder, levels), capacity)


def _coarsest_payload(pixels: np.ndarray, factors: Sequence[Factors], rank: int, scheme: Scheme) -> bytes:
    """The payload at the step that should just use up the allowed loss, or at a finer one if it loses more."""
    exact = join_alpha(rebuild(factors, rank, pixels.dtype, scheme), split_alpha(pixels)[1])
    exact_mse = mse(pixels, exact)
    is_near = exact_mse < LEAST_PROMISED_MSE
    # Where the factors hold the whole picture, the file must be exact too.
    is_whole = not exact_mse and residual_energy(pixels, factors, rank, scheme) < _SOLVER_NOISE**2 * scheme.samples
    most_added = MOST_ADDED_ERROR * max(exact_mse, LEAST_PROMISED_MSE)
    most_distance = _span(pixels) ** 2 / 10 ** ((LEAST_LIKENESS + 0.01) / 10)
    sides = _scaled_vectors(factors, rank, scheme)
    coordinates = {True: sides, False: _transformed(sides, to_cosine, scheme)}

    def quantised(step: float, deltas: bool) -> Levels:
        step = min(max(step, FINEST_STEP), COARSEST_STEP)
        rounded = [np.rint(side / step).astype(np.int64) for side in coordinates[deltas]]
        return Levels(
            _transformed(rounded, partial(np.diff, prepend=0), scheme) if deltas else rounded, step, deltas, scheme
        )

    # Rounding to whole levels adds a random part to the loss. With a margin for it the first step usually passes,
    # so that the size rises smoothly with the rank.
    scatter = 2 * math.sqrt(min(math.sqrt(most_added), 1) / (MOST_ADDED_ERROR * most_added * scheme.samples))
    margin = min(max(3.5 * scatter, _LEAST_MARGIN), _MOST_MARGIN)
    noise = _INVISIBLE_NOISE**2 if is_whole else (1 - margin) * min(most_added, most_distance - _ROUNDING_NOISE)
    # Each number adds about step² / 12 to the squared error. An error in Y, Cb or Cr shows in all three colours.
    allowed = noise * scheme.samples / (3 if scheme.chroma_rank else 1)
    step = math.sqrt(12 * allowed / max(1, sum(side.any(axis=-1).sum() * side.shape[-1] for side in sides)))
    steps = {deltas: step if is_near else _step_for(allowed, each, step) for deltas, each in coordinates.items()}
    both = (quantised(steps[deltas], deltas) for deltas in (False, True))
    levels, payload = min(((each, _payload(each)) for each in both), key=lambda pair: len(pair[1]))
    first = levels
    while (is_whole or not is_near) and levels.step > FINEST_STEP:
        error, distance = _errors(levels, pixels, exact)
        spent = max((error - exact_mse) / most_added, distance / most_distance)
        if not error or (spent <= 1 and not is_whole):
            break
        # If the excess is only chance in the rounding, a nearly equal step will probably do.
        shrink = 0.7 if is_whole else min(_stretch(1 - margin / 2, spent - 3 * scatter), 0.99)
        levels = quantised(levels.step * shrink, levels.deltas)
    return payload if levels is first else _payload(levels)


def _scaled_vectors(factors: Sequence[Factors], rank: int, scheme: Scheme) -> list[np.ndarray]:
    """The columns of UΣ and of VΣ, laid out as `Levels.sides` is."""
    sides = [np.zeros((rank, scheme.channels, *scheme.grid, side)) for side in scheme.matrix_shape]
    for channel, ((u, s, vt), count) in enumerate(zip(factors, scheme.ranks(rank), strict=True)):
        for side, columns in zip(sides, (u, vt.mT), strict=True):
            np.moveaxis(side[:count, channel], 0, -1)[:] = columns[..., :count] * s[..., None, :count].astype(float)
    return sides


def _transformed(
    sides: Sequence[np.ndarray], transform: Callable[[np.ndarray], np.ndarray], scheme: Scheme
) -> list[np.ndarray]:
    """Transform each vector at its own length, which is shorter in the last row or column of blocks."""
    results = []
    for side, axis, whole in zip(sides, (-3, -2), (scheme.height, scheme.width), strict=True):
        results.append(transform(side))
        if length := whole % side.shape[-1]:
            vectors, edge = (np.moveaxis(each, axis, 0)[-1] for each in (side, results[-1]))
            edge[..., :length], edge[..., length:] = transform(vectors[..., :length]), 0
    return results


def _span(pixels: np.ndarray) -> float:
    """The range that the 42 dB are measured against. 16-bit data often uses little of its range."""
    if pixels.dtype == np.uint8:
        return 255
    low, high = bulk_levels(split_alpha(pixels)[0])
    return max(high - low, 255)


def _step_for(squared_error: float, sides: Sequence[np.ndarray], step: float) -> float:
    """Refine a step on the vectors alone. Their rounding error is the picture's, and takes no pass over it to find."""
    for _ in range(_REFINEMENTS):
        scaled = (side.ravel() / step for side in sides)
        lost = step**2 * sum(float(np.square(values - np.rint(values)).sum()) for values in scaled)
        step *= _stretch(squared_error, lost)
    return step


def _stretch(wanted: float, found: float) -> float:
    """What to multiply a step by, if the squared error grows with its square."""
    return min(max(math.sqrt(wanted / max(found, 1e-9)), 0.5), 2)


def _errors(levels: Levels, *references: np.ndarray) -> list[float]:
    """The mean squared error of the decoded pixels against each of some pictures."""
    colour = np.empty_like(split_alpha(references[0])[0], order="C")
    for area, piece in _pieces(levels, colour.dtype):
        colour[area] = piece
    return [mse(reference, colour) for reference in references]


def _pieces(levels: Levels, dtype: np.dtype) -> Iterator[Piece]:
    scheme, factors = levels.scheme, []
    for channel in range(scheme.channels):
        scaled = [side[:, channel] * levels.step for side in levels.sides]
        sides = _transformed(scaled, partial(np.cumsum, axis=-1) if levels.deltas else from_cosine, scheme)
        left, right = (np.moveaxis(side if scheme.block else side[:, 0, 0], 0, -2) for side in sides)
        sigma = np.sqrt(np.linalg.norm(left, axis=-1) * np.linalg.norm(right, axis=-1))
        factors.append(Factors(left.mT, 1 / np.where(sigma > 0, sigma, np.inf), right))
    return rebuild_pieces(factors, len(levels.sides[0]), dtype, scheme)


def _code_components(coder: Coder, levels: Levels) -> None:
    """The blocks' vectors are interleaved, so that each entry follows the same entry of the block before."""
    rank, channels = levels.sides[0].shape[:2]
    sides = tuple(np.ascontiguousarray(np.moveaxis(side, -1, 2)).reshape(rank, channels, -1) for side in levels.sides)
    hints = np.empty(max(side.shape[2] for side in sides), np.int64)
    _code_sides(coder, new_model(), sides, hints, levels.deltas, levels.scheme.ranks(rank)[-1])


@kernel
def _code_sides(
    coder: Coder, model: np.ndarray, sides: tuple[np.ndarray, ...], hints: np.ndarray, deltas: bool, chroma_rank: int
) -> None:
    """Components come in order, so a lower rank is a prefix of the stream."""
    rank, channels, _ = sides[0].shape
    for component in range(rank):
        for channel in range(channels if component < chroma_rank else 1):
            for side in sides:
                if has_run_out(coder):
                    return
                size = _fill_hints(hints, side, component, channel)
                _code_vector(coder, model, hints[:size], side[component, channel], deltas)


@inner
def _fill_hints(hints: np.ndarray, side: np.ndarray, component: int, channel: int) -> int:
    """The same place in like vectors is the best hint of a value's size. Return the number of hints."""
    earlier = min(component, 2)
    count = earlier + min(channel, 1)
    size = side.shape[2] if count else 0
    for index in range(size):
        total = abs(side[component, channel - 1, index]) if channel else 0
        for back in range(1, earlier + 1):
            total += abs(side[component - back, channel, index])
        hints[index] = GUESS_UNIT * total // count
    return size


@inner
def _code_vector(coder: Coder, model: np.ndarray, hints: np.ndarray, values: np.ndarray, deltas: bool) -> None:
    size = used = len(values)
    while used and values[used - 1] == 0:
        used -= 1
    used = min(code_raw(coder, bit_length(size), used), size)
    recent = hints[0] if len(hints) else 0
    for index in range(used):
        if deltas:
            guess = hints[index] if len(hints) else 0
        elif len(hints):
            guess = (3 * recent + hints[max(index - 1, 0)] + hints[index] + hints[min(index + 1, size - 1)]) // 6
        else:
            guess = recent
        values[index] = code_integer(coder, model, guess, values[index])
        recent += (GUESS_UNIT * abs(values[index]) - recent) >> 2
