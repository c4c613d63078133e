import numpy as np
import pytest

from imgsvd.pca_report.results import group_fit, group_rows
from imgsvd.pca_report.table import find_outliers, furthest_possible


def test_outliers_are_the_rows_outside_their_own_group_s_box():
    random = np.random.default_rng(0)
    points = np.vstack([random.normal(size=(200, 3)) @ random.normal(size=(3, 3)) + shift for shift in (0, 50)])
    groups = list(group_rows(["a"] * 200 + ["b"] * 200).values())
    expected = []
    for rows in groups:
        eigenvalues, eigenvectors = np.linalg.eigh(np.cov(points[rows].T))
        along = (points[rows] - points[rows].mean(axis=0)) @ eigenvectors
        expected += rows[(np.abs(along) > 2.5 * np.sqrt(eigenvalues)).any(axis=1)].tolist()
    assert expected
    assert [outlier.row for outlier in find_outliers(points, groups, 2.5, 1)] == expected


def test_a_row_that_is_ordinary_in_each_variable_can_be_an_outlier_across_the_cloud():
    line = np.linspace(-10, 10, 41)
    points = np.vstack([np.column_stack([line, line]), [1, -1]])
    ((row, axis, _),) = find_outliers(points, [np.arange(42)], 3, 1)
    assert (row, axis) == (41, 1)


def test_rounding_error_and_groups_without_spread_make_no_outliers():
    along = np.random.default_rng(0).uniform(size=500)
    points = np.vstack([np.column_stack([along, 0.3 * along + 1e6]), [[7, 7]] * 3])
    assert find_outliers(points, [np.arange(500), np.array([500]), np.array([501, 502])], 2, 1) == []
    assert group_fit(points[500:], 1) is None


@pytest.mark.parametrize("ddof", [0, 1])
def test_one_row_against_all_the_others_lies_as_far_out_as_is_possible(ddof):
    (outlier,) = find_outliers(np.array([[0.0]] * 8 + [[1]]), [np.arange(9)], 2, ddof)
    assert outlier.distance == pytest.approx(furthest_possible(9, ddof))
