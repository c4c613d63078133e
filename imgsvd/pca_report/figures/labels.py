"""Place labels so that nobody can doubt which point or arrow each belongs to.

A label either stands plainly nearer to its own point than to any other, or stands well away from all of them at the
end of a leader line. Distances here are in typographic points.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.text import Annotation
from matplotlib.transforms import Affine2D, Bbox

from imgsvd.figures.style import INK, SMALL_SIZE, plain
from imgsvd.pca_report.figures.titles import clipped

_GAPS = (5, 16, 28, 42, 60, 80, 105)  # from the point to the label; all but the first get a leader line
_TURNS = np.radians([0, 20, -20, 40, -40, 65, -65, 90, -90, 135, -135, 180])
_WELL_AWAY = 20


class Label(NamedTuple):
    text: str
    point: np.ndarray
    bold: bool = False
    tail: np.ndarray | None = None  # if the point is an arrow's tip

    @property
    def direction(self) -> float:
        """Where it would rather stand, seen from the point."""
        return np.pi / 4 if self.tail is None else float(np.arctan2(*(self.point - self.tail)[::-1]))


class _Place(NamedTuple):
    box: Bbox
    leader: np.ndarray  # points along the line from the labelled point to the box
    gap: float
    turn: float


def place_labels(axes: Axes, labels: Sequence[Label], avoid: np.ndarray) -> None:
    """Put each label inside the frame, clear of the others and, if it can be, of the points to `avoid`.

    Call it last, once the layout is fixed.
    """
    from_pixels = Affine2D().scale(72 / axes.figure.dpi)
    from_data = axes.transData + from_pixels
    frame, obstacles = axes.bbox.transformed(from_pixels), from_data.transform(avoid)
    anchors = from_data.transform(np.reshape([label.point for label in labels], (-1, 2)))
    taken: list[_Place] = []
    for index, (label, anchor) in enumerate(zip(labels, anchors, strict=True)):
        note = _note(axes, label)
        size = np.array(note.get_window_extent().transformed(from_pixels).size)
        rivals = np.delete(anchors, index, axis=0)
        if label.tail is not None:  # an arrow's label could be taken for that of any arrow that passes by
            shafts = [
                np.linspace(other.tail, other.point, 60)
                for other in labels
                if other.tail is not None and other is not label
            ]
            rivals = np.vstack([rivals, *map(from_data.transform, shafts)])
        places = [_place(anchor, size, label.direction, gap, turn) for gap, turn in product(_GAPS, _TURNS)]
        costs = [
            300 * _collisions(place, frame, taken) + 100 * _doubts(place, rivals) + _untidiness(place, obstacles)
            for place in places
        ]
        best = places[np.argmin(costs)]
        taken.append(best)
        note.xyann = tuple(best.box.get_points().mean(axis=0) - anchor)
        if best.gap > _GAPS[0]:
            ends = from_data.inverted().transform(best.leader[[0, -1]])
            axes.plot(*ends.T, color=INK, linewidth=0.7, zorder=7, scalex=False, scaley=False)


def _note(axes: Axes, label: Label) -> Annotation:
    note = axes.annotate(
        clipped(label.text),
        tuple(label.point),
        (0, 0),
        textcoords="offset points",
        ha="center",
        va="center",
        size=SMALL_SIZE + 1 if label.bold else SMALL_SIZE,
        weight="bold" if label.bold else "normal",
        color=INK,
        path_effects=[withStroke(linewidth=3, foreground="white")],
        zorder=10,
        in_layout=False,
    )
    plain(note)
    return note


def _place(anchor: np.ndarray, size: np.ndarray, direction: float, gap: float, turn: float) -> _Place:
    way = np.array([np.cos(direction + turn), np.sin(direction + turn)])
    half = size / 2 + 1
    end = anchor + gap * way
    # The line meets the middle of the side that faces the point.
    side = [np.sign(way[0]), 0] if abs(way[0]) > 0.3 else [0, np.sign(way[1])]
    centre = end + half * side
    return _Place(Bbox([centre - half, centre + half]), np.linspace(anchor, end, 30), gap, turn)


def _collisions(place: _Place, frame: Bbox, taken: list[_Place]) -> int:
    """How often the label or its line meets the frame, or an earlier label or line."""
    count = 4 - frame.count_contains(place.box.corners())
    reach = Bbox.union([place.box, Bbox(place.leader[[0, -1]])]).padded(2)
    for other in taken:
        if reach.overlaps(other.box) or reach.count_contains(other.leader):
            covers = place.box.count_contains(other.leader) or other.box.count_contains(place.leader)
            crosses = _distances(place.leader[3:], other.leader[3:]).min() < 1.5
            count += 2 * int(place.box.overlaps(other.box)) + int(covers or crosses)
    return count


def _doubts(place: _Place, rivals: np.ndarray) -> int:
    """How easily a rival could be taken for the label's own point: 2 for being by the label, and 1 by its line."""
    if not len(rivals):
        return 0
    anchor, box = place.leader[0], place.box
    own = np.linalg.norm(anchor - anchor.clip(box.min, box.max))
    nearest = np.linalg.norm(rivals - rivals.clip(box.min, box.max), axis=1).min()
    beside_another = nearest < min(2 * own + 2, _WELL_AWAY)
    clearance = _distances(place.leader, rivals).min(axis=1)
    passes_another = clearance.min() < min(0.9 * clearance[0], 6)
    return 2 * int(beside_another) + int(passes_another)


def _untidiness(place: _Place, obstacles: np.ndarray) -> float:
    covered = min(place.box.padded(2).count_contains(obstacles), 6)
    return 8 * covered + place.gap + 10 * abs(place.turn)


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.norm(first[:, None] - second, axis=-1)
