"""Place labels so that it is clear which point or arrow each belongs to.

A label is either much nearer to its own point than to any other, or far from all of them at the end of a leader line.
Each takes the cheapest of a fixed set of places around its point. Distances are in typographic points.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.text import Annotation
from matplotlib.transforms import Affine2D

from imgsvd.figures.style import MUTED, SMALL_SIZE, plain
from imgsvd.pca_report.results import clipped

# The places: each gap from the point, at each turn from the preferred direction. All but the nearest get a line.
_GAPS = np.repeat([5, 16, 28, 42, 60, 80, 105], 12)
_TURNS = np.tile(np.radians([0, 20, -20, 40, -40, 65, -65, 90, -90, 135, -135, 180]), 7)
_FAR = 20


class Label(NamedTuple):
    text: str
    point: np.ndarray
    size: int = SMALL_SIZE + 1
    bold: bool = False
    tail: np.ndarray | None = None  # if the point is an arrow's tip


def place_labels(axes: Axes, labels: Sequence[Label], avoid: np.ndarray) -> None:
    """Put each label inside the frame, clear of the others and, if it can be, of the points to `avoid`.

    Call it last, once the layout is fixed. Boxes are n×2×2 arrays of two corners, and lines n×30×2 points along them.
    """
    from_pixels = Affine2D().scale(72 / axes.figure.dpi)
    from_data = axes.transData + from_pixels
    frame, obstacles = axes.bbox.transformed(from_pixels), from_data.transform(avoid)
    anchors = from_data.transform(np.reshape([label.point for label in labels], (-1, 2)))
    arrows = {index: (label.tail, label.point) for index, label in enumerate(labels) if label.tail is not None}
    shafts = {index: from_data.transform(np.linspace(*ends, 60)) for index, ends in arrows.items()}
    taken_boxes, taken_lines = np.empty((0, 2, 2)), np.empty((0, 30, 2))
    for index, (label, anchor) in enumerate(zip(labels, anchors, strict=True)):
        text, rivals, direction = _annotation(axes, label), np.delete(anchors, index, axis=0), np.pi / 4
        if index in shafts:  # an arrow's label could be taken for that of any arrow that passes by
            rivals = np.vstack([rivals, *(shaft for other, shaft in shafts.items() if other != index)])
            direction = np.arctan2(*(anchor - shafts[index][0])[::-1])
        boxes, lines = _places(anchor, np.array(text.get_window_extent().transformed(from_pixels).size), direction)
        outside = 2 * ((boxes < frame.min) | (boxes > frame.max)).sum(axis=(1, 2))
        hidden = (_distances_to_boxes(boxes, obstacles) < 2).sum(axis=1).clip(max=6)
        costs = 300 * (outside + _collisions(boxes, lines, taken_boxes, taken_lines))
        costs += 100 * _confusion(boxes, lines, rivals) + 8 * hidden + _GAPS
        best = np.argmin(costs + 10 * abs(_TURNS))
        text.xyann = tuple(boxes[best].mean(axis=0) - anchor)
        taken_boxes = np.concatenate([taken_boxes, boxes[[best]]])
        if _GAPS[best] > _GAPS[0]:
            taken_lines = np.concatenate([taken_lines, lines[[best]]])
            ends = from_data.inverted().transform(lines[best, [0, -1]])
            axes.plot(*ends.T, color=MUTED, linewidth=0.7, zorder=7, scalex=False, scaley=False)


def _annotation(axes: Axes, label: Label) -> Annotation:
    text = axes.annotate(clipped(label.text), tuple(label.point), (0, 0), textcoords="offset points", in_layout=False)
    text.set(ha="center", va="center", size=label.size, weight="bold" if label.bold else "normal", zorder=10)
    text.set_path_effects([withStroke(linewidth=3, foreground="white")])
    plain(text)
    return text


def _places(anchor: np.ndarray, size: np.ndarray, direction: float) -> tuple[np.ndarray, np.ndarray]:
    """The box and the leader line of each place. The line meets the middle of the side that faces the point."""
    ways = np.column_stack([np.cos(direction + _TURNS), np.sin(direction + _TURNS)])
    ends, half = anchor + _GAPS[:, None] * ways, size / 2 + 1
    centres = ends + half * np.sign(ways) * np.where(abs(ways[:, :1]) > 0.3, [1, 0], [0, 1])
    return np.stack([centres - half, centres + half], axis=1), np.linspace(anchor, ends, 30, axis=1)


def _collisions(boxes: np.ndarray, lines: np.ndarray, taken_boxes: np.ndarray, taken_lines: np.ndarray) -> np.ndarray:
    """For each place, 2 for every earlier label that it overlaps, and 1 where a line crosses a label or a line."""
    overlaps = ((boxes[:, None, 0] < taken_boxes[:, 1]) & (boxes[:, None, 1] > taken_boxes[:, 0])).all(axis=2)
    line_points = taken_lines[:, 3:].reshape(-1, 2)
    covers = (_distances_to_boxes(boxes, line_points) == 0).any(axis=1)
    is_covered = (_distances_to_boxes(taken_boxes, lines.reshape(-1, 2)) == 0).any(axis=0).reshape(-1, 30).any(axis=1)
    crosses = (_distances(lines[:, 3:], line_points) < 1.5).any(axis=(1, 2))
    return 2 * overlaps.sum(axis=1) + (covers | is_covered | crosses)


def _confusion(boxes: np.ndarray, lines: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """For each place, 2 if another point is about as near to the label as its own, and 1 if the line passes one."""
    own = _distances_to_boxes(boxes, lines[0, :1])[:, 0]
    is_beside = _distances_to_boxes(boxes, rivals).min(axis=1, initial=np.inf) < np.minimum(2 * own + 2, _FAR)
    clearance = _distances(lines, rivals).min(axis=2, initial=np.inf)
    return 2 * is_beside + (clearance.min(axis=1) < np.minimum(0.9 * clearance[:, 0], 6))


def _distances_to_boxes(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points - points.clip(boxes[:, :1], boxes[:, 1:]), axis=2)


def _distances(lines: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.hypot(lines[..., :1] - points[:, 0], lines[..., 1:] - points[:, 1])
