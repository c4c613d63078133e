"""The restoration filter."""

import numpy as np

from .range_decoder import integer_list

MARGIN = 3  # The longest offset.


def restore(P, t, payload):
    """The restored planes. `t` holds each sample's step."""
    if not payload:
        return P
    height, width = t.shape
    extended = np.pad(P, [(0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)], mode="edge")

    def delta(p, dy, dx):
        return extended[p, MARGIN + dy :, MARGIN + dx :][:height, :width] - P[p]

    gate = gates(delta(0, 0, 1) - delta(0, 0, -1), delta(0, 1, 0) - delta(0, -1, 0), t)
    change = np.zeros_like(P)
    for p, values in enumerate(np.reshape(integer_list(payload, 109 * len(P)), (-1, 109))):
        weight = values[1:].reshape(12, 9) * 2 ** (-values[0] / 2)
        for weights, ((dy, dx), source, guide, fade) in zip(weight, terms(p), strict=True):
            term = sum(
                delta(source, *offset) * np.maximum(1 - fade * np.abs(delta(guide, *offset)) / t, 0)
                for offset in ((dy, dx), (-dy, -dx))
            )
            change[p] += (gate @ weights).repeat(4, axis=0).repeat(4, axis=1) * term
    return P + np.clip(change, -2 * t, 2 * t)


def gates(gx, gy, t):
    """The nine gates of each 4×4 square, along the last axis."""
    height, width = t.shape
    xx, yy, xy = (
        (product / t**2).reshape(height // 4, 4, width // 4, 4).mean(axis=(1, 3))
        for product in (gx * gx, gy * gy, gx * gy)
    )
    energy = xx + yy + 0.05
    activity = np.clip(np.log2(energy) / 2, -1, 3)
    strengths = [np.maximum(1 - np.abs(activity - (2 * a - 1)) / 2, 0) for a in range(3)]
    directions = 1, (xx - yy) / energy, 2 * xy / energy
    return np.dstack([strength * direction for strength in strengths for direction in directions])


def terms(p):
    """Each term's offset, source, guide and fade."""
    if p == 0:
        offsets = [(0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0)]
        table = [(offsets, 0, 0, 0), (offsets, 0, 0, 0.375)]
    else:
        table = [
            ([(0, 1), (1, 0)], p, p, 0),
            ([(0, 1), (1, 0)], 0, 0, 0),
            ([(0, 2), (2, 0)], p, p, 0.375),
            ([(1, 1), (1, -1), (0, 2), (2, 0), (3, 3), (3, -3)], p, 0, 0.5),
        ]
    return [(offset, source, guide, fade) for offsets, source, guide, fade in table for offset in offsets]
