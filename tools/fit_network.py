"""Fit the patch layout's context network on folders of PNG photos, and write imgsvd/codec/patch/network.npz.

The numbers are part of the file format: with new ones, no existing file opens. This is how they were made.
"""

import argparse
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image

# The kernels compiled here record symbols and code nothing, so they must not reach the real cache.
CACHE = tempfile.TemporaryDirectory()
os.environ["NUMBA_CACHE_DIR"] = CACHE.name

from numba import njit, types  # noqa: E402
from numba.extending import intrinsic  # noqa: E402

from imgsvd.codec.jit.kernels import inner  # noqa: E402
from imgsvd.codec.patch import network  # noqa: E402
from imgsvd.codec.patch.network import (  # noqa: E402  # noqa: E402
    FEATURE_VALUES,
    KINDS,
    MOST_ACTIVE,
    MOST_ODDS,
    OUTPUTS,
    SLOTS,
    UNITS,
    WEIGHT_SHIFT,
)

# Each photo is encoded once for each: whether for the eye, and the range of the step.
RUNS = [(False, 1, 8), (False, 6, 14), (False, 10, 24), (False, 20, 70), (False, 70, 1000), (False, 1000, 20_000)]
RUNS += [(True, 0.6, 2), (True, 1.5, 4), (True, 3, 25), (True, 25, 300), (True, 300, 5000)]
HIDDEN_ONE, WEIGHT_ONE, ODDS_ONE = 256, 2**20, 128
PASSES, RATE = 3, 0.006
RUN = 8  # symbols that stay together when shuffled, which spares the processor's cache

# A record is one decision: its kind, its output, its bit, whether its features are new, and the features.
KIND, OUTPUT, BIT, FRESH, FEATURES = range(5)
RECORD = FEATURES + SLOTS
UNUSED = 255
POSITION = 3  # among the coder's registers


@intrinsic
def uniform(_context, values):
    """A tuple of mixed integer types as one that a loop can index."""
    kind = types.UniTuple(types.int64, len(values))
    return kind(kind), lambda _context, _builder, _signature, arguments: arguments[0]


@inner
def note_features(hidden, _embeddings, mixed):
    features = uniform(mixed)
    hidden[FRESH] = 1
    for slot in range(SLOTS):
        hidden[FEATURES + slot] = features[slot] % FEATURE_VALUES if slot < len(features) else UNUSED


@inner
def note_decision(coder, model, kind, output, bit):
    hidden, (registers, records) = model[1], coder
    hidden[KIND], hidden[OUTPUT], hidden[BIT] = kind, output, bit
    if registers[POSITION] + RECORD <= len(records):
        for index in range(RECORD):
            records[registers[POSITION] + index] = hidden[index]
    registers[POSITION] += RECORD
    hidden[FRESH] = 0
    return bit


@inner
def skip_raw(_coder, count, value):
    return value & ((1 << count) - 1)


def varied(path: Path, random: np.random.Generator) -> np.ndarray:
    """The photo turned at random; sometimes enlarged, like the soft pixels of a large photo, or gray."""
    image = Image.open(path).convert("RGB").transpose(random.choice([0, 0, 0, 1, 3, 5, 6]))
    if random.random() < 0.2:
        left, top = random.integers(image.width // 2), random.integers(image.height // 2)
        box = (left, top, left + image.width // 2, top + image.height // 2)
        image = image.resize(image.size, Image.Resampling.LANCZOS, box)
    return np.asarray(image.convert("L") if random.random() < 0.05 else image)


def collect(paths: list[Path]) -> np.ndarray:
    """Every decision that the encoder codes for the photos."""
    network.activate, network.code_decision = note_features, note_decision
    from imgsvd.codec.chunks import split_chunks
    from imgsvd.codec.patch import coefficients
    from imgsvd.codec.patch.encode.encoding import Encoding, Estimator
    from imgsvd.codec.patch.encode.planes import PicturePlanes
    from imgsvd.parallel import in_turn

    network.code_raw = coefficients.code_raw = skip_raw
    Encoding._choose_patches = Estimator._choose_patches  # a coder that only records cannot price shapes
    random = np.random.default_rng(0)
    records = []
    for path in paths:
        for for_the_eye, finest, coarsest in RUNS:
            picture, step = (
                PicturePlanes(varied(path, random), for_the_eye),
                finest * (coarsest / finest) ** random.random(),
            )
            streams = split_chunks(
                memoryview(Encoding(picture, step, in_turn).sections(step)["patches"]), len(picture.tiles)
            )
            records += [np.frombuffer(stream[:-1], np.uint8).reshape(-1, RECORD) for stream in streams]
    return np.concatenate(records)


@njit(fastmath=True, nogil=True, error_model="numpy")
def descend(records, starts, embeddings, outputs, first_rate, last_rate):
    """One pass of stochastic gradient descent over the symbols that begin at `starts`. Gives their bits."""
    hidden, slope, bits = np.empty(UNITS, np.float32), np.empty(UNITS, np.float32), 0.0
    for number, start in enumerate(starts):
        rate = first_rate + (last_rate - first_rate) * number / len(starts)
        hidden[:], slope[:] = 0, 0
        slots = 0
        while slots < SLOTS and records[start, FEATURES + slots] != UNUSED:
            for unit in range(UNITS):
                hidden[unit] += embeddings[slots, records[start, FEATURES + slots], unit]
            slots += 1
        for unit in range(UNITS):
            hidden[unit] = min(max(hidden[unit], 0), MOST_ACTIVE / HIDDEN_ONE)
        hidden[0] = 1  # the bias
        at = start
        while at == start or (at < len(records) and not records[at, FRESH]):
            output, odds = records[at, OUTPUT], np.float32(0)
            for unit in range(UNITS):
                odds += outputs[output, unit] * hidden[unit]
            chance = 1 / (1 + np.exp(-min(max(odds, -MOST_ODDS / ODDS_ONE), MOST_ODDS / ODDS_ONE)))
            bits -= np.log2(chance if records[at, BIT] else 1 - chance)
            error = np.float32(rate * (records[at, BIT] - chance))
            for unit in range(UNITS):
                slope[unit] += error * outputs[output, unit] * (hidden[unit] > 0)
                outputs[output, unit] += error * hidden[unit]
            at += 1
        for slot in range(slots):
            for unit in range(UNITS):
                embeddings[slot, records[start, FEATURES + slot], unit] += slope[unit]
    return bits


def fit(records: np.ndarray, kind: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(kind)
    embeddings = np.zeros((SLOTS, FEATURE_VALUES, UNITS), np.float32)
    embeddings[0] = 0.1
    outputs = (random.normal(0, 0.25, UNITS) + random.normal(0, 0.05, (OUTPUTS, UNITS))).astype(np.float32)
    starts = np.flatnonzero((records[:, KIND] == kind) & (records[:, FRESH] == 1))
    runs = starts[: len(starts) // RUN * RUN].reshape(-1, RUN)
    passes = PASSES if len(starts) > 3e6 else 3 * PASSES
    for rates in pairwise(np.linspace(RATE, 0, passes + 1)):
        bits = descend(records, runs[random.permutation(len(runs))].ravel(), embeddings, outputs, *rates)
    print(f"kind {kind}: {len(starts):,} symbols, {bits / len(starts):.3f} bits each")
    embeddings[..., 0] = 0
    embeddings[0, :, 0] = 1
    return embeddings, outputs


def save(embeddings: np.ndarray, outputs: np.ndarray) -> None:
    odds = np.arange(-MOST_ODDS, MOST_ODDS + 1) / ODDS_ONE
    np.savez_compressed(
        Path(network.__file__).with_name("network.npz"),
        embeddings=np.rint(embeddings * HIDDEN_ONE).astype(np.int16),
        outputs=np.rint(outputs * (WEIGHT_ONE >> WEIGHT_SHIFT)).astype(np.int32) << WEIGHT_SHIFT,
        logistic=np.rint(2**16 / (1 + np.exp(-odds))).astype(np.int32),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    records = collect([path for folder in parser.parse_args().folders for path in sorted(folder.glob("*.png"))])
    with ThreadPoolExecutor() as pool:
        embeddings, outputs = zip(*pool.map(lambda kind: fit(records, kind), range(KINDS)), strict=True)
    save(np.array(embeddings), np.array(outputs))


if __name__ == "__main__":
    main()
