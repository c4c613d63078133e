"""Stack files that are wrong behind their checksums. `tests/fuzzing.py` damages the golden ones at random too."""

import struct
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from imgsvd import decode_stack
from imgsvd.codec.chunks import join_chunks, split_chunks
from imgsvd.codec.container import read_file, write_file
from imgsvd.codec.entropy.adaptive import write_integers
from imgsvd.codec.stack.layout import read_layout
from imgsvd.codec.stack.mixing import write_mixing
from imgsvd.errors import DamagedFileError, Error

GOLDEN = Path(__file__).parents[2] / "golden" / "stack"
FIXED = {"lowest": 0, "highest": 255, "octaves": 0, "step": 1, "lapped": 1, "filters": 0, "groups": 1}
# For two components: each vector's precision, form and two gaps, then the second one's guide, and the filters.
DETAILS = {
    "precisions": [0] * 3,
    "forms": [0] * 3,
    "first": [0] * 3,
    "trailing": [9] * 3,
    "guide": [0],
    "filter": [0, 0],
}


def golden(name):
    return (GOLDEN / f"{name}.isvd").read_bytes()


def made(fixed=(), sizes=(9, 2), details=(), components=b"\0\0", **fields):
    """A file of nine black frames, but for the changes that are given."""
    lists = np.array(sizes), np.concatenate(list((DETAILS | dict(details)).values()))
    mixing = struct.pack("<ffffBBI", *(FIXED | dict(fixed)).values()) + join_chunks(
        [*map(write_integers, lists), b"\1"]
    )
    return write_file(replace(read_file(golden("uint8"))[0], **fields), {"mixing": mixing, "components": components})


def test_the_file_that_the_cases_start_from_is_whole():
    np.testing.assert_array_equal(decode_stack(made()), np.zeros((9, 37, 45)))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"fixed": {"highest": 256}}, "range of samples"),
        ({"fixed": {"lowest": float("nan")}}, "range of samples"),
        ({"fixed": {"octaves": float("inf")}}, "step"),
        ({"fixed": {"step": 0}}, "step"),
        ({"fixed": {"lapped": 2}}, "step"),
        ({"fixed": {"filters": 1}}, "cut short"),
        ({"fixed": {"groups": 2**32 - 1}}, "groups do not match"),
        ({"sizes": (8, 2)}, "groups do not match"),
        ({"sizes": (9, 0)}, "components do not match"),
        ({"sizes": (9, 2**40)}, "components do not match"),
        ({"details": {"precisions": [60, 1, 0]}}, "form"),
        ({"details": {"forms": [0, 3, 0]}}, "form"),
        ({"details": {"forms": [0, 2, 0]}, "frames": 1025, "sizes": (1025, 2)}, "form"),
        ({"details": {"first": [0, -1, 0]}}, "longer than its group"),
        ({"details": {"first": [0, 1, 0]}}, "longer than its group"),
        ({"details": {"trailing": [0, 0, 0]}}, "cut short"),
        ({"details": {"guide": [1]}}, "guide"),
        ({"details": {"guide": [-1]}}, "guide"),
        ({"details": {"filter": [0, 1]}}, "filter"),
        ({"components": b"\0\1\1"}, "not the first"),
        ({"components": b"\0\0\0"}, "longer than"),
    ],
)
def test_each_field_is_checked(changes, cause):
    with pytest.raises(DamagedFileError, match=cause):
        decode_stack(made(**changes))


@pytest.mark.parametrize(
    "changes",
    [
        {"width": 14_000, "height": 14_000},
        {"width": 1, "height": 200_000_000},
        {"width": 2**32 - 1},
        {"frames": 2**32 - 1},
        {"frames": 100_000, "sizes": (100_000, 100_000)},
        {"frames": 100_000, "sizes": (100_000, 400), "components": bytes(400)},
    ],
)
def test_a_small_file_that_claims_much_is_refused_before_it_takes_memory(changes):
    data = made(**changes)
    decode_stack(made())
    tracemalloc.start()
    try:
        with pytest.raises(Error):
            decode_stack(data)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["float32", "colour"])
def test_absurd_scales_still_give_samples_within_the_stated_range(name):
    header, sections = read_file(golden(name))
    mixing = read_layout(header, sections)[0]
    mixing.groups[0].vectors.levels[:] *= 2**30
    changed = {"mixing": write_mixing(replace(mixing, unit_octaves=200)), "components": bytes(sections["components"])}
    samples = decode_stack(write_file(header, changed))
    assert mixing.lowest <= samples.min() <= samples.max() <= mixing.highest


def test_a_stream_of_the_wrong_length_spoils_only_the_ranks_that_need_it():
    header, sections = read_file(golden("uint8"))
    first, second, third = map(bytes, split_chunks(sections["components"], 3))
    data = write_file(
        header, {"mixing": bytes(sections["mixing"]), "components": join_chunks([first, second, third[:9]])}
    )
    np.testing.assert_array_equal(decode_stack(data, 2), decode_stack(golden("uint8"), 2))
    with pytest.raises(DamagedFileError):
        decode_stack(data)


def test_every_truncation_and_flipped_byte_is_an_error():
    data = golden("cosine")
    for place in range(len(data)):
        for damaged in (data[:place], data[:place] + bytes([data[place] ^ 1 << place % 8]) + data[place + 1 :]):
            with pytest.raises(Error):
                decode_stack(damaged)
