"""Figures of a table's rows as points: the biplot, and the cloud of two variables."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from imgsvd.figures.style import FAINT, MUTED, styled
from imgsvd.linalg.pca import Fit
from imgsvd.pca_report.figures.scatter import CIRCLE, Points, Scatter, finish
from imgsvd.pca_report.figures.titles import clipped, component_title, scaling, titled

_MOST_ARROWS = 12


@styled()
def biplot(fit: Fit, name: str, variables: Sequence[str], points: Points) -> Figure:
    """The rows' scores on the first two components, and the variables as arrows."""
    scores, loadings = fit.scores[:, :2], fit.loadings[:2].T
    lengths = np.hypot(*loadings.T)
    longest = [index for index in np.argsort(-lengths)[:_MOST_ARROWS] if lengths[index] > 1e-9 * lengths.max()]
    stretch = float(f"{0.85 * np.quantile(np.hypot(*scores.T), 0.99) / lengths.max():.2g}") or 1

    which = "Arrows" if len(variables) <= _MOST_ARROWS else f"The {len(longest)} longest of {len(variables):,} arrows"
    meaning = "correlations with the components" if fit.standardized else "eigenvector entries × √λ"
    figure = titled("biplot", name, f"{scaling(fit)}. Points: the rows' scores. {which}: {meaning}, × {stretch:g}.")
    plot = Scatter(figure.add_subplot(), scores, points, fit, [component_title(fit, 0), component_title(fit, 1)])
    plot.axes.axhline(0, color=FAINT, linewidth=1.5, zorder=0)
    plot.axes.axvline(0, color=FAINT, linewidth=1.5, zorder=0)
    for index in longest:
        plot.arrow(np.zeros(2), stretch * loadings[index], variables[index])
    plot.rows()
    plot.group_ellipses()
    plot.outliers()
    finish(figure, [plot])
    return figure


@styled()
def cloud(fit: Fit, name: str, variables: Sequence[str], points: Points) -> Figure:
    """Two variables with their principal axes, their covariance ellipses and the projections on the first axis.

    Groups get a second panel, where their own ellipses and boxes are not lost among those of the whole.
    """
    centre = np.zeros(2) if fit.standardized else fit.mean
    values = centre + fit.scores @ fit.components
    explanation = "The ellipses lie 1, 2 and 3 standard deviations from the mean, and each arrow is 2√λ long."
    figure = titled("the principal axes", name, explanation)
    suffix = " (standardised)" if fit.standardized else ""
    titles = [clipped(variable, 30) + suffix for variable in variables]
    panels = figure.subplots(1, 2 if points.groups else 1, squeeze=False)[0]
    plots = [Scatter(axes, values, points, fit, titles) for axes in panels]
    whole, last = plots[0], plots[-1]

    for sigmas, dashes in ((1, "-"), (2, "--"), (3, ":")):
        ring = centre + sigmas * CIRCLE @ fit.loadings
        whole.legend[f"{sigmas}σ"] = whole.axes.plot(*ring.T, dashes, color=MUTED, linewidth=1.3, zorder=1)[0]
        whole.axes.fill(*ring.T, color=MUTED, alpha=0.04, linewidth=0, zorder=0)
    beyond_the_frame = 100 * np.sqrt(fit.eigenvalues[0]) * np.array([[-1], [1]])
    whole.thin_lines([centre + beyond_the_frame * direction for direction in fit.components])
    for index in range(fit.rank):
        whole.arrow(centre, centre + 2 * fit.loadings[index], component_title(fit, index))
    whole.projections(centre + np.outer(fit.scores[:, 0], fit.components[0]))
    for plot in plots:
        plot.rows()
    last.group_ellipses()
    last.boxes()
    last.outliers()
    if points.groups:
        whole.axes.set_title("All the rows")
        last.axes.set_title("Each group")
    finish(figure, plots)
    return figure
