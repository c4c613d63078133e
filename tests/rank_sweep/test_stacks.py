"""imgsvd.sweep on a stack, against NumPy's SVD of its matrix."""

import math

import numpy as np
import pytest
from skimage.metrics import structural_similarity

import imgsvd
from imgsvd import decode_stack
from imgsvd.figures.style import figure_bytes
from imgsvd.stack import GEOREFERENCE, Stack


def frames(dtype, shape=(7, 24, 32)):
    random = np.random.default_rng(0)
    walks = random.normal(size=shape).cumsum(axis=0).cumsum(axis=2)
    return (walks * 1e-7).astype(dtype) if dtype == "f4" else (128 + 3 * walks).clip(0, 255).astype(dtype)


@pytest.mark.parametrize(("dtype", "shape"), [("u1", (4, 24, 32, 3)), ("u2", (7, 24, 32)), ("f4", (7, 24, 32))])
def test_every_column_agrees_with_an_independent_answer(dtype, shape):
    pixels = frames(dtype, shape)
    planes = np.moveaxis(pixels.reshape(*shape[:3], -1), 3, 1).reshape(-1, 24, 32).astype(float)
    u, s, vt = np.linalg.svd(planes.reshape(len(planes), -1), full_matrices=False)
    exact = ((u[:, :2] * s[:2]) @ vt[:2]).reshape(planes.shape)
    copy = exact if dtype == "f4" else exact.round().clip(0, np.iinfo(dtype).max)
    peak = np.ptp(planes) if dtype == "f4" else np.iinfo(dtype).max
    options = {"data_range": peak, "gaussian_weights": True, "use_sample_covariance": False}

    result = imgsvd.sweep(Stack(pixels), 2)
    decoded_error = np.mean((decode_stack(result.files[2]).astype(float) - pixels) ** 2)
    np.testing.assert_allclose(result.singular_values, [s], rtol=1e-6)
    row = result.rows[0]._asdict()
    assert row.pop("jpeg_bytes") is None
    assert row == pytest.approx(
        {
            "rank": 2,
            "numbers": 2 * (len(planes) + 24 * 32 + 1),
            "isvd_bytes": len(result.files[2]),
            "isvd_psnr": 10 * np.log10(peak**2 / decoded_error),
            "psnr": 10 * np.log10(peak**2 / np.mean((planes - copy) ** 2)),
            "ssim": structural_similarity(planes, copy, channel_axis=0, **options),
            "relative_error": np.linalg.norm(planes - exact) / np.linalg.norm(planes),
            "energy": (s[:2] ** 2).sum() / (s**2).sum(),
            "ratio": pixels.size / (2 * (len(planes) + 24 * 32 + 1)),
            "rmse": np.sqrt(np.mean((planes - copy) ** 2)),
            "max_error": np.abs(planes - copy).max(),
        },
        rel=5e-5,
    )


def test_grid_shows_three_frames_at_each_rank_and_then_components():
    pixels = frames("u1")
    result = imgsvd.sweep(Stack(pixels), [1, "full"], zoom=(2, 4, 20, 10))
    shown = [axes.images[0].get_array() for axes in result.grid.axes]
    assert (len(shown), result.rows[-1].psnr) == (4 * 3, math.inf)
    np.testing.assert_array_equal(
        shown[3:6], [each[3, 4:14, 2:22] for each in (pixels, result.stack(1).pixels, pixels)]
    )


@pytest.mark.parametrize("pixels", [np.zeros((3, 5, 5), np.float32), np.ones((1, 1, 1), np.int16)])
def test_blank_and_tiny_stacks_get_every_figure(pixels):
    result = imgsvd.sweep(Stack(pixels), energy=0.9)
    assert all(figure_bytes(result.figure(name)) for name in ("grid", "chart", "spectrum", "residuals", "components"))


def test_results_do_not_say_where_the_stack_was_taken():
    result = imgsvd.sweep(Stack(frames("u1", (2, 8, 8, 3)), origin={GEOREFERENCE: {}}), 1)
    assert GEOREFERENCE not in result.stack(1).origin


def test_gray_stack_is_the_luma_of_each_frame():
    pixels = frames("u1", (2, 8, 8, 3))
    gray = imgsvd.sweep(Stack(pixels), 1, gray=True).original.pixels
    np.testing.assert_allclose(gray, pixels @ [0.299, 0.587, 0.114], atol=0.51)
