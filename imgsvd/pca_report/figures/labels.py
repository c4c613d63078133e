"""Titles and labels for the PCA figures, which hold users' text of any length and script."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox

from imgsvd.figures.style import DPI, INK, MUTED, SLIDE, SMALL_SIZE, TITLE_SIZE, new_figure, plain
from imgsvd.linalg.pca import Fit

_HEAD = 0.95  # inches kept for the title and the line below it


class Label(NamedTuple):
    text: str
    point: np.ndarray
    direction: float = np.pi / 4  # where it would rather stand, seen from the point
    bold: bool = False


def titled(title: str, name: str, explanation: str, size: tuple[float, float] = SLIDE) -> Figure:
    """A figure with a title that names the data, and a line that says how to read it."""
    figure = new_figure(size)
    width, height = size
    figure.set_layout_engine("constrained", rect=(0, 0, 1, 1 - _HEAD / height))
    text = f"{clipped(name, 26)}: {title}"
    plain(
        figure.text(0.2 / width, 1 - 0.45 / height, text, size=TITLE_SIZE, weight="bold"),
        figure.text(0.2 / width, 1 - 0.8 / height, explanation, size=SMALL_SIZE, color=MUTED),
    )
    return figure


def scaling(fit: Fit) -> str:
    return "Standardised data" if fit.standardized else "Centred data"


def component_title(fit: Fit, index: int) -> str:
    return f"PC{index + 1} ({fit.explained[index]:.1%})"


def clipped(text: str, length: int = 24) -> str:
    return text if len(text) <= length else f"{text[: length - 8]}…{text[-7:]}"


def place_labels(axes: Axes, labels: Sequence[Label], avoid: np.ndarray) -> None:
    """Put each label near its point, clear of the frame, of earlier labels and, if it can, of the points to `avoid`.

    Call it last, once the layout is fixed.
    """
    per_point = DPI / 72
    obstacles = axes.transData.transform(avoid)
    taken: list[Bbox] = []
    for label in labels:
        note = axes.annotate(
            clipped(label.text),
            tuple(label.point),
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            size=SMALL_SIZE + label.bold,
            weight="bold" if label.bold else "normal",
            color=INK,
            path_effects=[withStroke(linewidth=3, foreground="white")],
            zorder=10,
            in_layout=False,
        )
        plain(note)
        anchor = axes.transData.transform(label.point)
        half = np.array(note.get_window_extent().size) / 2 + per_point
        best = (np.inf, 0.0, Bbox.null())
        for gap in (5, 14, 26, 40, 56):
            for turn in np.radians([0, 30, -30, 60, -60, 90, -90, 135, -135, 180]):
                way = np.array([np.cos(label.direction + turn), np.sin(label.direction + turn)])
                centre = anchor + way * gap * per_point + half * (1.5 * way).clip(-1, 1)
                box = Bbox([centre - half, centre + half])
                outside = 4 - axes.bbox.count_contains(box.corners())
                covered = min(box.padded(2 * per_point).count_contains(obstacles), 6)
                cost = 200 * (box.count_overlaps(taken) + outside) + 8 * covered + gap + 6 * abs(turn)
                if cost < best[0]:
                    best = (cost, gap, box)
        _, chosen_gap, box = best
        taken.append(box)
        note.xyann = tuple((np.array(box.min) + half - anchor) / per_point)
        if chosen_gap > 5:
            end = axes.transData.inverted().transform(anchor.clip(box.min, box.max))
            axes.plot(*np.transpose([label.point, end]), color=INK, linewidth=0.6, scalex=False, scaley=False)
