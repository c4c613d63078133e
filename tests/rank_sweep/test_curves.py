"""curve.csv, the ranks that goals choose, and the chart's curves, against loops over NumPy's SVD."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from made_approximations import matrices, rounded, unrounded
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

import imgsvd
from imgsvd.rank_sweep.jpeg import EqualJpeg
from imgsvd.rank_sweep.report.tables import curve_csv

SAMPLES = Path(__file__).parents[2] / "sample_images"
TALL = imgsvd.load(SAMPLES / "chelsea.png").pixels[70:140, 140:180]
each_variant = pytest.mark.parametrize("variant", [{}, {"block": 16}, {"chroma_rank": 12}], ids=str)


def curve(result):
    return list(csv.DictReader(curve_csv(result.findings).decode().splitlines()))


def expected_curve(pixels, **variant):
    rows = []
    for rank in range(1, min(*pixels.shape[:2], variant.get("block", np.inf)) + 1):
        parts = [(np.linalg.svd(each)[1], k, each.shape) for _, each, k in matrices(pixels, rank, **variant)]
        numbers = sum(k * (m + n + 1) for _, k, (m, n) in parts)
        difference = pixels - unrounded(pixels, rank, **variant)
        error = np.linalg.norm(difference) / np.linalg.norm(pixels)
        row = {"rank": rank, "numbers": numbers, "ratio": pixels.size / numbers, "energy": 1 - error**2}
        row["sigma_share"] = sum(s[:k].sum() for s, k, _ in parts) / sum(s.sum() for s, _, _ in parts)
        row |= {"relative_error": error, "spectral_error": max(np.append(s, 0)[k] for s, k, _ in parts)}
        rows.append(row | {"mse": np.mean(difference**2)})
    return rows


def line(axes, label):
    (found,) = (each for each in axes.lines if each.get_label().startswith(label))
    return found


@each_variant
def test_curve_has_every_rank_and_agrees_with_numpy_and_with_the_report(variant):
    result, expected = imgsvd.sweep(TALL, 3, **variant), expected_curve(TALL, **variant)
    for row, wanted in zip(curve(result), expected, strict=True):
        assert list(row) == list(wanted)
        assert {column: float(cell) for column, cell in row.items()} == pytest.approx(wanted, abs=1e-9)
    for column in ("numbers", "ratio", "energy", "relative_error"):
        assert getattr(result.rows[0], column) == pytest.approx(expected[2][column])


def test_what_needs_singular_values_that_were_not_found_is_left_empty(monkeypatch):
    monkeypatch.setattr("imgsvd.linalg.spectrum._LARGEST_DENSE_SIDE", 100)
    monkeypatch.setattr("imgsvd.linalg.spectrum.FEWEST_VALUES", 20)
    pixels = imgsvd.load(SAMPLES / "camera.png").pixels
    rows, values = curve(imgsvd.sweep(pixels, 3)), np.linalg.svd(pixels.astype(float))[1]
    assert ({row["sigma_share"] for row in rows}, len(rows), rows[-1]["spectral_error"]) == ({""}, 20, "")
    assert float(rows[-1]["mse"]) == pytest.approx(np.sum(values[20:] ** 2) / pixels.size, rel=1e-3)
    assert imgsvd.sweep(pixels, [], error=0.06).rows[0].rank == 1 + np.argmax(
        1 - np.cumsum(values**2) / np.sum(values**2) <= 0.06**2
    )


@each_variant
def test_goals_choose_the_ranks_that_trying_every_rank_would(variant):
    rows = expected_curve(TALL, **variant)
    psnrs = [peak_signal_noise_ratio(TALL, rounded(TALL, row["rank"], **variant)) for row in rows[:-4]]
    result = imgsvd.sweep(TALL, [], ratio=[2, 4], error=[0.1, 0.02], psnr=[1, 30, 42], **variant)
    assert result.chosen_ranks == {
        **{("ratio", least): max(row["rank"] for row in rows if row["ratio"] >= least) for least in (2, 4)},
        **{("error", most): min(row["rank"] for row in rows if row["relative_error"] <= most) for most in (0.1, 0.02)},
        **{("psnr", least): 1 + np.argmax(np.array(psnrs) >= least) for least in (1, 30, 42)},
    }
    assert list(result.files) == sorted(set(result.chosen_ranks.values()))


@pytest.mark.parametrize("kind", ["colour", "matrix", "stack"])
def test_two_norm_is_numpys_in_the_rows_the_choice_and_the_chart(kind):
    planes = np.moveaxis(TALL, 2, 0)
    frames = TALL[..., 0].reshape(10, 7, 40)
    image, parts = {
        "colour": (TALL, planes),
        "matrix": (planes[0] - 99.0, [planes[0] - 99.0]),
        "stack": (imgsvd.Stack(frames), [frames.reshape(10, -1)]),
    }[kind]
    whole = max(np.linalg.norm(part, 2) for part in parts)
    expected = [max(np.linalg.norm(part - unrounded(part, k), 2) for part in parts) / whole for k in range(1, 11)]
    result = imgsvd.sweep(image, 1, error=1.001 * expected[4], norm=2)
    assert [row.rank for row in result.rows] == [1, 5]
    assert [row.relative_error for row in result.rows] == pytest.approx([expected[0], expected[4]])
    assert line(result.chart.axes[2], "σₖ₊₁").get_ydata() == pytest.approx(expected, abs=1e-9)


def test_two_norm_is_known_at_the_last_of_the_values_that_were_asked_for(monkeypatch):
    monkeypatch.setattr("imgsvd.linalg.spectrum._LARGEST_DENSE_SIDE", 100)
    monkeypatch.setattr("imgsvd.linalg.spectrum.FEWEST_VALUES", 20)
    pixels = imgsvd.load(SAMPLES / "camera.png").pixels
    values = np.linalg.svd(pixels.astype(float))[1]
    assert imgsvd.sweep(pixels, 20, norm=2).rows[0].relative_error == pytest.approx(values[20] / values[0], rel=1e-3)
    assert imgsvd.sweep(pixels, [], error=0.01, norm=2).rows[0].rank == np.argmax(values <= 0.01 * values[0])


@pytest.mark.parametrize("goal", [None, 0.99])
def test_spectrum_labels_each_default_rank_apart_from_the_others(goal):
    figure = imgsvd.sweep(imgsvd.load(SAMPLES / "camera.png"), energy=goal).spectrum
    for axes in figure.axes[1:]:
        labels = axes.texts[:4]
        assert [label.get_text() for label in labels] == ["k = 1", "20", "40", "60"]
        boxes = [label.get_window_extent() for label in labels]
        assert [box.count_overlaps(boxes) for box in boxes] == [1] * 4


def test_goals_are_marked_in_every_figure():
    result = imgsvd.sweep(TALL, [], ratio=8, error=0.02, psnr=30)
    labels = dict(zip(("ratio 8", "error 2%", "30 dB"), result.chosen_ranks.values(), strict=True))
    assert {f"k = {rank} ({label})" for label, rank in labels.items()} <= {
        text.get_text() for text in result.grid.texts
    }
    for figure in (result.chart, result.spectrum):
        shown = {text.get_text() for text in figure.axes[2].texts}
        assert {f"{label}\nk = {rank}" for label, rank in labels.items()} <= shown


def test_goal_that_no_rank_meets_gets_a_notice_or_else_an_error():
    (notice,) = imgsvd.sweep(TALL, 1, psnr=60, chroma_rank=1).notices
    assert notice == "no rank has a PSNR of at least 60 dB; raise --chroma-rank (chroma_rank=)"
    with pytest.raises(imgsvd.Error, match="no rank has a ratio of at least 1000"):
        imgsvd.sweep(TALL, [], ratio=1000)


@each_variant
def test_chart_shows_the_count_and_where_it_outgrows_the_picture(variant):
    counts = [row["numbers"] for row in expected_curve(TALL, **variant)]
    axes = imgsvd.sweep(TALL, 1, **variant).chart.axes[0]
    assert line(axes, "The factors").get_ydata().tolist() == counts
    assert line(axes, "The original").get_ydata()[0] == TALL.size
    beyond = [[rank, count] for rank, count in enumerate(counts, 1) if count > TALL.size]
    marks = [each.get_xydata()[0].tolist() for each in axes.lines if each.get_label().startswith("Outgrows")]
    assert (marks, bool(marks)) == (beyond[:1], "chroma_rank" not in variant)


def jpeg(pixels, quality):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality, optimize=True)
    return file.tell(), peak_signal_noise_ratio(pixels, np.asarray(Image.open(file)))


def test_chart_has_the_original_as_a_jpeg_of_the_same_psnr_wherever_there_is_one():
    pixels = imgsvd.load(SAMPLES / "camera.png").pixels[100:228, 200:328]
    result, files = imgsvd.sweep(pixels, [1, 10, 40, 125]), [jpeg(pixels, quality) for quality in range(1, 101)]
    assert result.rows[0].psnr < files[0][1] < files[-1][1] < result.rows[-1].psnr
    expected = [[row.rank, next(size for size, psnr in files if psnr >= row.psnr)] for row in result.rows[1:3]]
    assert line(result.chart.axes[1], "Original as JPEG").get_xydata().tolist() == expected


def test_on_a_large_picture_strips_find_that_jpeg_to_within_a_third_of_a_decibel():
    pixels = np.asarray(Image.open(SAMPLES / "coffee.png").resize((900, 1300)))
    copy = imgsvd.approximate(pixels, 100)
    psnrs = dict(jpeg(pixels, quality) for quality in range(5, 40))
    assert psnrs[EqualJpeg(pixels).size(copy)] == pytest.approx(peak_signal_noise_ratio(pixels, copy), abs=0.33)


@pytest.mark.parametrize("file_bytes", [900, 10**7])
def test_no_legend_shows_a_marker_or_a_line_that_its_plot_lacks(file_bytes):
    result = imgsvd.sweep(imgsvd.Picture(TALL, file_bytes=file_bytes), 1, psnr=30)
    for axes in (*result.chart.axes, *result.spectrum.axes):
        for handle in axes.get_legend_handles_labels()[0]:
            assert len(handle.get_xdata()) or (handle.get_marker(), handle.get_linestyle()) == ("None", "None")
