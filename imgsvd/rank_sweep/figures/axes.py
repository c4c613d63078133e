"""What the charts share: two panels over their legends, round ticks, and a look for each of several images."""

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
from imgsvd.figures.style import INK, MUTED, PALETTE, SLIDE, SMALL_SIZE, plain
from imgsvd.rank_sweep.findings import Findings, percent

# Round a rank that a share of the energy chose.
RING: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": 15, "color": INK, "mfc": "none", "clip_on": False}
LEGEND_COLUMNS = 4
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^v"
MOST_NAMED = len(PALETTE) * len(_DASHES)

# In inches.
_LEFT, _RIGHT, _BETWEEN, _ABOVE = 1.3, 0.3, 1.4, 0.35
_PANEL_HEIGHT, _AXIS_HEIGHT, _LEGEND_LINE = 4.1, 0.8, 0.3
_NAME_WIDTH, _SHARES_WIDTH = 2.3, 0.65
_LABEL_HEIGHT = 0.1  # of a panel's


def panels(
    count: int, legend_lines: int, title: str | None, subtitle: str, *, shares: bool = False
) -> tuple[Figure, list[Axes]]:
    """Panels side by side, with room below them for a legend of so many lines, and on the right for `mark_shares`."""
    right = _RIGHT + _SHARES_WIDTH if shares else _RIGHT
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
    """The panel's own legend, under its axis. A fixed place spares the search for a free one."""
    anchor = (-0.02, -(_AXIS_HEIGHT - 0.1) / _PANEL_HEIGHT)
    axes.legend(loc="upper left", bbox_to_anchor=anchor, ncols=columns, borderaxespad=0, labelspacing=0.4)


def image_style(number: int) -> dict[str, Any]:
    """The look of one of several images, the same in every chart."""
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
    legend = figure.legend(handles, ["name"] * len(sweeps), loc="lower center", ncols=LEGEND_COLUMNS, handlelength=2.6)
    for text, sweep in zip(legend.get_texts(), sweeps, strict=True):
        text.set_text((sweep.name or "").replace("\n", " "))  # set now, since a legend drops labels that start with _
        plain(text)
        heading.shorten_to_fit(figure, text, _NAME_WIDTH)


def mark_shares(axes: Axes, sweeps: Sequence[Findings], level_of: Callable[[float], float]) -> None:
    """A line at the level of each share of the energy, labelled beside the panel's right edge.

    A level that is off the scale has its label at the edge, and labels move apart where they would overlap.
    """
    low, high = axes.get_ylim()
    free_below = 1 + _LABEL_HEIGHT / 2
    for share, rank in sorted(sweeps[0].energy_ranks.items(), key=lambda item: -level_of(item[0])):
        axes.axhline(level_of(share), color=MUTED, linestyle="--", linewidth=1, zorder=1)
        place = min(max((level_of(share) - low) / (high - low), _LABEL_HEIGHT / 2), free_below - _LABEL_HEIGHT)
        label = f"{percent(share)}\nk = {rank}" if len(sweeps) == 1 else f"{percent(share)}\nenergy"
        axes.text(1.015, place, label, transform=axes.transAxes, va="center", size=SMALL_SIZE - 1, linespacing=1)
        free_below = place


def marker_size(count: int) -> float:
    return float(np.interp(count, (8, 20, 60), (8, 6, 3)))


def round_ticks(*, whole: bool = True) -> MaxNLocator:
    return MaxNLocator(7, integer=whole, steps=[1, 2, 5, 10])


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
