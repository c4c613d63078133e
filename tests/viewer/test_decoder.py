"""docs/format.md is enough to decode from: the JavaScript decoder, written from it, agrees with the package."""

import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgsvd
from imgsvd import decode_stack, encode_stack
from imgsvd.codec.chunks import join_chunks
from imgsvd.codec.container import read_file, read_metadata, read_origin, write_file
from imgsvd.codec.entropy.adaptive import write_integers
from imgsvd.model.picture import split_alpha
from imgsvd.viewer.builder import module_text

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


def assert_stacks_alike(frames, expected):
    assert (frames.size, frames.shape[:3], frames.dtype) == (expected.size, expected.shape[:3], expected.dtype)
    difference = np.abs(frames.reshape(expected.shape).astype(float) - expected)
    if expected.dtype.kind == "f":
        assert difference.max() <= 1e-5 * np.abs(expected).max()
    else:
        assert difference.max() <= 1
        assert np.mean(difference) < 0.02


@each_file_in("stack")
def test_a_golden_stack_gives_its_samples_and_any_frame_at_any_rank(javascript, file):
    data = file.read_bytes()
    with np.load(file.with_name("samples.npz")) as samples:
        expected = samples[file.stem]
    assert_stacks_alike(javascript.decode(data), expected)
    assert_stacks_alike(javascript.decode(data, frame=len(expected)), expected[-1:])
    rank = (javascript.call("describe", data)["rank"] + 1) // 2
    assert_stacks_alike(javascript.decode(data, rank=rank, frame=1), decode_stack(data, rank, frame=1)[None])


@pytest.mark.parametrize("seed", range(12))
def test_a_fresh_stack_decodes_alike(javascript, seed):
    chance = np.random.default_rng(seed)
    count, height, width = chance.integers(2, 14), chance.integers(1, 70), chance.integers(1, 70)
    drift = chance.integers(0, 2)
    frames = np.stack([sample("coffee.png")[99 + drift * f :, 200:][:height, :width] for f in range(count)])
    frames = frames * chance.uniform(0.3, 1, (count, 1, 1, 3)) + chance.uniform(0, 1, frames.shape)
    kind = ["uint8", "uint16", "int16", "float32"][seed % 4]
    frames = {"uint8": 0.9 * frames, "uint16": 200 * frames, "int16": 50 * frames - 4000}.get(kind, frames / 1e3 - 7)
    frames = (frames if chance.random() < 0.5 else frames.mean(axis=3)).astype(kind)

    lossy = encode_stack(frames, psnr=chance.uniform(30, 50))
    assert_stacks_alike(javascript.decode(lossy), decode_stack(lossy))
    assert_stacks_alike(javascript.decode(lossy, rank=1), decode_stack(lossy, 1))
    bounded = encode_stack(frames, max_error=1e-3 if kind == "float32" else seed % 3)
    np.testing.assert_array_equal(javascript.decode(bounded).squeeze(), decode_stack(bounded).squeeze(), strict=True)


@pytest.mark.parametrize("max_error", [0, 2])
@pytest.mark.parametrize("name", ["coffee.png", "tartan.png", "flag-japan.png", "camera.png"])
def test_a_fresh_exact_picture_decodes_bit_for_bit(javascript, name, max_error):
    data = imgsvd.encode(sample(name)[20:150, 30:330], max_error=max_error)
    np.testing.assert_array_equal(javascript.decode(data).squeeze(), imgsvd.decode(data), strict=True)


def as_floats(origin):
    """JavaScript has no other numbers in its JSON."""
    return json.loads(json.dumps(origin), parse_int=float)


@each_file_in("**")
def test_a_golden_file_gives_its_metadata(javascript, file):
    metadata = javascript.call("describe", file.read_bytes())["metadata"]
    sections = read_file(file.read_bytes())[1]
    assert as_floats(metadata.pop("origin", {})) == as_floats(dict(read_origin(sections)))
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
    assert len(module_text().encode()) < 165_000
