"""Part 4: small pictures whose rank can be seen by eye. Each flag is H×W×3 uint8, at any height."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from imgsvd.files.images.colour import to_gray
from imgsvd.model.picture import Picture

_HEIGHT = 72  # small enough for a browser to decompose while the reader draws
_WHITE = (255, 255, 255)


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
    drawings = {"Stripes": tricolour, "Cross": cross, "Tartan": tartan, "Disc": disc, "Diagonals": saltire}
    pictures = {title: draw(_HEIGHT) for title, draw in drawings.items()}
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


def tricolour(height: int = 240) -> np.ndarray:
    """The flag of France. Every row is the same, so the rank is 1."""
    stripes = np.array([(0, 85, 164), _WHITE, (239, 65, 53)], np.uint8)
    return stripes[(_coordinates(height, 3 / 2)[1] * 3).astype(int)]


def cross(height: int = 240) -> np.ndarray:
    """The flag of Sweden. It has two kinds of row, so the rank is 2."""
    y, x = _coordinates(height, 16 / 10)
    return _paint((abs(y * 10 - 5) < 1) | (abs(x * 16 - 6) < 1), (254, 204, 2), (0, 106, 167))


def disc(height: int = 240) -> np.ndarray:
    """The flag of Japan. Each width of the disc is another kind of row, so the rank is high."""
    y, x = _coordinates(height, 3 / 2)
    return _paint(np.hypot(y - 0.5, (x - 0.5) * 1.5) < 0.3, (188, 0, 45), _WHITE)


def saltire(height: int = 240) -> np.ndarray:
    """The flag of Scotland. Diagonals suit the SVD worst: only the mirror symmetry keeps the rank below full."""
    y, x = _coordinates(height, 5 / 3)
    return _paint(abs(abs(y - 0.5) - abs(x - 0.5)) < 1 / 9, _WHITE, (0, 94, 184))


def tartan(height: int = 240) -> np.ndarray:
    """A tartan. Each pixel is a thread across plus a thread down, so the rank is 2 however busy it looks."""
    # Even values, so that the mean of two threads needs no rounding, which would raise the rank.
    red, green, navy, gold, white = (190, 30, 44), (16, 96, 60), (20, 36, 90), (240, 200, 60), (240, 240, 230)
    half = np.repeat([white, red, navy, gold, navy, green, red, green], [1, 9, 5, 1, 2, 7, 2, 3], axis=0)
    threads = np.vstack([half, half[::-1]])
    y, x = _coordinates(height, 3 / 2)
    across, down = (threads[(place * len(threads)).astype(int) % len(threads)] for place in (2 * y, 3 * x))
    return ((across + down) // 2).astype(np.uint8)


def _coordinates(height: int, aspect: float) -> tuple[np.ndarray, np.ndarray]:
    """Where each pixel's centre lies, down and across, from 0 to 1."""
    width = round(height * aspect)
    rows, columns = np.indices((height, width)) + 0.5
    return rows / height, columns / width


def _paint(mask: np.ndarray, inside: tuple[int, int, int], outside: tuple[int, int, int]) -> np.ndarray:
    return np.where(mask[..., None], inside, outside).astype(np.uint8)
