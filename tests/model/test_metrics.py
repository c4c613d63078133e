"""PSNR and SSIM, against scikit-image and worked examples."""

import math

import numpy as np
import pytest
from skimage import data
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import imgsvd
from imgsvd.model.metrics import errors, mse, psnr, ssim

WANG = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
CAT = data.chelsea()
PICTURES = {
    "colour": CAT,
    "gray": CAT[..., 1],
    "one window": CAT[:11, :11],
    "several tiles across": np.tile(CAT[:45, :, 0], 5),
    "16 bits": CAT[:100].astype(np.uint16) * 257,
    "16 bits, nearly white": 65000 + CAT[:100].astype(np.uint16),
}


def noisy(pixels):
    top = np.iinfo(pixels.dtype).max
    return np.random.default_rng(0).normal(pixels, top / 25).clip(0, top).astype(pixels.dtype)


@pytest.mark.parametrize("name", PICTURES)
def test_both_agree_with_scikit_image(name):
    original, copy = PICTURES[name], noisy(PICTURES[name])
    axis = 2 if original.ndim == 3 else None
    wang = structural_similarity(original, copy, channel_axis=axis, data_range=np.iinfo(copy.dtype).max, **WANG)
    assert ssim(original, copy) == pytest.approx(wang, abs=2e-5)
    assert psnr(original, copy) == pytest.approx(peak_signal_noise_ratio(original, copy), abs=1e-9)


def test_differences_do_not_wrap():
    black, dark = np.zeros((4, 4), np.uint8), np.full((4, 4), 16, np.uint8)
    assert mse(black, dark) == mse(dark, black) == 256


def test_exact_copy_is_perfect():
    assert (psnr(CAT, CAT), ssim(CAT, CAT)) == (math.inf, 1)


@pytest.mark.parametrize("shape", [(1, 1), (6, 6), (1, 300), (300, 1), (10, 40)])
def test_ssim_has_a_value_where_its_window_does_not_fit(shape):
    luminance = (2 * 100 * 150 + 2.55**2) / (100**2 + 150**2 + 2.55**2)  # all that is left for flat pictures
    assert ssim(np.full(shape, 100, np.uint8), np.full(shape, 150, np.uint8)) == pytest.approx(luminance, abs=1e-4)


def test_only_visible_pixels_count():
    alpha = np.zeros(CAT.shape[:2], np.uint8)
    alpha[:, :200] = 1
    original, copy = np.dstack([CAT, alpha]), np.dstack([noisy(CAT), alpha])
    expected = ssim(original, copy)
    original[:, 200:, :3], copy[:, 200:, :3] = 0, 255
    assert psnr(original, copy) == pytest.approx(peak_signal_noise_ratio(CAT[:, :200], copy[:, :200, :3]))
    assert ssim(original, copy) == expected == pytest.approx(ssim(CAT[:, :200], copy[:, :200, :3]), abs=0.01)


def test_nothing_visible_is_nothing_lost():
    original, copy = np.zeros((20, 20, 2), np.uint8), np.full((20, 20, 2), (9, 0), np.uint8)
    assert (psnr(original, copy), ssim(original, copy)) == (math.inf, 1)


def test_pictures_of_different_shapes_are_refused():
    with pytest.raises(imgsvd.Error, match="shapes"):
        psnr(CAT, CAT[:1])


@pytest.mark.parametrize(("dtype", "offset", "unit"), [("u2", 30_000, 1), ("i2", -100, 1), ("f4", 0, 1e-30)])
def test_ssim_takes_a_data_range_for_any_type(dtype, offset, unit):
    noise = np.random.default_rng(0).integers(0, 100, (2, 30, 40))
    first, second = (((levels + offset) * unit).astype(dtype) for levels in (noise[0], noise.sum(axis=0) // 2))
    plain = (first.astype(float) / unit, second.astype(float) / unit)
    expected = structural_similarity(*plain, data_range=100, gaussian_weights=True, use_sample_covariance=False)
    assert ssim(first, second, 100 * unit) == pytest.approx(expected, abs=1e-5)


def test_largest_error_is_over_the_visible_pixels():
    original = np.array([[[10, 255], [200, 1], [0, 0]]], np.uint8)
    assert errors(original, np.array([[[17, 255], [191, 1], [255, 0]]], np.uint8)).largest == 9


def test_errors_leave_out_holes_and_do_not_wrap():
    original, copy = np.array([[-128, 5, 7, 100]], np.int8), np.array([[127, 4, 9, -100]], np.int8)
    assert errors(original, copy, np.array([[False, False, False, True]])) == ((255**2 + 1 + 4) / 3, 258 / 3, 255)
