"""The sweep's chart: size against rank, error against rank, and PSNR against bytes."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

from imgsvd.figures import heading
from imgsvd.figures.style import BLUE, GREEN, INK, MUTED, ORANGE, SLIDE, SMALL_SIZE, new_figure, size_label, styled
from imgsvd.rank_sweep.folder import Row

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
    margins = {"left": 0.075, "right": 0.97, "bottom": 0.255, "top": 1 - (heading.HEIGHT + 0.45) / SLIDE[1]}
    sizes, errors, rates = figure.subplots(1, 3, gridspec_kw={"wspace": 0.27, **margins})
    _plot_sizes(sizes, rows, *original)
    _plot_errors(errors, rows, predicted_errors)
    plot_rates(rates, *curves)
    rates.set_title("PSNR against bytes")
    if curves_note:
        rates.plot([], [], " ", label=curves_note)
    for axes in (sizes, errors):
        axes.set(xlabel="Rank k", xlim=np.array([-0.03, 1.04]) * len(predicted_errors))
        axes.xaxis.set_major_locator(_round_ticks())
    for axes in (sizes, errors, rates):
        axes.grid()
        axes.xaxis.label.set_fontsize(SMALL_SIZE + 1)
        legend = axes.legend(loc="upper left", bbox_to_anchor=(-0.17, -0.14), handlelength=1.6, labelspacing=0.35)
    if curves_note:
        legend.get_texts()[-1].set(color=MUTED, style="italic")
    return figure


def plot_rates(axes: Axes, rank: Curve, patch: Curve, jpeg: Curve) -> None:
    """PSNR against bytes for the three codecs. Exact files have no PSNR, so they stand on a line of their own."""
    every_size, every_psnr = np.transpose([*rank, *patch, *jpeg])
    finite = every_psnr[np.isfinite(every_psnr)]
    low, high = (finite.min() - 1, finite.max() + 1) if len(finite) else (0.1, 0.9)
    labels = {tick: f"{tick:.0f} dB" for tick in _round_ticks().tick_values(low, high) if low <= tick <= high}
    exact = high + (high - low) / 8
    if len(finite) < len(every_psnr):
        labels[exact] = "exact"
        high = exact + (high - low) / 20

    for label, curve, colour, marker in (
        ("SVD of patches (compress)", patch, GREEN, "D"),
        ("JPEG", jpeg, ORANGE, "s"),
        ("SVD of the whole (rank files)", rank, BLUE, "o"),
    ):
        sizes, psnrs = np.reshape(curve, (-1, 2)).T
        axes.plot(sizes, psnrs, color=colour, marker=marker, markersize=6, label=label)
        axes.plot(sizes, np.minimum(psnrs, exact), ":", color=colour, marker=marker, markersize=6, linewidth=1.5)
    axes.set_yticks(list(labels), list(labels.values()))
    axes.set(xscale="log", xlabel="File size", xlim=_log_span(every_size), ylim=(low, high))
    _label_log_bytes(axes.xaxis)


def _plot_sizes(axes: Axes, rows: Sequence[Row], original_label: str, original_bytes: int) -> None:
    label = f"{original_label}, {size_label(original_bytes)}"
    axes.axhline(original_bytes, color=MUTED, linestyle="--", linewidth=2, label=label)
    ranks, size = [row.rank for row in rows], _marker_size(rows)
    jpeg = [row.jpeg_bytes for row in rows if row.jpeg_bytes]
    if jpeg:
        axes.plot(ranks, jpeg, "s-", color=ORANGE, markersize=size, label="Rank-k picture as JPEG", clip_on=False)
    isvd = [row.isvd_bytes for row in rows]
    axes.plot(ranks, isvd, "o-", color=BLUE, markersize=size, label="Rank file (.isvd)", clip_on=False)
    if original_bytes > 8 * max(jpeg + isvd):  # a linear axis would squash both curves against the floor
        axes.set(
            title="Size against rank (log)", yscale="log", ylim=_log_span(np.array([original_bytes, *jpeg, *isvd]))
        )
        _label_log_bytes(axes.yaxis)
    else:
        axes.set(title="Size against rank", ylim=(0, 1.06 * max(original_bytes, *jpeg, *isvd)))
        axes.yaxis.set(major_locator=_round_ticks(), major_formatter=EngFormatter(unit="B"))


def _plot_errors(axes: Axes, rows: Sequence[Row], predicted: np.ndarray) -> None:
    label = r"Eckart–Young, from the $\sigma_i$ left out"
    axes.plot(np.arange(1, len(predicted) + 1), predicted, color=INK, linewidth=2, label=label, clip_on=False)
    ranks, errors = [row.rank for row in rows], [row.relative_error for row in rows]
    label = r"Measured $\Vert A - A_k \Vert \, / \, \Vert A \Vert$"
    axes.plot(ranks, errors, "o", color=BLUE, markersize=_marker_size(rows) + 1, label=label, clip_on=False)
    axes.set(title="Error against rank", ylim=(0, 1.06 * predicted[0] or 0.01))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")


def _marker_size(rows: Sequence[Row]) -> float:
    return float(np.interp(len(rows), (8, 20, 60), (8, 6, 3)))


def _round_ticks() -> MaxNLocator:
    return MaxNLocator(7, integer=True, steps=[1, 2, 5, 10])


def _log_span(sizes: np.ndarray) -> tuple[float, float]:
    """Limits with a margin, and at least a factor of twelve apart so that two round sizes are always labelled."""
    margin = max(1.4, math.sqrt(12 * sizes.min() / sizes.max()))
    return sizes.min() / margin, sizes.max() * margin


def _label_log_bytes(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 3) if high / low < 60 else (1,), numticks=8))
    axis.set(major_formatter=EngFormatter(unit="B"), minor_formatter=NullFormatter())
