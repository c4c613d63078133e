"""A panel of rows as points, with their groups, outliers, arrows and labels."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from imgsvd.figures.style import BLUE, INK, MUTED, PALETTE, SMALL_SIZE, plain
from imgsvd.linalg.pca import Fit
from imgsvd.pca_report.figures.labels import Label, place_labels
from imgsvd.pca_report.figures.titles import clipped
from imgsvd.pca_report.groups import principal_frame

_MOST_POINTS, _MOST_PROJECTIONS, _MOST_NAMED, _MOST_GROUPS = 5000, 200, 25, 12
_LEGEND_ROWS = 16
_COLOURS, _MARKERS = PALETTE[:-1], "os^DvPX"  # without the ink of the arrows; 6 and 7 share no factor, so pairs differ
_UNNAMED = "#9aa3ad"
CIRCLE = np.column_stack([np.cos(np.linspace(0, 2 * np.pi, 200)), np.sin(np.linspace(0, 2 * np.pi, 200))])
_SQUARE = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1], [1, 1]])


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
        self.size = 90 if count <= _MOST_NAMED else 36 if count <= 600 else 10
        self.alpha = 0.8 if count <= 600 else 0.5
        self.groups = list(points.groups.items())[:most_groups]
        self.is_named = count <= _MOST_NAMED
        self.group_legend: list[tuple[str, Artist]] = []
        self.legend: dict[str, Artist] = {}
        self.labels: list[Label] = []
        self.obstacles = [values[self.drawn]]
        axes.set_aspect("equal", adjustable="datalim")  # so that angles and distances are true
        axes.margins(0.08)
        plain(axes.set_xlabel(titles[0]), axes.set_ylabel(titles[1]))

    def rows(self, named: bool = True) -> None:
        """The rows, or a sample of many, in their groups' colours. A few also get their names, if `named`."""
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
            note = f"a sample of {_MOST_POINTS:,} of {count:,} rows"
            self.axes.text(0.99, 0.01, note, transform=self.axes.transAxes, ha="right", size=SMALL_SIZE, color=MUTED)

    def group_ellipses(self) -> None:
        for index, (_, rows) in enumerate(self.groups):
            if own := principal_frame(self.values[rows], self.fit.ddof):
                ring, colour = own.centre + 2 * CIRCLE @ own.axes, _colour(index)
                self.axes.fill(*ring.T, facecolor=(colour, 0.1), edgecolor=colour, linewidth=1.5, zorder=2)
                self.legend["a group's 2σ ellipse"] = Patch(facecolor=(MUTED, 0.1), edgecolor=MUTED)

    def boxes(self) -> None:
        """The box that the outliers lie outside. Only with two variables does all of it lie in the plane."""
        if self.points.width is None:
            return
        for index, rows in enumerate([rows for _, rows in self.groups] or [np.arange(len(self.values))]):
            if own := principal_frame(self.values[rows], self.fit.ddof):
                corners = own.centre + self.points.width * _SQUARE @ own.axes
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
        if not self.is_named and len(rows) <= _MOST_NAMED // 2:
            self.name(rows)
            self.obstacles += [self.values[rows]] * 6  # as bad to cover as a crowd

    def projections(self, feet: np.ndarray) -> None:
        some = self.drawn[:: -(-len(self.drawn) // _MOST_PROJECTIONS)]
        self.thin_lines(list(np.stack([self.values[some], feet[some]], axis=1)))
        size = 45 if len(some) <= _MOST_NAMED else 12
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

    def star(self, point: np.ndarray, text: str, meaning: str) -> None:
        """A point that is not one of the rows."""
        self.legend[meaning] = self.axes.scatter(point[0], point[1], 260, marker="*", color=INK, linewidths=0, zorder=6)
        self.labels.append(Label(text, point, bold=True))

    def thin_lines(self, segments: list[np.ndarray]) -> None:
        self.axes.add_collection(LineCollection(segments, colors=MUTED, linewidths=0.7, zorder=1), autolim=False)

    def _dots(self, rows: np.ndarray, colour: str, marker: str = "o") -> Artist:
        x, y = self.values[rows].T
        return self.axes.scatter(x, y, self.size, color=colour, marker=marker, alpha=self.alpha, linewidths=0, zorder=4)

    def name(self, rows: Iterable[int]) -> None:
        names = self.points.labels
        self.labels += [Label(names[row] if names else str(row + 1), self.values[row]) for row in rows]


def _colour(group: int) -> str:
    return _COLOURS[group % len(_COLOURS)]


def finish(figure: Figure, plots: list[Scatter]) -> None:
    """Add the legend, fix the layout, and place the labels."""
    entries = [*plots[-1].group_legend, *(entry for plot in plots for entry in plot.legend.items())]
    if entries:
        texts, handles = zip(*entries, strict=True)
        columns = math.ceil(len(texts) / _LEGEND_ROWS)
        legend = plots[-1].axes.legend(
            handles,
            ["-"] * len(texts),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=columns,
            columnspacing=0.8,
            handletextpad=0.5,
        )
        for entry, text in zip(legend.get_texts(), texts, strict=True):
            entry.set_text(text)  # only now, since Matplotlib leaves out a label that starts with "_"
            plain(entry)
    for plot in plots:
        plot.axes.autoscale_view()
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for plot in plots:
        place_labels(plot.axes, plot.labels, np.vstack(plot.obstacles))
