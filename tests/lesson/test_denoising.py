import numpy as np
import pytest

from imgsvd.lesson.denoising import noise_threshold


def test_a_square_matrix_is_cut_at_four_over_root_three():
    assert noise_threshold((400, 400), 2) == pytest.approx(4 / np.sqrt(3) * 20 * 2)


@pytest.mark.parametrize("shape", [(100, 400), (400, 100), (300, 300)])
def test_the_threshold_is_where_keeping_a_component_starts_to_pay(shape):
    # From the spiked model, not the closed form: a signal x shows as y(x), and keeping it costs less than
    # dropping it once y < 2x·cos(u)·cos(v).
    beta = min(shape) / max(shape)
    x = np.linspace(beta**0.25 + 1e-6, 5, 500_000)
    y = np.sqrt((x + 1 / x) * (x + beta / x))
    cosines = (x**4 - beta) / np.sqrt((x**4 + beta * x**2) * (x**4 + x**2))
    assert noise_threshold(shape, 1) == pytest.approx(y[y < 2 * x * cosines][0] * np.sqrt(max(shape)), rel=1e-4)


def test_the_threshold_finds_a_planted_rank():
    random = np.random.default_rng(0)
    noisy = random.normal(size=(150, 5)) @ random.normal(size=(5, 250)) + random.normal(0, 2, (150, 250))
    assert np.sum(np.linalg.svd(noisy, compute_uv=False) > noise_threshold(noisy.shape, 2)) == 5
