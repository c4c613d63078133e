"""What the lesson measures, against independent answers."""

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio
from sklearn.decomposition import PCA

import imgsvd
from imgsvd.lesson.cloud import cloud_of
from imgsvd.lesson.working_copy import working_copy
from imgsvd.picture import Metadata, Picture


def test_the_measured_error_lies_on_the_prediction(lesson):
    assert [lesson.ladder[0].rank, lesson.ladder[-1].rank] == [1, 200]
    for rung in lesson.ladder:
        assert rung.error == pytest.approx(lesson.spectrum.error[rung.rank], abs=1e-12)


def test_the_cloud_is_scikit_learns_pca(lesson, photo):
    fit = PCA(svd_solver="full").fit(photo.reshape(-1, 3))
    np.testing.assert_allclose(lesson.cloud.deviations**2, fit.explained_variance_)
    np.testing.assert_allclose(lesson.cloud.shares, fit.explained_variance_ratio_)
    np.testing.assert_allclose(abs(lesson.cloud.axes @ fit.components_.T), np.eye(3), atol=1e-9)


def test_a_gray_pictures_first_axis_is_the_mean_of_three_neighbours(photo):
    for gray in (photo[..., 1], photo[:, :1, 1]):
        np.testing.assert_allclose(cloud_of(Picture(gray)).axes[0], 3**-0.5, atol=0.02)


def test_the_threshold_gains_and_comes_close_to_the_best_rank(lesson):
    for trial in lesson.denoising.trials:
        assert trial.psnr[trial.rank] > max(trial.psnr[-1] + 1, max(trial.psnr) - 0.5)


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
    assert f"{expected[1]}×{expected[0]} pixels from {shape[1]}×{shape[0]}" in copy.notices[0]
    assert copy.metadata == Metadata()


def test_a_sliver_of_16_bits_is_stretched():
    copy = working_copy(Picture(np.array([[291, 372, 694]], np.uint16)))
    assert copy.pixels.tolist() == [[0, 51, 255]]
    assert "291 to 694" in copy.notices[0]


def test_a_white_logo_does_not_vanish():
    copy = working_copy(Picture(np.array([[[255, 255], [255, 0]]], np.uint8)))
    assert copy.pixels.tolist() == [[255, 0]]
    assert "over black" in copy.notices[0]
