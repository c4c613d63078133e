"""Files in the stack layout. They must open in every release: add to them, and never change one."""

from pathlib import Path

import numpy as np
import pytest

from imgsvd import decode_stack
from imgsvd.codec.container import read_file
from imgsvd.codec.stack.decoder import decode_frames
from imgsvd.codec.stack.layout import read_layout

GOLDEN = Path(__file__).parents[2] / "golden" / "stack"
EXPECTED = dict(np.load(GOLDEN / "samples.npz"))


def golden(name):
    return (GOLDEN / f"{name}.isvd").read_bytes()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_golden_file_gives_its_samples(name):
    samples, expected = decode_stack(golden(name)), EXPECTED[name]
    assert (samples.shape, samples.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(samples, expected, rtol=0, atol=1e-5 * np.ptp(expected))
    else:
        assert np.abs(samples.astype(np.int32) - expected).max() <= 1
        assert np.mean(samples != expected) < 0.02


def test_they_use_every_part_of_the_layout():
    files = [read_file(golden(name)) for name in EXPECTED]
    layouts = [read_layout(*file) for file in files]
    groups = [group for mixing, _ in layouts for group in mixing.groups]
    tiles = [tile for _, own in layouts for tile in own]
    assert {header.dtype.name for header, _ in files} == {"uint8", "uint16", "int16", "float32"}
    assert {header.channels for header, _ in files} == {1, 3}
    assert {mixing.lapped for mixing, _ in layouts} == {False, True}
    assert {form for group in groups for form in group.vectors.forms} == {0, 1, 2}
    assert {number for group in groups for number in group.filters} >= {0, 1, 2}
    assert {group.first_frame for group in groups} > {0}
    assert {tile.left for _, tile, _ in tiles} >= {256, 512}
    assert any(len(streams[-1]) and not all(map(len, streams)) for _, _, streams in tiles)


def test_golden_descriptions_come_back():
    stack = decode_frames(golden("colour"))
    assert (stack.names, stack.metadata.srgb) == (list("abcdef"), True)
