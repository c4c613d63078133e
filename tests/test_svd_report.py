import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

from imgsvd.svd_report import whole_svd


@pytest.mark.parametrize(("rows", "columns", "rank"), [(7, 3, 3), (7, 5, 2), (3, 6, 3), (4, 6, 1)])
def test_the_bases_span_the_same_spaces_as_scipy_s(rows, columns, rank):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(rows, rank)) @ random.normal(size=(rank, columns))
    found = whole_svd(matrix)
    assert found.rank == rank
    for ours, theirs in (
        (found.column_space, scipy.linalg.orth(matrix)),
        (found.kernel, scipy.linalg.null_space(matrix)),
    ):
        assert ours.shape == theirs.shape
        assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-12)
