"""The values that a 16-bit picture really uses, which set its step.

A dim picture may fill a hundredth of the range. Saturated or black areas, hot pixels and burnt-in labels must not
cost it its detail, however many they are. What tells them from the picture is how they sit among their neighbours:
they are perfectly flat, or they leap.
"""

import numpy as np

_RARE = 0.001  # the share of the values that is ignored at each end
_LEAP = 1 / 8  # of the range: neighbours that differ by more are not part of one surface
_GULF = 1 / 3  # of the range: a stretch this long with hardly a value in it parts the picture from its outliers
_LEAST_SHARE = 0.01  # of the squares: with fewer that vary gently, this is a drawing or noise, and every value counts


def range_in_use(squares: np.ndarray) -> tuple[int, int]:
    """The lowest and the highest value, outliers aside, from N×4×C samples of squares of 2×2 pixels."""
    spreads = np.ptp(squares, axis=1).max(axis=1)
    lowest, highest = _common_range(squares)
    while True:
        span = highest - lowest
        gentle = squares[(spreads > 0) & (spreads <= _LEAP * span), 0]
        if len(gentle) <= _LEAST_SHARE * len(squares):
            return lowest, highest
        low, high = _common_range(_widest_cluster(gentle))
        # A narrower range makes smaller leaps stand out, so look again until it stops shrinking.
        if not 0 < high - low < 0.8 * span:
            return lowest, highest
        lowest, highest = low, high


def _common_range(values: np.ndarray) -> tuple[int, int]:
    lowest, highest = np.quantile(values, [_RARE, 1 - _RARE], method="nearest")
    return (int(lowest), int(highest)) if lowest < highest else (int(values.min()), int(values.max()))


def _widest_cluster(pixels: np.ndarray) -> np.ndarray:
    """Of the groups that gulfs in brightness divide N×C pixels into, the one that spans the most."""
    brightness = pixels.mean(axis=1)
    marks = np.quantile(brightness, np.arange(_RARE, 1, _RARE), method="nearest")
    clusters = np.split(marks, np.flatnonzero(np.diff(marks) > _GULF * np.ptp(marks)) + 1)
    widest = max(clusters, key=np.ptp)
    return pixels[(brightness >= widest[0]) & (brightness <= widest[-1])]
