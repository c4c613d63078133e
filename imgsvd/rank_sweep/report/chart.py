"""The textbook's count, the file's size and the error, each against rank, for one image or several."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from imgsvd.figures.style import BLUE, GREEN, INK, MUTED, ORANGE, RED, size_label, styled
from imgsvd.rank_sweep.report import axes as common
from imgsvd.rank_sweep.report.findings import Findings, Goal

_CURVE_RANKS = 10  # the error's curve goes at least this far, so that it is a curve even for k = 1
_MOST_HEADROOM = 1.5  # a level higher than this many times the largest file would squash the curves
_WIDEST_LINEAR = 10  # images whose files differ by more get a logarithmic axis
_COUNT_POINTS = 200


@styled()
def draw_chart(sweeps: Sequence[Findings], title: str | None) -> Figure:
    has_goals = any(sweep.chosen for sweep in sweeps)
    if len(sweeps) == 1:
        subtitle = f"{sweeps[0].kind} · every size is the length of a real file"
        figure, (numbers, sizes, errors) = common.panels(3, 4, title, subtitle, goals=has_goals)
        _plot_numbers(numbers, sweeps[0])
        _plot_sizes(sizes, sweeps[0])
        _plot_errors(errors, sweeps[0])
    else:
        subtitle = "Sizes of real .isvd files · error curves from the singular values, with a dot at each rank tried"
        subtitle += common.key_to_rings(sweeps)
        figure, (sizes, errors) = common.panels(2, common.name_lines(sweeps), title, subtitle, goals=has_goals)
        _plot_several(sizes, errors, sweeps)
        common.legend_of_images(figure, sweeps)

    for axes in (sizes, errors):
        _label_ranks(axes, max(len(_predicted(sweep)) for sweep in sweeps))
    sizes.set_ylabel("File size")
    is_frobenius = sweeps[0].norm == "fro"
    errors.set_ylabel("Relative error" if is_frobenius else "Relative error in the 2-norm")
    errors.set_ylim(0, 1.06 * max(sweep.relative_errors[0] for sweep in sweeps) or 0.01)
    common.label_shares(errors.yaxis)
    for sweep in sweeps:
        _ring_chosen(sizes, sweep, "isvd_bytes")
        _ring_chosen(errors, sweep, "relative_error", "Chosen by a goal")

    def level_of(goal: Goal) -> float | None:
        if goal.kind == "energy" and is_frobenius:
            return math.sqrt(1 - goal.value)
        return goal.value if goal.kind == "error" else None

    common.mark_goals(errors, sweeps, sweeps[0].relative_errors, level_of)
    if len(sweeps) == 1:
        for axes in figure.axes:
            common.legend_below(axes)
    return figure


def _plot_numbers(axes: Axes, sweep: Findings) -> None:
    scheme, full = sweep.spectrum.scheme, sweep.spectrum.length
    swept = [row.rank for row in sweep.rows]
    ranks = sorted({*np.linspace(1, full, _COUNT_POINTS).round().astype(int).tolist(), *swept})
    counts = [scheme.numbers(rank) for rank in ranks]
    is_plain = not scheme.block and not scheme.chroma_rank
    formula = f"{scheme.channels if scheme.channels > 1 else ''}k(m + n + 1)" if is_plain else "Σ k(m + n + 1)"
    dots: dict[str, Any] = {"markevery": np.searchsorted(ranks, swept).tolist(), "ms": common.marker_size(len(swept))}
    axes.plot(ranks, counts, "o-", color=BLUE, label=f"The factors, {formula}", clip_on=False, **dots)
    axes.axhline(scheme.samples, color=MUTED, linestyle="--", linewidth=2, label=f"The original, {scheme.samples:,}")
    if (rank := scheme.first_rank_below(1)) <= full:
        label = f"Outgrows it from k = {rank}"
        axes.plot(rank, scheme.numbers(rank), "X", color=RED, markersize=12, label=label, clip_on=False)
    _ring_chosen(axes, sweep, "numbers")
    _label_ranks(axes, full)
    top = 1.06 * max(counts[-1], scheme.samples)
    unit, name = (1e6, ", in millions") if top > 1e6 else (1e3, ", in thousands") if top > 1e4 else (1, "")
    axes.set(ylabel=f"Numbers{name}", ylim=(0, top))
    axes.yaxis.set(major_locator=common.round_ticks(), major_formatter=lambda count, _: f"{count / unit:g}")


def _plot_sizes(axes: Axes, sweep: Findings) -> None:
    curves = [
        ("Rank file (.isvd)", {row.rank: row.isvd_bytes for row in sweep.rows}, BLUE, "o"),
        (sweep.rival, sweep.rival_bytes, GREEN, "D"),
        ("Rank-k picture as JPEG", {row.rank: row.jpeg_bytes for row in sweep.rows if row.jpeg_bytes}, ORANGE, "s"),
    ]
    style: dict[str, Any] = {"markersize": common.marker_size(len(sweep.rows)), "clip_on": False}
    for label, sizes, colour, marker in curves:
        if sizes:
            axes.plot(list(sizes), list(sizes.values()), color=colour, marker=marker, label=label, **style)
    top = largest = max(size for _, sizes, _, _ in curves for size in sizes.values())
    levels = [("compress --noise 1", sweep.noise.file_bytes, RED)] if sweep.noise else []
    for name, size, colour in (*levels, (f"Original{sweep.original.remark}", sweep.original.size, MUTED)):
        if size <= _MOST_HEADROOM * largest:
            axes.axhline(size, color=colour, linestyle="--", linewidth=2, label=f"{name}, {size_label(size)}")
            top = max(top, size)
        else:
            axes.plot([], [], " ", label=f"{name}, {size_label(size)} (off scale)")
    _linear_bytes(axes, top)


def _plot_errors(axes: Axes, sweep: Findings) -> None:
    predicted, size = _predicted(sweep), common.marker_size(len(sweep.rows))
    line = "Predicted from the factors" if sweep.spectrum.scheme.chroma_rank else "Eckart–Young, from the σᵢ"
    line, dots = ("σₖ₊₁ / σ₁", "The ranks of the sweep") if sweep.norm == 2 else (line, "Measured ‖A − Aₖ‖ / ‖A‖")
    axes.plot(np.arange(1, len(predicted) + 1), predicted, color=INK, linewidth=2, label=line, clip_on=False)
    ranks, measured = [row.rank for row in sweep.rows], [row.relative_error for row in sweep.rows]
    axes.plot(ranks, measured, "o", color=BLUE, markersize=size, label=dots, clip_on=False)


def _plot_several(sizes: Axes, errors: Axes, sweeps: Sequence[Findings]) -> None:
    for number, sweep in enumerate(sweeps):
        ranks, predicted = [row.rank for row in sweep.rows], _predicted(sweep)
        style = common.image_style(number)
        style.update(markersize=common.marker_size(len(ranks)) - 1, clip_on=False)
        sizes.plot(ranks, [row.isvd_bytes for row in sweep.rows], **style)
        line: dict[str, Any] = style | {"marker": "", "linewidth": 2}
        dots: dict[str, Any] = style | {"linestyle": ""}
        errors.plot(np.arange(1, len(predicted) + 1), predicted, **line)
        errors.plot(ranks, [row.relative_error for row in sweep.rows], **dots)
    largest = [max(row.isvd_bytes for row in sweep.rows) for sweep in sweeps]
    if max(largest) <= _WIDEST_LINEAR * min(largest):
        _linear_bytes(sizes, max(largest))
    else:
        every_size = np.array([row.isvd_bytes for sweep in sweeps for row in sweep.rows])
        sizes.set(yscale="log", ylim=common.log_span(every_size))
        common.label_log_bytes(sizes.yaxis)


def _ring_chosen(axes: Axes, sweep: Findings, column: str, label: str | None = None) -> None:
    if rows := [row for row in sweep.rows if row.rank in sweep.chosen.values()]:
        axes.plot([row.rank for row in rows], [getattr(row, column) for row in rows], label=label, **common.RING)


def _label_ranks(axes: Axes, last: int) -> None:
    axes.set(xlabel="Rank k", xlim=(-0.03 * last, 1.04 * last))
    axes.xaxis.set_major_locator(common.round_ticks(4))


def _predicted(sweep: Findings) -> np.ndarray:
    return sweep.relative_errors[: max(sweep.rows[-1].rank, _CURVE_RANKS)]


def _linear_bytes(axes: Axes, largest: int) -> None:
    axes.set_ylim(0, 1.06 * largest)
    axes.yaxis.set(major_locator=common.round_ticks(), major_formatter=EngFormatter(unit="B"))
