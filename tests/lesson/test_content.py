"""What the lesson measures, against independent answers."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy.fft import dctn, idctn
from skimage.metrics import peak_signal_noise_ratio
from sklearn.decomposition import PCA

import imgsvd
from imgsvd.lesson.builder import page_bytes
from imgsvd.lesson.cloud import cloud_of
from imgsvd.lesson.content import make_lesson
from imgsvd.lesson.working_copy import working_copy
from imgsvd.model.picture import Metadata, Picture
from imgsvd.model.stack import Stack


def test_the_measured_error_lies_on_the_prediction(lesson):
    assert [lesson.ladder[0].rank, lesson.ladder[-1].rank] == [1, 200]
    for rung in lesson.ladder:
        assert rung.error == pytest.approx(lesson.spectrum.errors[rung.rank - 1], abs=1e-12)


def test_the_cloud_is_scikit_learns_pca(lesson, photo):
    fit = PCA(svd_solver="full").fit(photo.reshape(-1, 3))
    np.testing.assert_allclose(lesson.cloud.deviations**2, fit.explained_variance_)
    np.testing.assert_allclose(lesson.cloud.shares, fit.explained_variance_ratio_)
    np.testing.assert_allclose(abs(lesson.cloud.axes @ fit.components_.T), np.eye(3), atol=1e-9)


def test_a_gray_pictures_first_axis_is_the_mean_of_three_neighbours(photo):
    for gray in (photo[..., 1], photo[:, :1, 1]):
        np.testing.assert_allclose(cloud_of(Picture(gray)).axes[0], 3**-0.5, atol=0.02)


def test_the_threshold_gains_and_comes_close_to_the_best_rank(lesson):
    for noisy in lesson.denoising.copies:
        assert noisy.psnr[noisy.rank] > max(noisy.psnr[-1] + 1, max(noisy.psnr) - 0.5)


def test_each_file_fits_the_budget_and_the_rank_file_is_the_largest_that_does(lesson, photo):
    for contest_round in lesson.contest.rounds:
        rank_file, jpeg, patches = contest_round.entries
        assert max(rank_file.file_bytes, patches.file_bytes) <= jpeg.file_bytes == contest_round.budget
        assert patches.psnr > rank_file.psnr
        rank = int(rank_file.title.split()[-1])
        assert len(imgsvd.encode(photo, rank=rank + 1)) > 0.99 * contest_round.budget
        decoded = imgsvd.decode(imgsvd.encode(photo, rank=rank))
        assert rank_file.psnr == pytest.approx(peak_signal_noise_ratio(photo, decoded), abs=0.02)


@pytest.mark.parametrize(
    ("shape", "expected"), [((1500, 2000), (576, 768)), ((1000, 1000), (665, 665)), ((1, 5000), (1, 768))]
)
def test_a_large_picture_is_reduced_and_the_lesson_says_so(shape, expected):
    copy = working_copy(Picture(np.zeros(shape, np.uint8), Metadata(exif=b"II*\0", xmp=b"<x/>")))
    assert copy.pixels.shape == expected
    assert f"{expected[0]} rows × {expected[1]} columns, from {shape[0]} × {shape[1]}" in copy.notices[0]
    assert copy.metadata == Metadata()


def test_a_small_part_of_16_bits_is_stretched():
    copy = working_copy(Picture(np.array([[291, 372, 694]], np.uint16)))
    assert copy.pixels.tolist() == [[0, 51, 255]]
    assert "291 to 694" in copy.notices[0]


def test_a_white_logo_does_not_vanish():
    copy = working_copy(Picture(np.array([[[255, 255], [255, 0]]], np.uint8)))
    assert copy.pixels.tolist() == [[255, 0]]
    assert "over black" in copy.notices[0]


def test_a_logo_in_both_white_and_black_stands_on_gray_and_white_inside_a_cut_out_needs_no_care():
    white, black, red, clear = (255, 255, 255, 255), (0, 0, 0, 255), (255, 0, 0, 255), (0, 0, 0, 0)
    assert working_copy(Picture(np.uint8([[white, clear, black]]))).pixels[..., 0].tolist() == [[255, 128, 0]]
    assert "over white" in working_copy(Picture(np.uint8([[clear, red, white, red, clear]]))).notices[0]


def test_the_page_does_not_depend_on_hidden_colour(photo):
    cut_out = np.dstack([photo[:24, :30], np.tri(24, 30, dtype=np.uint8) * 255])
    erased = np.where(cut_out[..., 3:] > 0, cut_out, 0)
    assert page_bytes(make_lesson(Picture(cut_out), "a")) == page_bytes(make_lesson(Picture(erased), "a"))


@pytest.mark.parametrize("kind", ["int16", "int64", "float32", "float64"])
def test_other_types_are_stretched_unless_they_hold_an_8_bit_picture(kind):
    copy = working_copy(Stack(np.array([[[-100, -19, 303]]], kind)))
    assert (copy.pixels.tolist(), copy.notices) == (
        [[0, 51, 255]],
        ("its values, -100 to 303, are stretched to fill 8 bits",),
    )
    copy = working_copy(Stack(np.array([[[7, 30, 200]]], kind)))
    assert (copy.pixels.tolist(), copy.notices) == ([[7, 30, 200]], ())


@pytest.mark.parametrize(("dpi", "shape"), [((200, 100), (40, 40)), ((100, 200), (20, 80))])
def test_pixels_that_are_not_square_are_made_so(dpi, shape):
    file = io.BytesIO()
    Image.new("L", (80, 40)).save(file, "TIFF", dpi=dpi)
    assert working_copy(imgsvd.load(file.getvalue())).pixels.shape == shape


def test_a_photos_patch_basis_is_its_svd_and_nearly_the_dct(lesson, photo):
    gray = np.asarray(Image.fromarray(photo).convert("L"))
    compared = lesson.bases[0]
    patches = np.pad(gray, ((0, 0), (0, 4)), mode="edge").reshape(25, 8, 38, 8).astype(float)
    u = np.linalg.svd(np.moveaxis(patches, 1, 0).reshape(8, -1), full_matrices=False).U
    np.testing.assert_allclose(abs(compared.learnt.u @ u), np.eye(8), atol=1e-6)
    assert np.diag(compared.learnt.u @ compared.dct.u.T).min() > 0.9

    weights = dctn(patches, axes=(1, 3), norm="ortho")
    weights[abs(weights) < np.quantile(abs(weights), 0.9)] = 0
    rebuilt = idctn(weights, axes=(1, 3), norm="ortho").reshape(200, 304)[:, :300].round().clip(0, 255)
    assert compared.dct.psnr == pytest.approx(peak_signal_noise_ratio(gray, rebuilt.astype(np.uint8)), abs=0.01)
    assert compared.learnt.psnr == pytest.approx(compared.dct.psnr, abs=0.3)
