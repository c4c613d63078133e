"""Component images."""

import numpy as np

from imgsvd.figures.components import MOST_COMPONENTS, component_pixels, draw_components


def test_zero_is_mid_gray_and_the_signs_mirror_each_other():
    assert component_pixels(np.array([[-1e-9, 0, 1e-9]])).tolist() == [[0, 128, 255]]
    assert (component_pixels(np.zeros((2, 2))) == 128).all()


def test_one_extreme_pixel_leaves_the_rest_their_contrast():
    component = np.linspace(-1, 1, 10_000).reshape(100, 100)
    component[0, 0] = 5
    assert np.ptp(component_pixels(component)[1:]) > 245


def test_figure_shows_the_mean_and_then_the_first_components():
    components = np.random.default_rng(0).normal(size=(30, 8, 12))
    mean = np.linspace(300, 700, 96).reshape(8, 12)
    figure = draw_components(components, [(f"PC{n + 1}", "1%") for n in range(30)], "Title", "", mean)
    shown = [axes.images[0].get_array() for axes in figure.axes]
    assert (len(shown), shown[0].min(), shown[0].max()) == (MOST_COMPONENTS + 1, 0, 255)
    np.testing.assert_array_equal(shown[1], component_pixels(components[0]))
