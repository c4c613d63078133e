"""The JavaScript decoder on stacks of any type, on their holes, and on the pictures that a TIFF's bands make."""

import io
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile

import imgsvd
from imgsvd.cli import run
from imgsvd.codec.chunks import join_chunks
from imgsvd.codec.container import read_file, read_header, write_file
from imgsvd.codec.stack.decoder import decode_frames
from imgsvd.model.holes import find_holes
from imgsvd.model.stack import Stack, with_channels

GOLDEN = Path(__file__).parents[1] / "golden"
FILES = {file.stem: file.read_bytes() for file in sorted(GOLDEN.glob("measurement/*.isvd"))}
STACKS = [name for name, data in FILES.items() if read_header(data).frames]


def kinds_of_hole(stack):
    """0 for a valid sample, 2 for a masked one, and 1 for any other hole."""
    holes = find_holes(stack.pixels, stack.origin.get("no_data", []), stack.mask)
    return with_channels(holes.astype(np.uint8) + (False if stack.mask is None else stack.mask))


def assert_decoded_alike(javascript, data, **choice):
    stack, frame = decode_frames(data, choice.get("rank")), choice.get("frame")
    own = slice(frame - 1, frame) if frame else slice(None)
    expected, holes = with_channels(stack.pixels)[own], kinds_of_hole(stack)[own]
    samples = javascript.decode(data, **choice)
    assert (samples.shape, samples.dtype) == (expected.shape, expected.dtype)
    found = javascript.call("decode", data, **choice).get("holes")
    assert found == (holes.tobytes() if holes.any() else None)
    is_exact = (holes > 0) | (read_header(data).layout == "exact")
    assert samples[is_exact].tobytes() == expected[is_exact].tobytes()
    if not is_exact.all():
        values, wanted = samples[~is_exact].astype(float), expected[~is_exact]
        step = np.spacing(np.abs(wanted)) if wanted.dtype.kind == "f" else 1
        errors, rounding = np.abs(values - wanted), 1e-5 * np.ptp(wanted.astype(float))
        assert (errors <= step + rounding).all()
        assert np.mean(errors > rounding) < 0.02


@pytest.mark.parametrize("name", STACKS)
def test_a_golden_stack_gives_its_samples_and_holes_whole_and_by_frame(javascript, name):
    header = read_header(FILES[name])
    for choice in [{}, {"frame": 1}, {"frame": header.frames}] + [{"rank": 1}] * (header.layout == "stack"):
        assert_decoded_alike(javascript, FILES[name], **choice)


@pytest.mark.parametrize("file", sorted(GOLDEN.glob("version-2/*.isvd")), ids=lambda file: file.stem)
def test_a_stack_of_version_2_gives_its_samples(javascript, file):
    expected = with_channels(imgsvd.decode_stack(file.read_bytes()))
    np.testing.assert_array_equal(javascript.decode(file.read_bytes()), expected, strict=True)


@pytest.mark.parametrize(("kind", "gain"), [("uint16", 1), ("int32", 10**4), ("int64", 10**9), ("float32", 1e-3)])
def test_lossy_samples_are_as_close_to_pythons_as_the_manual_says(javascript, kind, gain):
    noise = 200 * gain
    scene = np.linspace(1, 2, 8)[:, None, None] * np.add.outer(np.arange(64), np.arange(64)) * 200 + 2000
    frames = np.random.default_rng(0).normal(scene * gain, noise).astype(kind)
    rounding = max(1e-6 * np.ptp(frames), kind != "float32")
    for target, bound in (({"psnr": 50}, rounding), ({"noise": 1}, noise / 10)):
        data = imgsvd.encode_stack(frames, **target)
        assert abs(javascript.decode(data)[..., 0] - imgsvd.decode_stack(data).astype(float)).max() <= bound


@pytest.mark.parametrize("name", ["palette", "palette-repeats"])
def test_a_palette_picture_gives_its_colours(javascript, name):
    np.testing.assert_array_equal(javascript.decode(FILES[name])[0], imgsvd.decode(FILES[name]), strict=True)


@pytest.mark.parametrize("kind", ["int32", "uint64", "float16", "float32", "float64"])
def test_any_bits_come_back(javascript, kind):
    frames = np.frombuffer(np.random.default_rng(0).bytes(48_000), kind).reshape(2, 50, -1, 3)
    samples = javascript.decode(imgsvd.encode_stack(frames))
    is_kept = ~np.isnan(frames) if kind == "float16" else ...  # those become float32s, and their NaNs all alike
    assert samples[is_kept].tobytes() == frames[is_kept].tobytes()
    assert (np.isnan(samples) == np.isnan(frames)).all()


@pytest.mark.parametrize(("kind", "no_data"), [("uint64", 2**64 - 2), ("int64", 5 - 2**63), ("float16", 0.1)])
def test_a_no_data_value_is_told_from_its_neighbours(javascript, kind, no_data):
    bits = np.array(no_data, kind).view(f"u{np.dtype(kind).itemsize}")
    frames = np.array([[[bits - 1, bits, bits + 1]]], bits.dtype).view(kind)
    data = imgsvd.encode_stack(Stack(frames, origin={"no_data": [no_data], "names": ['"12345678901234567890']}))
    assert javascript.call("decode", data)["holes"] == bytes([0, 1, 0])


@pytest.mark.parametrize(
    ("kind", "offset", "scale"), [("float16", 1, 2**-11), ("float16", 0, 2**-25), ("int8", -64, 0.5)]
)
def test_a_scaled_tie_goes_to_the_even_value(javascript, kind, offset, scale):
    coded = np.arange(256, dtype=np.uint8).reshape(1, 16, 16)
    header = read_header(imgsvd.encode_stack(np.zeros(coded.shape, kind)))
    scaling = zlib.compress(np.array([0, -100, 100, 0, offset, scale], "<f8").tobytes())
    data = write_file(header, {"samples": read_file(imgsvd.encode_stack(coded))[1]["samples"], "scaling": scaling})
    values = coded * float(scale) + offset
    expected = (values if kind == "float16" else np.rint(values)).astype(kind)
    np.testing.assert_array_equal(javascript.decode(data)[..., 0], expected, strict=True)


@pytest.mark.parametrize("shape", [(2, 1, 13, 3), (1, 11, 1, 3), (2, 11, 13, 1), (2, 1, 1, 1)])
def test_holes_are_repeated_along_any_axis(javascript, shape):
    header, sections = read_file(FILES["lossy-float16-colour"])
    labels = np.arange(np.prod(shape)).reshape(shape) % 5 % 3
    labels = labels.astype(np.uint8) if shape[3] == 3 else labels[..., 0].astype(np.uint8)
    layers = map(imgsvd.encode_stack, [labels, np.float16([[[[1, 2, 3]]]])])
    data = write_file(header, {**sections, "holes": join_chunks(layers)})
    for choice in ({}, {"frame": 2}):
        assert_decoded_alike(javascript, data, **choice)


def random_bands(count, top=255, kind=np.uint8):
    """Two pages. A fifth of the last band is 0."""
    bands = np.random.default_rng(count).integers(0, top + 1, (2, 10, 14, count)).astype(kind)
    bands[:, :2, :, -1] = 0
    return bands


PAGES = {
    "RGBA": (random_bands(4), {"photometric": "rgb", "extrasamples": [2]}),
    "deep premultiplied": (random_bands(4, 65535, np.uint16), {"photometric": "rgb", "extrasamples": [1]}),
    "RGB and a band": (random_bands(4), {"photometric": "rgb", "extrasamples": [0]}),
    "RGB, a band and alpha": (random_bands(5), {"photometric": "rgb", "extrasamples": [0, 2]}),
    "gray and alpha": (random_bands(2), {"photometric": "minisblack", "extrasamples": [2]}),
    "negative and alpha": (random_bands(2), {"photometric": "miniswhite", "extrasamples": [1]}),
    "negative bands": (random_bands(3), {"photometric": "miniswhite", "extrasamples": [2, 2]}),
    "12 bits": (random_bands(1, 4095, np.uint16)[..., 0], {"photometric": "minisblack", "bitspersample": 12}),
    "4-bit negative": (random_bands(1, 15)[..., 0], {"photometric": "miniswhite", "bitspersample": 4}),
    "10-bit RGB": (random_bands(3, 1023, np.uint16), {"photometric": "rgb", "bitspersample": 10}),
}


def assert_png_is_that_of_decompress(png, data, frame, folder):
    """Under alpha 0, where `decompress` spreads the visible colours, it is black."""
    (folder / "a.isvd").write_bytes(data)
    assert run(["decompress", str(folder / "a.isvd"), "--frame", str(frame), "-o", str(folder / "a.png"), "-f"]) == 0
    expected = np.atleast_3d(imgsvd.load(folder / "a.png").pixels)
    if expected.shape[2] % 2 == 0:
        expected = expected * (expected[..., -1:] > 0)
    np.testing.assert_array_equal(np.atleast_3d(imgsvd.load(png).pixels), expected, strict=True)


def tiff_stack(kind):
    bands, options = PAGES[kind]
    file, planar = io.BytesIO(), "contig" if bands.ndim == 4 else None
    tifffile.imwrite(file, bands, planarconfig=planar, extratags=[(274, "H", 1, 6, False)], **options)
    return imgsvd.encode_stack(imgsvd.load_stack(file.getvalue()))


@pytest.mark.parametrize("kind", PAGES)
def test_each_picture_of_a_tiff_is_what_decompress_writes(javascript, tmp_path, kind):
    data = tiff_stack(kind)
    count = javascript.call("describe", data)["pictures"]
    assert count == imgsvd.load(data).frames
    assert_png_is_that_of_decompress(javascript.call("toPng", data), data, 1, tmp_path)
    for frame in range(1, count + 1):
        assert_png_is_that_of_decompress(javascript.call("show", data, frame=frame), data, frame, tmp_path)


@pytest.mark.parametrize("name", ["exact-bool", "tiff-bilevel", "tiff-reversed", "tiff-overviews", "tiff-volume"])
def test_the_png_of_a_golden_stack_is_what_decompress_writes(javascript, tmp_path, name):
    assert_png_is_that_of_decompress(javascript.call("toPng", FILES[name]), FILES[name], 1, tmp_path)


def test_cmyk_is_shown_band_by_band(javascript):
    file, inks = io.BytesIO(), random_bands(4)
    tifffile.imwrite(file, inks, photometric="separated")
    data = imgsvd.encode_stack(imgsvd.load_stack(file.getvalue()))
    np.testing.assert_array_equal(imgsvd.load(javascript.call("show", data, frame=6)).pixels, inks[1, ..., 1])
