"""Undoing the lapping across the borders of patches."""

from functools import cache

import numpy as np

from .bases import SIDES, cos


@cache
def inverse_lap(lapped):
    if not lapped:
        return np.eye(4)
    i, j = np.indices((4, 4))
    Q = np.sqrt(0.5) * np.cos(np.pi * (i + 0.5) * (j + 0.5) / 4)
    return np.linalg.inv(np.flip(cos(4).T @ np.diag([1.375, 1.125, 1.09375, 1.0625]) @ Q))


def unlap(v, b, lapped):
    """Unlap, in place, the lines that run along the last axis of v, at the border before sample b."""
    k = np.arange(4)
    d = v[..., b - 1 - k] - v[..., b + k]
    c = (d @ inverse_lap(lapped).T - d) / 2
    v[..., b - 1 - k] += c
    v[..., b + k] -= c


@cache
def lengths(n, lapped):
    """length(n, i) for each i."""
    rows = np.pad(cos(n), [(0, 0), (4, 4)])
    unlap(rows, 4, lapped)
    unlap(rows, n + 4, lapped)
    return np.linalg.norm(rows, axis=1)


def tier(coordinate):
    return max(side for side in SIDES if coordinate % side == 0)


def unlap_picture(planes, boxes, lapped):
    """`boxes` holds each patch's top, left, height and width in the picture."""
    for current in SIDES:
        for top, left, _, w in boxes:
            if top > 0 and tier(top) == current:
                unlap(planes[:, :, left : left + w].swapaxes(1, 2), top, lapped)
        for top, left, h, _ in boxes:
            if left > 0 and tier(left) == current:
                unlap(planes[:, top : top + h], left, lapped)
