"""Component images."""

import numpy as np
import pytest

from imgsvd.figures.components import component_pixels, legible


def test_zero_is_mid_gray_and_the_signs_mirror_each_other():
    assert component_pixels(np.array([[-1e-9, 0, 1e-9]])).tolist() == [[0, 128, 255]]
    assert (component_pixels(np.zeros((2, 2))) == 128).all()


def test_one_extreme_pixel_leaves_the_rest_their_contrast():
    component = np.linspace(-1, 1, 10_000).reshape(100, 100)
    component[0, 0] = 5
    assert np.ptp(component_pixels(component)[1:]) > 245


@pytest.mark.parametrize("sign", [1, -1])
def test_a_component_of_one_sign_gets_its_contrast_and_is_named(sign):
    ramp = np.linspace(-1, 1, 96).reshape(8, 12)
    shown, how_to_read = legible([ramp, sign * (20 + ramp)], ["PC1", "PC2"])
    np.testing.assert_allclose(shown, [ramp, sign * ramp], atol=1e-12)
    assert "except in PC2" in how_to_read


def test_the_rounding_in_a_flat_component_is_not_shown_as_detail():
    flat = 1 + 1e-15 * np.random.default_rng(0).normal(size=(8, 12))
    (shown,), how_to_read = legible([flat], ["PC1"])
    assert np.ptp(component_pixels(shown)) == 0
    assert "PC1" not in how_to_read
