"""Figures of rows as points, with their groups, outliers, arrows and labels: the biplot and the cloud."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from imgsvd.figures.style import BLUE, FAINT, INK, MUTED, PALETTE, SLIDE, SMALL_SIZE, plain, styled
from imgsvd.linalg.pca import Fit
from imgsvd.pca_report.component_figures import component_title, scaling, titled
from imgsvd.pca_report.labels import Label, place_labels
from imgsvd.pca_report.results import clipped, group_fit

_MOST_POINTS, _MOST_PROJECTIONS, _MOST_GROUPS = 5000, 200, 12
_FEW_ROWS, _MOST_NAMED = 25, 60  # a few rows always get labels; a biplot names more, if they have names
_LEGEND_ROWS = 16
_BESIDE_THE_AXES: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "columnspacing": 0.8, "handletextpad": 0.5}
_COLOURS, _MARKERS = PALETTE[:-1], "os^DvPX"  # black is for the arrows; 6 colours and 7 markers make 42 pairs
_UNNAMED = "#9aa3ad"
_CIRCLE = np.column_stack([np.cos(np.linspace(0, 2 * np.pi, 200)), np.sin(np.linspace(0, 2 * np.pi, 200))])
_SQUARE = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1], [1, 1]])
_MOST_ARROWS = 12


class Points(NamedTuple):
    """What is known of the rows besides their numbers."""

    labels: Sequence[str] | None
    groups: Mapping[str, np.ndarray]
    outliers: Sequence[int]
    width: float | None  # of the box that the outliers lie outside, in √λ


class Scatter:
    """One panel of points. It gathers its legend and labels, which `finish` places."""

    def __init__(
        self,
        axes: Axes,
        values: np.ndarray,
        points: Points,
        fit: Fit,
        titles: Sequence[str],
        most_groups: int = _MOST_GROUPS,
    ) -> None:
        self.axes, self.values, self.points, self.fit = axes, values, points, fit
        count = len(values)
        self.drawn = np.sort(np.random.default_rng(0).choice(count, min(count, _MOST_POINTS), replace=False))
        self.size = 90 if count <= _FEW_ROWS else 36 if count <= 600 else 10
        self.alpha = 0.8 if count <= 600 else 0.5
        self.groups = list(points.groups.items())[:most_groups]
        self.is_named = count <= _FEW_ROWS
        self.group_legend: list[tuple[str, Artist]] = []
        self.legend: dict[str, Artist] = {}
        self.labels: list[Label] = []
        self.obstacles = [values[self.drawn]]
        axes.set_aspect("equal", adjustable="datalim")  # so that angles and distances are true
        axes.margins(0.08)
        plain(axes.set_xlabel(titles[0]), axes.set_ylabel(titles[1]))

    def rows(self, named: bool = True) -> None:
        """The rows, or a random subset of many, in their groups' colours. A few also get their names, if `named`."""
        rest, count = self.drawn, len(self.values)
        for index, (name, rows) in enumerate(self.groups):
            dots = self._dots(np.intersect1d(rows, self.drawn), _colour(index), _MARKERS[index % len(_MARKERS)])
            self.group_legend.append((clipped(name), dots))
            rest = np.setdiff1d(rest, rows)
        dots = self._dots(rest, _UNNAMED if self.groups else BLUE)
        if others := len(self.points.groups) - len(self.groups):
            self.group_legend.append((f"{others:,} more", dots))
        if named and self.is_named:
            self.name(range(count))
        if count > _MOST_POINTS:
            note = f"a random {_MOST_POINTS:,} of {count:,} rows"
            self.axes.text(0.99, 0.01, note, transform=self.axes.transAxes, ha="right", size=SMALL_SIZE, color=MUTED)

    def group_ellipses(self) -> None:
        for index, (_, rows) in enumerate(self.groups):
            if own := group_fit(self.values[rows], self.fit.ddof):
                ring, colour = own.mean + 2 * _CIRCLE @ own.loadings, _colour(index)
                self.axes.fill(*ring.T, facecolor=(colour, 0.1), edgecolor=colour, linewidth=1.5, zorder=2)
                self.legend["a group's 2σ ellipse"] = Patch(facecolor=(MUTED, 0.1), edgecolor=MUTED)

    def boxes(self) -> None:
        """The box that the outliers lie outside. Only with two variables does all of it lie in the plane."""
        if self.points.width is None:
            return
        for index, rows in enumerate([rows for _, rows in self.groups] or [np.arange(len(self.values))]):
            if own := group_fit(self.values[rows], self.fit.ddof):
                corners = own.mean + self.points.width * _SQUARE @ own.loadings
                self.axes.plot(*corners.T, "-.", color=_colour(index), linewidth=1.2, zorder=2)
        self.legend[f"box of ±{self.points.width:g}√λ"] = Line2D([], [], linestyle="-.", color=MUTED, linewidth=1.2)

    def outliers(self) -> None:
        rows = np.array(self.points.outliers[:_MOST_POINTS], int)
        if not len(rows):
            return
        self._dots(np.setdiff1d(rows, self.drawn), _UNNAMED if self.groups else BLUE)
        x, y = self.values[rows].T
        rings = self.axes.scatter(x, y, 4 * self.size, facecolors="none", edgecolors=INK, zorder=5)
        # A ringed point may look ordinary here, so say that it stands out in a direction that is not shown.
        variables = self.fit.mean.size
        whose = "its group’s" if self.groups else "the"
        where = f"\nalong one of {whose}\n{variables} axes" if variables > 2 else ""
        self.legend[f"outlier: beyond {self.points.width:g}√λ{where}"] = rings
        if not self.is_named and len(rows) <= _FEW_ROWS // 2:
            self.name(rows)
            self.obstacles += [self.values[rows]] * 6  # a label that hides one costs as much as hiding six points

    def projections(self, feet: np.ndarray) -> None:
        some = self.drawn[:: -(-len(self.drawn) // _MOST_PROJECTIONS)]
        self.thin_lines(list(np.stack([self.values[some], feet[some]], axis=1)))
        size = 45 if len(some) <= _FEW_ROWS else 12
        x, y = feet[some].T
        marks = self.axes.scatter(x, y, size, facecolors="white", edgecolors=INK, linewidths=0.7, zorder=5)
        which = f"\n({len(some)} of the rows)" if len(some) < len(feet) else ""
        self.legend[f"projection on PC1{which}"] = marks
        self.obstacles.append(feet[some])

    def arrow(self, start: np.ndarray, tip: np.ndarray, text: str) -> None:
        look = {"arrowstyle": "-|>", "color": INK, "linewidth": 1.8, "shrinkA": 0, "shrinkB": 0}
        self.axes.annotate("", tuple(tip), tuple(start), arrowprops=look, zorder=6)
        self.axes.update_datalim([start + 1.15 * (tip - start)])
        self.labels.append(Label(text, tip, bold=True, tail=start))
        self.obstacles.append(np.linspace(start, tip, 40))

    def star(self, point: np.ndarray, text: str | None, meaning: str) -> None:
        """A point that is not one of the rows."""
        self.legend[meaning] = self.axes.scatter(
            point[0], point[1], 260 if text else 90, marker="*", color=INK, linewidths=0, zorder=6
        )
        if text:
            self.labels.append(Label(text, point, bold=True))

    def thin_lines(self, segments: list[np.ndarray]) -> None:
        self.axes.add_collection(LineCollection(segments, colors=MUTED, linewidths=0.7, zorder=1), autolim=False)

    def _dots(self, rows: np.ndarray, colour: str, marker: str = "o") -> Artist:
        x, y = self.values[rows].T
        return self.axes.scatter(x, y, self.size, color=colour, marker=marker, alpha=self.alpha, linewidths=0, zorder=4)

    def name(self, rows: Sequence[int] | np.ndarray) -> None:
        names = self.points.labels
        size = SMALL_SIZE if len(rows) <= _FEW_ROWS else SMALL_SIZE - 2
        self.labels += [Label(names[row] if names else str(row + 1), self.values[row], size) for row in rows]


def _colour(group: int) -> str:
    return _COLOURS[group % len(_COLOURS)]


def finish(figure: Figure, plots: list[Scatter]) -> None:
    """Add the legend, fix the layout, and place the labels."""
    entries = [*plots[-1].group_legend, *(entry for plot in plots for entry in plot.legend.items())]
    if entries:
        texts, handles = zip(*entries, strict=True)
        columns = math.ceil(len(texts) / _LEGEND_ROWS)
        plain(*plots[-1].axes.legend(handles, texts, ncols=columns, **_BESIDE_THE_AXES).get_texts())
    for plot in plots:
        plot.axes.autoscale_view()
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for plot in plots:
        place_labels(plot.axes, plot.labels, np.vstack(plot.obstacles))


@styled()
def biplot(fit: Fit, name: str, variables: Sequence[str], points: Points) -> Figure:
    """The rows' scores on the first two components, and the variables as arrows."""
    scores, loadings = fit.scores[:, :2], fit.loadings[:2].T
    lengths = np.hypot(*loadings.T)
    longest = [index for index in np.argsort(-lengths)[:_MOST_ARROWS] if lengths[index] > 1e-9 * lengths.max()]
    stretch = float(f"{0.85 * np.quantile(np.hypot(*scores.T), 0.99) / lengths.max():.2g}") or 1

    which = "Arrows" if len(variables) <= _MOST_ARROWS else f"The {len(longest)} longest of {len(variables):,} arrows"
    meaning = "correlations with the components" if fit.standardized else "eigenvector entries × √λ"
    explanation = f"{scaling(fit)}. Points: the rows' scores. {which}: {meaning}, × {stretch:g}."
    has_many_names = _FEW_ROWS < len(points.labels or ()) <= _MOST_NAMED
    figure = titled("biplot", name, explanation, (SLIDE[0], SLIDE[0]) if has_many_names else SLIDE)
    plot = Scatter(figure.add_subplot(), scores, points, fit, [component_title(fit, 0), component_title(fit, 1)])
    plot.is_named |= has_many_names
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
        ring = centre + sigmas * _CIRCLE @ fit.loadings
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
