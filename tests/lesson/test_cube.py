from pathlib import Path

import numpy as np
import pytest
import tifffile
from made_stacks import encode_with_transform
from scipy.fft import dct
from sklearn.decomposition import PCA

from imgsvd import decode_stack
from imgsvd.lesson.cube import study_cube


@pytest.fixture(scope="module")
def bands():
    return tifffile.imread(Path(__file__).parents[2] / "sample_images" / "indian-pines.tif")[:, 56:120, 56:120]


def test_the_cube_is_the_crop_that_its_credit_names(bands):
    assert np.array_equal(study_cube().bands, bands)


def test_the_learnt_basis_is_scikit_learns_and_the_fixed_one_scipys(bands):
    learnt, fixed = study_cube().bases
    pixels = bands.reshape(40, -1).T.astype(float)
    np.testing.assert_allclose(learnt.shares, PCA(svd_solver="full").fit(pixels).explained_variance_ratio_, atol=1e-12)
    variances = np.sort(dct(pixels, norm="ortho").var(axis=0))[::-1]
    np.testing.assert_allclose(fixed.shares, variances / variances.sum())
    assert fixed.errors[3] == pytest.approx(np.sqrt(variances[3:].sum() / 40))


def test_the_svd_wins_in_real_bytes_at_the_same_error_as_the_lesson_says(bands):
    for comparison in study_cube().comparisons:
        alone, fixed, svd = comparison.files
        assert svd.file_bytes < 0.85 * min(fixed.file_bytes, alone.file_bytes)
        assert all(0.97 * comparison.error < file.error <= comparison.error for file in comparison.files)
    data = encode_with_transform(bands, "svd", psnr=20 * np.log10(65535 / comparison.error))
    assert len(data) == svd.file_bytes
    assert np.sqrt(np.mean((decode_stack(data) - bands.astype(float)) ** 2)) == pytest.approx(svd.error)


def test_components_3_and_4_are_the_two_noisy_bands_that_the_lesson_names(bands):
    cube = study_cube()
    assert (np.sum(cube.bases[0].vectors[2:4, [0, 12]] ** 2, axis=1) > 0.8).all()
    roughness = np.diff(bands.astype(float)).std(axis=(1, 2))  # from each pixel to the next
    assert set(np.argsort(roughness)[-2:] + 1) == {1, 13}
