"""The sweep's chart: size against rank, error against rank, and PSNR against bytes."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

from imgsvd.figures import heading
from imgsvd.figures.style import BLUE, GREEN, INK, MUTED, ORANGE, SLIDE, new_figure, size_label, styled
from imgsvd.files.sweep_folder import Row

Curve = Sequence[tuple[int, float]]  # each file's bytes and PSNR


@styled()
def draw_chart(
    rows: Sequence[Row],
    *,
    original: tuple[str, int],
    predicted_errors: np.ndarray,
    curves: Sequence[Curve],
    curves_note: str | None,
    title: str,
    subtitle: str,
) -> Figure:
    """`original` is a label and a length; `predicted_errors` are relative, from rank 1 on; see `plot_rates`."""
    figure = new_figure(layout=None)
    heading.add_heading(figure, title, subtitle)
    margins = {"left": 0.07, "right": 0.975, "bottom": 0.27, "top": 1 - (heading.HEIGHT + 0.5) / SLIDE[1]}
    sizes, errors, rates = figure.subplots(1, 3, gridspec_kw={"wspace": 0.27, **margins})
    _plot_sizes(sizes, rows, *original)
    _plot_errors(errors, rows, predicted_errors)
    plot_rates(rates, *curves)
    rates.set_title("PSNR against bytes")
    if curves_note:
        rates.plot([], [], " ", label=curves_note)
    for axes in (sizes, errors):
        axes.set(xlabel="Rank k", xlim=(0, 1.04 * len(predicted_errors)))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    for axes in (sizes, errors, rates):
        axes.grid()
        legend = axes.legend(loc="upper left", bbox_to_anchor=(-0.17, -0.16), handlelength=1.6, labelspacing=0.35)
    if curves_note:
        legend.get_texts()[-1].set(color=MUTED, style="italic")
    return figure


def plot_rates(axes: Axes, rank: Curve, patch: Curve, jpeg: Curve) -> None:
    """PSNR against bytes for the three codecs. Exact files have no PSNR, so they stand on a line of their own."""
    finite = [psnr for _, psnr in (*rank, *patch, *jpeg) if math.isfinite(psnr)]
    ticks = []
    if finite:
        ticks = list(
            MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(min(finite) - 0.5, max(finite) + 0.5)
        )
    step = ticks[1] - ticks[0] if ticks else 1
    exact = ticks[-1] + step if ticks else 0
    labels = [f"{tick:.0f} dB" for tick in ticks]
    if len(finite) < len(rank) + len(patch) + len(jpeg):
        ticks, labels = [*ticks, exact], [*labels, "exact"]

    for label, curve, colour, marker in (
        ("SVD of patches (compress)", patch, GREEN, "D"),
        ("JPEG", jpeg, ORANGE, "s"),
        ("SVD of the whole (rank files)", rank, BLUE, "o"),
    ):
        sizes, psnrs = [size for size, _ in curve], [min(psnr, exact) for _, psnr in curve]
        axes.plot(sizes, psnrs, color=colour, marker=marker, markersize=6, label=label, clip_on=False)
    axes.set_yticks(ticks, labels)
    axes.set(xscale="log", xlabel="File size", ylim=(ticks[0] - (len(ticks) == 1), ticks[-1] + step / 4))
    # At least a factor of ten, so that two round sizes are always labelled.
    low, high = axes.get_xlim()
    widening = max(1, math.sqrt(12 * low / high))
    axes.set_xlim(low / widening, high * widening)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if high / low < 40 else (1,), numticks=5))
    axes.xaxis.set_major_formatter(EngFormatter(unit="B"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _plot_sizes(axes: Axes, rows: Sequence[Row], original_label: str, original_bytes: int) -> None:
    ranks, size = [row.rank for row in rows], _marker_size(rows)
    axes.axhline(
        original_bytes,
        color=MUTED,
        linestyle="--",
        linewidth=2,
        label=f"{original_label}, {size_label(original_bytes)}",
    )
    if rows[0].jpeg_bytes is not None:
        jpeg = [row.jpeg_bytes or 0 for row in rows]
        axes.plot(ranks, jpeg, "s-", color=ORANGE, markersize=size, label="Rank-k picture as JPEG", clip_on=False)
    isvd = [row.isvd_bytes for row in rows]
    axes.plot(ranks, isvd, "o-", color=BLUE, markersize=size, label="Rank file (.isvd)", clip_on=False)
    lengths = [original_bytes, *isvd, *(row.jpeg_bytes or 0 for row in rows)]
    axes.set(title="Size against rank", ylim=(0, 1.06 * max(lengths)))
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(EngFormatter(unit="B"))


def _plot_errors(axes: Axes, rows: Sequence[Row], predicted: np.ndarray) -> None:
    curve_label = r"Eckart–Young, from the $\sigma_i$ left out"
    axes.plot(np.arange(1, len(predicted) + 1), predicted, color=INK, linewidth=2, label=curve_label, clip_on=False)
    ranks, errors = [row.rank for row in rows], [row.relative_error for row in rows]
    label = r"Measured $\Vert A - A_k \Vert \, / \, \Vert A \Vert$"
    axes.plot(ranks, errors, "o", color=BLUE, markersize=_marker_size(rows) + 1, label=label, clip_on=False)
    axes.set(title="Error against rank", ylim=(0, 1.06 * predicted[0] or 0.01))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")


def _marker_size(rows: Sequence[Row]) -> float:
    return float(np.interp(len(rows), (8, 20, 60), (8, 6, 3)))
