"""Size against rank and error against rank, for one image or several."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from imgsvd.figures.style import BLUE, INK, MUTED, ORANGE, size_label, styled
from imgsvd.rank_sweep.figures import axes as common
from imgsvd.rank_sweep.findings import Findings

_CURVE_RANKS = 10  # the error's curve goes at least this far, so that it is a curve even for k = 1
_MOST_HEADROOM = 1.5  # an original larger than this many times the largest file would squash the curves
_WIDEST_LINEAR = 10  # images whose files differ by more get a logarithmic axis


@styled()
def draw_chart(sweeps: Sequence[Findings], title: str | None) -> Figure:
    shares = bool(sweeps[0].energy_ranks)
    if len(sweeps) == 1:
        subtitle = f"{sweeps[0].kind} · every size is the length of a real file"
        figure, (sizes, errors) = common.panels(2, 3, title, subtitle, shares=shares)
        _plot_one(sizes, errors, sweeps[0])
    else:
        subtitle = "Sizes of real .isvd files · errors as lines from the singular values, and as measured dots"
        figure, (sizes, errors) = common.panels(2, common.name_lines(sweeps), title, subtitle, shares=shares)
        _plot_several(sizes, errors, sweeps)
        common.legend_of_images(figure, sweeps)

    last = max(len(_predicted(sweep)) for sweep in sweeps)
    for axes in (sizes, errors):
        axes.set(xlabel="Rank k", xlim=(-0.03 * last, 1.04 * last))
        axes.xaxis.set_major_locator(common.round_ticks())
    sizes.set_ylabel("File size")
    errors.set(ylabel="Relative error", ylim=(0, 1.06 * max(sweep.spectrum.errors[0] for sweep in sweeps) or 0.01))
    common.label_shares(errors.yaxis)
    for sweep in sweeps:
        _ring_energy_ranks(sizes, errors, sweep)
    common.mark_shares(errors, sweeps, lambda share: math.sqrt(1 - share))
    if len(sweeps) == 1:
        common.legend_below(sizes)
        common.legend_below(errors)
    return figure


def _plot_one(sizes: Axes, errors: Axes, sweep: Findings) -> None:
    ranks, size = [row.rank for row in sweep.rows], common.marker_size(len(sweep.rows))
    isvd = [row.isvd_bytes for row in sweep.rows]
    jpeg = [row.jpeg_bytes for row in sweep.rows if row.jpeg_bytes]
    largest = max(isvd + jpeg)
    label = f"Original{sweep.original.remark}, {size_label(sweep.original.size)}"
    if sweep.original.size <= _MOST_HEADROOM * largest:
        sizes.axhline(sweep.original.size, color=MUTED, linestyle="--", linewidth=2, label=label)
        largest = max(largest, sweep.original.size)
    else:
        sizes.plot([], [], "^", color=MUTED, label=f"{label}, is above this scale")
    if jpeg:
        sizes.plot(ranks, jpeg, "s-", color=ORANGE, markersize=size, label="Rank-k picture as JPEG", clip_on=False)
    sizes.plot(ranks, isvd, "o-", color=BLUE, markersize=size, label="Rank file (.isvd)", clip_on=False)
    _linear_bytes(sizes, largest)

    predicted = _predicted(sweep)
    label = "Eckart–Young, from the σᵢ left out"
    errors.plot(np.arange(1, len(predicted) + 1), predicted, color=INK, linewidth=2, label=label, clip_on=False)
    measured = [row.relative_error for row in sweep.rows]
    errors.plot(ranks, measured, "o", color=BLUE, markersize=size, label="Measured ‖A − Aₖ‖ / ‖A‖", clip_on=False)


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


def _ring_energy_ranks(sizes: Axes, errors: Axes, sweep: Findings) -> None:
    if rows := [row for row in sweep.rows if row.rank in sweep.energy_ranks.values()]:
        ranks, label = [row.rank for row in rows], "Chosen by a share of the energy"
        sizes.plot(ranks, [row.isvd_bytes for row in rows], **common.RING)
        errors.plot(ranks, [row.relative_error for row in rows], label=label, **common.RING)


def _predicted(sweep: Findings) -> np.ndarray:
    return sweep.spectrum.errors[: max(sweep.rows[-1].rank, _CURVE_RANKS)]


def _linear_bytes(axes: Axes, largest: int) -> None:
    axes.set_ylim(0, 1.06 * largest)
    axes.yaxis.set(major_locator=common.round_ticks(), major_formatter=EngFormatter(unit="B"))
