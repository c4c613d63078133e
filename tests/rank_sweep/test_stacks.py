"""imgsvd.sweep on a stack, against NumPy's SVD of its matrix."""

import math

import numpy as np
import pytest
from skimage.metrics import structural_similarity

import imgsvd
from imgsvd import decode_stack
from imgsvd.figures.screen import HOLE_COLOUR
from imgsvd.figures.style import figure_bytes
from imgsvd.model.stack import Stack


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
    options = {
        "data_range": peak if dtype == "u1" else np.ptp(planes),
        "gaussian_weights": True,
        "use_sample_covariance": False,
    }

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
            "mse": np.mean((planes - copy) ** 2),
            "mae": np.abs(planes - copy).mean(),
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


@pytest.mark.parametrize(
    "pixels", [np.zeros((3, 5, 5), np.float32), np.ones((2, 1, 1), np.int16), np.full((2, 9, 9), np.nan)]
)
def test_blank_and_tiny_stacks_get_every_figure(pixels):
    result = imgsvd.sweep(Stack(pixels), energy=0.9)
    assert all(figure_bytes(result.figure(name)) for name in ("grid", "chart", "spectrum", "residuals", "components"))


def test_results_do_not_say_where_the_stack_was_taken():
    result = imgsvd.sweep(Stack(frames("u1", (2, 8, 8, 3)), origin={"georeference": {}}), 1)
    assert "georeference" not in result.stack(1).origin


def test_gray_stack_is_the_luma_of_each_frame():
    pixels = frames("u1", (2, 8, 8, 3))
    gray = imgsvd.sweep(Stack(pixels), 1, gray=True).original.pixels
    np.testing.assert_allclose(gray, pixels @ [0.299, 0.587, 0.114], atol=0.51)


def noisy_cube(noise, rank=3, shape=(16, 48, 64)):
    random = np.random.default_rng(1)
    images = random.normal(size=(rank, *shape[1:])).cumsum(axis=1).cumsum(axis=2)
    signal = np.einsum("fk,kyx->fyx", random.normal(size=(shape[0], rank)), images)
    return 3000 + 20 * signal + np.reshape(noise, (-1, 1, 1)) * random.normal(size=shape)


@pytest.mark.parametrize("noise", [5, np.geomspace(1, 20, 16)], ids=["equal", "unequal"])
def test_spectrum_shows_the_noise_floor_and_the_rank_above_it(noise):
    result = imgsvd.sweep(Stack(noisy_cube(noise)), 1)
    _, floor, mark = result.spectrum.axes[0].lines
    assert (result.summary()["noise_rank"], mark.get_xdata().tolist()) == (4, [4])  # three scenes and the offset
    alone = np.linalg.svd((noisy_cube(noise) - noisy_cube(0)).reshape(16, -1), compute_uv=False)
    np.testing.assert_allclose(floor.get_ydata()[4:], result.singular_values[0, 4:], rtol=0.4)
    if np.isscalar(noise):
        np.testing.assert_allclose(floor.get_ydata(), alone[0], rtol=0.1)


def test_stack_whose_noise_cannot_be_told_has_no_floor_and_says_why():
    result = imgsvd.sweep(Stack(frames("u1", (4, 3, 3))), 1)
    assert (len(result.spectrum.axes[0].lines), "too small" in result.notices[0]) == (1, True)


@pytest.mark.parametrize("shape", [(7, 24, 32), (3, 24, 32, 3)])
def test_each_component_is_shown_with_its_vector_across_the_frames(shape):
    pixels = frames("u1", shape)
    matrix = np.moveaxis(pixels.reshape(*shape[:3], -1), 3, 1).reshape(-1, 24 * 32).astype(float)
    u, _, vt = np.linalg.svd(matrix, full_matrices=False)
    every_axes = imgsvd.sweep(Stack(pixels), 1).components.axes
    for number, (image, plot) in enumerate(zip(every_axes[::2], every_axes[1::2], strict=True)):
        vector = np.transpose([line.get_ydata() for line in plot.lines[:-1]]).ravel()
        sign = np.sign(vector @ u[:, number])
        np.testing.assert_allclose(vector, sign * u[:, number], atol=1e-6)
        assert np.corrcoef(image.images[0].get_array().ravel(), sign * vt[number])[0, 1] > 0.99


def test_chart_shows_what_compress_would_give():
    pixels = noisy_cube(5).astype(np.uint16)
    result = imgsvd.sweep(Stack(pixels), [2, 8, "full"])
    lines = {line.get_label().split(",")[0]: line for line in result.chart.axes[1].lines}
    expected = [[row.rank, len(imgsvd.encode_stack(pixels, rmse=row.rmse))] for row in result.rows[:2]]
    assert lines["compress --rmse"].get_xydata().tolist() == expected
    assert lines["compress --noise 1"].get_ydata()[0] == len(imgsvd.encode_stack(pixels, noise=1))


@pytest.mark.parametrize(("dtype", "mark"), [("f4", np.nan), ("i4", -999_999)])
def test_holes_count_for_nothing_and_come_back_exactly(dtype, mark):
    valid = noisy_cube(5, shape=(6, 32, 40)).astype(dtype)
    pixels = np.pad(valid, ((0, 0), (0, 0), (0, 24)), constant_values=mark)
    result, expected = (imgsvd.sweep(Stack(each), 2) for each in (pixels, valid))
    np.testing.assert_allclose(result.singular_values, expected.singular_values)
    for column in ("psnr", "relative_error", "rmse", "max_error", "mae"):
        assert getattr(result.rows[0], column) == pytest.approx(getattr(expected.rows[0], column))
    assert result.rows[0].ssim == pytest.approx(expected.rows[0].ssim, abs=0.01)
    assert result.rows[0].isvd_psnr >= result.rows[0].psnr - 0.1
    for copy in (result.stack(2).pixels, decode_stack(result.files[2])):
        np.testing.assert_array_equal(copy[..., 40:], pixels[..., 40:])
    assert all(figure_bytes(result.figure(name)) for name in ("grid", "residuals", "components"))


def test_holes_in_one_frame_count_in_no_error_and_no_valid_sample_becomes_one():
    pixels = (noisy_cube(5, shape=(6, 32, 40)) - 3000).clip(1).astype(np.uint16)
    pixels[2, 5:15, 5:15] = 0
    result = imgsvd.sweep(Stack(pixels, origin={"no_data": [0]}), 2)
    copy = result.stack(2).pixels
    np.testing.assert_array_equal(copy == 0, pixels == 0)
    assert result.rows[0].mse == pytest.approx(np.mean((copy - pixels.astype(float))[pixels > 0] ** 2))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floats_far_from_0_keep_the_promise_and_their_ssim(dtype):
    pixels = (1e5 + noisy_cube(20, shape=(6, 32, 40)) / 500).astype(dtype)
    result = imgsvd.sweep(Stack(pixels), 3)
    options = {"data_range": np.ptp(pixels), "gaussian_weights": True, "use_sample_covariance": False}
    expected = structural_similarity(
        pixels.astype(float), result.stack(3).pixels.astype(float), channel_axis=0, **options
    )
    assert result.rows[0].ssim == pytest.approx(expected, abs=2e-4)
    assert result.rows[0].isvd_psnr >= result.rows[0].psnr - 0.1


@pytest.mark.parametrize("dtype", ["?", "i1", "u4", "i8", "f2"])
def test_any_real_type_is_exact_at_full_rank(dtype):
    pixels = (frames("u1", (3, 12, 12)) % 50 * (frames("u1", (3, 12, 12)) > 128)).astype(dtype)
    result = imgsvd.sweep(Stack(pixels), [1, "full"])
    np.testing.assert_array_equal(result.stack(3).pixels, pixels, strict=True)
    assert figure_bytes(result.grid)


def test_matrix_keeps_an_entry_that_stands_far_from_the_others_and_its_holes():
    matrix = np.array([[1000.0, 1, 4], [2, 3, 5]])
    np.testing.assert_allclose(decode_stack(imgsvd.sweep(matrix, 2).files[2]), matrix, atol=0.05)
    data = imgsvd.sweep(np.where(matrix > 9, np.nan, matrix), 1).files[1]
    np.testing.assert_array_equal(np.isnan(decode_stack(data)), matrix > 9)


def test_holes_of_a_matrix_look_like_holes_and_a_goal_counts_no_error_in_them():
    band = noisy_cube(5)[0].astype("f4")
    holes = np.zeros(band.shape, bool)
    holes[5:40, 10:40], band[5:40, 10:40] = True, 1e20
    stack = Stack(band[None], origin={"no_data": [1e20]})  # which float32 rounds
    result = imgsvd.sweep(stack, range(1, 13), error=0.02)
    assert result.chosen_ranks["error", 0.02] == next(row.rank for row in result.rows if row.relative_error <= 0.02)
    np.testing.assert_array_equal(result.matrix(3) > 1e19, holes)
    for axes in (*result.grid.axes[:2], result.residuals.axes[0]):
        np.testing.assert_array_equal((np.abs(axes.images[0].get_array() - HOLE_COLOUR.astype(int)) <= 1).all(2), holes)
    with pytest.raises(imgsvd.Error, match="has holes"):
        imgsvd.sweep(stack, norm=2)


def test_grid_of_a_matrix_calls_no_rank_file_exact_that_is_not():
    matrix = noisy_cube(5)[0, :6, :9]
    result = imgsvd.sweep(matrix, "full")
    rmse = np.sqrt(np.mean((decode_stack(result.files[6]) - matrix) ** 2))
    assert result.rows[0].rmse == 0 < rmse
    assert result.grid.texts[-1].get_text().endswith(f"RMSE {rmse:#.3g}")


def test_stack_of_nothing_but_holes_comes_back_as_it_was():
    pixels = np.zeros((2, 9, 9), np.uint16)
    assert not imgsvd.sweep(Stack(pixels, origin={"no_data": [0]}), 1).stack(1).pixels.any()


@pytest.mark.parametrize("scale", [1e200, -1e-200])
def test_values_whose_squares_no_float_holds_are_refused(scale):
    for pixels in (np.eye(3)[None], noisy_cube(5)):
        with pytest.raises(imgsvd.Error, match="scale them first"):
            imgsvd.sweep(Stack(scale * pixels))


def test_blocks_are_refused_for_a_stack():
    with pytest.raises(imgsvd.Error, match="are for pictures"):
        imgsvd.sweep(Stack(frames("u1")), block=8)
