"""Part 6: a picture's pixels as a cloud of points in three dimensions, and the cloud's principal axes."""

from dataclasses import dataclass

import numpy as np

from imgsvd.files.images.colour import reduced
from imgsvd.lesson.ranks import all_factors
from imgsvd.model.picture import Picture

_SHOWN_POINTS = 4000
_PLANE_SIDE = 320
_LABEL_GAP = 22  # levels


@dataclass(frozen=True)
class AxisLine:
    """How an axis is drawn in the cube of possible values."""

    ends: np.ndarray  # 2×3: two standard deviations each way from the mean, or less where the cube ends
    label: np.ndarray  # where its name is written


@dataclass(frozen=True)
class Cloud:
    coordinates: tuple[str, str, str]
    points: np.ndarray  # a subset to draw, one a row; the rest is computed from every pixel
    colours: np.ndarray  # of those points' own pixels, as red, green and blue
    mean: np.ndarray
    axes: np.ndarray  # one unit vector a row, or zeros where no spread is left
    deviations: np.ndarray  # the standard deviation along each axis
    shares: np.ndarray  # of the variance
    lines: list[AxisLine]  # one for each axis that has any spread
    planes: list[Picture]  # each pixel's position along each axis, at full contrast


def cloud_of(picture: Picture) -> Cloud:
    """A colour pixel's coordinates are its colour. A gray pixel's are itself and its two neighbours."""
    pixels = picture.pixels
    coordinates, triples = (("red", "green", "blue"), pixels) if pixels.ndim == 3 else _with_neighbours(pixels)
    points = triples.reshape(-1, 3)
    mean = points.mean(axis=0)
    centred = points - mean
    # Rows of zeros change nothing, and give a picture of one or two pixels its three axes.
    _, sigmas, axes = all_factors(np.vstack([centred, np.zeros((2, 3))]))
    scores = (centred @ axes.T).reshape(triples.shape)
    subset = np.random.default_rng(0).choice(points, min(len(points), _SHOWN_POINTS), replace=False)
    deviations = sigmas / np.sqrt(max(len(points) - 1, 1))
    return Cloud(
        coordinates,
        subset,
        subset if pixels.ndim == 3 else subset[:, [1, 1, 1]],
        mean,
        axes,
        deviations,
        shares=sigmas**2 / (np.sum(sigmas**2) or 1),
        lines=[_line(mean, axis, deviation) for axis, deviation in zip(axes, deviations, strict=True) if deviation],
        planes=[_plane(scores[..., axis]) for axis in range(3)],
    )


def _line(mean: np.ndarray, axis: np.ndarray, deviation: float) -> AxisLine:
    """The label goes past the axis's positive end, even where that is outside the cube."""
    forward, back = (_distance_to_edge(mean, way) for way in (axis, -axis))
    reach = 2 * deviation
    ends = mean + np.outer([-min(reach, back), min(reach, forward)], axis)
    return AxisLine(ends, ends[1] + _LABEL_GAP * axis)


def _distance_to_edge(start: np.ndarray, way: np.ndarray) -> float:
    """How far one can go from a point before leaving the cube."""
    moves = abs(way) > 1e-9
    return float(np.min((np.where(way > 0, 255, 0) - start)[moves] / way[moves]))


def _with_neighbours(gray: np.ndarray) -> tuple[tuple[str, str, str], np.ndarray]:
    if gray.shape[1] < min(3, len(gray)):
        return ("above", "pixel", "below"), _with_neighbours(gray.T)[1].swapaxes(0, 1)
    wider = np.pad(gray, ((0, 0), (1, 1)), mode="edge")
    return ("left", "pixel", "right"), np.dstack([wider[:, :-2], gray, wider[:, 2:]])


def _plane(scores: np.ndarray) -> Picture:
    reach = np.quantile(abs(scores), 0.995) or 1  # a few stray pixels must not set the contrast
    return reduced(Picture(np.rint(127.5 + 127.5 * np.clip(scores / reach, -1, 1)).astype(np.uint8)), _PLANE_SIDE)
