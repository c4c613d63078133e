"""Damage golden files behind their checksums, and decode them. Anything but samples or an `imgsvd.Error` is a fault.

NUMBA_BOUNDSCHECK=1 python tests/fuzzing.py CASES [SEED]
"""

import random
import struct
import sys
import warnings
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import imgsvd
from imgsvd.codec.chunks import join_chunks
from imgsvd.codec.container import read_file, read_header, write_file
from imgsvd.codec.decoder import decode_picture
from imgsvd.codec.entropy.adaptive import write_integers
from imgsvd.codec.entropy.range_coder import _POSITION
from imgsvd.codec.exact.block import new_block
from imgsvd.codec.exact.levels import Grid, Table
from imgsvd.codec.exact.settings import Settings, write_settings
from imgsvd.codec.exact.traversal import code_block
from imgsvd.codec.patch.geometry import COLUMNS, TileCode, padded
from imgsvd.codec.patch.settings import read_settings
from imgsvd.codec.patch.syntax import _traverse
from imgsvd.codec.stack.decoder import decode_frames
from imgsvd.codec.tiles import all_tiles

GOLDEN = Path(__file__).parent / "golden"
TOO_LARGE = {"patch-four-tiles", "small-tiles"}  # to decode thousands of times
SIDES = [1, 2, 7, 8, 9, 63, 64, 65, 511, 512, 513, 20_000, 2**31, 2**32 - 1]
FLOATS = [0, -1, 1e-4, 2**-7, 1, 2**22, 1e9, 3e38, float("inf"), float("nan")]


def scramble(payload, chance):
    data = bytearray(payload)
    place = chance.randrange(len(data) + 1)
    match chance.randrange(6):
        case 0 if data:
            data[place - 1] ^= 1 << chance.randrange(8)
        case 1:
            count = min(chance.randint(1, 16), len(data) - place)
            data[place : place + count] = chance.choice([chance.randbytes(count), bytes(count), b"\xff" * count])
        case 2:
            del data[place:]
        case 3:
            data[place:place] = chance.randbytes(chance.randint(1, 40))
        case 4:
            number = struct.pack(chance.choice(["<f", "<d"]), chance.choice(FLOATS))
            data[: len(number)] = number
        case _:
            data[place:] = chance.choice([b"\0", b"\xff"]) * (len(data) - place)
    return bytes(data)


def wild_integers(count, chance):
    return np.array(
        [chance.choice([0, 1, 24, 32767, -32767, chance.getrandbits(chance.randint(1, 44))]) for _ in range(count)]
    )


def nonsense_stream(traverse, longest, chance):
    """A random stream cut to the length that the decoder reads, so that nonsense gets past it into reconstruction."""
    noise = bytes(chance.choice([0, byte]) for byte in chance.randbytes(64))
    noise += chance.randbytes(longest // chance.choice([1, 8]))
    registers = np.array([0, 2**32 - 1, int.from_bytes(noise[:4]), 0, 1])
    traverse((registers, np.frombuffer(noise, np.uint8).copy()))
    return noise[: registers[_POSITION] + 1]


def nonsense_tiles(header, settings, chance):
    streams = []
    for tile in all_tiles(padded(header.height), padded(header.width)):
        area = tile.height * tile.width
        code = TileCode(np.zeros((area // 64, COLUMNS), np.int64), np.zeros(settings.planes * area, np.int32))
        streams.append(nonsense_stream(partial(_traverse, code=code, tile=tile, settings=settings), 40 * area, chance))
    return join_chunks(streams)


def nonsense_samples(header, chance):
    """One block under settings that are valid but extreme."""
    has_repeats, levels = chance.random() < 0.5, []
    for _ in range(header.channels):
        top = chance.choice([0, 1, 200, min(2**header.depth, 2**26) - 1])
        tolerance = 0 if has_repeats else min(chance.choice([0, 1, 65535]), top)
        if header.dtype.kind == "f":
            levels.append(Grid(chance.choice([0, -3e38]), chance.choice([1e-300, 1, 3e38]), top, tolerance))
        else:
            levels.append(Table(np.iinfo(header.dtype).min + np.arange(top + 1), tolerance))
    shape = max(header.frames, 1), header.height, header.width
    block = new_block((*shape, header.channels), [one.top for one in levels], [one.tolerance for one in levels])
    stream = nonsense_stream(partial(code_block, block=block, has_repeats=has_repeats), 16 * block.samples.size, chance)
    return write_settings(Settings(0, has_repeats, shape, levels)) + join_chunks([stream])


def damage(data, chance):
    header, views = read_file(data)
    sections = {name: bytes(view) for name, view in views.items()}
    for _ in range(chance.choice([1, 1, 2, 3])):
        name = chance.choice(list(sections))
        match chance.randrange(10):
            case 0:
                field = chance.choice(["width", "height", "frames"] if header.version > 1 else ["width", "height"])
                header = replace(header, **{field: chance.choice([*SIDES, abs(getattr(header, field) - 1)])})
            case 1:
                choices = {
                    "channels": [1, 2, 3, 4],
                    "depth": [8, 16, 32],
                    "sample_format": ["uint", "int", "float"],
                    "rank": [0, 1, 4, 19, 65535],
                    "basis": ["svd", "cosine"],
                    "layout": ["patch", "rank", "exact", "stack"],
                }
                field = chance.choice(list(choices))
                header = replace(header, **{field: chance.choice(choices[field])})
            case 2 if "restoration" in sections:
                levels = wild_integers(109 * header.colour_channels, chance).clip(-32767, 32767)
                levels[::109] %= 26
                sections["restoration"] = write_integers(levels)
            case 3 if "bases" in sections:
                precisions = np.zeros(224, int)
                precisions[0] = chance.randint(-1, 25)
                sections["bases"] = join_chunks([write_integers(precisions), write_integers(wild_integers(6, chance))])
            case 4 | 5 if "patches" in sections and len(data) < 800:
                original = read_file(data)[0]
                sections["patches"] = nonsense_tiles(
                    original, read_settings(views["settings"], original.colour_channels), chance
                )
            case 2 | 3 | 4 if "samples" in sections:
                sections["samples"] = nonsense_samples(read_file(data)[0], chance)
            case _:
                sections[name] = scramble(sections[name], chance)
    return write_file(header, sections)


def decode(data, header, chance):
    """A picture, or one frame of a stack that is read whole or in part."""
    if not header.frames:
        return decode_picture(data, threads=1).pixels
    frame = chance.choice([None, chance.randint(1, header.frames)])
    return decode_frames(data, frame=frame, threads=1).pixels[-1]


def fuzz(cases, seed):
    """Give how many damaged files were refused, and how many still decoded."""
    files = [path.read_bytes() for path in sorted(GOLDEN.rglob("*.isvd")) if path.stem not in TOO_LARGE]
    outcomes = Counter()
    for case in range(cases):
        chance = random.Random(f"{seed} {case}")
        data = damage(chance.choice(files), chance)
        try:
            with warnings.catch_warnings(action="error", category=RuntimeWarning):
                header = read_header(data)
                pixels = decode(data, header, chance)
        except imgsvd.Error:
            outcomes["refused"] += 1
        except Exception as error:
            raise AssertionError(f"case {case} of seed {seed}") from error
        else:
            assert np.atleast_3d(pixels).shape == (header.height, header.width, header.channels)
            assert pixels.dtype == header.dtype
            assert np.isfinite(pixels).all()
            outcomes["decoded"] += 1
    return outcomes


if __name__ == "__main__":
    print(dict(fuzz(int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0)))
