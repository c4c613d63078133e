"""PCA of a table, with its groups and outliers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from imgsvd.files.spreadsheet import csv_bytes
from imgsvd.linalg.pca import Fit
from imgsvd.pca_report.results import Settings, Sheet, component_names, eigenvalue_sheet, group_fit, group_rows, summary
from imgsvd.tables.table import Table

MOST_VARIABLES_IN_MATRIX = 1000  # the p×p matrix of a wider table is never formed


class Outlier(NamedTuple):
    row: int  # counting from 0
    axis: int  # the eigenvector of its group, counting from 0, along which it lies furthest out
    distance: float  # along that eigenvector, in units of √λ


@dataclass(frozen=True, eq=False)
class TableAnalysis:
    name: str
    table: Table
    fit: Fit
    groups: dict[str, np.ndarray]  # each group's rows; empty if the rows are not grouped
    width: float | None  # of the outliers' box
    outliers: list[Outlier]
    advice: list[str]

    @property
    def matrix_name(self) -> str:
        return "correlation" if self.fit.standardized else "covariance"

    @property
    def centred(self) -> np.ndarray:
        """The table less its column means, and divided by its deviations if it is standardised."""
        return (self.table.values - self.fit.mean) / self.fit.scale

    @property
    def tidy_covariance(self) -> np.ndarray:
        """The covariance matrix with 0 where two variables are uncorrelated but for rounding."""
        matrix = self.fit.covariance
        deviations = np.sqrt(matrix.diagonal())
        return np.where(np.abs(matrix) < 1e-13 * np.outer(deviations, deviations), 0, matrix)

    def matrix(self) -> Sheet | None:
        """The covariance or correlation matrix, unless it is too large to be of use."""
        columns = self.table.columns
        return Sheet("variable", columns, columns, self.fit.covariance) if self._has_matrix else None

    def variables(self) -> Sheet:
        deviations = self.table.values.std(axis=0, ddof=self.fit.ddof)
        values = np.column_stack([self.fit.mean, deviations, self.fit.reconstruction_error()])
        return Sheet("variable", self.table.columns, ["mean", "deviation", "rms_error"], values)

    def eigenvectors(self) -> Sheet:
        return Sheet("variable", self.table.columns, self._components, self.fit.components.T)

    def correlations(self) -> Sheet:
        return Sheet("variable", self.table.columns, self._components, self.fit.correlations.T)

    def scores(self) -> Sheet:
        return self.by_row(self._components, self.fit.scores)

    def reconstruction(self, rows: int | None = None) -> Sheet:
        """The table, or its first rows, as the kept components give it back."""
        return self.by_row(self.table.columns, self.fit.inverse_transform(self.fit.scores[:rows, : self.fit.kept]))

    def group_means(self) -> Sheet:
        means = np.array([self.fit.scores[rows].mean(axis=0) for rows in self.groups.values()])
        return Sheet(self.table.group_column or "", list(self.groups), self._components, means)

    def by_row(self, columns: Sequence[str], values: np.ndarray) -> Sheet:
        """A matrix with one row for each of the table's first rows."""
        labels = self.table.labels[: len(values)] if self.table.labels else range(1, len(values) + 1)
        return Sheet(self.table.label_column or "row", labels, columns, values)

    def outlier_records(self) -> list[dict[str, object]]:
        """Rows and axes count from 1, as in R."""
        labels, groups = self.table.labels, self.table.groups
        return [
            {
                "row": row + 1,
                "label": labels[row] if labels else None,
                "group": groups[row] if groups else None,
                "axis": axis + 1,
                "distance": distance,
            }
            for row, axis, distance in self.outliers
        ]

    def summary(self) -> dict[str, object]:
        return summary(self.fit, self.table.columns) | {
            "covariance": self.fit.covariance if self._has_matrix else None,
            "correlations": self.fit.correlations,
            "reconstruction_error": self.fit.reconstruction_error(),
            "label_column": self.table.label_column,
            "groups": {name: len(rows) for name, rows in self.groups.items()},
            "outliers": None if self.width is None else self.outlier_records(),
        }

    def files(self) -> dict[str, Callable[[], bytes]]:
        """The name of each file that shows the results, and how to make it."""
        from imgsvd.figures.style import figure_bytes
        from imgsvd.pca_report.scatter import Points, biplot, cloud

        table, fit, name = self.table, self.fit, self.name
        grouping = {table.group_column: table.groups} if table.group_column and table.groups else {}
        files = self.variable_files() | {
            "scores.csv": lambda: self.scores().csv(grouping),
            "reconstruction.csv": lambda: self.reconstruction().csv(grouping),
        }
        if self.groups:
            files["groups.csv"] = lambda: self.group_means().csv()
        if self.width is not None:
            header = ["row", "label", "group", "axis", "distance"]
            files["outliers.csv"] = lambda: csv_bytes(header, (record.values() for record in self.outlier_records()))
        distinct = table.labels if table.labels and len(set(table.labels)) == len(table.labels) else None
        points = Points(distinct, self.groups, [outlier.row for outlier in self.outliers], self.width)
        if len(table.columns) > 1:
            files["biplot.png"] = lambda: figure_bytes(biplot(fit, name, table.columns, points))
        if len(table.columns) == 2:
            files["cloud.png"] = lambda: figure_bytes(cloud(fit, name, table.columns, points))
        return files

    def variable_files(self) -> dict[str, Callable[[], bytes]]:
        """The files on the variables and the components, which say nothing of single rows."""
        from imgsvd.figures.style import figure_bytes
        from imgsvd.pca_report.component_figures import correlation_map, scree

        fit, name, matrix = self.fit, self.name, self.matrix()
        return {
            "variables.csv": lambda: self.variables().csv(),
            "eigenvalues.csv": lambda: eigenvalue_sheet(fit).csv(),
            "eigenvectors.csv": lambda: self.eigenvectors().csv(),
            "component_correlations.csv": lambda: self.correlations().csv(),
            **({f"{self.matrix_name}.csv": matrix.csv} if matrix else {}),
            "scree.png": lambda: figure_bytes(scree(fit, name)),
            "component_correlations.png": lambda: figure_bytes(correlation_map(fit, name, self.table.columns)),
        }

    @property
    def _components(self) -> list[str]:
        return component_names(len(self.fit.components))

    @property
    def _has_matrix(self) -> bool:
        return len(self.table.columns) <= MOST_VARIABLES_IN_MATRIX


def analyse_table(table: Table, name: str, settings: Settings, width: float | None = None) -> TableAnalysis:
    """PCA of a table. With a `width`, also the rows that lie more than width·√λ from their group's mean."""
    fit, advice = settings.fit(table.values, table.columns)
    groups = group_rows(table.groups or [])
    outliers = []
    if width is not None:
        members = list(groups.values()) or [np.arange(len(table.values))]
        outliers = find_outliers(table.values / fit.scale, members, width, fit.ddof)
        smallest = min(map(len, members))
        if (limit := furthest_possible(smallest, fit.ddof)) <= width:
            advice.append(
                f"in a group of {smallest}, no row can lie more than {limit:.2f}·√λ from the mean, "
                f"so --outliers {width:g} finds none there"
            )
    return TableAnalysis(name, table, fit, groups, width, outliers, advice)


def find_outliers(points: np.ndarray, groups: Sequence[np.ndarray], width: float, ddof: int) -> list[Outlier]:
    """The rows outside their group's box, which reaches `width`·√λ from its mean along each of its eigenvectors."""
    found = []
    for rows in groups:
        if (own := group_fit(points[rows], ddof)) is None:
            continue
        # Past the rank, both the scores and √λ are rounding error, and their ratio means nothing.
        distances = np.abs(own.scores[:, : own.rank]) / np.sqrt(own.eigenvalues[: own.rank])
        for member in np.flatnonzero((distances > width * (1 + 1e-12)).any(axis=1)):
            axis = int(distances[member].argmax())
            found.append(Outlier(int(rows[member]), axis, float(distances[member, axis])))
    return sorted(found)


def furthest_possible(count: int, ddof: int) -> float:
    """How many √λ from their mean one of `count` points can lie at most (Samuelson's inequality)."""
    return float(np.sqrt((count - 1) * (count - ddof) / count))
