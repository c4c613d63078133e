"""truncated_svd and its fast solver, against LAPACK."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import imgsvd
from imgsvd.lesson.gallery import disc, tartan
from imgsvd.linalg.krylov import block_krylov, is_worthwhile

SHAPE = (300, 380)


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def with_spectrum(values, shape=SHAPE):
    left, right = (np.linalg.qr(noise(side, len(values)))[0] for side in shape)
    return (left * values) @ right.T


HARD = {
    "zero": np.zeros(SHAPE),
    "blank page": np.full(SHAPE, 255.0),
    "one entry": np.pad([[7.0]], [(3, 296), (5, 374)]),
    "equal values": np.eye(*SHAPE),
    "tartan": tartan(300)[..., 0].astype(float),
    "disc": disc(300)[..., 1].astype(float),
    "rank between blocks": noise(300, 25) @ noise(25, 380),
    "steep": with_spectrum(0.3 ** np.arange(60)),
    "tall": with_spectrum(0.8 ** np.arange(200)).T,
    "large mean": 3e4 + with_spectrum(100 * 0.8 ** np.arange(200)),
    "tiny": 1e-30 * with_spectrum(0.8 ** np.arange(200)),
    "huge": 1e30 * with_spectrum(0.8 ** np.arange(200)),
}


def assert_is_svd(matrix, factors, tolerance):
    u, s, vt = (part.astype(float) for part in factors)
    exact = np.linalg.svd(matrix, compute_uv=False)
    rank, slack = len(s), tolerance * exact[0]
    np.testing.assert_allclose(u.T @ u, np.eye(rank), atol=tolerance)
    np.testing.assert_allclose(vt @ vt.T, np.eye(rank), atol=tolerance)
    np.testing.assert_allclose(s, exact[:rank], rtol=0, atol=slack)
    assert np.linalg.norm(matrix - (u * s) @ vt) <= np.linalg.norm(exact[rank:]) + slack


@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize(("precision", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-12)])
def test_fast_solver_agrees_with_lapack_on_hard_matrices(name, precision, tolerance):
    factors = block_krylov(HARD[name].astype(precision), 10, exact_vectors=precision is np.float64)
    assert factors[0].dtype == precision
    assert_is_svd(HARD[name], factors, tolerance)


def test_fast_solver_goes_on_until_a_flat_spectrum_has_converged():
    matrix = noise(700, 800)
    u, s, vt = block_krylov(matrix.astype(np.float32), 20, exact_vectors=False)
    least = np.linalg.norm(np.linalg.svd(matrix, compute_uv=False)[20:])
    assert 20 * np.log10(np.linalg.norm(matrix - (u * s) @ vt) / least) < 0.003


def test_fast_solver_gives_up_rather_than_return_inexact_vectors():
    assert block_krylov(noise(*SHAPE), 10, exact_vectors=True) is None


def test_large_float64_matrix_gets_float64_vectors_and_the_same_on_every_run():
    shape, values = (1040, 1100), 1 / np.arange(1, 301)
    assert is_worthwhile(shape, 8)
    matrix = with_spectrum(values, shape)
    _, s, vt = imgsvd.truncated_svd(matrix, 8)
    right = np.linalg.qr(noise(1100, 300))[0].T[:8]
    right *= np.sign(right[np.arange(8), np.abs(right).argmax(axis=1)])[:, None]
    np.testing.assert_allclose(s, values[:8], rtol=1e-13)
    np.testing.assert_allclose(vt, right, atol=1e-11)
    np.testing.assert_array_equal(imgsvd.truncated_svd(matrix, 8).vt, vt)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(arrays(np.int16, array_shapes(min_dims=2, max_dims=2, max_side=9)), st.integers(1, 9))
def test_any_small_matrix_gets_its_best_approximation(matrix, rank):
    factors = imgsvd.truncated_svd(matrix, min(rank, *matrix.shape))
    assert_is_svd(matrix.astype(float), factors, 1e-12)
    assert (factors.vt.max(axis=1) >= -factors.vt.min(axis=1) - 1e-7).all()


@pytest.mark.parametrize(("given_type", "result_type"), [("f4", "f4"), ("f8", "f8"), ("f2", "f8"), ("u1", "f8")])
def test_only_float32_gives_float32(given_type, result_type):
    factors = imgsvd.truncated_svd(np.eye(4, dtype=given_type), 2)
    assert {part.dtype for part in factors} == {np.dtype(result_type)}


@pytest.mark.parametrize("nudge", [-1e-12, 0, 1e-12])
def test_first_entry_wins_a_near_tie_for_the_sign(nudge):
    assert imgsvd.truncated_svd([[-1, 1 + nudge]], 1).vt[0, 0] > 0


def test_a_million_rows_get_the_thin_decomposition():
    u, s, vt = imgsvd.truncated_svd(noise(1_000_000, 3), 3)
    assert (u.shape, vt.shape) == ((1_000_000, 3), (3, 3))
    np.testing.assert_allclose(s, 1000, rtol=0.01)


def test_rank_above_the_smaller_side_is_full_rank_with_a_warning():
    with pytest.warns(UserWarning, match="rank 9 is above the smaller side, 3"):
        assert len(imgsvd.truncated_svd(noise(3, 5), 9).s) == 3


@pytest.mark.parametrize("shape", [(5, 6), (1040, 1100)])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_error_says_where_a_value_is_not_finite(shape, value):
    matrix = np.ones(shape, np.float32)
    matrix[3, 4] = value
    with pytest.raises(imgsvd.Error, match=f"{value} at row 3, column 4"):
        imgsvd.truncated_svd(matrix, 2)


@pytest.mark.parametrize("rank", [0, -1, 2.5, True, "2", None])
def test_bad_rank_is_refused(rank):
    with pytest.raises(imgsvd.Error, match="whole number"):
        imgsvd.truncated_svd(np.eye(3), rank)


@pytest.mark.parametrize(
    "matrix", [[1, 2], [[]], [[1], [2, 3]], [[1j]], [["a"]], np.ones((2, 2, 2)), np.ma.masked_equal([[1, 2]], 2)]
)
def test_what_is_not_a_real_matrix_is_refused(matrix):
    with pytest.raises(imgsvd.Error, match="matrix"):
        imgsvd.truncated_svd(matrix, 1)


@pytest.mark.parametrize("repeats", [0, 45])
def test_narrow_blocks_find_a_high_rank_even_if_more_values_are_equal_than_a_block_holds(repeats):
    matrix = with_spectrum(np.append(np.ones(repeats), 1 / np.arange(1.2, 300)), (500, 520))
    u, s, vt = block_krylov(matrix.astype(np.float32), 50, exact_vectors=False)
    least = np.sum(np.linalg.svd(matrix, compute_uv=False)[50:] ** 2)
    assert np.sum((matrix - (u * s) @ vt) ** 2) <= 1.0005 * least


def test_faint_checkerboard_on_a_smooth_picture_is_not_missed():
    smooth = noise(600, 700).cumsum(axis=0).cumsum(axis=1)
    board = np.outer((-1.0) ** np.arange(600), (-1.0) ** np.arange(700)) / np.sqrt(smooth.size)
    matrix = smooth + 1.1 * np.linalg.svd(smooth, compute_uv=False)[9] * board
    s = block_krylov(matrix.astype(np.float32), 10, exact_vectors=False)[1]
    np.testing.assert_allclose(s, np.linalg.svd(matrix, compute_uv=False)[:10], rtol=1e-3)
