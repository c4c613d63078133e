import io
import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter
from skimage.metrics import peak_signal_noise_ratio
from skimage.segmentation import slic

import imgsvd
from imgsvd.api.measure import measure
from imgsvd.codec.container import read_header
from imgsvd.codec.picture.encoder import kind_of
from imgsvd.errors import UsageError

ROOT = Path(__file__).parents[3]


def psnr_and_largest_error(pixels, data):
    found = measure(imgsvd.Picture(pixels), data)
    return found.psnr, found.max_error


def sample(name):
    return imgsvd.load(ROOT / "sample_images" / name).pixels


def photo():
    return sample("chelsea.png")[40:200, 100:300]


def text():
    image = Image.new("RGB", (400, 200), "white")
    for row in range(12):
        line = f"Rank {row * 37} keeps {row * 7.3:.1f}% of the energy in {row**3} bytes"
        ImageDraw.Draw(image).text((4, 16 * row), line, ["black", "navy"][row % 2], ImageFont.load_default(13))
    return np.asarray(image)


def mask(labels, smoothness):
    scores = gaussian_filter(np.random.default_rng(0).normal(size=(labels, 200, 200)), (0, smoothness, smoothness))
    return scores.argmax(axis=0).astype(np.uint8)


def on_white(pixels, margin):
    return np.pad(pixels, ((margin, margin), (margin, margin), (0, 0)), constant_values=255)


def half_hidden(colour):
    alpha = np.broadcast_to(np.linspace(-255, 255, colour.shape[1]).clip(0), colour.shape[:2])
    return np.dstack([colour, alpha.astype(np.uint8)])


PHOTOS = {
    "colour": photo,
    "gray": lambda: sample("camera.png"),
    "gray as RGB": lambda: np.dstack([sample("brick.png")] * 3),
    "dim": lambda: photo() // 2,
    "dim and gray": lambda: sample("camera.png") // 3,
    "on white": lambda: on_white(photo(), 300),
    "with alpha": lambda: half_hidden(photo()),
    "palette": lambda: np.asarray(Image.fromarray(photo()).quantize(256).convert("RGB")),
}
DRAWINGS = {
    "text": text,
    "mask": lambda: mask(6, 8),
    "three classes": lambda: mask(3, 5),
    "fine mask": lambda: mask(20, 3),
    "speckled classes": lambda: mask(12, 0.7),
    "dithered scan": lambda: np.asarray(Image.fromarray(photo()).convert("1").convert("L")),
    "photon counts": lambda: np.random.default_rng(0).poisson(sample("camera.png") / 50).astype(np.uint8),
    "photon counts in colour": lambda: np.random.default_rng(0).poisson(photo() / 20).astype(np.uint8),
    "ordered classes": lambda: sample("camera.png") // 16,
    "flag": lambda: sample("flag-japan.png"),
    "blank": lambda: np.zeros((30, 30, 3), np.uint8),
    "over a hidden photo": lambda: np.dstack([photo(), np.zeros(photo().shape[:2], np.uint8)]),
}


@pytest.mark.parametrize("name", PHOTOS)
def test_a_photo_is_told_by_its_pixels(name):
    assert kind_of(imgsvd.Picture(PHOTOS[name]())) == "photo"


@pytest.mark.parametrize("name", DRAWINGS)
def test_a_drawing_is_stored_exactly_by_default(name):
    pixels = DRAWINGS[name]()
    assert kind_of(imgsvd.Picture(pixels)) == "drawing"
    data = imgsvd.encode(pixels)
    assert read_header(data).layout == "exact"
    assert psnr_and_largest_error(pixels, data) == (math.inf, 0)


def test_16_bit_gray_is_stored_exactly_by_default():
    pixels = photo()[..., 1].astype(np.uint16) * 9
    assert kind_of(imgsvd.Picture(pixels)) == "measurement"
    np.testing.assert_array_equal(imgsvd.decode(imgsvd.encode(pixels)), pixels, strict=True)


def test_quality_75_is_a_photos_default_and_still_lossy_for_a_drawing():
    assert imgsvd.encode(photo()) == imgsvd.encode(photo(), quality=75)
    assert read_header(imgsvd.encode(text(), quality=75)).layout == "patch"


@pytest.mark.parametrize("make", [photo, text, PHOTOS["gray as RGB"], DRAWINGS["mask"]])
def test_lossless_files_are_smaller_than_webp(make):
    pixels, webp = make(), io.BytesIO()
    Image.fromarray(pixels).save(webp, "WEBP", lossless=True)
    data = imgsvd.encode(pixels, lossless=True)
    np.testing.assert_array_equal(imgsvd.decode(data), pixels, strict=True)
    assert len(data) < webp.tell()


@pytest.mark.parametrize("make", [photo, text])
def test_a_wider_bound_gives_a_smaller_file_and_true_measures(make):
    pixels, sizes = make(), []
    for bound in (1, 3, 10):
        data = imgsvd.encode(pixels, max_error=bound)
        copy = imgsvd.decode(data)
        assert np.abs(copy.astype(int) - pixels).max() == bound
        assert psnr_and_largest_error(pixels, data) == (pytest.approx(peak_signal_noise_ratio(pixels, copy)), bound)
        sizes.append(len(data))
    assert len(imgsvd.encode(pixels, lossless=True)) > sizes[0] > sizes[1] > sizes[2]


def test_a_bound_leaves_a_drawings_background_alone():
    pixels = text() - np.uint8(2) * (text() == 255)
    assert (imgsvd.decode(imgsvd.encode(pixels, max_error=5))[pixels == 253] == 253).all()


@pytest.mark.parametrize("target", [{"lossless": True}, {"max_error": 0}])
def test_hidden_colour_is_kept_when_asked_for(target):
    pixels = half_hidden(photo())
    np.testing.assert_array_equal(imgsvd.decode(imgsvd.encode(pixels, **target)), pixels)


def test_deep_colour_is_exact_unless_it_comes_from_a_format_for_photos():
    pixels = photo().astype(np.uint16) * 257
    np.testing.assert_array_equal(imgsvd.decode(imgsvd.encode(pixels)), pixels)
    assert imgsvd.encode(imgsvd.Picture(pixels, was_lossy=True)) == imgsvd.encode(pixels, quality=75)


def test_a_map_of_many_small_classes_is_exact():
    classes = slic(photo()[:64, :64], 200).astype(np.uint8)
    assert kind_of(imgsvd.Picture(classes)) == "photo"
    np.testing.assert_array_equal(imgsvd.decode(imgsvd.encode(classes)), classes)


@pytest.mark.parametrize("target", [{}, {"max_error": 2}, {"max_error": 0.5}, {"psnr": 200}, {"psnr": 45}])
def test_otherwise_no_byte_depends_on_hidden_colour(target):
    pixels = half_hidden(text())
    secret = pixels.copy()
    secret[:160, :200, :3] = photo()
    data = imgsvd.encode(pixels, **target)
    assert data == imgsvd.encode(secret, **target)
    np.testing.assert_array_equal(imgsvd.decode(data)[..., 3], pixels[..., 3])
    assert psnr_and_largest_error(secret, data) == psnr_and_largest_error(pixels, data)


@pytest.mark.parametrize(("make", "psnr"), [(photo, 200), (photo, 65), (text, 45), (DRAWINGS["mask"], 70)])
def test_a_psnr_gets_an_exact_file_where_that_is_smaller_or_the_only_way(make, psnr):
    assert imgsvd.encode(make(), psnr=psnr) == imgsvd.encode(make(), lossless=True)


@pytest.mark.parametrize("name", ["colour", "gray", "on white"])
def test_an_ordinary_psnr_does_not_pay_for_an_exact_file(name, monkeypatch):
    monkeypatch.setattr("imgsvd.codec.exact.layout.write_exact", None)
    assert read_header(imgsvd.encode(PHOTOS[name](), psnr=38)).layout == "patch"


def test_the_file_does_not_depend_on_threads_or_strides():
    pixels = sample("coffee.png")[::-1]
    assert imgsvd.encode(pixels, max_error=1, threads=1) == imgsvd.encode(pixels.copy(), max_error=1, threads=3)


@pytest.mark.parametrize(
    "targets",
    [
        {"max_error": -1},
        {"max_error": math.nan},
        {"max_error": math.inf},
        {"max_error": "2"},
        {"max_error": 0, "lossless": True},
        {"lossless": True, "quality": 75},
    ],
)
def test_wrong_targets_are_refused(targets):
    with pytest.raises(UsageError, match=next(iter(targets))):
        imgsvd.encode(photo(), **targets)


def test_an_exact_file_has_no_rank_to_choose():
    with pytest.raises(imgsvd.Error, match="no rank to choose"):
        imgsvd.decode(imgsvd.encode(text()), rank=2)


def test_a_stack_is_not_decoded_as_a_picture():
    with pytest.raises(imgsvd.Error, match="decode_stack"):
        imgsvd.decode((ROOT / "tests/golden/exact/stack-signed.isvd").read_bytes())
