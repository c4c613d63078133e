"""Fit the patch layout's context network, and write imgsvd/codec/patch/network.npz.

    python tools/fit_network.py FOLDER...

The numbers are part of the file format: with new ones, no existing file opens. This is the record of how they were made.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

# The kernels compiled here record symbols and code nothing, so they must not reach the real cache.
os.environ["NUMBA_CACHE_DIR"] = os.environ.get("FIT_CACHE") or tempfile.mkdtemp()

from numba import njit, types
from numba.extending import intrinsic

from imgsvd.codec.compiled import inner
from imgsvd.codec.patch import lanes, network
from imgsvd.codec.patch.lanes import FEATURE_VALUES, MOST_ACTIVE, UNITS
from imgsvd.codec.patch.network import KINDS, MOST_ODDS, OUTPUTS, SLOTS

HIDDEN_ONE, WEIGHT_ONE = 256, 2**20
UNUSED = 255
# A record is one decision: its kind, its output, its bit, whether its features are new, and the features.
KIND, OUTPUT, BIT, FRESH, FEATURES = range(5)
RECORD = FEATURES + SLOTS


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
    if registers[3] + RECORD <= len(records):
        for index in range(RECORD):
            records[registers[3] + index] = hidden[index]
    registers[3] += RECORD
    hidden[FRESH] = 0
    return bit


@inner
def skip_raw(_coder, _count, value):
    return value


def collect(paths, seed):
    """Every decision that the encoder makes on the images, turned and scaled at random, at a spread of steps."""
    lanes.activate, network.code_decision, network.code_raw = note_features, note_decision, skip_raw
    from imgsvd.codec.chunks import split_chunks
    from imgsvd.codec.patch.encoding import Analysis
    from imgsvd.codec.threads import thread_pool

    random = np.random.default_rng(seed)
    records = []
    with thread_pool(None) as spread:
        for path in paths:
            for lowest, highest, eye in eval(os.environ.get("PLAN", "((1.2, 3, 0), (3, 6, 0), (6, 12, 0), (12, 30, 0))")):
                image = Image.open(path).convert("RGB").transpose(random.choice([0, 1, 3, 5, 6, 0, 0]))
                if random.random() < 0.2:
                    image = image.resize((image.width * 2, image.height * 2), Image.LANCZOS).crop((200, 200, 712, 712))
                step = lowest * (highest / lowest) ** random.random()
                analysis = Analysis(np.asarray(image), step, bool(eye), spread)
                streams = split_chunks(memoryview(analysis.sections(step)["patches"]), len(analysis.tiles))
                records += [np.frombuffer(stream[:-1], np.uint8).reshape(-1, RECORD) for stream in streams]
    return np.concatenate(records)


@njit(fastmath=True, nogil=True, error_model="numpy", cache=True, _nrt=False)
def descend(records, starts, embeddings, outputs, first_rate, last_rate, totals, hidden, slope):
    """One pass of stochastic gradient descent over the symbols that begin at `starts`."""
    units = len(hidden)
    for number, start in enumerate(starts):
        rate = np.float32(first_rate + (last_rate - first_rate) * number / len(starts))
        kind, features = records[start, KIND], records[start, FEATURES:]
        hidden[:], slope[:] = 0, 0
        for slot in range(SLOTS):
            if features[slot] != UNUSED:
                row = embeddings[kind, slot, features[slot]]
                for unit in range(units):
                    hidden[unit] += row[unit]
        for unit in range(units):
            hidden[unit] = min(max(hidden[unit], 0), MOST_ACTIVE / HIDDEN_ONE)
        hidden[0] = 1  # the bias
        at = start
        while at == start or (at < len(records) and not records[at, FRESH]):
            weights = outputs[kind, records[at, OUTPUT]]
            odds = np.float32(0)
            for unit in range(units):
                odds += weights[unit] * hidden[unit]
            chance = 1 / (1 + np.exp(-min(max(odds, -9), 9)))
            totals[kind] -= np.log2(chance if records[at, BIT] else 1 - chance)
            error = np.float32(rate * (records[at, BIT] - chance))
            for unit in range(units):
                slope[unit] += error * weights[unit] if hidden[unit] > 0 else np.float32(0)
                weights[unit] += error * hidden[unit]
            at += 1
        for slot in range(SLOTS):
            if features[slot] != UNUSED:
                row = embeddings[kind, slot, features[slot]]
                for unit in range(units):
                    row[unit] += slope[unit]


def fit(records, seed, passes=2, rate=0.008):
    random = np.random.default_rng(seed)
    embeddings = np.zeros((KINDS, SLOTS, FEATURE_VALUES, UNITS), np.float32)
    embeddings[:, 0] = 0.1
    outputs = (random.normal(0, 0.25, (KINDS, 1, UNITS)) + random.normal(0, 0.05, (KINDS, OUTPUTS, UNITS))).astype(np.float32)
    starts = np.flatnonzero(records[:, FRESH]).astype(np.int32)
    kinds = records[starts, KIND]

    def fit_kind(kind):
        own = starts[kinds == kind]
        rounds = int(np.clip(3e6 * passes / max(len(own), 1), passes, 3 * passes))
        rates = np.linspace(rate, 0, rounds + 1)
        for first, last in zip(rates, rates[1:]):
            totals = np.zeros(KINDS)
            descend(records, np.random.default_rng(seed).permutation(own), embeddings, outputs, first, last, totals, *np.zeros((2, UNITS), np.float32))
        print(f"kind {kind}: {len(own)} symbols, {totals[kind] / 8000:.1f} kB")

    from concurrent.futures import ThreadPoolExecutor
    list(ThreadPoolExecutor(2).map(fit_kind, range(KINDS)))
    embeddings[..., 0] = 0
    embeddings[:, 0, :, 0] = 1
    return embeddings, outputs


def save(embeddings, outputs):
    odds = np.arange(-MOST_ODDS, MOST_ODDS + 1) / 128
    np.savez_compressed(
        Path(network.__file__).with_name("network.npz"),
        embeddings=np.rint(embeddings * HIDDEN_ONE).astype(np.int16),
        outputs=np.rint(outputs * (WEIGHT_ONE >> lanes.WEIGHT_SHIFT)).astype(np.int32) << lanes.WEIGHT_SHIFT,
        logistic=np.rint(65536 / (1 + np.exp(-odds))).astype(np.int32),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    paths = [path for folder in parser.parse_args().folders for path in sorted(folder.glob("*.png"))]
    if not Path(network.__file__).with_name("network.npz").exists():
        save(np.zeros((KINDS, SLOTS, FEATURE_VALUES, UNITS)), np.zeros((KINDS, OUTPUTS, UNITS)))
    save(*fit(collect(paths, seed=0), seed=0))


if __name__ == "__main__":
    main()
