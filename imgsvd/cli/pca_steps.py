"""`imgsvd pca --steps`: the method as a worked example, by the covariance matrix and then by the SVD."""

import numpy as np

from imgsvd.cli.matrix_output import (
    coefficients,
    counted,
    measurements,
    print_columns,
    print_sheet,
    section,
    zero_rounding_error,
)
from imgsvd.cli.pca_report import print_groups, print_introduction, print_kept
from imgsvd.errors import Error
from imgsvd.linalg.pca import by_covariance
from imgsvd.pca_report.results import Sheet, component_names, percent
from imgsvd.pca_report.table import TableAnalysis
from imgsvd.svd_report import WholeSvd, whole_svd
from imgsvd.tables.table import Table

_MOST_VARIABLES, _MOST_ROWS, _FIRST_ROWS = 16, 30, 10


def check_is_small(table: Table) -> None:
    if len(table.columns) > _MOST_VARIABLES:
        raise Error(
            f"--steps prints every matrix, so it takes at most {_MOST_VARIABLES} variables, "
            f"not {len(table.columns):,}; choose some with --columns"
        )


def print_steps(analysis: TableAnalysis) -> None:
    print_introduction(analysis)
    _centring(analysis)
    eigenvalues, projected = _by_covariance(analysis)
    _by_svd(analysis, eigenvalues, projected)
    section(
        "7. Rank, column space and kernel. The rank r counts the singular values above 0. The first r columns of U "
        "are a basis of the column space, and the directions orthogonal to the first r columns of V are the kernel."
    )
    _print_subspaces(analysis, "The table A", whole_svd(analysis.table.values))
    _print_subspaces(analysis, "The centred table X", whole_svd(analysis.centred, analysis.fit.rank))
    print_groups(analysis)


def _centring(analysis: TableAnalysis) -> None:
    fit, columns = analysis.fit, analysis.table.columns
    if fit.standardized:
        section("1. Standardise. From each column of the table A subtract its mean, and divide by its deviation:")
        print_sheet(Sheet("", ["mean", "deviation"], columns, np.vstack([fit.mean, fit.scale])))
    else:
        section("1. Centre. From each column of the table A subtract its mean:")
        print_sheet(Sheet("", ["mean"], columns, fit.mean[None]))
    section("That leaves X, with one observation a row:")
    _print_rows(analysis, columns, analysis.centred)


def _by_covariance(analysis: TableAnalysis) -> tuple[np.ndarray, np.ndarray]:
    fit, columns = analysis.fit, analysis.table.columns
    covariance, eigenvalues, eigenvectors = by_covariance(analysis.centred, fit)
    names = component_names(len(columns))
    section(f"2. The {analysis.matrix_name} matrix C = XᵀX / {fit.divisor}:")
    print_sheet(Sheet("", columns, columns, analysis.tidy_covariance))

    section("3. Its eigenpairs, C v = λ v. Each eigenvalue λ is the variance along its eigenvector:")
    shares = eigenvalues / eigenvalues.sum()
    percentages = [[percent(share, 2) for share in column] for column in (shares, np.cumsum(shares))]
    print_columns("", names, ["λ", "share", "cumulative"], measurements(eigenvalues[:, None]) + percentages)
    section("The unit eigenvectors are the rows of P:")
    print_sheet(Sheet("", names, columns, eigenvectors), coefficients)

    section("4. P diagonalises C, so the components are uncorrelated. PCPᵀ has the eigenvalues on its diagonal:")
    print_sheet(Sheet("", names, names, zero_rounding_error(eigenvectors @ covariance @ eigenvectors.T)))

    section("5. Project. The scores Y = XPᵀ are the rows' coordinates along the eigenvectors:")
    projected = analysis.centred @ eigenvectors.T
    _print_rows(analysis, names[: fit.rank], projected[:, : fit.rank])
    print_kept(fit, analysis.settings)
    return eigenvalues, projected


def _by_svd(analysis: TableAnalysis, eigenvalues: np.ndarray, projected: np.ndarray) -> None:
    fit, rank = analysis.fit, analysis.fit.rank
    names = component_names(rank)
    singular_values = np.sqrt(fit.eigenvalues[:rank] * fit.divisor)
    section(
        f"6. The same from the SVD, X = UΣVᵀ, without forming C. Since C = V (Σ² / {fit.divisor}) Vᵀ, "
        f"the eigenvalues are σ² / {fit.divisor}:"
    )
    print_sheet(
        Sheet("", names, ["σ", f"σ² / {fit.divisor}"], np.column_stack([singular_values, fit.eigenvalues[:rank]]))
    )
    section("Vᵀ is P:")
    print_sheet(Sheet("", names, analysis.table.columns, fit.components[:rank]), coefficients)
    section("And UΣ is Y:")
    _print_rows(analysis, names, fit.scores[:, :rank])
    in_eigenvalues = np.abs(eigenvalues[:rank] - fit.eigenvalues[:rank]).max()
    in_scores = np.abs(projected[:, :rank] - fit.scores[:, :rank]).max()
    section(
        f"The two ways differ by {in_eigenvalues:.1e} at most in the eigenvalues, and by {in_scores:.1e} in the scores."
    )


def _print_subspaces(analysis: TableAnalysis, which: str, found: WholeSvd) -> None:
    section(f"{which} has rank {found.rank}. An orthonormal basis of its column space:")
    names = [f"u{number}" for number in range(1, found.rank + 1)]
    print_sheet(analysis.by_row(names, found.column_space), coefficients, _rows_shown(analysis))
    if not (nullity := found.kernel.shape[1]):
        section("Its columns are independent, so its kernel is {0} and has an empty basis.")
        return
    section(f"Its kernel has {counted(nullity, 'dimension')}. These weights combine its columns to 0:")
    names = [f"k{number}" for number in range(1, nullity + 1)]
    print_sheet(Sheet("", analysis.table.columns, names, found.kernel), coefficients)


def _print_rows(analysis: TableAnalysis, columns: list[str], values: np.ndarray) -> None:
    print_sheet(analysis.by_row(columns, zero_rounding_error(values)), rows=_rows_shown(analysis))


def _rows_shown(analysis: TableAnalysis) -> int | None:
    return _FIRST_ROWS if len(analysis.table.values) > _MOST_ROWS else None
