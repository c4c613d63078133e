"""What PCA gives for a table and for images alike: the settings, the labelled matrices and the summary."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from imgsvd.files.spreadsheet import csv_bytes
from imgsvd.linalg.pca import Fit, pca

SIGN_RULE = "each eigenvector's largest entry is positive"
MOST_SCORES_IN_SUMMARY = 100_000
ALWAYS_WRITTEN = ("eigenvalues.csv", "scree.png")
SOMETIMES_WRITTEN = (  # as glob patterns
    *("covariance.csv", "correlation.csv", "groups.csv", "outliers.csv", "biplot.png", "cloud.png"),
    *("scores.csv", "scores.tif", "scores/PC*.png", "eigenvectors.png", "rebuild.csv", "rebuild.png"),
    *("scores.png", "mean.png", "mean.tif", "eigenimages/PC*.png", "rebuilt/**/*.png", "rebuilt/**/*.tif"),
)


@dataclass(frozen=True)
class Settings:
    standardize: bool = False
    keep: int | float = 0.85  # a count or a share
    ddof: int = 1

    def fit(self, values: np.ndarray, names: Sequence[str]) -> tuple[Fit, list[str]]:
        """The principal components, and advice if there are fewer than were asked for."""
        most = min(values.shape)
        fit = pca(values, standardize=self.standardize, keep=min(self.keep, most), ddof=self.ddof, names=names)
        if self.keep > most:
            return fit, [f"there are only {most} components, not {self.keep}; keeping them all"]
        return fit, []


class Sheet(NamedTuple):
    """A matrix with a name for each row and each column."""

    corner: str  # what the rows are
    rows: Sequence[object]
    columns: Sequence[str]
    values: np.ndarray

    def csv(self, extra: Mapping[str, Sequence[str]] | None = None) -> bytes:
        """As a file, with the `extra` columns of text after the rows' names."""
        extra = extra or {}
        lines = zip(self.rows, *extra.values(), map(_cells, self.values), strict=True)
        return csv_bytes([self.corner, *extra, *self.columns], ([*line[:-1], *line[-1]] for line in lines))


def percent(share: float, decimals: int = 1) -> str:
    """A share, with more decimals if it would otherwise be rounded to 0% or 100%."""
    distance = min(share, 1 - share)
    if distance > 5e-9:
        two_digits = -math.floor(math.log10(distance)) - 1
        decimals = decimals if distance >= 0.1 ** (decimals + 1) else min(two_digits, 6)
    return f"{share:.{decimals}%}"


def clipped(name: object, length: int = 24) -> str:
    """Cut in the middle, since long names tend to differ at one end or the other."""
    text = str(name)
    return text if len(text) <= length else f"{text[: length - 8]}…{text[-7:]}"


def group_rows(labels: Sequence[str]) -> dict[str, np.ndarray]:
    """The rows of each group, in the order that the groups first appear."""
    rows: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        rows.setdefault(label, []).append(row)
    return {label: np.array(members) for label, members in rows.items()}


def group_fit(points: np.ndarray, ddof: int) -> Fit | None:
    """The principal components of one group's rows, or None if the rows all coincide."""
    has_spread = (np.ptp(points, axis=0) > 1e-15 * np.abs(points).max(axis=0)).any()
    return pca(points, ddof=ddof) if has_spread else None


def component_names(count: int) -> list[str]:
    return [f"PC{number}" for number in range(1, count + 1)]


def eigenvalue_sheet(fit: Fit) -> Sheet:
    values = np.column_stack([fit.eigenvalues, np.sqrt(fit.eigenvalues), fit.explained, fit.cumulative])
    return Sheet("component", component_names(len(values)), ["eigenvalue", "deviation", "share", "cumulative"], values)


def summary(fit: Fit, columns: Sequence[str]) -> dict[str, object]:
    """The results under the names that --json gives them."""
    return {
        "columns": columns,
        "rows": len(fit.scores),
        "standardized": fit.standardized,
        "ddof": fit.ddof,
        "divisor": fit.divisor,
        "sign_rule": SIGN_RULE,
        "rank": fit.rank,
        "kept": fit.kept,
        "eigenvalues": fit.eigenvalues,
        "explained": fit.explained,
        "cumulative": fit.cumulative,
        "components": fit.components,
        "mean": fit.mean,
        "scale": fit.scale,
        "scores": fit.scores if fit.scores.size <= MOST_SCORES_IN_SUMMARY else None,
    }


def _cells(row: np.ndarray) -> list[float | None]:
    return [None if value != value else value for value in row.tolist()]
