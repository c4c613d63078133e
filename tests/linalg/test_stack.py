"""The SVD of a stack, against NumPy's SVD of its whole matrix."""

import numpy as np
import pytest

from imgsvd.linalg.stack import component_images, projected, stack_spectrum


@pytest.mark.parametrize("shape", [(9, 300, 250), (300, 2, 1800), (1100, 3, 20)], ids=["rows", "squares", "iteration"])
def test_spectrum_projection_and_components_are_numpys(shape):
    random = np.random.default_rng(0)
    count, pixels = shape[0], shape[1] * shape[2]
    matrix = random.normal(size=(count, 4)) * [80, 40, 20, 10] @ random.normal(size=(4, pixels))
    matrix += random.normal(size=matrix.shape)
    left, values, right = np.linalg.svd(matrix, full_matrices=False)

    u, spectrum = stack_spectrum(matrix.reshape(shape), 3)
    np.testing.assert_allclose(spectrum.values[0, :4], values[:4], rtol=1e-6)
    copy, lost = projected(matrix.reshape(shape), u[:, :3])
    np.testing.assert_allclose(copy.reshape(count, -1), left[:, :3] * values[:3] @ right[:3], atol=1e-3)
    assert [lost, spectrum.errors[2] ** 2] == pytest.approx([np.sum(values[3:] ** 2) / np.sum(values**2)] * 2, rel=1e-5)
    images = component_images(matrix.reshape(shape), u[:, :3], values[:3])
    np.testing.assert_allclose(np.abs(images.reshape(3, -1)), np.abs(right[:3]), atol=1e-5)
