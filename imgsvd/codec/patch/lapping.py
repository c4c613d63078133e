"""Lapping: a filter across every patch border before the transform, undone after it, so that no border shows.

It is the time-domain lapped transform of Tran, Liang and Tu (2003), with 4 samples on each side.
"""

import numpy as np

from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.jit.kernels import kernel
from imgsvd.codec.patch.geometry import BLOCK, CELL, LEFT, SIDES, TALL, TOP, WIDE

REACH = 4
SCALES = (1.375, 1.125, 1.09375, 1.0625)
DOWN, ACROSS = 1, 2  # axes of planes × height × width


def lapping_matrix() -> np.ndarray:
    """What the filter does to the four differences across a border, from the nearest pair to the farthest."""
    middles = np.arange(REACH) + 0.5
    cosine_iv = np.sqrt(2 / REACH) * np.cos(np.pi * np.outer(middles, middles) / REACH)
    return np.flip(cosine_basis(REACH).T @ np.diag(SCALES) @ cosine_iv).astype(np.float32, order="C")


def lap_blocks(planes: np.ndarray, matrix: np.ndarray, top: int, left: int, undo: bool = False) -> None:
    """Filter the borders between blocks, in planes whose first sample is at (top, left) in the picture."""
    passes = [(ACROSS, left), (DOWN, top)]
    for axis, start in passes[::-1] if undo else passes:
        lap_evenly(planes, matrix, axis, (-start - REACH) % BLOCK + REACH, BLOCK)


def lap_patches(planes: np.ndarray, matrix: np.ndarray, patches: np.ndarray, undo: bool = False) -> None:
    """Filter the borders inside blocks, coarsest first, so that a patch barely depends on how its neighbours split."""
    borders = {
        ACROSS: np.stack([patches[:, LEFT], patches[:, TOP], CELL << patches[:, TALL]], axis=1),
        DOWN: np.stack([patches[:, TOP], patches[:, LEFT], CELL << patches[:, WIDE]], axis=1),
    }
    passes = [(side, axis) for side in SIDES[-2::-1] for axis in borders]
    for side, axis in passes[::-1] if undo else passes:
        _filter_borders(planes, matrix, axis, borders[axis][(borders[axis][:, 0] & (2 * side - 1)) == side])


def lap_evenly(planes: np.ndarray, matrix: np.ndarray, axis: int, first: int, spacing: int) -> None:
    """Filter whole borders: the one before sample `first` along the axis, and one each `spacing` samples on."""
    places = np.arange(first, planes.shape[axis] - REACH + 1, spacing)
    borders = np.zeros((len(places), 3), np.int64)
    borders[:, 0], borders[:, 2] = places, planes.shape[ACROSS + DOWN - axis]
    _filter_borders(planes, matrix, axis, borders)


def _filter_borders(planes: np.ndarray, matrix: np.ndarray, axis: int, borders: np.ndarray) -> None:
    """Each border is its place along the axis, where it starts along the other, and its length."""
    if len(borders) and (changes := (matrix - np.eye(REACH, dtype=np.float32)) / 2).any():
        _change_pairs(planes, changes, axis, borders)


@kernel
def _change_pairs(planes: np.ndarray, changes: np.ndarray, axis: int, borders: np.ndarray) -> None:
    for plane in range(len(planes)):
        samples = planes[plane] if axis == DOWN else planes[plane].T
        for border in range(len(borders)):
            place, start = borders[border, 0], borders[border, 1]
            lines = samples[place - REACH : place + REACH, start : start + borders[border, 2]]
            for x in range(lines.shape[1]):
                a, b = lines[3, x] - lines[4, x], lines[2, x] - lines[5, x]
                c, d = lines[1, x] - lines[6, x], lines[0, x] - lines[7, x]
                for pair in range(REACH):
                    change = changes[pair, 0] * a + changes[pair, 1] * b + changes[pair, 2] * c + changes[pair, 3] * d
                    lines[3 - pair, x] += change
                    lines[4 + pair, x] -= change
