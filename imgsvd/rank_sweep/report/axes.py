"""What the charts share: panels with legends below them, ticks at round numbers, and a line style for each image."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator

from imgsvd.figures import heading
from imgsvd.figures.style import DPI, INK, MUTED, PALETTE, SLIDE, SMALL_SIZE, plain
from imgsvd.rank_sweep.report.findings import Findings, Goal

# The ring around a rank that a goal chose.
RING: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": 15, "color": INK, "mfc": "none", "clip_on": False}
LEGEND_COLUMNS = 4
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^v"
MOST_NAMED = len(PALETTE) * len(_DASHES)

# In inches.
_LEFT, _RIGHT, _BETWEEN, _ABOVE = 1.2, 0.3, 1.25, 0.5
_PANEL_HEIGHT, _AXIS_HEIGHT, _LEGEND_LINE = 3.6, 0.8, 0.3
_NAME_WIDTH, _GOALS_WIDTH = 2.3, 0.95
_LEGEND_OVERHANG, _LEADER = 0.9, 0.15
_LABEL_HEIGHT = 0.115  # of a panel's


def panels(
    count: int, legend_lines: int, title: str | None, subtitle: str, *, goals: bool = False
) -> tuple[Figure, list[Axes]]:
    """Panels side by side, with room below them for a legend of so many lines, and on the right for `mark_goals`."""
    right = _RIGHT + _GOALS_WIDTH if goals else _RIGHT
    bottom = _AXIS_HEIGHT + _LEGEND_LINE * legend_lines + 0.1
    figure = heading.headed_figure(SLIDE[0], bottom + _PANEL_HEIGHT + _ABOVE, title, subtitle)
    width = (SLIDE[0] - _LEFT - right + _BETWEEN) / count - _BETWEEN
    lefts = (_LEFT + number * (width + _BETWEEN) for number in range(count))
    every_axes = [heading.add_axes(figure, left, bottom, width, _PANEL_HEIGHT) for left in lefts]
    for axes in every_axes:
        axes.tick_params(labelsize=SMALL_SIZE + 1)
        axes.grid()
    return figure, every_axes


def legend_below(axes: Axes, columns: int = 1) -> None:
    """The panel's own legend, under its axis. A fixed place is quicker than Matplotlib's search for one."""
    anchor = (-_LEGEND_OVERHANG / axes.bbox.width * DPI, -(_AXIS_HEIGHT - 0.1) / _PANEL_HEIGHT)
    spacing: dict[str, Any] = {"borderaxespad": 0, "labelspacing": 0.4, "handletextpad": 0.5, "columnspacing": 1.2}
    axes.legend(loc="upper left", bbox_to_anchor=anchor, ncols=columns, handlelength=1.6, **spacing)


def image_style(number: int) -> dict[str, Any]:
    """The line style of one of several images, the same in every chart."""
    turn = number // len(PALETTE) % len(_DASHES)
    return {"color": PALETTE[number % len(PALETTE)], "linestyle": _DASHES[turn], "marker": _MARKERS[turn]}


def name_lines(sweeps: Sequence[Findings]) -> int:
    """How many lines the legend of these images takes."""
    return math.ceil(len(sweeps) / LEGEND_COLUMNS) if len(sweeps) <= MOST_NAMED else 0


def legend_of_images(figure: Figure, sweeps: Sequence[Findings]) -> None:
    """The images' names, as typed, unless there are more than can be told apart."""
    if not name_lines(sweeps):
        return
    handles = [Line2D([], [], markersize=6, **image_style(number)) for number in range(len(sweeps))]
    names = [(sweep.name or "").replace("\n", " ") for sweep in sweeps]
    for text in figure.legend(handles, names, loc="lower center", ncols=LEGEND_COLUMNS, handlelength=2.6).get_texts():
        plain(text)
        heading.shorten_to_fit(figure, text, _NAME_WIDTH)


def mark_goals(
    axes: Axes, sweeps: Sequence[Findings], curve: np.ndarray, level_of: Callable[[Goal], float | None]
) -> None:
    """A line at the level of each goal, labelled beside the panel's right edge.

    A goal that has no level on this axis gets that of its rank on the `curve`, or no line if there are several images.
    A level that is off the scale has its label at the edge, and labels move apart where they would overlap.
    """
    marks = []
    for goal, rank in sweeps[0].chosen.items():
        level = level_of(goal)
        if len(sweeps) == 1:
            marks.append((curve[rank - 1] if level is None else level, f"{goal.label}\nk = {rank}"))
        elif level is not None:
            marks.append((level, goal.label + "\nenergy" * (goal.kind == "energy")))
    low, high = axes.get_ylim()
    edge = 1 + _LEADER * DPI / axes.bbox.width
    free_below = 1 + _LABEL_HEIGHT / 2
    for after, (level, label) in reversed(list(enumerate(sorted(marks)))):
        axes.axhline(level, color=MUTED, linestyle="--", linewidth=1, zorder=1)
        place = min(max((level - low) / (high - low), (after + 0.5) * _LABEL_HEIGHT), free_below - _LABEL_HEIGHT)
        axes.text(edge + 0.01, place, label, transform=axes.transAxes, va="center", size=SMALL_SIZE - 1, linespacing=1)
        if low <= level <= high:
            leader = Line2D((1, edge), ((level - low) / (high - low), place), color=MUTED, linewidth=0.8)
            axes.figure.add_artist(leader).set_transform(axes.transAxes)
        free_below = place


def key_to_rings(sweeps: Sequence[Findings]) -> str:
    """The end of a subtitle, where several images leave no room to label each ring."""
    labels = dict.fromkeys(goal.label for sweep in sweeps for goal in sweep.chosen)
    return f" · rings: {', '.join(labels)}" if labels else ""


def marker_size(count: int) -> float:
    return float(np.interp(count, (8, 20, 60), (8, 6, 3)))


def round_ticks(most: int = 6, *, whole: bool = True) -> MaxNLocator:
    return MaxNLocator(most, integer=whole, steps=[1, 2, 5, 10])


def label_shares(axis: Axis) -> None:
    axis.set_major_locator(round_ticks(whole=False))
    axis.set_major_formatter(lambda share, _: f"{100 * share:.8g}%")


def log_span(values: np.ndarray) -> tuple[float, float]:
    """Limits with a margin, and at least a factor of twelve apart so that two round values are always labelled."""
    margin = max(1.4, math.sqrt(12 * values.min() / values.max()))
    return values.min() / margin, values.max() * margin


def label_log_bytes(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 3) if high / low < 300 else (1,), numticks=8))
    axis.set(major_formatter=EngFormatter(unit="B"), minor_locator=NullLocator())
