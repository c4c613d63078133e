"""docs/format.md is enough to decode from: the JavaScript decoder, written from it, agrees with the package."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgsvd
from imgsvd.codec.chunks import join_chunks
from imgsvd.codec.container import read_file, read_metadata, read_origin, write_file
from imgsvd.codec.entropy.adaptive import write_integers
from imgsvd.picture import split_alpha
from imgsvd.viewer.script import module_text

ROOT = Path(__file__).parents[2]
GOLDEN = ROOT / "tests" / "golden"


def each_file_in(folder):
    files = sorted(GOLDEN.glob(f"{folder}/*.isvd"))
    assert files
    return pytest.mark.parametrize("file", files, ids=lambda file: file.stem)


def sample(name):
    return imgsvd.load(ROOT / "sample_images" / name).pixels


def assert_alike(frames, expected):
    (pixels,) = frames
    assert (pixels.shape, pixels.dtype) == (np.atleast_3d(expected).shape, expected.dtype)
    (colour, alpha), (expected_colour, expected_alpha) = split_alpha(pixels), split_alpha(expected)
    assert np.abs(colour.astype(int) - expected_colour).max() <= 1
    # A slightly wrong constant can stay within one level, but it moves many samples.
    assert np.mean(colour != expected_colour) < 0.02
    np.testing.assert_array_equal(alpha, expected_alpha)


def golden_pixels(file):
    with np.load(file.with_name("pixels.npz")) as expected:
        return expected[file.stem]


@each_file_in(".")
def test_a_golden_file_gives_its_pixels(javascript, file):
    assert_alike(javascript.decode(file.read_bytes()), golden_pixels(file))


@each_file_in("exact")
def test_a_golden_exact_file_gives_its_samples_bit_for_bit(javascript, file):
    frames, expected = javascript.decode(file.read_bytes()), golden_pixels(file)
    assert frames.dtype == expected.dtype
    np.testing.assert_array_equal(frames.squeeze(), expected.squeeze(), strict=True)
    for index in {0, len(frames) // 2, len(frames) - 1}:
        np.testing.assert_array_equal(javascript.decode(file.read_bytes(), frame=index + 1), frames[[index]])


@each_file_in("**")
def test_a_golden_file_gives_its_metadata(javascript, file):
    metadata = javascript.call("describe", file.read_bytes())["metadata"]
    sections = read_file(file.read_bytes())[1]
    assert metadata.pop("origin", {}) == read_origin(sections)
    assert imgsvd.Metadata(**metadata) == read_metadata(sections)


@pytest.mark.parametrize("name", ["rank-rgb-alpha-8", "rank-gray-16", "rank-jumps"])
def test_a_lower_rank_is_a_prefix(javascript, name):
    data = (GOLDEN / f"{name}.isvd").read_bytes()
    lower = imgsvd.decode(data, rank=1)
    assert not np.array_equal(lower, imgsvd.decode(data))
    assert_alike(javascript.decode(data, rank=1), lower)


@pytest.mark.parametrize(
    "target", [{"quality": 10}, {"quality": 75}, {"quality": 100}, {"psnr": 42}, {"rank": 12}], ids=str
)
@pytest.mark.parametrize("depth", [8, 16])
def test_a_fresh_crop_decodes_alike(javascript, target, depth):
    crop = sample("astronaut.png")[90:157, 180:255]
    data = imgsvd.encode(crop if depth == 8 else crop.astype(np.uint16) * 257, **target)
    assert_alike(javascript.decode(data), imgsvd.decode(data))


@pytest.mark.parametrize("seed", range(24))
def test_a_picture_of_any_shape_decodes_alike(javascript, seed):
    chance = np.random.default_rng(seed)
    height, width = chance.permutation([chance.choice([1, 7, 40, 65]), chance.choice([2, 31, 512, 513, 1030])])
    channels = [[1], [1, 0], [0, 1, 2], [0, 1, 2, 1]][seed % 4]
    pixels = np.tile(sample("coffee.png"), (3, 2, 1))[90 : 90 + height, 99 : 99 + width, channels]
    pixels = pixels.astype(np.uint16) * 257 if chance.random() < 0.3 else pixels
    pixels = pixels[..., 0] if len(channels) == 1 else pixels
    target = {"rank": min(height, width, 5)} if seed % 3 == 0 else {"quality": int(chance.integers(1, 100))}
    data = imgsvd.encode(pixels, **target)
    assert_alike(javascript.decode(data), imgsvd.decode(data))


def test_a_rank_file_of_cosines_decodes_alike(javascript):
    data = imgsvd.encode(sample("chelsea.png"), rank=8)
    deltas = read_file(data)[1]["factors"][8]
    assert not deltas
    assert_alike(javascript.decode(data), imgsvd.decode(data))


def test_nine_tiles_with_bases_and_restoration_decode_alike(javascript):
    data = imgsvd.encode(np.tile(sample("coffee.png"), (3, 2, 1))[:1035, :1053], quality=30)
    header, sections = read_file(data)
    assert sections["restoration"]
    # Every row of every basis is turned, whatever the encoder would have chosen.
    chance = np.random.default_rng(0)
    slopes = sum(n - 1 - row for n in (8, 16, 32, 64) for row in range(1, n - 1))
    bases = join_chunks(
        [write_integers(chance.integers(12, 25, 224)), write_integers(chance.integers(-9, 9, 2 * slopes))]
    )
    turned = write_file(replace(header, basis="svd"), {**sections, "bases": bases})
    assert not np.array_equal(imgsvd.decode(turned), imgsvd.decode(data))
    assert_alike(javascript.decode(turned), imgsvd.decode(turned))


@pytest.mark.parametrize("compress", [True, False])
@pytest.mark.parametrize(
    "name", ["patch-metadata", "rank-srgb", "patch-gray-alpha-16", "rank-rgb-alpha-16", "patch-four-tiles"]
)
def test_a_png_holds_the_pixels_and_the_metadata(javascript, name, compress):
    data = (GOLDEN / f"{name}.isvd").read_bytes()
    png = javascript.call("toPng", data, compress=compress)
    Image.open(io.BytesIO(png)).verify()
    back, expected = imgsvd.load(png), imgsvd.load(data)
    np.testing.assert_array_equal(np.atleast_3d(back.pixels), javascript.decode(data)[0])
    assert back.metadata == expected.metadata


def test_the_joined_module_is_small():
    assert len(module_text().encode()) < 150_000
