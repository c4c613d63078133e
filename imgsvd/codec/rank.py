"""The rank layout: the textbook factors of each channel, stored well.

The columns of UΣ and VΣ share one quantiser step, so weak components get few bits. Σ is not stored: it is their length.
"""

import math
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from imgsvd.codec.container import Header, write_file
from imgsvd.codec.cosine import from_cosine, to_cosine
from imgsvd.codec.entropy.adaptive import GUESS_UNIT, bit_length, code_integer, new_model
from imgsvd.codec.entropy.range_coder import Coder, code_raw, has_run_out, read_stream, write_stream
from imgsvd.codec.jit.kernels import inner, kernel
from imgsvd.codec.target import LEAST_LIKENESS, MOST_ADDED_ERROR, Target
from imgsvd.errors import DamagedFileError, Error
from imgsvd.linalg.approximation import decompose, rebuild, rebuild_pieces
from imgsvd.linalg.rank import count_numbers
from imgsvd.linalg.svd import Factors, rank_that_fits
from imgsvd.metrics import bulk_levels, mse
from imgsvd.picture import Piece, join_alpha, split_alpha

MAX_NUMBERS = 300_000_000
FINEST_STEP, COARSEST_STEP = 1e-4, 1e9
_PREFIX = struct.Struct("<dB")  # the step, and whether the vectors are deltas
_AIM, _ENOUGH = 0.93, 0.84  # of the error that the promise allows
_REFINEMENTS = 3
_ROUNDING_NOISE = 1 / 6  # the mean squared difference that rounding two pictures adds
_INVISIBLE_NOISE = 0.07  # in levels: seldom changes a rounded pixel


class Levels(NamedTuple):
    """The columns of UΣ and of VΣ in steps: rank × channels × height, and × width."""

    sides: Sequence[np.ndarray]
    step: float
    deltas: bool  # each entry less the one before, which suits flags; otherwise cosine coordinates, which suit photos


def check_numbers(shape: tuple[int, ...], rank: int) -> None:
    """Refuse factors past the limit, for pixels of this shape. Call it before allocating."""
    numbers = count_numbers(rank, shape[0], shape[1], 3 if shape[2:] >= (3,) else 1)
    if numbers > MAX_NUMBERS:
        raise Error(f"rank {rank} takes {numbers:,} numbers, over the limit of {MAX_NUMBERS:,}; choose a lower rank")


def decompose_pixels(pixels: np.ndarray, target: Target) -> list[Factors]:
    """The factors of each colour channel, up to the target's rank."""
    assert target.rank
    check_numbers(pixels.shape, target.rank)
    return decompose(pixels, target.rank)


def encode_rank(
    pixels: np.ndarray, target: Target, factors: Sequence[Factors] | None, others: dict[str, bytes]
) -> bytes:
    """A rank file, with the sections of alpha and metadata in `others`. `factors` may come from `decompose_pixels`."""
    assert target.rank
    rank = rank_that_fits(target.rank, pixels.shape)
    check_numbers(pixels.shape, rank)
    factors = factors or decompose(pixels, rank)
    exact = join_alpha(rebuild(factors, rank, pixels.dtype), split_alpha(pixels)[1])
    return rank_file(pixels, rank, code_factors(pixels, exact, mse(pixels, exact), factors, rank)[0], others)


def code_factors(
    pixels: np.ndarray, exact: np.ndarray, exact_mse: float, factors: Sequence[Factors], rank: int
) -> tuple[bytes, float]:
    """The same, given the exact rank-k pixels and their error; and the mean squared error of what it decodes to."""
    left = np.stack([(u[:, :rank] * s[:rank].astype(float)).T for u, s, _ in factors], axis=1)
    right = np.stack([vt[:rank] * s[:rank, None].astype(float) for _, s, vt in factors], axis=1)
    levels, error = _coarsest_levels(pixels, exact, exact_mse, (left, right))
    return _payload(levels), error


def rank_file(pixels: np.ndarray, rank: int, payload: bytes, others: dict[str, bytes]) -> bytes:
    """A whole file, from the factors' payload and the sections of alpha and metadata, which all ranks can share."""
    height, width, channels = np.atleast_3d(pixels).shape
    header = Header("rank", "svd", channels, 8 * pixels.itemsize, width, height, rank)
    return write_file(header, {"factors": payload} | others)


def read_factors(payload: memoryview, header: Header, rank: int) -> Iterator[Piece]:
    """The H×W×C colour of the first `rank` components, in pieces."""
    check_numbers((header.height, header.width, header.channels), header.rank)
    step, deltas = _PREFIX.unpack_from(payload) if len(payload) > _PREFIX.size else (0, 0)
    if not (FINEST_STEP <= step <= COARSEST_STEP and deltas < 2):
        raise DamagedFileError("its quantiser is out of range")
    sides = [np.zeros((rank, header.colour_channels, side), np.int64) for side in (header.height, header.width)]
    levels = Levels(sides, step, bool(deltas))
    read_stream(lambda coder: _code_components(coder, levels), payload[_PREFIX.size :], whole=rank == header.rank)
    return _pieces(levels, header.dtype)


def _coarsest_levels(
    pixels: np.ndarray, exact: np.ndarray, exact_mse: float, sides: Sequence[np.ndarray]
) -> tuple[Levels, float]:
    """The levels at the step that spends the allowed loss and no more, and the error of the pixels that they give."""
    most_added, most_distance = MOST_ADDED_ERROR * exact_mse, _span(pixels) ** 2 / 10 ** ((LEAST_LIKENESS + 0.01) / 10)
    coordinates = {True: sides, False: [to_cosine(side) for side in sides]}
    samples = sides[0][0].size * sides[1].shape[2]

    def quantised(step: float, deltas: bool) -> Levels:
        step = min(max(step, FINEST_STEP), COARSEST_STEP)
        rounded = [np.rint(side / step).astype(np.int64, order="C") for side in coordinates[deltas]]
        return Levels([np.diff(side, prepend=0) for side in rounded] if deltas else rounded, step, deltas)

    # Each number adds about step² / 12 to the squared error.
    noise = _AIM * min(most_added, most_distance - _ROUNDING_NOISE) if exact_mse else _INVISIBLE_NOISE**2
    step = math.sqrt(12 * noise * samples / sum(side.size for side in sides))
    steps = {
        deltas: _step_for(noise * samples, each, step) if exact_mse else step for deltas, each in coordinates.items()
    }
    levels = min((quantised(steps[deltas], deltas) for deltas in (False, True)), key=lambda each: len(_payload(each)))

    best, trials = None, 0
    while best is None or trials <= _REFINEMENTS:
        error, distance = _errors(levels, pixels, exact)
        if exact_mse:
            spent = max((error - exact_mse) / most_added, distance / most_distance)
        else:
            spent = math.inf if error else _AIM
        if spent <= 1 or levels.step == FINEST_STEP:
            best = (levels, error) if best is None or levels.step > best[0].step else best
            if spent >= _ENOUGH:
                break
        levels = quantised(levels.step * _stretch(_AIM, spent), levels.deltas)
        trials += 1
    return best


def _span(pixels: np.ndarray) -> float:
    """What likeness is measured against. 16-bit data often fills a sliver of its range, and is shown stretched."""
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


def _payload(levels: Levels) -> bytes:
    capacity = 2 * sum(side.size for side in levels.sides)
    return _PREFIX.pack(levels.step, levels.deltas) + write_stream(
        lambda coder: _code_components(coder, levels), capacity
    )


def _pieces(levels: Levels, dtype: np.dtype) -> Iterator[Piece]:
    rank, channels, _ = levels.sides[0].shape
    factors = []
    for channel in range(channels):
        scaled = (side[:, channel] * levels.step for side in levels.sides)
        left, right = (side.cumsum(axis=1) if levels.deltas else from_cosine(side) for side in scaled)
        sigma = np.sqrt(np.linalg.norm(left, axis=1) * np.linalg.norm(right, axis=1))
        factors.append(Factors(left.T, 1 / np.where(sigma > 0, sigma, np.inf), right))
    return rebuild_pieces(factors, rank, dtype)


def _code_components(coder: Coder, levels: Levels) -> None:
    hints = np.empty(max(side.shape[2] for side in levels.sides), np.int64)
    _code_sides(coder, new_model(), tuple(levels.sides), hints, levels.deltas)


@kernel
def _code_sides(
    coder: Coder, model: np.ndarray, sides: tuple[np.ndarray, ...], hints: np.ndarray, deltas: bool
) -> None:
    """Components come in order, so a lower rank is a prefix of the stream."""
    rank, channels, _ = sides[0].shape
    for component in range(rank):
        for channel in range(channels):
            for side in sides:
                if has_run_out(coder):
                    return
                size = _fill_hints(hints, side, component, channel)
                _code_vector(coder, model, hints[:size], side[component, channel], deltas)


@inner
def _fill_hints(hints: np.ndarray, side: np.ndarray, component: int, channel: int) -> int:
    """The same place in like vectors is the best hint of a value's size. Give how many hints there are."""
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
