import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

import imgsvd
from imgsvd.api.measure import measure
from imgsvd.codec.container import describe
from imgsvd.codec.patch.encode.planes import PicturePlanes
from imgsvd.codec.target import TargetError
from imgsvd.errors import UsageError
from imgsvd.model.metrics import psnr
from imgsvd.model.picture import split_alpha

SAMPLES = Path(__file__).parents[3] / "sample_images"
PHOTOS = ["astronaut.png", "brick.png", "camera.png", "chelsea.png", "coffee.png", "rocket.jpg"]
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def photo(name):
    return imgsvd.load(SAMPLES / name).pixels


@st.composite
def pictures(draw):
    """Odd sizes of every kind of pixel: flat, noise, a ramp, or black and white."""
    side = st.sampled_from([1, 2, 7, 8, 9, 17, 33, 65]) | st.integers(1, 90)
    shape = (draw(side), draw(side), draw(st.integers(1, 4)))
    dtype = draw(st.sampled_from([np.uint8, np.uint16]))
    most, random = np.iinfo(dtype).max, np.random.default_rng(draw(st.integers(0, 999)))
    kinds = {
        "flat": np.broadcast_to(random.choice([0, most, most // 3], shape[2]), shape),
        "noise": random.integers(0, most + 1, shape),
        "ramp": np.linspace(0, most, np.prod(shape)).reshape(shape),
        "extremes": random.integers(0, 2, shape) * most,
    }
    pixels = kinds[draw(st.sampled_from(list(kinds)))].astype(dtype)
    return pixels[..., 0] if shape[2] == 1 else pixels


@seeded
@given(pictures(), st.integers(1, 100))
def test_a_round_trip_keeps_shape_depth_and_alpha(pixels, quality):
    decoded = imgsvd.decode(imgsvd.encode(pixels, quality=quality))
    assert (decoded.shape, decoded.dtype) == (pixels.shape, pixels.dtype)
    np.testing.assert_array_equal(split_alpha(decoded)[1], split_alpha(pixels)[1])


@seeded
@given(pictures())
def test_the_best_quality_is_close_on_any_picture(pixels):
    assert psnr(pixels, imgsvd.decode(imgsvd.encode(pixels, quality=100))) > 48


@seeded
@given(pictures(), st.floats(5, 110))
def test_psnr_is_a_floor(pixels, target):
    assert psnr(pixels, imgsvd.decode(imgsvd.encode(pixels, psnr=target))) >= target


@seeded
@given(pictures(), st.integers(1, 300) | st.integers(300, 20_000))
def test_size_is_a_ceiling_or_the_error_names_one_that_can_be_met(pixels, size):
    try:
        assert len(imgsvd.encode(pixels, size=size)) <= size
    except TargetError as error:
        assert error.reachable > size
        assert f"{error.reachable:,} bytes" in str(error)
        assert len(imgsvd.encode(pixels, size=error.reachable)) <= error.reachable


@pytest.mark.parametrize(
    ("name", "size", "target"),
    list(zip(PHOTOS, [2000, 3500, 9000, 2000, 60_000, 20_000], [27, 45, 33.3, 38, 30, 50], strict=True)),
)
def test_a_photo_lands_close_to_its_target(name, size, target):
    pixels = photo(name)
    assert 0.97 * size <= len(imgsvd.encode(pixels, size=size)) <= size
    assert target <= peak_signal_noise_ratio(pixels, imgsvd.decode(imgsvd.encode(pixels, psnr=target))) <= target + 0.1


def test_a_large_photo_lands_close_though_it_is_planned_from_a_sample():
    pixels = np.pad(photo("coffee.png"), ((0, 700), (0, 500), (0, 0)), "symmetric")
    assert 48_500 <= len(imgsvd.encode(pixels, size=50_000)) <= 50_000
    assert 35 <= peak_signal_noise_ratio(pixels, imgsvd.decode(imgsvd.encode(pixels, psnr=35))) <= 35.1


def test_a_size_takes_the_exact_file_if_that_fits_and_is_never_padded():
    pixels = photo("chelsea.png")
    exact = imgsvd.encode(pixels, lossless=True)
    assert imgsvd.encode(pixels, size=len(exact)) == exact
    best = len(imgsvd.encode(pixels, quality=100))
    assert len(imgsvd.encode(pixels, size=len(exact) - 1)) == pytest.approx(best, rel=0.001)


@pytest.mark.parametrize("name", PHOTOS[:5])
def test_it_needs_far_fewer_bytes_than_jpeg(name):
    pixels, jpeg = photo(name), io.BytesIO()
    Image.fromarray(pixels).save(jpeg, "JPEG", quality=60, optimize=True)
    length = jpeg.tell()
    target = peak_signal_noise_ratio(pixels, np.asarray(Image.open(jpeg)))
    assert len(imgsvd.encode(pixels, psnr=target)) < 0.65 * length


@pytest.mark.parametrize("name", ["camera.png", "coffee.png"])
def test_a_former_jpeg_is_coded_on_its_own_grid(name):
    jpeg = io.BytesIO()
    Image.fromarray(photo(name)).save(jpeg, "JPEG", quality=70)
    pixels = np.asarray(Image.open(jpeg))
    on_the_grid, off_it = (imgsvd.encode(pixels[start:, start:][:384, :384], psnr=42) for start in (0, 3))
    assert len(on_the_grid) < 0.8 * len(off_it)
    assert PicturePlanes(photo(name), for_the_eye=False).settings(4).lapped


def test_bytes_and_psnr_rise_with_quality():
    pixels = photo("chelsea.png")
    files = [imgsvd.encode(pixels, quality=quality) for quality in (1, 25, 50, 75, 90, 100)]
    assert np.all(np.diff([len(file) for file in files]) > 0)
    assert np.all(np.diff([psnr(pixels, imgsvd.decode(file)) for file in files]) > 0)
    assert imgsvd.encode(pixels) == files[3]


def test_a_flat_picture_is_exact():
    pixels = np.full((100, 150, 3), (200, 30, 90), np.uint8)
    data = imgsvd.encode(pixels, quality=75)
    assert describe(data).header.basis == "cosine"
    assert len(data) < 130
    np.testing.assert_array_equal(imgsvd.decode(data), pixels)


def test_lone_stars_in_a_plain_sky_are_kept():
    pixels = np.random.default_rng(0).integers(19, 22, (128, 192), np.uint8)
    pixels[27::64, 43::64] = 220
    assert imgsvd.decode(imgsvd.encode(pixels, quality=75))[27::64, 43::64].min() > 150


def test_gray_in_three_channels_stays_gray():
    decoded = imgsvd.decode(imgsvd.encode(np.dstack([photo("camera.png")] * 3), quality=75))
    assert np.ptp(decoded, axis=2).max() == 0


@pytest.mark.parametrize("hot_pixel", [False, True])
def test_sixteen_bits_in_a_narrow_range_keep_their_detail(hot_pixel):
    pixels = (291 + photo("camera.png") * (403 / 255)).astype(np.uint16)
    pixels[0, 0] = 65535 if hot_pixel else 291
    decoded = imgsvd.decode(imgsvd.encode(pixels, quality=75))
    assert peak_signal_noise_ratio(pixels[8:], decoded[8:], data_range=403) > 30


def test_no_seam_runs_between_tiles():
    pixels = np.asarray(Image.fromarray(photo("astronaut.png")[100:360, 100:360]).resize((1040, 1040), Image.BICUBIC))
    error = imgsvd.decode(imgsvd.encode(pixels, quality=30)).astype(float) - pixels
    for turned in (error, error.swapaxes(0, 1)):
        jumps = np.abs(np.diff(turned, axis=0)).mean(axis=(1, 2))
        assert jumps[511] < 1.2 * np.median(jumps[63::64]) < 2 * np.median(jumps)


def test_hidden_colour_costs_nothing_and_does_not_leak():
    pixels = np.dstack([photo("chelsea.png"), np.full((300, 451), 255, np.uint8)])
    pixels[:, 203:, 3] = 0
    other = pixels.copy()
    other[:, 203:, :3] = np.random.default_rng(0).integers(0, 256, (300, 248, 3))
    assert imgsvd.encode(pixels) == imgsvd.encode(other)


def test_the_bytes_do_not_depend_on_the_threads():
    pixels = photo("coffee.png")
    assert imgsvd.encode(pixels, threads=1) == imgsvd.encode(pixels, threads=3)


def test_any_memory_layout_gives_the_same_file():
    view = photo("coffee.png")[::-3, ::2, ::-1].swapaxes(0, 1)
    assert imgsvd.encode(view) == imgsvd.encode(view.copy())


@pytest.mark.parametrize("shape", [(1, 1100), (1100, 1, 3), (3, 520, 4)])
def test_a_strip_spans_tiles(shape):
    pixels = np.resize(photo("camera.png"), shape)
    assert psnr(pixels, imgsvd.decode(imgsvd.encode(pixels, psnr=40))) >= 40


@pytest.mark.parametrize("target", [{}, {"rank": 9}])
def test_psnr_in_pieces_is_that_of_the_whole_picture(target):
    pixels = photo("coffee.png")
    data = imgsvd.encode(pixels, **target)
    assert measure(imgsvd.Picture(pixels), data).psnr == pytest.approx(
        peak_signal_noise_ratio(pixels, imgsvd.decode(data))
    )


@pytest.mark.parametrize(
    "arguments",
    [
        {"quality": 0},
        {"quality": 101},
        {"quality": "75"},
        {"size": 0},
        {"psnr": float("nan")},
        {"quality": 50, "size": 900},
        {"threads": 0},
    ],
)
def test_a_wrong_target_is_a_usage_error(arguments):
    with pytest.raises(UsageError):
        imgsvd.encode(np.zeros((4, 4), np.uint8), **arguments)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_psnr_that_only_an_exact_copy_has_keeps_a_lone_faint_pixel(dtype):
    pixels = np.full((128, 128, 3), np.iinfo(dtype).max, dtype)
    pixels[:64, :64] = 0
    pixels[100, 100, 2] -= 1
    np.testing.assert_array_equal(imgsvd.decode(imgsvd.encode(pixels, psnr=200)), pixels)


def test_the_restoration_filter_does_no_harm_at_the_rim_of_a_small_picture():
    pixels = np.tile(np.linspace(0, 255, 32).astype(np.uint8), (32, 1))
    pixels[8:24, 8:24] += np.random.default_rng(0).integers(0, 9, (16, 16), np.uint8)
    pixels[:6, ::2], pixels[:6, 1::2] = 255, 0
    assert psnr(pixels, imgsvd.decode(imgsvd.encode(pixels, quality=95))) > 38


def test_a_large_picture_can_be_tiny():
    pixels = np.asarray(Image.fromarray(photo("coffee.png")).resize((2400, 1600)))
    assert 970 <= len(imgsvd.encode(pixels, size=1000)) <= 1000


@pytest.mark.parametrize("mode", ["P", "CMYK", "YCbCr"])
def test_a_pillow_image_whose_array_is_not_its_pixels_is_coded_by_its_colours(mode):
    image = Image.new("RGB", (4, 4), (204, 51, 102)).convert(mode)
    np.testing.assert_allclose(imgsvd.decode(imgsvd.encode(image, quality=90)), image.convert("RGB"), atol=2)


@pytest.mark.parametrize("function", [imgsvd.encode, imgsvd.decode])
def test_a_file_name_points_to_load(function):
    with pytest.raises(UsageError, match=r"imgsvd\.load"):
        function("photo.png")
