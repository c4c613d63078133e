"""Principal component analysis, as the SVD of a centred table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from imgsvd.errors import Error, UsageError
from imgsvd.linalg.svd import rank_that_fits, sign_rule, truncated_svd

_EPSILON = float(np.finfo(np.float64).eps)
_BLOCK_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Fit:
    """The r = min(n, p) principal components of n rows of p variables, strongest first."""

    eigenvalues: np.ndarray  # r: the variance along each component
    components: np.ndarray  # r×p: one unit eigenvector a row, its largest entry positive
    scores: np.ndarray = field(repr=False)  # n×r: each row's coordinates along the components
    mean: np.ndarray  # p
    scale: np.ndarray  # p: each variable's standard deviation if standardised, else 1
    kept: int  # how many components `keep` chose
    rank: int  # of the centred table: the components after these hold rounding error only
    standardized: bool
    ddof: int
    threshold: float | None = field(repr=False)  # the share that `keep` asked for, unless it was a count

    @property
    def divisor(self) -> int:
        """What sums of squares are divided by: n − ddof."""
        return len(self.scores) - self.ddof

    @property
    def explained(self) -> np.ndarray:
        """Each component's share of the total variance, from 0 to 1."""
        return self.eigenvalues / self.eigenvalues.sum()

    @property
    def cumulative(self) -> np.ndarray:
        """The share of the first one, two, three… components together."""
        running = np.cumsum(self.eigenvalues)
        return running / running[-1]

    @property
    def loadings(self) -> np.ndarray:
        """r×p: each eigenvector times √λ, the standard deviation along it."""
        return self.components * np.sqrt(self.eigenvalues)[:, None]

    @property
    def covariance(self) -> np.ndarray:
        """The p×p covariance matrix, which is the correlation matrix if standardised. Formed only when asked for."""
        loadings = self.loadings
        return loadings.T @ loadings

    @property
    def correlations(self) -> np.ndarray:
        """r×p: the correlation of each component with each variable; NaN for a constant variable."""
        loadings = self.loadings
        deviations = np.linalg.norm(loadings, axis=0)
        varies = deviations > _EPSILON * deviations.max()
        return np.divide(loadings, deviations, out=np.full_like(loadings, np.nan), where=varies)

    def transform(self, rows: ArrayLike) -> np.ndarray:
        """The coordinates of any rows along the components.

        Args:
            rows: m×p, or one row of p, in the original units.

        Returns:
            The scores: m×r, or r.

        Example:
            >>> pca([[0, 0], [3, 4], [6, 8]]).transform([9, 12])[:1].round(6).tolist()
            [10.0]
        """
        values = _finite_numbers(rows)
        if values.shape[-1] != len(self.mean):
            raise Error(f"each row must have {len(self.mean)} values, as the table had, not {values.shape[-1]}")
        return (values - self.mean) / self.scale @ self.components.T

    def inverse_transform(self, scores: ArrayLike) -> np.ndarray:
        """Rows rebuilt from their scores on the first k components.

        Args:
            scores: m×k, or one row of k.

        Returns:
            m×p values, or p, in the original units.

        Example:
            >>> pca([[0, 0], [3, 4], [6, 8]]).inverse_transform([10]).round(6).tolist()
            [9.0, 12.0]
        """
        values = _finite_numbers(scores)
        count = values.shape[-1]
        if count > len(self.components):
            raise Error(f"each row can have at most {len(self.components)} scores, not {count}")
        return values @ self.components[:count] * self.scale + self.mean

    def reconstruction_error(self) -> np.ndarray:
        """How far the table is from what the kept components give back.

        Returns:
            p values: each variable's root-mean-square error, in its own units.

        Example:
            >>> pca([[-3, 1], [-3, -1], [3, 1], [3, -1]], keep=1).reconstruction_error().round(6).tolist()
            [0.0, 1.0]
        """
        dropped = np.linalg.norm(self.loadings[self.kept : self.rank], axis=0)
        return self.scale * dropped * np.sqrt(self.divisor / len(self.scores))


def pca(
    table: ArrayLike,
    *,
    standardize: bool = False,
    keep: int | float = 0.85,
    ddof: int = 1,
    names: Sequence[str] | None = None,
) -> Fit:
    """The principal components of an n×p table with one observation a row. `imgsvd.pca` describes the arguments."""
    _check_settings(keep, ddof)
    values = _finite_numbers(table)
    if values.ndim != 2 or len(values) < 2 or not values.size:
        raise Error(f"PCA needs a table with at least two rows and one column, but the shape is {values.shape}")
    if names and len(names) != values.shape[1]:
        raise UsageError(f"names takes one name for each of the {values.shape[1]} columns, not {len(names)}")
    divisor = len(values) - ddof

    low, high = values.min(axis=0), values.max(axis=0)
    size = np.maximum(-low, high)
    # Compare the values themselves: rounding leaves a constant column's deviation just above 0.
    constant = high <= low + 2 * _EPSILON * size
    if standardize and constant.any():
        column = int(constant.argmax())
        name = repr(names[column]) if names else f"{column} (counting from 0)"
        raise Error(f"column {name} is constant, so it cannot be standardised; leave it out, or do not standardise")
    if constant.all():
        raise Error("all the rows are the same, so there is no variance to analyse")
    if size.max() > 1e140 or (size[~constant].min() if standardize else size[~constant].max()) < 1e-140:
        raise Error("the numbers are too large or too small to square; express them in other units")

    mean, centred = _centre(values, constant)
    scale = np.ones_like(mean)
    if standardize:
        scale = np.sqrt(np.einsum("ij,ij->j", centred, centred) / divisor)
        centred /= scale

    scores, singular_values, components = _decompose(centred)
    eigenvalues = singular_values**2 / divisor
    rank = _numerical_rank(singular_values, components, np.where(constant, 0, size / scale), len(values))
    threshold = None if isinstance(keep, Integral) else float(keep)
    kept = _reaching(eigenvalues, threshold) if threshold else rank_that_fits(int(keep), values.shape)
    return Fit(eigenvalues, components, scores, mean, scale, kept, rank, standardize, ddof, threshold)


def by_covariance(centred: np.ndarray, fit: Fit) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The textbook's way to the same result, for teaching: the covariance matrix, its eigenvalues, its eigenvectors.

    Forming the matrix squares the table's condition number, which is why `pca` does not go this way.
    """
    covariance = centred.T @ centred / fit.divisor
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    eigenvalues, rows = eigenvalues[::-1].clip(0), eigenvectors.T[::-1].copy()
    eigenvalues[fit.rank :] = 0
    rows *= sign_rule(rows)[:, None]
    # Any basis will do where eigenvalues are equal, so take the one that the SVD took.
    tied = (np.abs(eigenvalues[:, None] - eigenvalues) < 1e-9 * eigenvalues[0]).sum(axis=1) > 1
    tied[fit.rank :] = False
    rows[tied] = fit.components[np.flatnonzero(tied)]
    return covariance, eigenvalues, rows


def mean_squared_errors(fit: Fit, rows: np.ndarray) -> np.ndarray:
    """The mean squared error of any m×p rows, in their own units, when rebuilt from 0, 1, … `fit.rank` components."""
    scores, steps = fit.transform(rows)[:, : fit.rank], fit.components[: fit.rank] * fit.scale
    rest = rows - fit.mean - scores @ steps
    # With k components, a row's error is its rest plus the terms score × step from k on. Standardising makes these
    # terms no longer orthogonal, so the square of their sum needs the product of every pair.
    pairs = (scores.T @ scores) * (steps @ steps.T)
    terms = pairs.diagonal() + 2 * np.triu(pairs, 1).sum(axis=1) + 2 * (scores * (rest @ steps.T)).sum(axis=0)
    return np.cumsum([np.vdot(rest, rest), *terms[::-1]])[::-1].clip(0) / rows.size


def _numerical_rank(singular_values: np.ndarray, vt: np.ndarray, sizes: np.ndarray, rows: int) -> int:
    """How many singular values stand above rounding error: the solver's, and that of entries as large as `sizes`."""
    solver = max(rows, len(sizes)) * singular_values[0]
    data = np.sqrt(rows * np.einsum("kj,kj,j->k", vt, vt, sizes**2))
    above = np.flatnonzero(singular_values > _EPSILON * (solver + data))
    return int(above.max(initial=-1)) + 1


def _centre(values: np.ndarray, constant: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = values.mean(axis=0)
    centred = values - mean
    # For values far from 0, the mean has the rounding error of a long sum. A second pass removes it.
    remainder = centred.mean(axis=0)
    centred -= remainder
    centred[:, constant] = 0
    return mean + remainder, centred


def _decompose(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """UΣ, the singular values and Vᵀ."""
    rows, columns = centred.shape
    block = max(_BLOCK_ROWS, 8 * columns)
    if rows <= block:
        u, s, vt = truncated_svd(centred, min(rows, columns))
        return u * s, s, vt
    # The R of a QR decomposition has the same Σ and V. Taken in blocks that fit the cache, it is several times as
    # fast as the SVD of a long table, and as accurate.
    triangles = [np.linalg.qr(centred[top : top + block], mode="r") for top in range(0, rows, block)]
    _, s, vt = truncated_svd(np.vstack(triangles), columns)
    return centred @ vt.T, s, vt


def _reaching(eigenvalues: np.ndarray, share: float) -> int:
    """The fewest components that hold this share. One that is met exactly must not be missed by rounding."""
    running = np.cumsum(eigenvalues)
    return int(np.searchsorted(running, share * running[-1] * (1 - 64 * _EPSILON))) + 1


def _check_settings(keep: object, ddof: object) -> None:
    is_count = isinstance(keep, Integral) and not isinstance(keep, bool) and int(keep) >= 1
    is_share = isinstance(keep, Real) and not isinstance(keep, Integral) and 0 < float(keep) <= 1
    if not (is_count or is_share):
        raise UsageError(f"keep is a count from 1 up, or a share above 0.0 and up to 1.0, not {keep!r}")
    if ddof not in (0, 1):
        raise UsageError(f"ddof is 0 (divide by n) or 1 (divide by n − 1), not {ddof!r}")


def _finite_numbers(table: ArrayLike) -> np.ndarray:
    try:
        if np.iscomplexobj(table):
            raise ValueError("it is complex")
        values = np.atleast_1d(np.asarray(table, dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise Error(f"the table must be an array of real numbers ({error})") from None
    usable = np.isfinite(values)
    if isinstance(table, np.ma.MaskedArray):
        usable &= ~np.ma.getmaskarray(table)
    if not usable.all():
        row, column = divmod(int(usable.argmin()), values.shape[-1])
        value = values.flat[usable.argmin()]
        raise Error(
            f"the table holds {'a masked entry' if np.isfinite(value) else value} at row {row}, column {column} "
            "(counting from 0); replace it, or remove the row"
        )
    return values
