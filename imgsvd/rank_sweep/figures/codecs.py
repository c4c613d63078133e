"""PSNR against bytes for rank files, the photo codec and JPEG."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from imgsvd.figures.style import BLUE, GREEN, ORANGE, SMALL_SIZE, styled
from imgsvd.linalg.scheme import Scheme
from imgsvd.rank_sweep.comparison import Comparison
from imgsvd.rank_sweep.figures import axes as common

_Label = tuple[str, tuple[float, float], str]  # the text, the point and the colour

_PHOTO_CODEC = "imgsvd compress: the SVD only finds the colour axes, and patches are coded with the DCT"
_JPEG = "JPEG, with optimised tables: the colour axes are fixed, and patches are coded with the DCT"
_SIDES = (  # of a point: a label's offset, and how it is aligned
    ((5, -5), "left", "top"),
    ((-5, 5), "right", "bottom"),
    ((0, 8), "center", "bottom"),
    ((0, -8), "center", "top"),
    ((8, 0), "left", "center"),
    ((-8, 0), "right", "center"),
)


@styled()
def draw_codecs(curves: Comparison, scheme: Scheme, note: str | None, title: str | None, subtitle: str) -> Figure:
    """Exact files have no PSNR, so they stand on a line of their own. `note` ends the legend."""
    figure, (axes,) = common.panels(1, 4 if note else 3, title, subtitle)
    every_size, every_psnr = np.transpose([(point.size, point.psnr) for curve in curves for point in curve])
    finite = every_psnr[np.isfinite(every_psnr)]
    margin = 1 + np.ptp(finite) / 15 if len(finite) else 0
    low, high = (finite.min() - margin, finite.max() + margin) if len(finite) else (0.1, 0.9)
    labels = {tick: f"{tick:.0f} dB" for tick in common.round_ticks().tick_values(low, high) if low <= tick <= high}
    exact = high + (high - low) / 8
    if len(finite) < len(every_psnr):
        labels[exact] = "exact"
        high = exact + (high - low) / 10
    axes.set_yticks(list(labels), list(labels.values()))
    axes.set(xscale="log", xlabel="File size", ylabel="PSNR", xlim=common.log_span(every_size), ylim=(low, high))
    common.label_log_bytes(axes.xaxis)

    labelled: list[_Label] = []
    matrices = "each block" if scheme.block else "Y, Cb and Cr" if scheme.chroma_rank else "the whole picture"
    for name, curve, colour, marker in (
        (_PHOTO_CODEC, curves.patch, GREEN, "D"),
        (_JPEG, curves.jpeg, ORANGE, "s"),
        (f"Rank files: the SVD of {matrices}", curves.rank, BLUE, "o"),
    ):
        sizes, psnrs = [point.size for point in curve], [point.psnr for point in curve]
        heights = np.minimum(psnrs, exact)
        axes.plot(sizes, psnrs, color=colour, marker=marker, markersize=7, label=name)
        axes.plot(sizes, heights, ":", color=colour, marker=marker, markersize=7, linewidth=1.5)
        labelled += [(point.setting, (point.size, y), colour) for point, y in zip(curve, heights, strict=True)]
    if note:
        axes.plot([], [], " ", label=note)
    common.legend_below(axes)
    _label_points(axes, labelled)
    return figure


def _label_points(axes: Axes, points: list[_Label]) -> None:
    """Put each label on the side of its point where it covers the least, and leave it out if all sides are taken."""
    lines = [axes.transData.transform(line.get_xydata()) for line in axes.lines if line.get_linestyle() == ":"]
    ink = np.concatenate([np.linspace(line[:-1], line[1:], 30).reshape(-1, 2) for line in lines])
    taken: list[Bbox] = []
    for text, point, colour in points:
        label = axes.annotate(text, point, (0, 0), textcoords="offset points", color=colour, size=SMALL_SIZE - 1)
        choices: list[tuple[Any, ...]] = []
        for offset, across, down in _SIDES:
            label.set(position=offset, ha=across, va=down)
            box = label.get_window_extent()
            is_clear = not box.count_overlaps(taken) and axes.bbox.count_contains(box.corners()) == 4
            if is_clear:
                choices.append((box.count_contains(ink), len(choices), offset, across, down, box))
        if choices:
            _, _, offset, across, down, box = min(choices)
            label.set(position=offset, ha=across, va=down)
            taken.append(box)
        else:
            label.remove()
