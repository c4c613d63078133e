"""The singular values and the energy that each rank keeps, for one image or several."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from imgsvd.figures.style import BLUE, GREEN, INK, MUTED, RED, SMALL_SIZE, styled
from imgsvd.rank_sweep.figures import axes as common
from imgsvd.rank_sweep.findings import Findings

_CHANNEL_COLOURS = {"red": RED, "green": GREEN, "blue": BLUE}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_DIGIT_WIDTH = 0.024  # of a panel's width


@styled()
def draw_spectrum(sweeps: Sequence[Findings], title: str | None) -> Figure:
    count = max(sweep.spectrum.values.shape[1] for sweep in sweeps)
    shares = bool(sweeps[0].energy_ranks)
    if len(sweeps) == 1:
        legend_lines = 1 if len(sweeps[0].channels) > 1 else 0
        figure, (values, energies) = common.panels(2, legend_lines, title, _subtitle(sweeps[0]), shares=shares)
        _plot_one(values, energies, sweeps[0])
    else:
        subtitle = "Dots are the ranks of the sweep"
        if any(len(sweep.channels) > 1 for sweep in sweeps):
            subtitle += " · a colour image's σᵢ is the root mean square over its channels"
        figure, (values, energies) = common.panels(2, common.name_lines(sweeps), title, subtitle, shares=shares)
        for number, sweep in enumerate(sweeps):
            style = common.image_style(number)
            _plot(values, np.sqrt(np.square(sweep.spectrum.values).mean(axis=0)), sweep, style)
            _plot(energies, sweep.spectrum.energies, sweep, style)
        common.legend_of_images(figure, sweeps)

    shown = np.concatenate([line.get_ydata() for line in values.lines])
    shown = shown[shown > 0]
    values.set(yscale="log", ylim=common.log_span(shown) if len(shown) else (0.1, 10), ylabel="Singular value σᵢ")
    low, high = values.get_ylim()
    multiples = (1,) if high / low >= 100 else (1, 2, 5)  # a short axis may hold only one power of ten
    values.yaxis.set(major_locator=LogLocator(subs=multiples, numticks=9), minor_locator=NullLocator())
    values.yaxis.set_major_formatter(_scientific)
    missing = max(1 - sweep.spectrum.energies[0] for sweep in sweeps) or 0.01
    energies.set(ylim=(1 - 1.06 * missing, 1 + 0.06 * missing), ylabel="Energy kept, share of Σσ²")
    common.label_shares(energies.yaxis)

    # A rank that a share of the energy chose has its label at the side.
    asked = [{row.rank for row in sweep.rows} - set(sweep.energy_ranks.values()) for sweep in sweeps]
    for axes, label in ((values, "Index i"), (energies, "Rank k")):
        axes.set(xscale="log", xlim=(0.85, 1.15 * max(count, 3)), xlabel=label)
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5) if count < 150 else (1, 3)), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter("{x:.0f}")
        _mark_ranks(axes, sorted(set.intersection(*asked)))
    for sweep in sweeps:
        ranks = np.array(list(sweep.energy_ranks.values()), int)
        energies.plot(ranks, sweep.spectrum.energies[ranks - 1], **common.RING)
    common.mark_shares(energies, sweeps, lambda share: share)
    return figure


def _subtitle(sweep: Findings) -> str:
    values, length = sweep.spectrum.values, sweep.spectrum.length
    count, nonzero = values.shape[1], int(values.any(axis=0).sum())
    if nonzero < count:
        return f"{sweep.kind} · its singular values after number {nonzero} are 0, which is off this scale"
    return f"{sweep.kind} · {'all' if count == length else f'the first {count} of its'} {length} singular values"


def _plot_one(values: Axes, energies: Axes, sweep: Findings) -> None:
    for name, channel in zip(sweep.channels, sweep.spectrum.values, strict=True):
        _plot(values, channel, sweep, {"color": _CHANNEL_COLOURS.get(name, BLUE), "label": name.capitalize()})
    if len(sweep.channels) == 1:
        _plot(energies, sweep.spectrum.energies, sweep, {"color": BLUE})
    else:
        _plot(energies, sweep.spectrum.energies, sweep, {"color": INK, "label": "The three channels together"})
        common.legend_below(values, columns=3)
        common.legend_below(energies)


def _plot(axes: Axes, curve: np.ndarray, sweep: Findings, style: dict[str, Any]) -> None:
    """A curve from index 1, with a dot at each rank of the sweep. A logarithmic axis has no place for 0."""
    places = [row.rank - 1 for row in sweep.rows]
    dots: dict[str, Any] = {"marker": "o", "markersize": common.marker_size(len(places)) - 1, "markevery": places}
    axes.plot(np.arange(1, len(curve) + 1), np.where(curve > 0, curve, np.nan), linewidth=2, **dots | style)


def _mark_ranks(axes: Axes, ranks: Sequence[int]) -> None:
    """A line at each rank and its number above, for as many as have room."""
    low, high = np.log(axes.get_xlim())
    marked: list[int] = []
    free_from = -math.inf
    for rank in ranks:
        label = str(rank) if marked else f"k = {rank}"
        place, half = (math.log(rank) - low) / (high - low), len(label) * _DIGIT_WIDTH / 2
        if place - half >= free_from:
            axes.text(place, 1.015, label, transform=axes.transAxes, ha="center", va="bottom", size=SMALL_SIZE)
            marked.append(rank)
            free_from = place + half + _DIGIT_WIDTH / 3
    axes.vlines(marked, 0, 1, MUTED, ":", transform=axes.get_xaxis_transform(), linewidth=1, zorder=1)


def _scientific(value: float, _: object) -> str:
    """Such as 10⁴ or 2×10⁴. Matplotlib's mathematics would take longer to start than the figure takes to draw."""
    digit, exponent = f"{value:.0e}".split("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return power if digit == "1" else f"{digit}×{power}"
