"""The rank layout: the textbook factors of each channel, stored well.

The columns of UΣ and VΣ share one quantiser step, so weak components get few bits. Σ is not stored: it is their length.
"""

import math
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from imgsvd.codec.container import Header
from imgsvd.codec.cosine import from_cosine, to_cosine
from imgsvd.codec.entropy.adaptive import GUESS_UNIT, bit_length, code_integer, new_model
from imgsvd.codec.entropy.range_coder import Coder, code_raw, has_run_out, read_stream, write_stream
from imgsvd.codec.jit.kernels import kernel
from imgsvd.errors import DamagedFileError, Error
from imgsvd.linalg.approximation import rebuild_pieces
from imgsvd.linalg.rank import count_numbers
from imgsvd.linalg.svd import Factors
from imgsvd.metrics import mse_of_pieces
from imgsvd.picture import Piece

MAX_NUMBERS = 300_000_000
FINEST_STEP, COARSEST_STEP = 1e-4, 1e9
_PREFIX = struct.Struct("<dB")  # the step, and whether the vectors are deltas
# The error that quantising may add, as a share of the exact picture's: at most 0.098 dB, and if possible 0.085.
_MOST_ADDED, _AIM, _LEAST_ADDED = 0.0228, 0.0215, 0.0198
_REFINEMENTS = 3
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


def write_factors(pixels: np.ndarray, factors: Sequence[Factors], rank: int) -> bytes:
    check_numbers(pixels.shape, rank)
    left = np.stack([(u[:, :rank] * s[:rank].astype(float)).T for u, s, _ in factors], axis=1)
    right = np.stack([vt[:rank] * s[:rank, None].astype(float) for _, s, vt in factors], axis=1)
    exact = mse_of_pieces(pixels, rebuild_pieces(factors, rank, pixels.dtype))
    levels = _coarsest_levels(pixels, exact, left, right)
    stream = write_stream(lambda coder: _code_components(coder, levels), 2 * (left.size + right.size))
    return _PREFIX.pack(levels.step, levels.deltas) + stream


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


def _coarsest_levels(pixels: np.ndarray, exact: float, left: np.ndarray, right: np.ndarray) -> Levels:
    """The levels at the step that spends the allowed loss and no more, found by measuring the pixels that they give."""
    cosines = to_cosine(left), to_cosine(right)

    def quantised(step: float, deltas: bool) -> Levels:
        step = min(max(step, FINEST_STEP), COARSEST_STEP)
        sides = [np.rint(side / step).astype(np.int64, order="C") for side in ((left, right) if deltas else cosines)]
        return Levels([np.diff(side, prepend=0) for side in sides] if deltas else sides, step, deltas)

    def added(levels: Levels) -> float:
        error = mse_of_pieces(pixels, _pieces(levels, pixels.dtype))
        return error / exact - 1 if exact else (math.inf if error else _AIM)

    # Each number adds step² / 12 to the squared error.
    noise = _AIM * exact if exact else _INVISIBLE_NOISE**2
    step = math.sqrt(12 * noise * left[0].size * right.shape[2] / (left.size + right.size))
    levels = min((quantised(step, deltas) for deltas in (False, True)), key=_rough_bits)
    best, trials = None, 0
    while best is None or trials <= _REFINEMENTS:
        loss = added(levels)
        if loss <= _MOST_ADDED or levels.step == FINEST_STEP:
            best = levels if best is None or levels.step > best.step else best
            if loss >= _LEAST_ADDED:
                break
        levels = quantised(levels.step * min(max(math.sqrt(_AIM / max(loss, 1e-9)), 0.5), 2), levels.deltas)
        trials += 1
    return best


def _rough_bits(levels: Levels) -> float:
    return sum(float(np.log2(1 + 4 * np.abs(side)).sum()) for side in levels.sides)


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
    """Components come in order, so a lower rank is a prefix of the stream."""
    model = new_model()
    for component, channel in np.ndindex(levels.sides[0].shape[:2]):
        for side in levels.sides:
            # The same place in like vectors is the best hint of a value's size.
            neighbours = [side[component - back, channel] for back in (1, 2) if component >= back]
            neighbours += [side[component, channel - 1]] if channel else []
            hints = (
                GUESS_UNIT * np.abs(neighbours).sum(axis=0) // len(neighbours) if neighbours else np.zeros(0, np.int64)
            )
            if not _code_vector(coder, model, hints, side[component, channel], levels.deltas):
                raise DamagedFileError("its factors are cut short")


@kernel
def _code_vector(coder: Coder, model: np.ndarray, hints: np.ndarray, values: np.ndarray, deltas: bool) -> bool:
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
    return not has_run_out(coder)
