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

_GAPS = (5, 16, 28, 42, 60, 80)  # from the point to the label; all but the first get a leader line
_TURNS = np.radians([0, 20, -20, 40, -40, 65, -65, 90, -90, 135, -135, 180])
_WELL_AWAY = 20


class Label(NamedTuple):
    text: str
    point: np.ndarray
    direction: float = np.pi / 4  # where it would rather stand, seen from the point
    bold: bool = False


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
        places = [_place(anchor, size, label.direction, gap, turn) for gap, turn in product(_GAPS, _TURNS)]
        costs = [
            300 * _collisions(place, frame, taken) + 120 * _doubts(place, rivals) + _untidiness(place, obstacles)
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
    """In how many ways another labelled point could be taken for the label's own: by the label, and by its line."""
    if not len(rivals):
        return 0
    anchor, box = place.leader[0], place.box
    own, *others = (np.linalg.norm(point - point.clip(box.min, box.max)) for point in (anchor, *rivals))
    beside_another = min(others) < min(2 * own + 2, _WELL_AWAY)
    to_rivals = _distances(place.leader, rivals)
    passes_another = (to_rivals.min(axis=0) < np.minimum(0.9 * to_rivals[0], 6)).any()
    return int(beside_another) + int(passes_another)


def _untidiness(place: _Place, obstacles: np.ndarray) -> float:
    covered = min(place.box.padded(2).count_contains(obstacles), 6)
    return 8 * covered + place.gap + 10 * abs(place.turn)


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.norm(first[:, None] - second, axis=-1)
