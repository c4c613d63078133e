"""The singular values and the energy that each rank keeps, for one image or several."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from imgsvd.figures.style import BLUE, DPI, GREEN, INK, MUTED, RED, SMALL_SIZE, styled
from imgsvd.rank_sweep.report import axes as common
from imgsvd.rank_sweep.report.findings import Findings, Goal

_CHANNEL_COLOURS = {"red": RED, "green": GREEN, "Y": INK, "Cr": RED}  # and otherwise blue
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_DIGIT_WIDTH = 0.115  # inches
_LOWER, _UPPER = 1.01, 1.07  # the levels of the ranks' labels, above a panel whose height is 1
_FEW_RANKS = 6  # with more, labels on two levels are hard to read


@styled()
def draw_spectrum(sweeps: Sequence[Findings], title: str | None) -> Figure:
    """The singular values on a linear index, as textbooks plot them, and on a logarithmic one; and the energy."""
    first, count = sweeps[0], max(sweep.spectrum.count for sweep in sweeps)
    if len(sweeps) == 1:
        legend_lines, subtitle = int(len(first.channels) > 1 or bool(first.noise)), _subtitle(first)
    else:
        legend_lines, subtitle = common.name_lines(sweeps), "Dots are the ranks of the sweep"
        if any(len(sweep.channels) > 1 for sweep in sweeps):
            subtitle += " · a colour image's σᵢ is the root mean square over its channels"
        subtitle += common.key_to_rings(sweeps)
    has_goals = any(sweep.chosen for sweep in sweeps)
    figure, (semilog, loglog, energies) = common.panels(3, legend_lines, title, subtitle, goals=has_goals)
    if len(sweeps) == 1:
        _plot_one(semilog, loglog, energies, first)
    else:
        for number, sweep in enumerate(sweeps):
            style = common.image_style(number)
            for axes in (semilog, loglog):
                _plot(axes, np.sqrt(np.square(sweep.spectrum.values).mean(axis=0)), sweep, style)
            _plot(energies, sweep.spectrum.energies, sweep, style)
        common.legend_of_images(figure, sweeps)

    for axes in (semilog, loglog):
        _label_values(axes)
    # The second panel needs no label of its own, and leaves that room to the third's long percentages.
    loglog.set_position(loglog.get_position().translated(-0.04, 0))
    last = min(count, max(10, *(int(sweep.spectrum.values.any(axis=0).sum()) for sweep in sweeps)))
    semilog.set(ylabel="Singular value σᵢ", xlabel="Index i", xlim=(-0.03 * last, 1.04 * last))
    semilog.xaxis.set_major_locator(common.round_ticks(4))
    missing = max(1 - sweep.spectrum.energies[0] for sweep in sweeps) or 0.01
    energies.set(ylim=(1 - 1.06 * missing, 1 + 0.06 * missing), ylabel="Energy kept, share of Σσ²")
    common.label_shares(energies.yaxis)

    # A rank that a goal chose has its label at the side.
    asked = [{row.rank for row in sweep.rows} - set(sweep.chosen.values()) for sweep in sweeps]
    for axes, label in ((loglog, "Index i, log scale"), (energies, "Rank k, log scale")):
        axes.set(xscale="log", xlim=(0.85, 1.15 * max(count, 3)), xlabel=label)
        multiples = (1, 2, 5) if count < 20 else (1, 3) if count < 100 else (1,)
        axes.xaxis.set(major_locator=LogLocator(subs=multiples), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter("{x:.0f}")
        _mark_ranks(axes, sorted(set.intersection(*asked)))
    for sweep in sweeps:
        ranks = np.array(list(sweep.chosen.values()), int)
        energies.plot(ranks, sweep.spectrum.energies[ranks - 1], **common.RING)

    def level_of(goal: Goal) -> float | None:
        if goal.kind == "error" and first.norm == "fro":
            return 1 - goal.value**2
        return goal.value if goal.kind == "energy" else None

    common.mark_goals(energies, sweeps, first.spectrum.energies, level_of)
    return figure


def _subtitle(sweep: Findings) -> str:
    spectrum = sweep.spectrum
    count, length, nonzero = spectrum.count, spectrum.length, int(spectrum.values.any(axis=0).sum())
    if nonzero < count:
        shown = f"its singular values after number {nonzero} are 0, which is off this scale"
    else:
        shown = f"{'all' if count == length else f'the first {count} of its'} {length} singular values"
    pooled = " · each is the root mean square over the blocks" if spectrum.scheme.block else ""
    return f"{sweep.kind} · {shown}{pooled}"


def _plot_one(semilog: Axes, loglog: Axes, energies: Axes, sweep: Findings) -> None:
    ranks = np.transpose([sweep.spectrum.scheme.ranks(row.rank) for row in sweep.rows])
    for name, channel, own in zip(sweep.channels, sweep.spectrum.values, ranks, strict=True):
        style = {"color": _CHANNEL_COLOURS.get(name, BLUE), "markevery": (own - 1).tolist()}
        _plot(semilog, channel, sweep, style | {"label": name.capitalize()} if len(sweep.channels) > 1 else style)
        _plot(loglog, channel, sweep, style)
    if len(sweep.channels) == 1:
        _plot(energies, sweep.spectrum.energies, sweep, {"color": BLUE})
    else:
        _plot(energies, sweep.spectrum.energies, sweep, {"color": INK, "label": "The three channels together"})
        common.legend_below(semilog, columns=3)
        common.legend_below(energies)
    if noise := sweep.noise:
        levels = np.where(noise.levels > 0, noise.levels, np.nan)
        for axes in (semilog, loglog):
            axes.plot(np.arange(1, len(levels) + 1), levels, "--", color=RED, linewidth=2, label="Noise floor")
            if noise.rank:
                label = f"The rank above the noise, k = {noise.rank}"
                axes.plot(noise.rank, sweep.spectrum.values[0, noise.rank - 1], "X", color=RED, ms=12, label=label)
        common.legend_below(semilog, columns=2)


def _label_values(axes: Axes) -> None:
    shown = np.concatenate([np.ravel(line.get_ydata()) for line in axes.lines])
    shown = shown[shown > 0]
    low, high = common.log_span(shown) if len(shown) else (0.1, 10)
    axes.set(yscale="log", ylim=(low, high))
    multiples = (1,) if high / low >= 100 else (1, 2, 5)  # a short axis may hold only one power of ten
    axes.yaxis.set(major_locator=LogLocator(subs=multiples, numticks=9), minor_locator=NullLocator())
    axes.yaxis.set_major_formatter(_scientific)


def _plot(axes: Axes, curve: np.ndarray, sweep: Findings, style: dict[str, Any]) -> None:
    """A curve from index 1, with a dot at each rank of the sweep. A logarithmic axis has no place for 0."""
    places = [row.rank - 1 for row in sweep.rows]
    dots: dict[str, Any] = {"marker": "o", "markersize": common.marker_size(len(places)) - 1, "markevery": places}
    axes.plot(np.arange(1, len(curve) + 1), np.where(curve > 0, curve, np.nan), linewidth=2, **dots | style)


def _mark_ranks(axes: Axes, ranks: Sequence[int]) -> None:
    """A line at each rank and its number above, for as many as have room. A few ranks may use two levels."""
    low, high = np.log(axes.get_xlim())
    digit = _DIGIT_WIDTH * DPI / axes.bbox.width
    free_from = dict.fromkeys((_LOWER, _UPPER), -math.inf)
    tops: dict[int, float] = {}
    for rank in ranks:
        label = str(rank) if tops else f"k = {rank}"
        place, half = (math.log(rank) - low) / (high - low), len(label) * digit / 2
        level = _LOWER if place - half >= free_from[_LOWER] or len(ranks) > _FEW_RANKS else _UPPER
        # A line that goes on to the upper level must pass the lower labels.
        if place - half >= free_from[level] and place >= free_from[_LOWER] - digit / 3:
            axes.text(place, level, label, transform=axes.transAxes, ha="center", va="bottom", size=SMALL_SIZE)
            tops[rank] = level
            free_from[_LOWER] = max(free_from[_LOWER], place)
            free_from[level] = place + half + digit / 3
    style: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "linewidth": 1, "zorder": 1, "clip_on": False}
    axes.vlines(list(tops), 0, list(tops.values()), MUTED, ":", **style)


def _scientific(value: float, _: object) -> str:
    """Such as 10⁴ or 2×10⁴. Matplotlib's math text would take longer to load than the figure takes to draw."""
    digit, exponent = f"{value:.0e}".split("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return power if digit == "1" else f"{digit}×{power}"
