"""Damage golden files, then decode, load and decompress them.

Anything but a result or an `imgsvd.Error` is a fault. So is more time, memory or output than the header calls for.

NUMBA_BOUNDSCHECK=1 python tests/fuzzing.py CASES [SEED]
"""

import math
import random
import sys
import tempfile
import time
import traceback
import tracemalloc
import warnings
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from damaging import damage

import imgsvd
from imgsvd.batch.decompress import Decompress
from imgsvd.batch.schedule import Cores, Lease
from imgsvd.codec.container import read_file, read_header
from imgsvd.codec.picture.decoder import decode_picture
from imgsvd.codec.stack.decoder import decode_frames

GOLDEN = Path(__file__).parent / "golden"
TOO_LARGE = {"patch-four-tiles", "small-tiles"}  # to decode thousands of times
DECOMPRESS_OPTIONS = [
    *[{}] * 6,
    {"frame": 1},
    {"frame": 2},
    {"resize": 5},
    *({"format": f} for f in ("png", "npy", "tiff")),
]

HANG_SECONDS = 60  # of processor time. A case takes milliseconds, unless it compiles
FIXED_BYTES, BYTES_A_SAMPLE = 300_000_000, 64  # of memory, and of output


def decode(data, chance):
    """A picture, or a stack that is read whole or in part."""
    header, sections = read_file(data)
    if header.frames:
        frame = chance.choice([None, chance.randint(1, header.frames)])
        pixels = decode_frames(data, frame=frame, threads=1).pixels[-1]
    else:
        pixels = decode_picture(data, threads=1).pixels
    assert (np.atleast_3d(pixels).shape, pixels.dtype) == (header.shape[1:], header.dtype)
    assert sections.keys() & {"values", "holes", "noise"} or np.isfinite(pixels).all()


def load(data, chance):
    imgsvd.load(data, chance.choice([None, 2]))


def load_stack(data, chance):
    stack = imgsvd.load_stack(data)
    assert stack.holes is None or stack.holes.shape == stack.pixels.shape
    imgsvd.decode_stack(data, threads=1)


def decompress(data, chance):
    with tempfile.TemporaryDirectory() as name:
        source, output = Path(name, "in.isvd"), Path(name, "out", "put")
        source.write_bytes(data)
        task = Decompress(**chance.choice(DECOMPRESS_OPTIONS))
        batch = task.plan([str(source)], f"{output}/")
        task(batch.jobs[0], batch, Lease(Cores(1, 1), lambda *_: None))
        written = [file for file in Path(name).rglob("*") if file.is_file() and file != source]
        assert written and all(file.is_relative_to(output) for file in written)
        assert sum(file.stat().st_size for file in written) <= most_bytes(data)


def most_bytes(data):
    with suppress(imgsvd.Error):
        return FIXED_BYTES + BYTES_A_SAMPLE * math.prod(read_header(data).shape)
    return FIXED_BYTES


@contextmanager
def within_bounds(data):
    start = time.process_time()
    tracemalloc.start()
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            yield
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak <= most_bytes(data), f"it took {peak:,} bytes of memory"
        assert time.process_time() - start < HANG_SECONDS, "it hung"


def fuzz(cases, seed):
    """Count how the uses of the damaged files ended, and print the first fault at each place."""
    files = [path.read_bytes() for path in sorted(GOLDEN.rglob("*.isvd")) if path.stem not in TOO_LARGE]
    outcomes, places = Counter(), set()
    for case in range(cases):
        chance = random.Random(f"{seed} {case}")
        original = chance.choice(files)
        data = damage(original, chance)
        for use in (decode, load, load_stack, decompress) if read_header(original).frames else (decode,):
            try:
                with within_bounds(data):
                    use(data, chance)
                outcomes[use.__name__] += 1
            except imgsvd.Error:
                outcomes["refused"] += 1
            except Exception as error:
                outcomes["faults"] += 1
                if (place := tuple(map(str, traceback.extract_tb(error.__traceback__)[-2:]))) not in places:
                    places.add(place)
                    print(f"Case {case} of seed {seed}:\n{traceback.format_exc()}", file=sys.stderr)
    return outcomes


if __name__ == "__main__":
    outcomes = fuzz(int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0)
    print(dict(outcomes))
    sys.exit("faults" in outcomes)
