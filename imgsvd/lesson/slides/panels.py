"""The pieces that the lesson's slides are made of."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, NullLocator, StrMethodFormatter
from numpy.typing import ArrayLike

from imgsvd.figures.style import BLUE, FAINT, INK, MUTED, RED, TEXT_SIZE, new_figure
from imgsvd.lesson.content import Lesson
from imgsvd.linalg.svd import Factors

# As on the page, negative is blue and positive is red.
_SIGNED = LinearSegmentedColormap.from_list("signed", [BLUE, "#fafafa", RED], N=255)
_FEW_VALUES = 5


class Slide(NamedTuple):
    figure: Figure
    header: Sequence[str]
    rows: Iterable[Iterable[object]]


def main_channel(lesson: Lesson) -> tuple[Factors, str]:
    """Green stands for a colour picture where a figure shows one matrix."""
    return (lesson.channels[1], " (green channel)") if len(lesson.channels) == 3 else (lesson.channels[0], "")


def entry_rows(matrix: np.ndarray, *labels: object) -> list[tuple[object, ...]]:
    """A row of a table for each entry: the labels, its row and column from 1, and its value."""
    return [(*labels, row + 1, column + 1, float(value)) for (row, column), value in np.ndenumerate(matrix)]


def titled_slide(title: str, note: str = "") -> Figure:
    """An empty slide. The note is written along the bottom."""
    figure = new_figure()
    figure.suptitle(title, fontweight="bold")
    if note:
        figure.supxlabel(note, fontsize=TEXT_SIZE, color=MUTED)
    return figure


def shown_shape(matrix: np.ndarray) -> float:
    """Height over width. A very thin picture is stretched so that it can be seen."""
    return float(np.clip(matrix.shape[0] / matrix.shape[1], 1 / 4, 4))


def show_picture(axes: Axes, pixels: np.ndarray, caption: str = "") -> None:
    """Gray or colour values from 0 to 255, with a caption below."""
    axes.imshow(np.squeeze(pixels, 2) if pixels.shape[2:] == (1,) else pixels, "gray", Normalize(0, 255), aspect="auto")
    frame(axes, shown_shape(pixels), caption)


def show_signed(axes: Axes, values: np.ndarray) -> None:
    """Values from −1 to 1. Small ones get extra colour, since most are far below the peak."""
    axes.imshow(values * (2 - abs(values)), _SIGNED, Normalize(-1, 1), aspect="auto", interpolation="nearest")


def show_key(axes: Axes, negative: str, positive: str) -> None:
    """What the colours of `show_signed` mean, as an upright bar with a label at each end."""
    show_signed(axes, np.linspace(1, -1, 101)[:, None])
    frame(axes, None)
    axes.yaxis.tick_right()
    axes.set_yticks([0, 50, 100], [positive, "0", negative], color=INK)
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


def curve(axes: Axes, values: ArrayLike, **look: object) -> None:
    """Values against the ranks from 1 up. A few are dots too."""
    count = np.size(values)
    axes.plot(np.arange(1, count + 1), values, marker="o" if count <= _FEW_VALUES else "")[0].set(**look)


def log_axis(axes: Axes, low: float, high: float) -> None:
    """A log scale up the side, with limits that hold even when every value is zero."""
    axes.set(yscale="log", ylim=(low / 2, high * 2) if high else (0.1, 10))
    axes.yaxis.set_minor_locator(NullLocator())


def decibels(psnr: float) -> str:
    return "exact" if math.isinf(psnr) else f"{psnr:.1f} dB"
