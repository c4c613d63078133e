"""docs/format.md is enough to decode from: a second decoder, written from it alone, agrees with the package."""

from pathlib import Path

import numpy as np
import pytest
import reference_decoder
from reference_decoder.bases import cos, read_bases
from reference_decoder.container import chunks, read_container

import imgsvd
from imgsvd.picture import split_alpha

ROOT = Path(__file__).parents[2]
GOLDEN = ROOT / "tests" / "golden"
each_golden_file = pytest.mark.parametrize("file", sorted(GOLDEN.glob("*.isvd")), ids=lambda file: file.stem)


def sample(name):
    return imgsvd.load(ROOT / "sample_images" / name).pixels


def assert_decodes_to(data, expected, rank=None):
    pixels = reference_decoder.decode(data, rank)
    assert (pixels.shape, pixels.dtype) == (np.atleast_3d(expected).shape, expected.dtype)
    (colour, alpha), (expected_colour, expected_alpha) = split_alpha(pixels), split_alpha(expected)
    assert np.abs(colour.astype(int) - expected_colour).max() <= 1
    # A slightly wrong constant can stay within one level, but it moves many samples.
    assert np.mean(colour != expected_colour) < 0.02
    np.testing.assert_array_equal(alpha, expected_alpha)


@each_golden_file
def test_a_golden_file_gives_its_pixels(file):
    with np.load(GOLDEN / "pixels.npz") as expected:
        assert_decodes_to(file.read_bytes(), expected[file.stem])


@each_golden_file
def test_a_golden_file_gives_its_metadata(file):
    assert imgsvd.Metadata(**reference_decoder.read_metadata(file.read_bytes())) == imgsvd.load(file).metadata


@pytest.mark.parametrize("name", ["rank-rgb-alpha-8", "rank-gray-16", "rank-jumps"])
def test_a_lower_rank_is_a_prefix(name):
    data = (GOLDEN / f"{name}.isvd").read_bytes()
    lower = imgsvd.decode(data, rank=1)
    assert not np.array_equal(lower, imgsvd.decode(data))
    assert_decodes_to(data, lower, rank=1)


@pytest.mark.parametrize(
    "target", [{"quality": 10}, {"quality": 75}, {"quality": 100}, {"psnr": 42}, {"rank": 12}], ids=str
)
@pytest.mark.parametrize("depth", [8, 16])
def test_a_fresh_crop_decodes_alike(target, depth):
    crop = sample("astronaut.png")[90:157, 180:255]
    data = imgsvd.encode(crop if depth == 8 else crop.astype(np.uint16) * 257, **target)
    assert_decodes_to(data, imgsvd.decode(data))


def test_a_rank_file_of_cosines_decodes_alike():
    data = imgsvd.encode(sample("chelsea.png"), rank=8)
    jumps = read_container(data)[1]["F"][8]
    assert not jumps
    assert_decodes_to(data, imgsvd.decode(data))


def test_four_tiles_with_bases_and_restoration_decode_alike():
    data = imgsvd.encode(np.tile(sample("coffee.png"), (2, 1, 1))[:523, :541], quality=30)
    _, sections = read_container(data)
    assert len(list(chunks(sections["P"]))) == 4
    assert sections["R"]
    for bases in read_bases(sections["B"]):
        assert any(not np.allclose(basis, cos(n)) for n, basis in bases.items())
    assert_decodes_to(data, imgsvd.decode(data))
