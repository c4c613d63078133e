"""What `imgsvd pca` prints: the report, or with --steps the worked example."""

import io
import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from imgsvd.cli import terminal
from imgsvd.cli.matrix_output import line_room, measurements, prose, section, zero_rounding_error
from imgsvd.cli.terminal import counted
from imgsvd.errors import Error
from imgsvd.linalg.pca import Fit, by_covariance
from imgsvd.pca_report.results import SIGN_RULE, Sheet, clipped, component_names, eigenvalue_sheet, percent
from imgsvd.pca_report.table import TableAnalysis
from imgsvd.svd_report import WholeSvd, whole_svd
from imgsvd.tables.columns import listed
from imgsvd.tables.table import Table

if TYPE_CHECKING:
    from imgsvd.pca_report.bands import BandAnalysis
    from imgsvd.pca_report.images import ImageAnalysis

Formatter = Callable[[np.ndarray], list[list[str]]]  # a matrix's cells, one list a column

# The report shows the start of a large result; -o writes all of it.
_MOST_VARIABLES, _MOST_OUTLIERS = 30, 50
_MOST_ROWS, _FIRST_ROWS = 20, 5
_MOST_COLUMNS, _FIRST_COLUMNS = 8, 5
_MOST_STEP_VARIABLES, _MOST_STEP_ROWS, _FIRST_STEP_ROWS = 16, 30, 10
_LONGEST_NAME = 28


def print_table_report(analysis: TableAnalysis) -> None:
    _print_introduction(analysis)
    _print_components(analysis)
    _print_rows(analysis)
    _print_groups(analysis)


def print_band_report(analysis: "BandAnalysis") -> None:
    (count, bands), (height, width) = analysis.table.table.values.shape, analysis.used.shape
    prose(f"{analysis.images.name}: {counted(bands, 'band')} of {width}x{height}, as variables of {count:,} pixels")
    _print_method(analysis.table.fit)
    _print_components(analysis.table)
    section("The scores are images, one for each component. -o writes them.")


def _print_components(analysis: TableAnalysis) -> None:
    fit, variables = analysis.fit, analysis.variables()
    section("Variables")
    print_sheet(variables, rows=_MOST_VARIABLES, columns=2)
    if len(variables.rows) > _MOST_VARIABLES // 2:
        section(f"The {analysis.matrix_name} matrix is too large to show here.")
    elif matrix := analysis.matrix():
        section(f"{analysis.matrix_name.capitalize()} matrix")
        print_sheet(
            matrix._replace(values=analysis.tidy_covariance), coefficients if fit.standardized else measurements
        )
    _print_eigenvalues(fit)

    shown = _components_shown(fit)
    which = f", the first {shown} of {len(fit.components):,}" if shown < len(fit.components) else ""
    section(f"Eigenvectors (unit length{which}): each variable's weight in each component")
    print_sheet(analysis.eigenvectors(), coefficients, _MOST_VARIABLES, shown)
    section("Correlations of the variables with the components (not the eigenvectors)")
    print_sheet(analysis.correlations(), coefficients, _MOST_VARIABLES, shown)


def _components_shown(fit: Fit) -> int:
    return fit.rank if fit.rank <= _MOST_COLUMNS else _FIRST_COLUMNS


def _print_rows(analysis: TableAnalysis) -> None:
    fit, variables, count = analysis.fit, analysis.variables(), len(analysis.fit.scores)
    rows = count if count <= _MOST_ROWS else _FIRST_ROWS
    section("Scores: each row's coordinates along the components")
    print_sheet(analysis.scores(), rows=rows, columns=_components_shown(fit))
    first = f"; the first {rows} rows" if rows < count else ""
    if len(variables.rows) > _MOST_COLUMNS:
        first += f"; the first {_MOST_COLUMNS} variables"
    section(f"Reconstruction from {counted(fit.kept, 'component')}, in the original units{first}")
    rebuilt, errors = analysis.reconstruction(rows), variables.values[:, 2]
    with_error = rebuilt._replace(rows=[*rebuilt.rows, "RMS error"], values=np.vstack([rebuilt.values, errors]))
    print_sheet(with_error, columns=_MOST_COLUMNS)
    section(f"The root-mean-square error over the whole table is {np.sqrt(np.mean(errors**2)):.4g}.")


def print_image_report(analysis: "ImageAnalysis") -> None:
    images = analysis.images
    count, height, width, *colour = images.pixels.shape
    depth = f"{8 * images.stored_type.itemsize}-bit" if images.stored_type.kind == "u" else images.stored_type.name
    kind = f"{depth} {'colour' if colour else 'gray'} {'frames' if images.is_stack else 'images'}"
    prose(f"{images.name}: {count:,} {kind} of {width}x{height}, each a row of {analysis.fit.mean.size:,} values")
    _print_method(analysis.fit)
    _print_eigenvalues(analysis.fit)
    section(f"Images rebuilt from the mean and {counted(analysis.fit.kept, 'eigenimage')}")
    chosen = analysis.chosen[:_MOST_ROWS]
    qualities = [terminal.decibels(analysis.psnr(one)) for one in chosen]
    print_columns("image", [one.name for one in chosen], ["PSNR"], [qualities])
    print_rest(len(analysis.chosen) - len(chosen))
    if held_out := [one.name for one in analysis.chosen if one.row is None]:
        section(f"Not in the set, so the components were found without them: {listed(held_out, _FIRST_ROWS)}")
    if analysis.is_by_choice:
        own, of_set = analysis.errors.values[min(analysis.fit.kept, analysis.fit.rank)]
        section(f"The mean squared error before rounding is {own:.5g} for these images, and {of_set:.5g} for the set.")


def _print_introduction(analysis: TableAnalysis) -> None:
    table = analysis.table
    prose(f"{analysis.name}: {len(table.values):,} rows of {counted(len(table.columns), 'variable')}")
    if table.label_column:
        terminal.say(f"Labels:  {table.label_column!r} gives the row labels, and is not analysed")
    _print_method(analysis.fit)


def _print_groups(analysis: TableAnalysis) -> None:
    """The groups and the outliers, where they were asked for."""
    if analysis.groups:
        means, columns = analysis.group_means(), min(max(analysis.fit.kept, 2), _MOST_COLUMNS)
        sizes = [f"{len(rows):,}" for rows in analysis.groups.values()][:_MOST_VARIABLES]
        first = f" (the first {len(sizes)} of {len(means.rows):,})" if len(sizes) < len(means.rows) else ""
        section(f"Groups{first}, and their mean scores")
        cells = measurements(means.values[: len(sizes), :columns])
        print_columns(means.corner, means.rows[: len(sizes)], ["rows", *means.columns[:columns]], [sizes, *cells])
    if analysis.width is None:
        return
    records, whose = analysis.outlier_records(), "their group's" if analysis.groups else "the table's"
    key = " (the axis). Row 1 is the first observation." if records else ""
    section(
        f"Outliers: {counted(len(records), 'row')} more than {analysis.width:g} standard deviations from {whose} mean "
        f"along one of its eigenvectors{key}"
    )
    if records:
        names = [name for name, value in records[0].items() if value is not None]
        lines = [record | {"distance": f"{record['distance']:.2f}"} for record in records[:_MOST_OUTLIERS]]
        terminal.say()
        terminal.print_table(names, ([clipped(line[name]) for name in names] for line in lines), left=len(names) - 2)
        print_rest(len(records) - len(lines))


def _print_kept(fit: Fit) -> None:
    rule = "" if fit.threshold is None else f", the fewest that reach {100 * fit.threshold:g}%"
    share = percent(fit.cumulative[fit.kept - 1], 2)
    section(f"Keeping {fit.kept:,} of {counted(len(fit.components), 'component')}{rule}: {share} of the variance.")


def print_json(document: dict[str, Any]) -> None:
    """As `terminal.print_json`, but the components go out row by row: a folder's are millions of numbers."""
    rest = io.StringIO()
    terminal.print_json({name: value for name, value in document.items() if name != "components"}, rest)
    print(rest.getvalue().removesuffix("\n}\n") + ',\n  "components": [', end="")
    for index, row in enumerate(document["components"]):
        print(",\n   " if index else "\n   ", json.dumps(row.tolist(), allow_nan=False), end="")
    print("\n  ]\n}")


def _print_method(fit: Fit) -> None:
    terminal.say(f"Scaling: centred, {'then divided by the standard deviation' if fit.standardized else 'not scaled'}")
    terminal.say(f"Divisor: {'n - 1' if fit.ddof else 'n'} = {fit.divisor:,}")
    terminal.say(f"Signs:   {SIGN_RULE}")


def _print_eigenvalues(fit: Fit) -> None:
    sheet = eigenvalue_sheet(fit)
    total = len(sheet.values)
    shown = range(total) if total <= _MOST_ROWS else sorted({*range(10), fit.kept - 1})
    lines: list[list[object]] = []
    for index in shown:
        eigenvalue, deviation, share, cumulative = sheet.values[index]
        sizes = (_size(value if index < fit.rank else 0) for value in (eigenvalue, deviation))
        if index > len(lines):
            lines.append(["...", "", "", "", "", ""])
        lines.append(
            [sheet.rows[index], *sizes, percent(share, 2), percent(cumulative, 2), "yes" if index < fit.kept else ""]
        )
    section("Eigenvalues: the variance along each component")
    terminal.say()
    terminal.print_table([sheet.corner, *sheet.columns, "kept"], lines)
    print_rest(total - shown[-1] - 1)
    _print_kept(fit)


def _size(value: float) -> str:
    return f"{value:.4f}" if value == 0 or 0.001 <= value < 1e11 else f"{value:.4e}"


def check_is_small(table: Table) -> None:
    if len(table.columns) > _MOST_STEP_VARIABLES:
        raise Error(
            f"--steps prints every matrix, so it takes at most {_MOST_STEP_VARIABLES} variables, "
            f"not {len(table.columns):,}; choose some with --columns"
        )


def print_steps(analysis: TableAnalysis) -> None:
    """The method as a worked example, by the covariance matrix and then by the SVD."""
    _print_introduction(analysis)
    _centring(analysis)
    eigenvalues, projected = _by_covariance(analysis)
    _by_svd(analysis, eigenvalues, projected)
    section(
        "7. Rank, column space and kernel. The rank r counts the singular values above 0. The first r columns of U "
        "are a basis of the column space, and the directions orthogonal to the first r columns of V are the kernel."
    )
    _print_subspaces(analysis, "The table A", whole_svd(analysis.table.values))
    _print_subspaces(analysis, "The centred table X", whole_svd(analysis.centred, analysis.fit.rank))
    _print_groups(analysis)


def _centring(analysis: TableAnalysis) -> None:
    fit, columns = analysis.fit, analysis.table.columns
    if fit.standardized:
        section("1. Standardise. From each column of the table A subtract its mean, and divide by its deviation:")
        print_sheet(Sheet("", ["mean", "deviation"], columns, np.vstack([fit.mean, fit.scale])))
    else:
        section("1. Centre. From each column of the table A subtract its mean:")
        print_sheet(Sheet("", ["mean"], columns, fit.mean[None]))
    section("That leaves X, with one observation a row:")
    _print_step_rows(analysis, columns, analysis.centred)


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
    _print_step_rows(analysis, names[: fit.rank], projected[:, : fit.rank])
    _print_kept(fit)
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
    _print_step_rows(analysis, names, fit.scores[:, :rank])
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


def _print_step_rows(analysis: TableAnalysis, columns: list[str], values: np.ndarray) -> None:
    print_sheet(analysis.by_row(columns, zero_rounding_error(values)), rows=_rows_shown(analysis))


def _rows_shown(analysis: TableAnalysis) -> int | None:
    return _FIRST_STEP_ROWS if len(analysis.table.values) > _MOST_STEP_ROWS else None


def coefficients(values: np.ndarray) -> list[list[str]]:
    """Numbers from −1 to 1."""
    return [["n/a" if np.isnan(value) else f"{value:z.4f}" for value in column] for column in values.T]


def print_sheet(
    sheet: Sheet, formatter: Formatter = measurements, rows: int | None = None, columns: int | None = None
) -> None:
    """Print a matrix, or its first rows and columns. One that is too wide continues below, as in R."""
    shown = sheet.values[:rows, :columns]
    print_columns(sheet.corner, sheet.rows[:rows], sheet.columns[:columns], formatter(shown))
    print_rest(len(sheet.values) - len(shown))


def print_rest(count: int) -> None:
    if count:
        terminal.say(f"... and {counted(count, 'more row')}")


def print_columns(corner: str, rows: Sequence[object], names: Sequence[str], columns: list[list[str]]) -> None:
    labels = [clipped(label, _LONGEST_NAME) for label in (corner, *rows)]
    room = line_room() - max(map(terminal.width, labels))
    blocks: list[list[list[str]]] = []
    used = room
    for name, cells in zip(names, columns, strict=True):
        column = [clipped(name, _LONGEST_NAME), *cells]
        needed = 2 + max(map(terminal.width, column))
        if used + needed > room:
            blocks.append([labels])
            used = 0
        blocks[-1].append(column)
        used += needed
    for block in blocks:
        header, *lines = zip(*block, strict=True)
        terminal.say()
        terminal.print_table(header, lines)
