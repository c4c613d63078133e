"""A picture's pixels as a cloud of points in three dimensions, and the cloud's principal axes."""

from dataclasses import dataclass

import numpy as np

from imgsvd.files.images.colour import reduced
from imgsvd.lesson.spectrum import all_factors
from imgsvd.picture import Picture

_SHOWN_POINTS = 4000
_PLANE_SIDE = 320


@dataclass(frozen=True)
class Cloud:
    coordinates: tuple[str, str, str]
    points: np.ndarray  # a sample to draw, one a row; the rest is computed from every pixel
    mean: np.ndarray
    axes: np.ndarray  # one unit vector a row, or zeros where no spread is left
    deviations: np.ndarray  # the standard deviation along each axis
    shares: np.ndarray  # of the variance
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
    sample = np.random.default_rng(0).choice(points, min(len(points), _SHOWN_POINTS), replace=False)
    return Cloud(
        coordinates,
        sample,
        mean,
        axes,
        deviations=sigmas / np.sqrt(max(len(points) - 1, 1)),
        shares=sigmas**2 / (np.sum(sigmas**2) or 1),
        planes=[_plane(scores[..., axis]) for axis in range(3)],
    )


def _with_neighbours(gray: np.ndarray) -> tuple[tuple[str, str, str], np.ndarray]:
    if gray.shape[1] < min(3, len(gray)):
        return ("above", "pixel", "below"), _with_neighbours(gray.T)[1].swapaxes(0, 1)
    wider = np.pad(gray, ((0, 0), (1, 1)), mode="edge")
    return ("left", "pixel", "right"), np.dstack([wider[:, :-2], gray, wider[:, 2:]])


def _plane(scores: np.ndarray) -> Picture:
    reach = np.quantile(abs(scores), 0.995) or 1  # a few stray pixels must not set the contrast
    return reduced(Picture(np.rint(127.5 + 127.5 * np.clip(scores / reach, -1, 1)).astype(np.uint8)), _PLANE_SIDE)
