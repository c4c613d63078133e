"""Damage a file behind its checksums and its zlib streams, so that the damage reaches the code that reads it."""

import json
import math
import struct
import zlib
from dataclasses import replace
from functools import partial

import numpy as np

from imgsvd.codec.chunks import join_chunks, read_prefixed
from imgsvd.codec.container import read_file, write_file
from imgsvd.codec.entropy.adaptive import write_integers
from imgsvd.codec.entropy.range_coder import _POSITION
from imgsvd.codec.exact import streams
from imgsvd.codec.exact.levels import Grid, Table
from imgsvd.codec.exact.settings import Method, Settings, write_settings
from imgsvd.codec.patch.geometry import COLUMNS, TileCode, padded
from imgsvd.codec.patch.settings import read_settings
from imgsvd.codec.patch.syntax import _traverse
from imgsvd.codec.stack.exact import read_values
from imgsvd.codec.stack.scaling import read_scaling
from imgsvd.codec.tiles import all_tiles

SIDES = [1, 2, 7, 8, 9, 63, 64, 65, 511, 512, 513, 20_000, 2**31, 2**32 - 1]
FLOATS = [0, -1, 1e-4, 2**-7, 1, 2**22, 1e9, 3e38, float("inf"), float("nan")]
SCALING_NUMBERS = [*FLOATS, 0.5, 2, 3, 255, 256, 65504, 2**31, 2**53, -(2**53), 1e308, -1e308, 5e-324]
JSON_NUMBERS = [-1, 0, 1, 2, 3, 4, 5, 6, 8, 9, 12, 16, 64, 255, 30_000, 10**6, 2**28, 2**31, 2**63, 10**400]
JSON_VALUES = [None, True, 0.5, math.nan, "", ">", "O", "<U9", "../a", "npy", "folder", "\ud800", [], [[]], {}, [1, 1]]
# Entries that a file may lack, so that no change to those that it has would try them.
JSON_KEYS = [
    *("format", "names", "no_data", "array", "shape", "axes", "page", "colormap", "palettes", "resolution", "tags"),
    *("exact_frames", "other_pages", "imagej", "ome", "description", "properties", "credits", "bilevel", "planes"),
    *("separate", "depth", "start", "moved", "tiled", "predictor", "reversed", "empty"),
]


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


def nonsense_samples(header, sections, chance):
    """One block, by any method, under settings that are valid but extreme."""
    if "values" in sections:
        header = read_values(sections["values"], header).coded_header(header)
    if "scaling" in sections:
        header = read_scaling(sections["scaling"], header).coded_header(header)
    method, levels = chance.choice([one for one in Method if one.version <= header.version]), []
    for _ in range(header.channels):
        top = chance.choice([0, 1, 200, min(2**header.depth, 2**16 if method is Method.PLANES else 2**26) - 1])
        tolerance = min(chance.choice([0, 1, 65535]), top) if method is Method.PIXELS else 0
        if header.dtype.kind == "f":
            levels.append(Grid(chance.choice([0, -3e38]), chance.choice([1e-300, 1, 3e38]), top, tolerance))
        else:
            levels.append(Table(np.iinfo(header.dtype).min + np.arange(top + 1), tolerance))
    settings = Settings(0, method, header.shape[:3], levels)
    block = streams._empty_block(header.shape, settings)
    stream = nonsense_stream(partial(streams._traverse, block=block, method=method), 16 * block.samples.size, chance)
    return write_settings(settings) + join_chunks([stream])


def places_in(value):
    """Each list or object in some JSON, with each of its keys. Of a long list, only the first few."""
    keys = value if isinstance(value, dict) else range(min(len(value), 4)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places_in(value[key])


def change_json(root, chance):
    holder, key = chance.choice([*places_in(root)])
    old, odd = holder[key], json.loads(json.dumps(chance.choice([*JSON_VALUES, *JSON_NUMBERS[:4]])))
    match chance.randrange(8):
        case 0:
            del holder[key]
        case 1 if isinstance(holder, dict):
            holder[chance.choice(JSON_KEYS)] = odd
        case 2 | 3 | 4 | 5 if isinstance(old, int):
            holder[key] = chance.choice([*JSON_NUMBERS, old - 1, old + 1, 2 * old])
        case 2 | 3 if isinstance(old, list):
            holder[key] = chance.choice([old[::-1], old * 2, old * 60])
        case _:
            holder[key] = odd
    return zlib.compress(json.dumps(root).encode())


def scramble_inflated(stream, chance):
    return zlib.compress(scramble(zlib.decompress(stream), chance))


def chunks_of(payload):
    chunks, position = [], 0
    while position < len(payload):
        chunk, position = read_prefixed(payload, position)
        chunks.append(bytes(chunk))
    return chunks


def damage_inside(name, payload, chance):
    """Change what a sound section holds in its zlib streams or its nested files."""
    if name == "origin":
        return change_json(json.loads(zlib.decompress(payload)), chance)
    if name == "scaling":
        numbers = np.frombuffer(zlib.decompress(payload), "<f8").copy()
        numbers[chance.randrange(len(numbers))] = chance.choice(SCALING_NUMBERS)
        return zlib.compress(numbers.tobytes()) if chance.random() < 0.8 else scramble_inflated(payload, chance)
    chunks = chunks_of(payload)
    number = chance.choice([0, chance.randrange(len(chunks))])
    if name == "noise" and not number:
        chunks[0] = damage_inside("scaling", chunks[0], chance)  # a list of float64s too
    elif name in ("holes", "noise"):
        chunks[number] = damage(chunks[number], chance)
    elif name == "palette" and number:
        chunks[number] = scramble(chunks[number], chance)
    elif name == "shell" and not number:
        index = json.loads(zlib.decompress(chunks[0]))
        for file in index["files"] if chance.random() < 0.5 else ():
            file["sha256"] = None  # or else hardly any changed file would be written
        chunks[0] = change_json(index, chance)
    else:
        chunks[number] = scramble_inflated(chunks[number], chance)
    return join_chunks(chunks)


def damage(data, chance):
    header, views = read_file(data)
    sections = {name: bytes(view) for name, view in views.items()}
    packed = [name for name in ("values", "scaling", "holes", "noise", "shell", "palette", "origin") if name in views]
    if packed and chance.random() < 0.7:
        for name in chance.choices(packed, k=chance.choice([1, 1, 2])):
            sections[name] = damage_inside(name, views[name], chance)
        return write_file(header, sections)
    for _ in range(chance.choice([1, 1, 2, 3])):
        name = chance.choice(list(sections))
        match chance.randrange(10):
            case 0:
                field = chance.choice(["width", "height", "frames"] if header.version > 1 else ["width", "height"])
                header = replace(header, **{field: chance.choice([*SIDES, abs(getattr(header, field) - 1)])})
            case 1:
                choices = {
                    "channels": [1, 2, 3, 4],
                    "depth": [8, 16, 32, 64],
                    "sample_format": ["uint", "int", "float", "bool"],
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
                sections["samples"] = nonsense_samples(*read_file(data), chance)
            case 6 if packed and len(sections) > 1:
                del sections[name]
            case _:
                sections[name] = scramble(sections[name], chance)
    return write_file(header, sections)
