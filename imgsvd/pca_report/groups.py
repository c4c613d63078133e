"""Groups of a table's rows, and the rows that lie far from their own group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from imgsvd.linalg.pca import pca


class Outlier(NamedTuple):
    row: int  # counting from 0
    axis: int  # the eigenvector of its group, counting from 0, along which it lies furthest out
    distance: float  # along that eigenvector, in units of √λ


class Frame(NamedTuple):
    centre: np.ndarray
    axes: np.ndarray  # one eigenvector a row, √λ long: they map the unit circle to the 1σ ellipse


def group_rows(labels: Sequence[str]) -> dict[str, np.ndarray]:
    """The rows of each group, in the order that the groups first appear."""
    rows: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        rows.setdefault(label, []).append(row)
    return {label: np.array(members) for label, members in rows.items()}


def principal_frame(points: np.ndarray, ddof: int) -> Frame | None:
    """The points' mean and principal axes, or None if they all coincide."""
    if not _has_spread(points):
        return None
    fit = pca(points, ddof=ddof)
    return Frame(fit.mean, fit.loadings)


def find_outliers(points: np.ndarray, groups: Sequence[np.ndarray], width: float, ddof: int) -> list[Outlier]:
    """The rows outside their group's box, which reaches `width`·√λ from its mean along each of its eigenvectors."""
    found = []
    for rows in groups:
        if not _has_spread(points[rows]):
            continue
        own = pca(points[rows], ddof=ddof)
        # Past the rank, both the scores and √λ are rounding error, and their ratio means nothing.
        distances = np.abs(own.scores[:, : own.rank]) / np.sqrt(own.eigenvalues[: own.rank])
        for member in np.flatnonzero((distances > width * (1 + 1e-12)).any(axis=1)):
            axis = int(distances[member].argmax())
            found.append(Outlier(int(rows[member]), axis, float(distances[member, axis])))
    return sorted(found)


def furthest_possible(count: int, ddof: int) -> float:
    """How many √λ from their mean one of `count` points can lie at most (Samuelson's inequality)."""
    return float(np.sqrt((count - 1) * (count - ddof) / count))


def _has_spread(points: np.ndarray) -> bool:
    return bool((np.ptp(points, axis=0) > 1e-15 * np.abs(points).max(axis=0)).any())
