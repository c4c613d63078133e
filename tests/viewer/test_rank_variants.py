"""Rank files with blocks or a chroma rank, whole and damaged, in the package's decoder and in the JavaScript one."""

import random
import struct
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fuzzing import damage

import imgsvd
from imgsvd.codec.container import read_file, write_file

ROOT = Path(__file__).parents[2]
GOLDEN = ROOT / "tests" / "golden" / "rank"
EXPECTED = dict(np.load(GOLDEN / "pixels.npz"))


@pytest.fixture(params=["python", "javascript"])
def decode(request):
    if request.param == "python":
        return imgsvd.decode
    javascript = request.getfixturevalue("javascript")
    return lambda data: javascript.decode(data).squeeze()


def golden(name):
    return (GOLDEN / f"{name}.isvd").read_bytes()


def assert_alike(pixels, expected):
    assert (pixels.shape, pixels.dtype) == (expected.shape, expected.dtype)
    assert np.abs(pixels.astype(int) - expected).max() <= 1
    assert np.mean(pixels != expected) < 0.02


@pytest.mark.parametrize("name", EXPECTED)
def test_a_golden_file_gives_its_pixels(decode, name):
    assert_alike(decode(golden(name)), EXPECTED[name])


@pytest.mark.parametrize("variant", [{"block": 7}, {"block": 100}, {"block": 530}, {"chroma_rank": 2}])
def test_every_rank_of_a_picture_of_several_tiles_is_alike_in_both(javascript, variant):
    pixels = np.tile(imgsvd.load(ROOT / "sample_images" / "coffee.png").pixels, (2, 1, 1))[:541, :563]
    data = imgsvd.encode(pixels, rank=3, **variant)
    for rank in (1, 2, 3):
        assert_alike(javascript.decode(data, rank=rank)[0], imgsvd.decode(data, rank))


@pytest.mark.parametrize(
    ("name", "flags", "size", "fields"),
    [
        ("blocks", 2, 8, {"version": 1}),
        ("blocks", 2, 0, {}),
        ("blocks", 2, 2, {}),  # below the rank
        ("blocks", 2, 37, {}),  # the whole picture
        ("blocks", 6, 3, {}),
        ("blocks", 8, 8, {}),
        ("ycbcr", 4, 0, {}),
        ("ycbcr", 4, 6, {}),  # above the rank
        ("ycbcr", 4, 2, {"channels": 1}),
    ],
)
def test_a_variant_that_does_not_fit_the_header_is_refused(decode, name, flags, size, fields):
    header, sections = read_file(golden(name))
    payload = bytes(sections["factors"])
    data = write_file(
        replace(header, **fields), {"factors": payload[:8] + struct.pack("<BI", flags, size) + payload[13:]}
    )
    with pytest.raises(imgsvd.Error, match="do not fit its header"):
        decode(data)


def test_tiny_blocks_of_a_huge_picture_are_refused_before_the_work(decode):
    header, sections = read_file(golden("blocks"))
    data = write_file(replace(header, width=17_000, height=17_000), {"factors": bytes(sections["factors"])})
    with pytest.raises(imgsvd.Error, match="limit of 300,000,000"):
        decode(data)


def test_both_decoders_refuse_the_same_damage_behind_the_checksums(javascript):
    def accepts(decode, data):
        try:
            decode(data)
        except imgsvd.Error:
            return False
        return True

    outcomes = Counter()
    for case in range(400):
        chance = random.Random(f"rank {case}")
        data = damage(golden(chance.choice(sorted(EXPECTED))), chance)
        outcome = accepts(imgsvd.load, data)
        assert outcome == accepts(javascript.decode, data), case
        outcomes[outcome] += 1
    assert outcomes[False] > 200
    assert outcomes[True] > 5  # so some nonsense does reach the products
