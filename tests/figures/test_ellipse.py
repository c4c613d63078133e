import numpy as np
import pytest

from imgsvd.figures.ellipse import circle_steps, ellipse_figure

MATRICES = {
    "general": [[3, 0], [4, 5]],
    "shear": [[1, 1], [0, 1]],
    "reflection": [[0, 1], [1, 0]],
    "negative determinant": [[1, 2], [3, -1]],
    "rank 1": [[1, 2], [2, 4]],
    "rank 0": [[0, 0], [0, 0]],
    "huge": [[3e200, 1e200], [0, 1e200]],
    "tiny": [[3e-200, 1e-200], [0, 1e-200]],
}


@pytest.fixture(params=MATRICES)
def matrix(request):
    return np.array(MATRICES[request.param], float)


def test_the_circle_is_turned_stretched_and_turned_into_its_image(matrix):
    circle, turned, stretched, ellipse = circle_steps(matrix)
    s = np.linalg.svd(matrix, compute_uv=False)
    close = {"atol": 1e-12 * s[0]}
    np.testing.assert_allclose(np.hypot(*circle.T), 1)
    np.testing.assert_allclose(turned[[0, 90]], np.eye(2), atol=1e-12)
    np.testing.assert_allclose(stretched, turned * s, **close)
    np.testing.assert_allclose(ellipse, circle @ matrix.T, **close)
    np.testing.assert_allclose(np.hypot(*ellipse[[0, 90]].T), s, **close)


def test_the_figure_draws_those_points_where_its_ticks_say(matrix):
    for axes, points in zip(ellipse_figure(matrix).axes, circle_steps(matrix), strict=True):
        unit = float(axes.get_xticklabels()[-1].get_text().replace("−", "-")) / axes.get_xticks()[-1]
        np.testing.assert_allclose(axes.lines[0].get_xydata() * unit, points)


@pytest.mark.parametrize(
    ("entries", "first", "last"),
    [
        ([[0, -2], [3, 0]], "Vᵀ leaves it as it is", "U turns it by 90° anticlockwise"),
        ([[0, 2], [-3, 0]], "Vᵀ leaves it as it is", "U turns it by 90° clockwise"),
        ([[0, 2], [3, 0]], "Vᵀ leaves it as it is", "U mirrors it in the line at 45°"),
        ([[2, 0], [0, -3]], "Vᵀ mirrors it in the line at 45°", "U turns it by 90° clockwise"),
    ],
)
def test_the_captions_tell_a_rotation_from_a_reflection(entries, first, last):
    captions = [axes.get_xlabel().replace("\n", " ") for axes in ellipse_figure(np.array(entries)).axes]
    assert captions == ["The unit circle", first, "Σ stretches by σ₁ = 3 and σ₂ = 2", last]
