"""A TIFF's pages look the same after a stack as before it."""

import io
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from made_images import packed
from PIL import Image

import imgsvd
import imgsvd.pillow
from imgsvd.api.open import open_image
from imgsvd.files.stacks.pictures import picture_of
from imgsvd.files.stacks.writing import frame_writers, write_stack

SAMPLES = np.random.default_rng(0).integers(1, 16, (6, 8, 10), np.uint8)
PALETTE = np.random.default_rng(1).integers(0, 256, (3, 256), np.uint16) * 257
COLOURS = (PALETTE.T // 257)[SAMPLES]


def tiff_of(*writes):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for samples, options in writes:
            writer.write(samples, **{"photometric": "minisblack", "metadata": None} | options)
    return file.getvalue()


def bytes_of(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def turned(orientation):
    return {"extratags": [(274, 3, 1, orientation, False)]}


LOOKS = {
    "white at zero": (SAMPLES, {"photometric": "miniswhite"}, 255 - SAMPLES),
    "scan": (SAMPLES > 7, {"photometric": "miniswhite"}, 255 * (SAMPLES <= 7)),
    "palette": (SAMPLES, {"photometric": "palette", "colormap": PALETTE}, COLOURS),
    "turned": (SAMPLES, turned(6), np.rot90(SAMPLES, -1, (1, 2))),
}


@pytest.mark.parametrize(("samples", "options", "shown"), LOOKS.values(), ids=LOOKS)
def test_a_frame_looks_as_its_page_did_by_every_way_out(samples, options, shown):
    stack = imgsvd.load_stack(tiff_of((samples, options)))
    one = picture_of(stack, 1)
    for data, frame in (
        (imgsvd.encode_stack(stack), 2),
        (bytes_of(lambda file: write_stack(file, stack, "tiff")), 2),
        (bytes_of(lambda file: write_stack(file, one, "tiff")), 1),
        (bytes_of(frame_writers(replace(stack, shell=None), "png")["2.png"]), 1),
    ):
        np.testing.assert_array_equal(imgsvd.load(data, frame).pixels, shown[1])


def test_a_short_palette_comes_back():
    origin = dict(imgsvd.load_stack(tiff_of(LOOKS["palette"][:2])).origin) | {"colormap": PALETTE[:, :16].tolist()}
    data = bytes_of(lambda file: write_stack(file, imgsvd.Stack(SAMPLES, origin=origin), "tiff"))
    np.testing.assert_array_equal(imgsvd.load(data, 2).pixels, COLOURS[1])


@pytest.mark.parametrize("count", [3, 6])
def test_pages_that_are_stored_in_different_ways_keep_their_order(count):
    ways = [{}, {"compression": "zlib"}] * 3
    data = tiff_of(*zip(SAMPLES[:count], ways, strict=False))
    assert isinstance(open_image(data), imgsvd.Stack)
    np.testing.assert_array_equal(imgsvd.load_stack(data).pixels, SAMPLES[:count])


UNLIKE = {
    "colour model": ({}, {"photometric": "miniswhite"}),
    "palette": [{"photometric": "palette", "colormap": colormap} for colormap in (PALETTE, PALETTE[::-1])],
    "orientation": ({}, turned(3)),
}


@pytest.mark.parametrize("aspect", UNLIKE)
def test_pages_whose_samples_mean_different_things_are_no_stack(aspect):
    data = tiff_of(*zip(SAMPLES[:2], UNLIKE[aspect], strict=True))
    stack = imgsvd.load_stack(data)
    np.testing.assert_array_equal(stack.pixels, SAMPLES[:1])
    assert "unlike the rest" in stack.notices[0]
    np.testing.assert_array_equal(imgsvd.load(imgsvd.encode_stack(stack), 2).pixels, imgsvd.load(data, 2).pixels)


@pytest.mark.parametrize(("photometric", "extra"), [("minisblack", [2] * 4), ("rgb", [2, 0])])
def test_a_band_that_is_marked_as_alpha_is_a_band(photometric, extra):
    bands = np.dstack([*SAMPLES[:3], 0 * SAMPLES[3], 0 * SAMPLES[4]])
    cube = tiff_of((bands, {"planarconfig": "contig", "photometric": photometric, "extrasamples": extra}))
    np.testing.assert_array_equal(imgsvd.load_stack(cube).pixels, np.moveaxis(bands, -1, 0))


PAGES = np.moveaxis(np.stack([SAMPLES[:4], SAMPLES[2:]]), 1, 3)


@pytest.mark.parametrize(
    ("samples", "options"),
    [
        (PAGES, {"photometric": "rgb", "extrasamples": [2]}),
        (PAGES, {"photometric": "rgb", "extrasamples": [1]}),
        (PAGES, {"photometric": "rgb", "extrasamples": [0]}),
        (PAGES, {"photometric": "separated"}),
        (PAGES[..., :2], {"planarconfig": "contig", "extrasamples": [2]}),
    ],
    ids=["alpha", "premultiplied", "infrared", "inks", "gray and alpha"],
)
def test_an_isvd_file_counts_its_frames_as_the_tiff_does(samples, options):
    source = tiff_of((samples, options))
    data = imgsvd.encode_stack(imgsvd.load_stack(source))
    count = imgsvd.load(source).frames
    with Image.open(io.BytesIO(data)) as image:
        assert imgsvd.load(data).frames == image.n_frames == count
        for frame in range(1, count + 1):
            image.seek(frame - 1)
            np.testing.assert_array_equal(imgsvd.load(data, frame).pixels, imgsvd.load(source, frame).pixels)
            np.testing.assert_array_equal(image, imgsvd.load(source, frame).pixels)


def test_packed_samples_keep_their_values_and_are_shown_scaled():
    stack = imgsvd.load_stack(source := packed(SAMPLES[0], 12))
    np.testing.assert_array_equal(stack.pixels, SAMPLES[:1])
    np.testing.assert_array_equal(imgsvd.decode(imgsvd.encode_stack(stack)), imgsvd.load(source).pixels, strict=True)


@pytest.mark.parametrize("target", [{"lossless": True}, {"max_error": 1}])
def test_a_bound_on_converted_samples_is_warned_of(target):
    with pytest.warns(UserWarning, match="converted"):
        imgsvd.encode(Image.new("CMYK", (4, 4), (9, 9, 9, 9)), **target)
    with pytest.warns(UserWarning, match="converted"):
        imgsvd.encode_stack(imgsvd.Stack(SAMPLES, altered=True), **target)
