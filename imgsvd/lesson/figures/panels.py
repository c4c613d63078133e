"""The pieces that the lesson's slides are made of."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, NullLocator, StrMethodFormatter

from imgsvd.figures.style import BLUE, FAINT, INK, MUTED, RED, TEXT_SIZE, figure_bytes, new_figure

# As on the page: negative is blue and positive is red, and weak values are lifted, since most are far below the peak.
_SIGNED = LinearSegmentedColormap.from_list("signed", [BLUE, "#fafafa", RED], N=255)


def titled_slide(title: str, note: str = "") -> Figure:
    """An empty slide. The note stands along its bottom."""
    figure = new_figure()
    figure.suptitle(title, fontweight="bold")
    if note:
        figure.supxlabel(note, fontsize=TEXT_SIZE, color=MUTED)
    return figure


def slide_bytes(figure: Figure, formats: Iterable[str]) -> dict[str, bytes]:
    """The figure in each format. It is laid out only for the first, which halves the work."""
    files = {}
    for format in formats:
        files[format] = figure_bytes(figure, format)
        figure.set_layout_engine(None)
    return files


def shown_shape(matrix: np.ndarray) -> float:
    """Height over width. A very thin picture is stretched so that it can be seen."""
    return float(np.clip(matrix.shape[0] / matrix.shape[1], 1 / 4, 4))


def show_picture(axes: Axes, pixels: np.ndarray, caption: str = "") -> None:
    """Gray or colour values from 0 to 255, with a caption below."""
    axes.imshow(np.squeeze(pixels, 2) if pixels.shape[2:] == (1,) else pixels, "gray", Normalize(0, 255), aspect="auto")
    frame(axes, shown_shape(pixels), caption)


def show_signed(axes: Axes, values: np.ndarray) -> None:
    """Values from −1 to 1."""
    axes.imshow(values * (2 - abs(values)), _SIGNED, Normalize(-1, 1), aspect="auto", interpolation="nearest")


def show_key(axes: Axes, negative: str, positive: str) -> None:
    """What the colours of `show_signed` mean, as an upright bar with a label at each end."""
    show_signed(axes, np.linspace(1, -1, 101)[:, None])
    frame(axes, None)
    axes.yaxis.tick_right()
    axes.set_yticks([8, 50, 92], [positive, "0", negative], color=INK)
    axes.tick_params(length=0)


def frame(axes: Axes, shape: float | None, caption: str = "") -> None:
    """A thin border and no ticks, around a box whose height over width is `shape`."""
    axes.set(xticks=[], yticks=[], box_aspect=shape)
    axes.set_xlabel(caption, fontsize=TEXT_SIZE, labelpad=6)
    axes.spines[:].set(visible=True, color=FAINT)


def full_contrast(rows: np.ndarray) -> np.ndarray:
    """Each row scaled so that its largest entry is ±1."""
    peaks = abs(rows).max(axis=-1, keepdims=True)
    return rows / np.where(peaks > 0, peaks, 1)


def rank_axis(axes: Axes, last: int, label: str) -> None:
    """Ranks from 1 to `last` along the bottom, on a log scale."""
    axes.set(xscale="log", xlim=(0.9, max(last, 2) * 1.1), xlabel=label)
    axes.xaxis.set_major_locator(FixedLocator([1, 2, 5, 10, 20, 50, 100, 200, 500]))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:.0f}"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(axis="y")


def decibels(psnr: float) -> str:
    return "exact" if math.isinf(psnr) else f"{psnr:.1f} dB"
