"""The report that `imgsvd pca` prints."""

import io
import json
from typing import TYPE_CHECKING, Any

import numpy as np

from imgsvd.cli import terminal
from imgsvd.cli.matrix_output import (
    coefficients,
    counted,
    measurements,
    print_columns,
    print_rest,
    print_sheet,
    prose,
    section,
)
from imgsvd.linalg.pca import Fit
from imgsvd.pca_report.results import SIGN_RULE, Settings, clipped, eigenvalue_sheet, percent
from imgsvd.pca_report.table import TableAnalysis
from imgsvd.tables.columns import listed

if TYPE_CHECKING:
    from imgsvd.pca_report.bands import BandAnalysis
    from imgsvd.pca_report.images import ImageAnalysis

# The report shows the start of a large result; -o writes all of it.
_MOST_VARIABLES, _MOST_OUTLIERS = 30, 50
_MOST_ROWS, _FIRST_ROWS = 20, 5
_MOST_COLUMNS, _FIRST_COLUMNS = 8, 5


def print_table_report(analysis: TableAnalysis) -> None:
    print_introduction(analysis)
    _print_components(analysis)
    _print_rows(analysis)
    print_groups(analysis)


def print_band_report(analysis: "BandAnalysis") -> None:
    (count, bands), (height, width) = analysis.table.table.values.shape, analysis.used.shape
    prose(f"{analysis.images.name}: {counted(bands, 'band')} of {width}x{height}, as variables of {count:,} pixels")
    _print_method(analysis.table.fit)
    _print_components(analysis.table)
    section("The scores are images, one for each component. -o writes them.")


def _print_components(analysis: TableAnalysis) -> None:
    fit, variables = analysis.fit, analysis.variables()
    section("Variables")
    print_sheet(variables._replace(columns=variables.columns[:2], values=variables.values[:, :2]), rows=_MOST_VARIABLES)
    if len(variables.rows) > _MOST_VARIABLES // 2:
        section(f"The {analysis.matrix_name} matrix is too large to show here.")
    elif matrix := analysis.matrix():
        section(f"{analysis.matrix_name.capitalize()} matrix")
        print_sheet(
            matrix._replace(values=analysis.tidy_covariance), coefficients if fit.standardized else measurements
        )
    _print_eigenvalues(fit, analysis.settings)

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
    _print_eigenvalues(analysis.fit, analysis.settings)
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


def print_introduction(analysis: TableAnalysis) -> None:
    table = analysis.table
    prose(f"{analysis.name}: {len(table.values):,} rows of {counted(len(table.columns), 'variable')}")
    if table.label_column:
        terminal.say(f"Labels:  {table.label_column!r} gives the row labels, and is not analysed")
    _print_method(analysis.fit)


def print_groups(analysis: TableAnalysis) -> None:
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


def print_kept(fit: Fit, settings: Settings) -> None:
    rule = "" if settings.threshold is None else f", the fewest that reach {100 * settings.threshold:g}%"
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


def _print_eigenvalues(fit: Fit, settings: Settings) -> None:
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
    print_kept(fit, settings)


def _size(value: float) -> str:
    return f"{value:.4f}" if value == 0 or 0.001 <= value < 1e11 else f"{value:.4e}"
