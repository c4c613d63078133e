"""Small pictures that show what makes rank low: flags, a tartan, noise and a turning square."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from imgsvd.files.images.colour import to_gray
from imgsvd.lesson import teaching_pictures
from imgsvd.model.picture import Picture

_HEIGHT = 72  # small enough for a browser to decompose while the reader draws
_DRAWINGS = {
    "Stripes": teaching_pictures.tricolour,
    "Cross": teaching_pictures.cross,
    "Tartan": teaching_pictures.tartan,
    "Disc": teaching_pictures.disc,
    "Diagonals": teaching_pictures.saltire,
}


@dataclass(frozen=True)
class Specimen:
    title: str
    thumbnail: Picture
    gray: np.ndarray  # the matrix that is decomposed
    rank: int


@dataclass(frozen=True)
class Gallery:
    specimens: list[Specimen]  # the square comes last
    turned: list[np.ndarray]  # the square at 0°, 1°, … 90°


@cache
def make_gallery() -> Gallery:
    pictures = {title: draw(_HEIGHT) for title, draw in _DRAWINGS.items()}
    pictures["Noise"] = np.random.default_rng(0).integers(0, 256, (_HEIGHT, _HEIGHT * 3 // 2), np.uint8)
    pictures["Square"] = turned_square(0)
    specimens = []
    for title, pixels in pictures.items():
        # A tartan's rank is 2 only while each pixel is exactly a sum; rounding the luma would add noise to that.
        gray = pixels[..., 0] if title == "Tartan" else to_gray(Picture(pixels)).pixels
        specimens.append(Specimen(title, Picture(pixels), gray, int(np.linalg.matrix_rank(gray))))
    return Gallery(specimens, [turned_square(degrees) for degrees in range(91)])


def turned_square(degrees: float) -> np.ndarray:
    """A white square on black, with smooth edges. Upright, it covers whole pixels, so that its rank is 1."""
    y, x = np.indices((_HEIGHT, _HEIGHT)) - (_HEIGHT - 1) / 2
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    inside = _HEIGHT // 3 - np.maximum(abs(x * cos + y * sin), abs(y * cos - x * sin))
    return np.rint(255 * np.clip(inside + 0.5, 0, 1)).astype(np.uint8)
