"""The alpha channel."""

import numpy as np

from .container import chunks, tiles
from .range_decoder import IntegerStream, clip


def read_alpha(header, payload):
    alpha = np.zeros((header.height, header.width), int)
    for (top, left, height, width), data in zip(tiles(*alpha.shape), chunks(payload), strict=True):
        alpha[top : top + height, left : left + width] = read_tile(data, height, width, header.peak)
    return alpha


def read_tile(data, height, width, peak):
    stream = IntegerStream(data)
    a = [[0] * width for _ in range(height)]
    for y in range(height):
        residual = 0
        for x in range(width):
            left = a[y][x - 1] if x > 0 else a[y - 1][0] if y > 0 else peak
            above = a[y - 1][x] if y > 0 else left
            corner = a[y - 1][x - 1] if y > 0 and x > 0 else above
            ahead = a[y - 1][x + 1] if y > 0 and x + 1 < width else above
            residual = stream.integer(
                2 * (abs(left - corner) + abs(above - corner) + abs(ahead - above)) + 4 * abs(residual)
            )
            a[y][x] = (clip(left + above - corner, min(left, above), max(left, above)) + residual) % (peak + 1)
    stream.finish()
    return a
