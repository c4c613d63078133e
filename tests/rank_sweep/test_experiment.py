"""imgsvd.sweep: its figures of merit, its charts and its notebook display."""

import io
import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import imgsvd
from imgsvd.figures.grid import plan_grid
from imgsvd.figures.style import figure_bytes
from imgsvd.lesson.gallery import cross
from imgsvd.rank_sweep.comparison import compare_codecs
from imgsvd.rank_sweep.report.images import residual_map

SAMPLES = Path(__file__).parents[2] / "sample_images"
CAT = imgsvd.load(SAMPLES / "chelsea.png").pixels
FACE = CAT[80:144, 130:226]


@pytest.fixture(scope="module")
def result():
    return imgsvd.sweep(FACE, [20, 1, "full", 20], name="<b>cat</b>")


def texts(figure):
    legends = [text for axes in figure.axes if axes.get_legend() for text in axes.get_legend().get_texts()]
    return [text.get_text() for text in (*figure.texts, *legends)]


def tiles(figure):
    return [np.asarray(axes.images[0].get_array()) for axes in figure.axes]


def test_every_column_agrees_with_an_independent_answer(result):
    assert [row.rank for row in result.rows] == [1, 20, 64]
    u, s, vt = np.linalg.svd(np.moveaxis(FACE, 2, 0).astype(float), full_matrices=False)
    for row in result.rows[:2]:
        k, jpeg = row.rank, io.BytesIO()
        exact = np.moveaxis((u[..., :k] * s[:, None, :k]) @ vt[:, :k], 0, 2)
        picture = np.rint(exact).clip(0, 255).astype(np.uint8)
        Image.fromarray(picture).save(jpeg, "JPEG", quality=75)
        ssim = structural_similarity(FACE, picture, channel_axis=2, gaussian_weights=True, use_sample_covariance=False)
        assert row._asdict() == pytest.approx(
            {
                "rank": k,
                "numbers": k * (64 + 96 + 1) * 3,
                "isvd_bytes": len(result.files[k]),
                "isvd_psnr": peak_signal_noise_ratio(FACE, imgsvd.decode(result.files[k])),
                "jpeg_bytes": jpeg.tell(),
                "psnr": peak_signal_noise_ratio(FACE, picture),
                "ssim": ssim,
                "relative_error": np.linalg.norm(FACE - exact) / np.linalg.norm(FACE),
                "energy": (s[:, :k] ** 2).sum() / (s**2).sum(),
                "ratio": 64 * 96 / (k * (64 + 96 + 1)),
                "rmse": np.sqrt(np.mean((FACE - picture.astype(float)) ** 2)),
                "max_error": np.abs(FACE - picture.astype(int)).max(),
                "mse": np.mean((FACE - picture.astype(float)) ** 2),
                "mae": np.abs(FACE - picture.astype(float)).mean(),
            },
            rel=2e-5,
        )


def test_full_rank_is_exact_from_the_picture_and_from_the_file(result):
    np.testing.assert_array_equal(result.picture(64).pixels, FACE)
    np.testing.assert_array_equal(imgsvd.decode(result.files[64]), FACE)
    row = result.rows[-1]
    assert (row.psnr, row.isvd_psnr, row.ssim, row.relative_error, row.energy) == (math.inf, math.inf, 1, 0, 1)


@pytest.mark.parametrize("name", ["camera.png", "brick.png", "chelsea.png"])
def test_rank_files_are_small_and_lose_little(name):
    for row in imgsvd.sweep(imgsvd.load(SAMPLES / name).pixels, [1, 20, 60]).rows:
        assert row.isvd_psnr >= row.psnr - 0.1
        assert row.isvd_bytes <= 4.5 * row.numbers / 8 + 100


def test_grid_shows_the_original_and_each_rank_with_its_size_and_psnr(result):
    for shown, expected in zip(
        tiles(result.grid), [FACE, *(imgsvd.approximate(FACE, k) for k in (1, 20, 64))], strict=True
    ):
        np.testing.assert_array_equal(shown, expected)
    row = result.rows[1]
    assert {"Original", "k = 20", f"{row.isvd_bytes / 1000:.1f} kB · {row.psnr:.1f} dB"} <= set(texts(result.grid))


def test_chart_has_real_sizes_and_errors_that_lie_on_the_predicted_curve(result):
    _, sizes, errors = result.chart.axes
    isvd, _, jpeg, _ = (list(line.get_ydata()) for line in sizes.lines)
    assert (jpeg, isvd) == ([row.jpeg_bytes for row in result.rows], [len(data) for data in result.files.values()])
    curve, points = errors.lines
    np.testing.assert_allclose(np.interp(points.get_xdata(), *curve.get_data()), points.get_ydata(), atol=1e-9)
    assert not any("copy" in text for text in texts(result.codecs))


def test_patches_beat_jpeg_and_jpeg_beats_rank_files():
    curves = compare_codecs(CAT[:192, 100:356])
    rank, patch, jpeg = (np.interp(32, [p.psnr for p in curve], [p.size for p in curve]) for curve in curves)
    assert patch < jpeg < rank


def test_large_picture_is_compared_on_a_reduced_copy_and_says_so():
    chart = imgsvd.sweep(np.tile(CAT[..., 0], (2, 2)), 1).codecs
    assert "all on a copy reduced to 775×516" in texts(chart)


def test_notebook_shows_the_figures_and_the_rows(result):
    page = result._repr_html_()
    assert (page.count('src="data:image/png;base64,'), page.count("<tr>"), page.count("<b>")) == (3, 4, 0)
    assert result.grid._repr_png_().startswith(b"\x89PNG")


def test_zoom_shows_the_crop_of_the_whole_approximation():
    whole, original, rank_five = tiles(imgsvd.sweep(FACE, 5, zoom=(10, 20, 30, 15)).grid)
    np.testing.assert_array_equal(whole, FACE)
    np.testing.assert_array_equal(original, FACE[20:35, 10:40])
    np.testing.assert_array_equal(rank_five, imgsvd.approximate(FACE, 5)[20:35, 10:40])


def test_energy_adds_a_rank():
    result = imgsvd.sweep(cross(40), [5], energy=1)
    assert (result.energy_rank, list(result.files)) == (2, [2, 5])


def test_each_of_several_energies_adds_a_rank_that_is_marked_in_the_figures():
    energies = np.linalg.svd(FACE[..., 0].astype(float), compute_uv=False) ** 2
    first, second = (int(np.searchsorted(energies.cumsum() / energies.sum(), share)) + 1 for share in (0.99, 0.999))
    result = imgsvd.sweep(FACE[..., 0], 1, energy=[0.99, 0.999])
    assert (result.energy_ranks, list(result.files)) == ({0.99: first, 0.999: second}, [1, first, second])
    assert {f"k = {first} (99%)", f"k = {second} (99.9%)"} <= set(texts(result.grid))
    for figure in (result.chart, result.spectrum):
        assert {f"99%\nk = {first}", f"99.9%\nk = {second}"} <= {text.get_text() for text in figure.axes[2].texts}


def test_spectrum_shows_every_singular_value_and_the_energy_kept(result):
    expected = np.linalg.svd(np.moveaxis(FACE, 2, 0).astype(float), compute_uv=False)
    *panels, energies = result.spectrum.axes
    assert [(axes.get_xscale(), axes.get_yscale()) for axes in panels] == [("linear", "log"), ("log", "log")]
    for axes in panels:
        np.testing.assert_allclose([line.get_ydata() for line in axes.lines], expected, rtol=1e-8)
    np.testing.assert_allclose(energies.lines[0].get_ydata(), (expected**2).sum(axis=0).cumsum() / (expected**2).sum())


def test_original_that_dwarfs_the_files_does_not_squash_them():
    result = imgsvd.sweep(imgsvd.Picture(FACE, file_bytes=10**6), [1, 20])
    assert result.chart.axes[1].get_ylim()[1] < 1.1 * result.rows[-1].isvd_bytes
    assert "Original, 1.0 MB (off scale)" in texts(result.chart)


def test_residuals_share_one_colour_scale():
    result = imgsvd.sweep(FACE[..., 0], [1, 20])
    errors = np.abs([FACE[..., 0] - result.picture(rank).pixels.astype(int) for rank in (1, 20)])
    shown = np.array([axes.images[0].get_array() for axes in result.residuals.axes[:2]])
    for size in range(5):
        assert (errors == size).any(axis=(1, 2)).all()
        assert len(np.unique(shown[errors == size], axis=0)) == 1
    assert shown[0].mean() > shown[1].mean()


def test_reduced_residual_keeps_errors_that_alternate():
    layout = plan_grid(40, 1000, 1000)
    errors = residual_map(np.tile([[0.0, 18.0], [18.0, 0.0]], (500, 500)), layout)
    assert (errors.shape, errors.mean()) == ((layout.long_side,) * 2, pytest.approx(3, rel=0.01))


@pytest.mark.parametrize("diagonal", [[200], [250, 110], [250, 11], [250, 3], [250, 1]])
def test_a_short_spectrum_has_a_scale_that_can_be_read(diagonal):
    axes = imgsvd.sweep(np.diag(np.uint8([*diagonal, 0, 0])), 1).spectrum.axes[0]
    low, high = axes.get_ylim()
    labels = {label.get_text() for label in axes.get_yticklabels() if low <= label.get_position()[1] <= high}
    assert len(labels) >= 2


def test_codec_chart_labels_its_points(result):
    labels = {text.get_text() for text in result.codecs.axes[0].texts}
    assert {"k = 20", "q 75"} <= labels
    assert any(label.startswith("--psnr") for label in labels)
    assert any("SVD only finds the colour axes" in text and "DCT" in text for text in texts(result.codecs))


def test_16_bits_lead_with_rmse_and_take_a_data_range():
    pixels = FACE[..., 0].astype(np.uint16) * 16
    result = imgsvd.sweep(pixels, 5, data_range=4095)
    (row,), copy = result.rows, result.picture(5).pixels
    ssim = structural_similarity(pixels, copy, data_range=4095, gaussian_weights=True, use_sample_covariance=False)
    assert (row.psnr, row.ssim) == pytest.approx((peak_signal_noise_ratio(pixels, copy, data_range=4095), ssim), 1e-5)
    assert row.isvd_psnr == pytest.approx(
        peak_signal_noise_ratio(pixels, imgsvd.decode(result.files[5]), data_range=4095)
    )
    assert texts(result.grid)[-1].endswith(f"RMSE {row.rmse:.0f}")
    page = result._repr_html_()
    assert page.index("<th>RMSE") < page.index("<th>PSNR")


def test_16_bits_get_their_ssim_against_the_range_in_use():
    pixels = FACE[..., 0].astype(np.uint16) * 4 + 3000
    result = imgsvd.sweep(pixels, 5)
    options = {"data_range": np.ptp(pixels), "gaussian_weights": True, "use_sample_covariance": False}
    expected = structural_similarity(pixels.astype(float), result.picture(5).pixels.astype(float), **options)
    assert result.rows[0].ssim == pytest.approx(expected, 1e-5)


def test_resize_comes_first_and_never_enlarges():
    small = imgsvd.sweep(imgsvd.Picture(FACE, file_bytes=10**6), "full", resize=48)
    expected = Image.fromarray(FACE).resize((48, 32), Image.Resampling.LANCZOS)
    assert np.abs(small.original.pixels - np.asarray(expected, int)).max() <= 1
    assert (small.rows[0].numbers, small.findings.original.remark) == (32 * (48 + 32 + 1) * 3, " as PNG")
    assert imgsvd.sweep(FACE, 1, resize=500).original.pixels.shape == FACE.shape


def test_floats_as_matplotlib_reads_them_and_pillow_images_give_the_sweep_of_the_bytes(result):
    for image in (FACE / np.float32(255), Image.fromarray(FACE)):
        assert imgsvd.sweep(image, [1, 20]).rows == result.rows[:2]
    assert imgsvd.sweep(FACE / 255, 1, data_range=1).rows[0].psnr == result.rows[0].psnr


def test_other_floats_become_16_bits_and_must_lie_from_0_to_1():
    gray = FACE.mean(axis=2) / 255
    result = imgsvd.sweep(gray, 1)
    np.testing.assert_allclose(result.original.pixels, 65535 * gray, atol=0.51)
    assert "16 bits" in result.notices[0]
    with pytest.raises(imgsvd.Error, match="from 0 to 1"):
        imgsvd.sweep(FACE.astype(float))


def test_figure_without_titles_has_no_heading_and_is_shorter(result):
    for name in ("grid", "chart", "spectrum", "residuals"):
        bare = result.figure(name, titles=False)
        assert not any("cat" in text for text in texts(bare))
        assert bare.get_figheight() < result.figure(name).get_figheight() - 0.8
    with pytest.raises(imgsvd.Error, match="grid, chart"):
        result.figure("components")


def test_black_picture_has_no_error_and_all_its_energy():
    (row,) = imgsvd.sweep(np.zeros((9, 9), np.uint8), 1, energy=0.9).rows
    assert (row.relative_error, row.energy, row.psnr) == (0, 1, math.inf)


@pytest.mark.parametrize("pixels", [FACE[:1, :1], FACE[:6, :6], FACE[:1, :, 0], np.zeros((12, 12, 2), np.uint16)])
def test_tiny_and_blank_pictures_get_every_figure(pixels):
    result = imgsvd.sweep(pixels)
    assert result.rows[-1].psnr == math.inf
    assert "above the smaller side" in result.notices[0]
    assert all(figure_bytes(figure) for figure in (result.grid, result.chart, result.spectrum, result.residuals))
    assert Image.open(io.BytesIO(result.animation())).n_frames >= 2


def test_picture_too_long_for_jpeg_has_no_jpeg_size():
    assert imgsvd.sweep(np.zeros((1, 65_501), np.uint8), 1).rows[0].jpeg_bytes is None


def test_hidden_colours_do_not_show_in_the_grid():
    alpha = np.where(np.arange(96) < 40, 255, 0).astype(np.uint8) * np.ones((64, 1), np.uint8)
    assert all((tile[:, 40:] == 255).all() for tile in tiles(imgsvd.sweep(np.dstack([FACE, alpha]), 3).grid))


def test_narrow_16_bit_data_is_stretched_in_the_grid_and_says_so():
    grid = imgsvd.sweep(np.linspace(291, 694, 400).astype(np.uint16).reshape(20, 20), 2).grid
    assert (tiles(grid)[0].min(), tiles(grid)[0].max()) == (0, 255)
    assert "shown from level 291 to 694" in texts(grid)[1]


def test_animation_sharpens_and_ends_on_the_original():
    gray = np.tile(CAT[:100, :, 0], 2)[:, :720]
    gif, errors = Image.open(io.BytesIO(imgsvd.sweep(gray, 30).animation())), []
    for frame in range(gif.n_frames):
        gif.seek(frame)
        errors.append(np.linalg.norm(np.asarray(gif.convert("L"), float)[:100] - gray))
    assert len(errors) > 10
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] == 0


def test_progress_rises_to_its_total():
    steps = []
    imgsvd.sweep(FACE, [1, 2], progress=lambda done, total, label: steps.append((done, total)))
    assert steps == [(0, 3), (1, 3), (2, 3)]


@pytest.mark.parametrize(
    "arguments",
    [
        {"ranks": []},
        {"ranks": [0]},
        {"energy": 99},
        {"energy": [0.9, "all"]},
        {"data_range": 0},
        {"ratio": 0},
        {"error": 5},
        {"psnr": [30, float("nan")]},
        {"norm": 1},
        {"norm": 2, "chroma_rank": 2},
        {"block": 0},
        {"block": 8, "chroma_rank": 2},
        {"resize": 1.5},
        {"zoom": (0, 0, 0, 5)},
        {"zoom": (90, 0, 9, 9)},
        {"zoom": (1, 2)},
    ],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(imgsvd.Error, match=next(iter(arguments)).removesuffix("s").replace("_", " ")):
        imgsvd.sweep(FACE, **arguments)
