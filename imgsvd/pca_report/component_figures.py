"""Figures of the components themselves: how much each holds, and which variables it goes with."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from imgsvd.figures import heading
from imgsvd.figures.style import BLUE, INK, MUTED, RED, SLIDE, SMALL_SIZE, new_figure, plain, styled
from imgsvd.linalg.pca import Fit
from imgsvd.pca_report.results import clipped, percent

_MOST_CAPTIONED_BARS, _USUAL_BARS = 12, 40
_MOST_MAP_ROWS, _MOST_MAP_COLUMNS = 20, 8
_MOST_LINES, _MOST_NAMED_BANDS = 4, 9
_DOMINANT_SHARE = 0.8
_DROPPED = "#b9c1ca"


def titled(title: str, name: str, explanation: str, size: tuple[float, float] = SLIDE) -> Figure:
    """A figure with a title that names the data, and a line that says how to read it."""
    figure = new_figure(size)
    figure.set_layout_engine("constrained", rect=(0, 0, 1, 1 - heading.HEIGHT / size[1]))
    heading.add_heading(figure, f"{clipped(name, 26)}: {title}", explanation)
    return figure


def scaling(fit: Fit) -> str:
    return "Standardised data" if fit.standardized else "Centred data"


def component_title(fit: Fit, index: int) -> str:
    """Images of a single value have no second component, though their scores are plotted in a plane."""
    return f"PC{index + 1} ({percent(fit.explained[index] if index < len(fit.explained) else 0)})"


@styled()
def scree(fit: Fit, name: str) -> Figure:
    """Each component's share, the running total, and the threshold that chose how many to keep.

    Where the first component dwarfs the rest, a second panel shows them on a log scale.
    """
    total, kept = len(fit.eigenvalues), fit.kept
    count = min(total, max(_USUAL_BARS, round(1.5 * kept)))
    numbers, cumulative = np.arange(1, count + 1), fit.cumulative[:count]
    verdict = f"{kept} of {total:,} components {'keeps' if kept == 1 else 'keep'} {percent(cumulative[kept - 1])}"
    figure = titled("scree plot", name, f"{scaling(fit)}. {verdict} of the variance.")
    dwarfed = fit.rank > 2 and fit.explained[0] > _DOMINANT_SHARE
    panels = figure.subplots(1, 2 if dwarfed else 1, squeeze=False)[0]
    captioned = count * len(panels) <= _MOST_CAPTIONED_BARS

    axes = panels[0]
    _bars(axes, fit, count, captioned)
    axes.set(ylim=(0, 1.07), ylabel="share of the variance")
    marker = "o" if count <= _USUAL_BARS else ""
    axes.plot(numbers, cumulative, color=INK, marker=marker, markersize=6, label="cumulative")
    axes.plot(kept, cumulative[kept - 1], "o", color=RED, markersize=12)
    if threshold := fit.threshold:
        axes.axhline(threshold, color=RED, linestyle="--", linewidth=1.5, label=f"threshold, {100 * threshold:g}%")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    if dwarfed:
        smallest = fit.explained[min(count, fit.rank) - 1]
        _bars(panels[1], fit, count, captioned)
        panels[1].set(yscale="log", ylim=(min(smallest / 3, 0.005), 1.5), ylabel="the same, on a log scale")
        panels[1].yaxis.set_minor_locator(NullLocator())
    for axes in panels:
        axes.yaxis.set_major_formatter(lambda share, _: f"{np.format_float_positional(100 * share, 9, trim='-')}%")
    return figure


def _bars(axes: Axes, fit: Fit, count: int, captioned: bool) -> None:
    """The shares of the first components; if `captioned`, each with its percentage and its eigenvalue."""
    numbers, shares, kept = np.arange(1, count + 1), fit.explained[:count], fit.kept
    axes.bar(numbers[:kept], shares[:kept], 0.7, color=BLUE, label="kept")
    if kept < count:
        axes.bar(numbers[kept:], shares[kept:], 0.7, color=_DROPPED, label="dropped")
    axes.set_xlim(0.4, count + 0.6)
    axes.grid(axis="y")
    if not captioned:
        total = len(fit.eigenvalues)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel(f"component (the first {count} of {total:,})" if count < total else "component")
        return
    size = SMALL_SIZE - 3 if count * len(axes.figure.axes) > 8 else SMALL_SIZE
    axes.set_xticks(numbers, [f"PC{index + 1}\nλ = {_short(fit, index)}" for index in range(count)])
    axes.tick_params(axis="x", length=0, labelcolor=INK, labelsize=size)
    for number, share in zip(numbers, shares, strict=True):
        # The first bar's top is where the cumulative line starts, so its caption goes inside.
        shift, colour = (-22, "white") if number == 1 else (5, INK)
        place: dict[str, Any] = {"xy": (number, share), "xytext": (0, shift), "textcoords": "offset points"}
        axes.annotate(percent(share), **place, ha="center", size=size, color=colour)


@styled()
def correlation_map(fit: Fit, name: str, variables: Sequence[str]) -> Figure:
    """Each variable's correlation with each of the first components."""
    count = min(fit.rank, _MOST_MAP_COLUMNS)
    correlations = fit.correlations[:count].T
    strength = np.nansum(correlations[:, : fit.kept] ** 2, axis=1)
    shown = np.sort(np.argsort(-strength, kind="stable")[:_MOST_MAP_ROWS])
    explanation = f"{scaling(fit)}. Each variable's correlation with each component; these are not the eigenvectors."
    figure = titled("what the components mean", name, explanation)
    axes = figure.add_subplot()
    image = axes.imshow(correlations[shown], cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    for (row, column), value in np.ndenumerate(correlations[shown]):
        text = "n/a" if np.isnan(value) else f"{value:z.2f}".replace("-", "−")
        colour, size = "white" if abs(value) > 0.6 else INK, SMALL_SIZE + (3 if len(shown) <= 10 else -1)
        axes.text(column, row, text, ha="center", va="center", color=colour, size=size)
    axes.set_xticks(range(count), [f"PC{index + 1}\n{percent(fit.explained[index])}" for index in range(count)])
    axes.set_yticks(range(len(shown)), [clipped(variables[index]) for index in shown])
    plain(*axes.get_yticklabels())
    if len(shown) < len(variables):
        note = f"the {len(shown)} of {len(variables):,} variables that the kept components explain best"
        axes.set_xlabel(note, size=SMALL_SIZE, color=MUTED)
    axes.tick_params(length=0, labelcolor=INK)
    axes.spines[:].set_visible(False)
    figure.colorbar(image, ticks=[-1, -0.5, 0, 0.5, 1], aspect=30)
    return figure


@styled()
def eigenvector_plot(fit: Fit, name: str, bands: Sequence[str]) -> Figure:
    """The weight of each band in the first components. For a spectral cube, each line is a spectrum."""
    figure = titled(
        "the eigenvectors", name, f"{scaling(fit)}. A score is the sum of a pixel's bands with these weights."
    )
    axes = figure.add_subplot()
    axes.axhline(0, color=MUTED, linewidth=1)
    for index, marker in zip(range(min(fit.rank, _MOST_LINES)), "os^D", strict=False):
        axes.plot(fit.components[index], marker=marker if len(bands) <= 30 else "", label=component_title(fit, index))
    named = range(0, len(bands), math.ceil(len(bands) / _MOST_NAMED_BANDS))
    axes.set_xticks(named, [clipped(bands[index], 14) for index in named])
    plain(*axes.get_xticklabels())
    axes.set_ylabel("weight")
    figure.legend(loc="outside lower center", ncols=_MOST_LINES)
    return figure


def _short(fit: Fit, index: int) -> str:
    value = fit.eigenvalues[index] if index < fit.rank else 0
    return f"{value:,.0f}" if 1000 <= value < 1e6 else f"{value:.3g}"
