"""Files of each layout. They must open in every release: add to them, and never change one."""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import imgsvd
from imgsvd import decode_stack
from imgsvd.codec.container import read_header
from imgsvd.model.picture import split_alpha

GOLDEN = Path(__file__).parents[1] / "golden"
EXPECTED = dict(np.load(GOLDEN / "pixels.npz"))
EXACT = dict(np.load(GOLDEN / "exact" / "pixels.npz"))

DECODE = """
import sys, pathlib, numpy, imgsvd
files = map(pathlib.Path, sys.argv[2:])
numpy.savez(sys.argv[1], **{file.stem: imgsvd.decode(file.read_bytes()) for file in files})
"""


def assert_alike(pixels, expected):
    assert (pixels.shape, pixels.dtype) == (expected.shape, expected.dtype)
    (colour, alpha), (expected_colour, expected_alpha) = split_alpha(pixels), split_alpha(expected)
    assert np.abs(colour.astype(int) - expected_colour).max() <= 1
    assert np.mean(colour != expected_colour) < 0.02
    np.testing.assert_array_equal(alpha, expected_alpha)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_golden_file_gives_its_pixels(name):
    assert_alike(imgsvd.decode((GOLDEN / f"{name}.isvd").read_bytes()), EXPECTED[name])


@pytest.mark.parametrize("name", EXACT)
def test_a_golden_exact_file_gives_its_very_samples(name):
    decode = decode_stack if name.startswith("stack") else imgsvd.decode
    np.testing.assert_array_equal(decode((GOLDEN / "exact" / f"{name}.isvd").read_bytes()), EXACT[name], strict=True)


def test_there_is_a_picture_of_each_layout_depth_and_channel_count():
    headers = [read_header(file.read_bytes()) for file in GOLDEN.rglob("*.isvd")]
    kinds = {(header.layout, header.depth, header.channels) for header in headers if not header.frames}
    assert kinds == set(product(["patch", "rank", "exact"], [8, 16], [1, 2, 3, 4]))


def test_they_decode_alike_with_compilation_off(tmp_path):
    exact = ["bounded", "drawing-alpha-16", "noise-16", "rgb-alpha-16"]
    files = [*GOLDEN.glob("*.isvd"), *(GOLDEN / "exact" / f"{name}.isvd" for name in exact)]
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", DECODE, tmp_path / "pixels.npz", *files]
    subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)
    decoded = dict(np.load(tmp_path / "pixels.npz"))
    for name in exact:
        np.testing.assert_array_equal(decoded.pop(name), EXACT[name], strict=True)
    assert set(decoded) == set(EXPECTED)
    for name, expected in EXPECTED.items():
        assert_alike(decoded[name], expected)


def test_golden_metadata_comes_back():
    metadata = imgsvd.load(GOLDEN / "patch-metadata.isvd").metadata
    assert metadata.gamma == 0.45455
    assert b"Adobe RGB" in metadata.icc
    assert b"Maker" in metadata.exif
    assert metadata.xmp.startswith(b"<x:xmpmeta")
    assert imgsvd.load(GOLDEN / "rank-srgb.isvd").metadata.srgb
