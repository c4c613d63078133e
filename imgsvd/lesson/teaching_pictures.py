"""Small pictures whose rank can be seen by eye. Each is H×W×3 uint8, at the height that is asked for."""

from collections.abc import Callable

import numpy as np

_WHITE = (255, 255, 255)


def tricolour(height: int = 240) -> np.ndarray:
    """The flag of France. Every row is the same, so the rank is 1."""
    stripes = np.array([(0, 85, 164), _WHITE, (239, 65, 53)], np.uint8)
    return stripes[(_coordinates(height, 3 / 2)[1] * 3).astype(int)]


def cross(height: int = 240) -> np.ndarray:
    """The flag of Sweden. It has two kinds of row, so the rank is 2."""
    y, x = _coordinates(height, 16 / 10)
    return _paint((abs(y * 10 - 5) < 1) | (abs(x * 16 - 6) < 1), (254, 204, 2), (0, 106, 167))


def stripes_and_cross(height: int = 234) -> np.ndarray:
    """The flag of Greece. It has three independent kinds of row, so the rank is 3."""
    y, x = _coordinates(height, 3 / 2)
    row, column = (y * 9).astype(int), (x * 13.5).astype(int)
    white = np.where((row < 5) & (column < 5), (row == 2) | (column == 2), row % 2 == 1)
    return _paint(white, _WHITE, (13, 94, 175))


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
    sett = np.vstack([half, half[::-1]])
    y, x = _coordinates(height, 3 / 2)
    across, down = (sett[(place * len(sett)).astype(int) % len(sett)] for place in (2 * y, 3 * x))
    return ((across + down) // 2).astype(np.uint8)


# By file name in sample_images/, in rising order of rank.
PICTURES: dict[str, Callable[..., np.ndarray]] = {
    "flag-france": tricolour,
    "flag-sweden": cross,
    "tartan": tartan,
    "flag-greece": stripes_and_cross,
    "flag-japan": disc,
    "flag-scotland": saltire,
}


def _coordinates(height: int, aspect: float) -> tuple[np.ndarray, np.ndarray]:
    """Where each pixel's centre lies, down and across, from 0 to 1."""
    width = round(height * aspect)
    rows, columns = np.indices((height, width)) + 0.5
    return rows / height, columns / width


def _paint(mask: np.ndarray, inside: tuple[int, int, int], outside: tuple[int, int, int]) -> np.ndarray:
    return np.where(mask[..., None], inside, outside).astype(np.uint8)
