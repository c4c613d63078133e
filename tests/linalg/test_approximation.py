"""Rank-k pictures and their energy, against NumPy's SVD."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from made_approximations import rounded, unrounded
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

import imgsvd
from imgsvd.lesson.gallery import cross, disc, saltire, tartan, tricolour
from imgsvd.linalg.approximation import decompose
from imgsvd.linalg.krylov import is_worthwhile
from imgsvd.linalg.scheme import Scheme
from imgsvd.linalg.spectrum import decompose_with_spectrum, residual_energy
from imgsvd.model.picture import as_picture

SAMPLES = Path(__file__).parents[2] / "sample_images"


def stripes_and_cross(height=234):
    """The flag of Greece. It has three independent kinds of row, so the rank is 3."""
    y, x = (np.indices((height, round(height * 1.5))) + 0.5) / height
    row, column = (y * 9).astype(int), (x * 9).astype(int)
    white = np.where((row < 5) & (column < 5), (row == 2) | (column == 2), row % 2 == 1)
    return np.where(white[..., None], (255, 255, 255), (13, 94, 175)).astype(np.uint8)


def rank_for(spectrum, share):
    return spectrum.rank_within((1 - share) * spectrum.tails[0])


def sample(name):
    return imgsvd.load(SAMPLES / name).pixels


def numpy_picture(svd, rank):
    u, s, vt = svd
    return np.rint((u[..., :rank] * s[..., None, :rank]) @ vt[..., :rank, :]).clip(0, 255)


@pytest.fixture(scope="module")
def large():
    """A photo with grain that is large enough for the fast solver, and its exact SVD."""
    smooth = np.asarray(Image.fromarray(sample("camera.png")).resize((1100, 1040)))
    pixels = np.random.default_rng(0).normal(smooth, 3).clip(0, 255).astype(np.uint8)
    assert is_worthwhile(pixels.shape, 60)
    return pixels, np.linalg.svd(pixels.astype(float), full_matrices=False)


def test_overshoot_is_clipped_and_does_not_wrap():
    assert imgsvd.approximate(np.array([[255, 255], [255, 0]], np.uint8), 1).tolist() == [[255, 185], [185, 114]]


@pytest.mark.parametrize("rank", [1, 60])
def test_sample_photo_is_within_one_level_of_numpy(rank):
    pixels = sample("chelsea.png")
    exact = numpy_picture(np.linalg.svd(np.moveaxis(pixels, 2, 0).astype(float), full_matrices=False), rank)
    assert np.abs(np.moveaxis(imgsvd.approximate(pixels, rank), 2, 0) - exact).max() <= 1


@pytest.mark.parametrize("rank", [1, 20, 60])
def test_large_photo_is_within_a_hundredth_of_a_decibel_of_numpy(large, rank):
    pixels, svd = large
    exact = peak_signal_noise_ratio(pixels, numpy_picture(svd, rank).astype(np.uint8))
    assert peak_signal_noise_ratio(pixels, imgsvd.approximate(pixels, rank)) == pytest.approx(exact, abs=0.01)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.data(), st.sampled_from(["u1", "u2"]), st.sampled_from([(), (2,), (3,), (4,)]))
def test_full_rank_is_the_original(data, dtype, channels):
    shape = data.draw(st.tuples(st.integers(1, 12), st.integers(1, 12)))
    pixels = data.draw(arrays(dtype, shape + channels))
    np.testing.assert_array_equal(imgsvd.approximate(pixels, min(shape)), as_picture(pixels).pixels, strict=True)


def test_full_rank_of_16_bit_noise_is_the_original():
    pixels = np.random.default_rng(0).integers(0, 65536, (300, 400), np.uint16)
    with pytest.warns(UserWarning, match="full rank, 300"):
        np.testing.assert_array_equal(imgsvd.approximate(pixels, 1000), pixels)


def test_alpha_is_never_approximated():
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 4), np.uint8)
    np.testing.assert_array_equal(imgsvd.approximate(pixels, 1)[..., 3], pixels[..., 3])


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_large_flag_is_exact_at_its_rank_and_shows_no_residual(scale):
    pixels = stripes_and_cross(1080)[..., 0] * scale
    np.testing.assert_array_equal(imgsvd.approximate(pixels, 3), pixels)
    factors = decompose(pixels, 10)
    assert residual_energy(pixels, factors, 3) == 0 < residual_energy(pixels, factors, 2)
    assert rank_for(decompose_with_spectrum(pixels, 10)[1], 1) == 3


def test_tail_energies_are_the_squared_singular_values_left_out(large):
    pixels, (_, s, _) = large
    expected = [(s[rank:] ** 2).sum() for rank in range(21)]
    np.testing.assert_allclose(decompose_with_spectrum(pixels, 20)[1].tails[:21], expected, rtol=1e-3)


def test_energy_rank_is_found_beyond_the_first_decomposition(large):
    pixels, (_, s, _) = large
    shares = np.cumsum(s**2) / (s**2).sum()
    assert rank_for(decompose_with_spectrum(pixels, 10)[1], (shares[33] + shares[34]) / 2) == 35


def test_energy_means_squares_pooled_over_the_channels():
    pixels = np.dstack([np.diag(values) for values in ([9, 4, 3], [1, 1, 1], [0, 0, 0])]).astype(np.uint8)
    # Σσ² reaches 82, 99 and 109. By Σσ, or for the second channel alone, 75% would take more than one component.
    spectrum = decompose_with_spectrum(pixels, 1)[1]
    assert [rank_for(spectrum, share) for share in (0.75, 0.76, 0.9, 0.91, 1)] == [1, 2, 2, 3, 3]


@pytest.mark.parametrize(
    ("name", "draw", "rank"),
    [
        ("flag-france", tricolour, 1),
        ("flag-sweden", cross, 2),
        ("tartan", tartan, 2),
        ("flag-greece", stripes_and_cross, 3),
        ("flag-japan", disc, 44),
        ("flag-scotland", saltire, 120),
    ],
)
def test_teaching_picture_is_in_the_samples_with_its_stated_rank(name, draw, rank):
    pixels = sample(f"{name}.png")
    np.testing.assert_array_equal(pixels, draw())
    assert np.linalg.matrix_rank(np.moveaxis(pixels, 2, 0).astype(float)).tolist() == [rank] * 3
    assert rank_for(decompose_with_spectrum(pixels, 1)[1], 1) == rank


@pytest.mark.parametrize("pixels", [sample("camera.png"), sample("chelsea.png")[:, :99].astype(np.uint16) * 200])
def test_every_singular_value_of_a_small_picture_agrees_with_lapack(pixels):
    expected = np.linalg.svd(np.moveaxis(np.atleast_3d(pixels), 2, 0).astype(float), compute_uv=False)
    factors, spectrum = decompose_with_spectrum(pixels, 60)
    np.testing.assert_allclose(spectrum.values, expected, rtol=1e-6)
    np.testing.assert_allclose(factors[0].vt @ factors[0].vt.T, np.eye(60), atol=1e-9)


def test_first_300_singular_values_of_a_large_picture_agree_with_lapack():
    smooth = np.asarray(Image.fromarray(sample("camera.png")).resize((1540, 1520)))
    pixels = np.random.default_rng(0).normal(smooth, 1).clip(0, 255).astype(np.uint8)
    energies = np.linalg.eigvalsh(pixels.astype(float) @ pixels.T.astype(float))[::-1]
    spectrum = decompose_with_spectrum(pixels, 20)[1]
    np.testing.assert_allclose(spectrum.values, [np.sqrt(energies[:300])], rtol=5e-4)
    assert (spectrum.length, spectrum.beyond) == (1520, pytest.approx(energies[300:].sum(), rel=1e-3))


@pytest.mark.parametrize(("dtype", "tolerance"), [("f2", 2e-3), ("f4", 1e-4), ("f8", 1e-12)])
def test_floats_come_back_in_their_type_unrounded_and_unclipped(dtype, tolerance):
    pixels = (sample("chelsea.png")[80:144, 130:226] / 128 - 1).astype(dtype)
    u, s, vt = np.linalg.svd(np.moveaxis(pixels, 2, 0).astype(float), full_matrices=False)
    found = imgsvd.approximate(pixels, 5)
    assert found.dtype == dtype
    np.testing.assert_allclose(np.moveaxis(found, 2, 0), (u[..., :5] * s[:, None, :5]) @ vt[:, :5], atol=tolerance)


@pytest.mark.parametrize("pixels", [np.full((3, 3), np.nan), np.ones((3, 3, 5)), np.ones(3), np.ones((0, 3))])
def test_floats_that_are_no_picture_are_refused(pixels):
    with pytest.raises(imgsvd.Error):
        imgsvd.approximate(pixels, 1)


@pytest.mark.parametrize("scale", [np.uint8(1), np.float32(1 / 255)])
def test_colour_under_alpha_0_has_no_effect(scale):
    first = np.random.default_rng(0).integers(1, 200, (20, 30, 4), np.uint8)
    first[5:15, 5:25, 3] = 0
    second = first.copy()
    second[5:15, 5:25, :3] = 255
    np.testing.assert_array_equal(imgsvd.approximate(first * scale, 4), imgsvd.approximate(second * scale, 4))


@pytest.mark.parametrize(
    "variant", [{"block": 16}, {"block": 7}, {"block": 60}, {"chroma_rank": 2}, {"chroma_rank": 9}]
)
def test_blocks_and_a_chroma_rank_agree_with_numpy(variant):
    pixels = sample("chelsea.png")[80:130, 130:229]
    np.testing.assert_array_equal(imgsvd.approximate(pixels, 4, **variant), rounded(pixels, 4, **variant))
    np.testing.assert_allclose(imgsvd.approximate(pixels / 9, 4, **variant), unrounded(pixels / 9, 4, **variant))


def test_blocks_are_joined_rightly_where_the_picture_is_rebuilt_in_several_strips():
    pixels = np.tile(sample("camera.png"), (2, 1))[:700, :500]
    np.testing.assert_array_equal(imgsvd.approximate(pixels, 3, block=48), rounded(pixels, 3, block=48))


def test_the_chroma_is_that_of_jpeg():
    pixels = sample("coffee.png")[::9, ::9]
    ours = np.dstack(Scheme.of(pixels, chroma_rank=1).planes(pixels)) + np.array([0, 128, 128])
    assert np.abs(ours - np.asarray(Image.fromarray(pixels).convert("YCbCr"))).max() < 1.1


def test_rank_is_cut_to_the_block():
    pixels = sample("camera.png")[:30, :40]
    with pytest.warns(UserWarning, match="full rank, 8"):
        np.testing.assert_array_equal(imgsvd.approximate(pixels, 20, block=8), pixels)


def test_chroma_errors_of_a_large_picture_are_those_measured(monkeypatch):
    monkeypatch.setattr("imgsvd.linalg.spectrum._LARGEST_DENSE_SIDE", 100)
    monkeypatch.setattr("imgsvd.linalg.spectrum.FEWEST_VALUES", 20)
    pixels = sample("astronaut.png")
    spectrum = decompose_with_spectrum(pixels, 5, Scheme.of(pixels, chroma_rank=3))[1]
    assert (spectrum.count, np.isnan(spectrum.spectral_errors[-1])) == (20, True)
    expected = [np.sum((pixels - unrounded(pixels, rank, chroma_rank=3)) ** 2) for rank in (2, 20)]
    np.testing.assert_allclose(spectrum.tails[[2, 20]], expected, rtol=2e-3)
