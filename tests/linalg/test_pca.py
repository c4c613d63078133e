import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

import imgsvd
from imgsvd.linalg.pca import by_covariance

FIVE_POINTS = [[1, 1], [1, 3], [2, 3], [4, 4], [2, 4]]


def random_table(kind, seed=0):
    random = np.random.default_rng(seed)
    rows, columns, rank = {"wide": (12, 90, 12), "deficient": (60, 9, 4), "long": (4100, 7, 7)}.get(kind, (400, 7, 7))
    values = random.normal(size=(rows, rank)) * 0.6 ** np.arange(rank) @ random.normal(size=(rank, columns))
    return values + (1e9 if kind == "far" else 3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["tall", "long", "wide", "deficient", "far"])
def test_it_agrees_with_scikit_learn(kind, seed):
    table = random_table(kind, seed)
    ours, theirs = imgsvd.pca(table), PCA(svd_solver="full").fit(table)
    assert_allclose(ours.eigenvalues, theirs.explained_variance_, atol=1e-8 * ours.eigenvalues[0], rtol=0)
    assert_allclose(ours.explained, theirs.explained_variance_ratio_, atol=1e-8)
    assert ours.rank == {"wide": 11, "deficient": 4}.get(kind, 7)
    real, rounding = slice(ours.rank), 1e-5 if kind == "far" else 1e-9
    assert_allclose(ours.components[real], theirs.components_[real], atol=rounding)  # the sign rule is the same
    assert_allclose(ours.scores[:, real], theirs.transform(table)[:, real], atol=rounding)


def test_the_five_points_give_the_answer_worked_by_hand():
    fit = imgsvd.pca(FIVE_POINTS, ddof=0)
    assert_allclose(fit.covariance, [[6 / 5, 4 / 5], [4 / 5, 6 / 5]])
    assert_allclose(fit.eigenvalues, [2, 2 / 5])
    assert_allclose(fit.components * np.sqrt(2), [[1, 1], [1, -1]])
    assert_allclose(fit.scores[:, 0] * np.sqrt(2), [-3, -1, 0, 3, 1], atol=1e-12)


@pytest.mark.parametrize("ddof", [0, 1])
def test_standardised_eigenvalues_are_the_correlation_matrix_s_with_either_divisor(ddof):
    table = random_table("tall") * 10.0 ** np.arange(7)
    fit = imgsvd.pca(table, standardize=True, ddof=ddof)
    assert fit.eigenvalues.sum() == pytest.approx(7)
    assert_allclose(fit.covariance, np.corrcoef(table.T), atol=1e-12)


@pytest.mark.parametrize("standardize", [False, True])
def test_correlations_are_those_of_the_variables_with_the_scores(standardize):
    table = random_table("tall")
    fit = imgsvd.pca(table, standardize=standardize)
    assert_allclose(fit.correlations, np.corrcoef(fit.scores.T, table.T)[:7, 7:], atol=1e-10)


@pytest.mark.parametrize("kind", ["tall", "wide"])
def test_the_inverse_transform_gives_back_the_original_units(kind):
    table = random_table(kind)
    fit = imgsvd.pca(table, standardize=True, keep=2)
    assert_allclose(fit.transform(table), fit.scores, atol=1e-10)
    assert_allclose(fit.inverse_transform(fit.transform(table[3])), table[3])
    residual = table - fit.inverse_transform(fit.scores[:, :2])
    assert_allclose(fit.reconstruction_error(), np.sqrt(np.mean(residual**2, axis=0)))


def test_rows_of_the_wrong_length_are_refused():
    fit = imgsvd.pca(FIVE_POINTS)
    with pytest.raises(imgsvd.Error, match="must have 2 values"):
        fit.transform([[1], [2]])
    with pytest.raises(imgsvd.Error, match="at most 2 scores"):
        fit.inverse_transform([1, 2, 3])


@pytest.mark.parametrize(("keep", "kept"), [(0.8, 1), (5 / 6, 1), (0.85, 2), (1.0, 2), (1, 1), (np.int64(2), 2)])
def test_keep_is_a_share_to_reach_or_a_count(keep, kept):
    assert imgsvd.pca(FIVE_POINTS, keep=keep).kept == kept


def test_keeping_everything_stops_at_the_rank_and_too_high_a_count_warns():
    assert imgsvd.pca(random_table("deficient"), keep=1.0).kept == 4
    with pytest.warns(UserWarning, match="full rank, 2"):
        assert imgsvd.pca(FIVE_POINTS, keep=3).kept == 2


def test_a_constant_column_cannot_be_standardised_but_is_harmless_otherwise():
    table = [[1, 0.1, 2], [2, 0.1, 1], [4, 0.1, 7]]
    with pytest.raises(imgsvd.Error, match="'dose' is constant"):
        imgsvd.pca(table, standardize=True, names=["a", "dose", "b"])
    fit = imgsvd.pca(table)
    assert np.isnan(fit.correlations[:, 1]).all()
    assert_allclose(fit.eigenvalues[:2], imgsvd.pca(np.delete(table, 1, axis=1)).eigenvalues)


def test_rounding_of_large_numbers_does_not_count_toward_the_rank():
    assert imgsvd.pca(random_table("deficient") + 1e9).rank == 4


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ([[1, 2], [3, np.nan]], "nan at row 1, column 1"),
        ([[1, 2], [-np.inf, 4]], "-inf at row 1, column 0"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 2), "masked entry at row 0, column 1"),
        ([[1, 2]], "at least two rows"),
        ([1, 2, 3], "at least two rows"),
        ([[1, 2], [3]], "real numbers"),
        ([["a", 1], ["b", 2]], "real numbers"),
        ([[1j, 1], [2, 3]], "real numbers"),
        ([[0.1, 5]] * 3, "no variance"),
        ([[1e308, 1], [-1e308, 2]], "too large"),
    ],
)
def test_a_table_that_cannot_be_analysed_gets_its_cause(table, cause):
    with pytest.raises(imgsvd.Error, match=cause):
        imgsvd.pca(table)


@pytest.mark.parametrize("settings", [{"keep": 0}, {"keep": 85.0}, {"keep": "all"}, {"keep": True}, {"ddof": 2}])
def test_a_wrong_setting_is_refused(settings):
    with pytest.raises(imgsvd.Error, match=next(iter(settings))):
        imgsvd.pca(FIVE_POINTS, **settings)


def test_the_caller_s_array_is_left_as_it_was():
    table = random_table("tall")
    imgsvd.pca(table, standardize=True)
    assert np.array_equal(table, random_table("tall"))


@pytest.mark.parametrize("shape", [(1_000_000, 3), (20, 65_536)])
def test_memory_follows_the_table_and_not_the_square_of_its_long_side(shape):
    table = np.random.default_rng(0).normal(size=shape)
    tracemalloc.start()
    try:
        fit = imgsvd.pca(table)
        _, most = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert most < 6 * table.nbytes
    assert fit.eigenvalues.sum() == pytest.approx(table.var(axis=0, ddof=1).sum())


@pytest.mark.parametrize("table", [random_table("tall"), np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])])
def test_the_covariance_matrix_leads_to_the_same_components_even_with_equal_eigenvalues(table):
    fit = imgsvd.pca(table)
    covariance, eigenvalues, eigenvectors = by_covariance(table - table.mean(axis=0), fit)
    assert_allclose(covariance, np.cov(table.T), atol=1e-12)
    assert_allclose(eigenvalues, fit.eigenvalues)
    assert_allclose(eigenvectors, fit.components, atol=1e-9)
