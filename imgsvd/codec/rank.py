"""The rank layout: the textbook factors of each channel, stored well.

The columns of UΣ and VΣ share one quantiser step, so weak components get few bits. Σ is not stored: it is their length.
"""

import math
import struct
from collections.abc import Sequence

import numpy as np

from imgsvd.codec.adaptive import GUESS_UNIT, code_integer, new_model
from imgsvd.codec.compiled import kernel
from imgsvd.codec.container import Header
from imgsvd.codec.cosine import from_cosine, to_cosine
from imgsvd.codec.rangecoder import Coder, code_raw, has_run_out, read_stream, write_stream
from imgsvd.errors import DamagedFileError
from imgsvd.linalg.approximation import rebuild
from imgsvd.linalg.svd import Factors
from imgsvd.metrics import mse
from imgsvd.picture import join_alpha, split_alpha

_STEP = struct.Struct("<d")
_FINEST_STEP, _COARSEST_STEP = 1e-4, 1e9
# The error that quantising may add, as a share of the exact picture's: at most 0.098 dB, and if possible 0.085.
_MOST_ADDED, _AIM, _LEAST_ADDED = 0.0228, 0.0215, 0.0198
_REFINEMENTS = 3

Vectors = tuple[np.ndarray, np.ndarray]  # UΣ and VΣ in cosine coordinates: rank × channels × height, and × width


def write_factors(pixels: np.ndarray, factors: Sequence[Factors], rank: int) -> bytes:
    left = to_cosine(np.stack([(u[:, :rank] * s[:rank].astype(float)).T for u, s, _ in factors], axis=1))
    right = to_cosine(np.stack([vt[:rank] * s[:rank, None].astype(float) for _, s, vt in factors], axis=1))
    step = _coarsest_step(pixels, factors, (left, right))
    levels = _quantise((left, right), step)
    capacity = 2 * (left.size + right.size)
    return _STEP.pack(step) + write_stream(lambda coder: _code_components(coder, levels), capacity)


def read_factors(payload: memoryview, header: Header, rank: int) -> np.ndarray:
    """The H×W×C colour of the first `rank` components."""
    step = _STEP.unpack_from(payload)[0] if len(payload) > _STEP.size else 0
    if not _FINEST_STEP <= step <= _COARSEST_STEP:
        raise DamagedFileError("its quantiser step is out of range")
    if len(payload) < header.rank * header.colour_channels * (header.height * header.width).bit_length() // 8:
        raise DamagedFileError("it is too short for its rank")
    left, right = (np.zeros((rank, header.colour_channels, side), np.int64) for side in (header.height, header.width))
    read_stream(lambda coder: _code_components(coder, (left, right)), payload[_STEP.size :], rank == header.rank)
    return _colour((left, right), step, np.dtype(f"uint{header.depth}"))


def _coarsest_step(pixels: np.ndarray, factors: Sequence[Factors], vectors: Vectors) -> float:
    """The step that spends the allowed loss and no more, found by measuring the pixels that it gives."""
    colour, alpha = split_alpha(pixels)
    exact = mse(pixels, join_alpha(rebuild(factors, len(vectors[0]), pixels.dtype), alpha))

    def added(step: float) -> float:
        error = mse(pixels, join_alpha(_colour(_quantise(vectors, step), step, pixels.dtype), alpha))
        return error / exact - 1 if exact else (math.inf if error else _AIM)

    # Each number adds step² / 12 to the squared error. Noise of 0.07 levels seldom changes a rounded pixel.
    noise = _AIM * exact if exact else 0.07**2
    step = math.sqrt(12 * noise * colour.size / (vectors[0].size + vectors[1].size))
    best, trials = 0.0, 0
    while not best or trials <= _REFINEMENTS:
        step = min(max(step, _FINEST_STEP), _COARSEST_STEP)
        loss = added(step)
        if loss <= _MOST_ADDED or step == _FINEST_STEP:
            best = max(best, step)
            if loss >= _LEAST_ADDED:
                break
        step *= min(max(math.sqrt(_AIM / max(loss, 1e-9)), 0.5), 2)
        trials += 1
    return best


def _quantise(vectors: Vectors, step: float) -> Vectors:
    left, right = (np.rint(side / step).astype(np.int64, order="C") for side in vectors)
    return left, right


def _colour(levels: Vectors, step: float, dtype: np.dtype) -> np.ndarray:
    factors = []
    for channel in range(levels[0].shape[1]):
        left, right = (from_cosine(side[:, channel] * step) for side in levels)
        sigma = np.sqrt(np.linalg.norm(left, axis=1) * np.linalg.norm(right, axis=1))
        factors.append(Factors(left.T, 1 / np.where(sigma > 0, sigma, np.inf), right))
    return rebuild(factors, len(levels[0]), dtype)


def _code_components(coder: Coder, levels: Vectors) -> None:
    """Components come in order, so a lower rank is a prefix of the stream."""
    model = new_model()
    rank, channels, _ = levels[0].shape
    for component, channel in np.ndindex(rank, channels):
        for side in levels:
            # The same frequency in like vectors is the best hint of a value's size.
            kin = [side[component - back, channel] for back in (1, 2) if component >= back]
            kin += [side[component, channel - 1]] if channel else []
            hints = GUESS_UNIT * np.abs(kin).sum(axis=0) // len(kin) if kin else np.zeros(0, np.int64)
            if not _code_vector(coder, model, hints, side[component, channel]):
                raise DamagedFileError("its factors are cut short")


@kernel
def _code_vector(coder: Coder, model: np.ndarray, hints: np.ndarray, values: np.ndarray) -> bool:
    size = len(values)
    used = size
    while used and values[used - 1] == 0:
        used -= 1
    bits = 0
    while size >> bits:
        bits += 1
    used = min(code_raw(coder, bits, used), size)
    recent = hints[0] if len(hints) else 0
    for index in range(used):
        guess = recent
        if len(hints):
            around = hints[max(index - 1, 0)] + hints[index] + hints[min(index + 1, size - 1)]
            guess = (3 * recent + around) // 6
        values[index] = code_integer(coder, model, guess, values[index])
        recent += (GUESS_UNIT * abs(values[index]) - recent) >> 2
    return not has_run_out(coder)
