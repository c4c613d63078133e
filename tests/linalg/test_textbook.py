"""The textbook's method against its theorem, and the fast solvers against the textbook's method."""

from pathlib import Path

import numpy as np
import pytest

import imgsvd
from imgsvd.linalg import textbook
from imgsvd.linalg.krylov import block_krylov
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import decompose_with_spectrum

SAMPLES = Path(__file__).parents[2] / "sample_images"


@pytest.fixture(scope="module")
def photo():
    return imgsvd.load(SAMPLES / "camera.png").pixels[100:400, 50:430]


def test_it_is_short_enough_to_read_at_once():
    assert len(Path(textbook.__file__).read_text(encoding="utf-8").splitlines()) < 60


@pytest.mark.parametrize("shape", [(7, 5), (5, 7), (1, 4)])
@pytest.mark.parametrize("k", [0, 1, 3, 9])
def test_the_predicted_errors_are_the_measured_ones(shape, k):
    matrix = np.random.default_rng(shape).normal(size=shape)
    cut = textbook.approximate(matrix, k)
    assert np.linalg.matrix_rank(cut) == min(k, *shape)
    assert textbook.frobenius_error(matrix, k) == pytest.approx(np.linalg.norm(matrix - cut))
    assert textbook.spectral_error(matrix, k) == pytest.approx(np.linalg.norm(matrix - cut, 2))


@pytest.mark.parametrize("k", [1, 20])
def test_truncated_svd_gives_the_same_matrix_in_as_many_numbers(photo, k):
    u, s, vt = imgsvd.truncated_svd(photo, k)
    np.testing.assert_allclose((u * s) @ vt, textbook.approximate(photo, k), atol=1e-8)
    assert u.size + s.size + vt.size == textbook.count_numbers(*photo.shape, k) == Scheme(*photo.shape).numbers(k)


@pytest.mark.parametrize("k", [1, 8])
def test_block_krylov_gives_the_same_matrix(photo, k):
    u, s, vt = block_krylov(photo.astype(np.float64), k, exact_vectors=True)
    np.testing.assert_allclose((u * s) @ vt, textbook.approximate(photo, k), atol=1e-6)


@pytest.mark.parametrize("k", [1, 20])
def test_block_krylov_in_single_precision_stops_within_a_thousandth_of_the_least_error(photo, k):
    u, s, vt = block_krylov(photo.astype(np.float32), k, exact_vectors=False)
    assert np.linalg.norm(photo - (u * s) @ vt) == pytest.approx(textbook.frobenius_error(photo, k), rel=1e-3)


@pytest.mark.parametrize("turns", [0, 1], ids=["wide", "tall"])
def test_a_rank_k_picture_is_the_same_matrix_rounded_in_each_channel(turns):
    pixels = np.rot90(imgsvd.load(SAMPLES / "coffee.png").pixels[::4, ::4], turns)
    expected = np.dstack([textbook.approximate(pixels[..., channel], 12) for channel in range(3)])
    np.testing.assert_allclose(imgsvd.approximate(pixels, 12), expected.clip(0, 255), rtol=0, atol=0.5 + 1e-6)


def test_a_sweeps_spectrum_predicts_the_same_errors(photo):
    _, spectrum = decompose_with_spectrum(photo, 20)
    for k in (1, 20, 299):
        assert np.sqrt(spectrum.tails[k]) == pytest.approx(textbook.frobenius_error(photo, k))
        assert spectrum.values[0, k] == pytest.approx(textbook.spectral_error(photo, k))
