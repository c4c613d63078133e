"""Lapping: a filter across every patch border before the transform, undone after it, so that no border shows.

It is the time-domain lapped transform of Tran, Liang and Tu (2003), with 4 samples on each side.
"""

import numpy as np

from imgsvd.codec.compiled import inner, kernel
from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.patch.geometry import BLOCK, CELL, HEIGHT, SIDES, WIDTH

REACH = 4
DOWN, ACROSS = 1, 2  # axes of planes × height × width
K = dict(s0=1.4, s1=1.0, s2=1.0, s3=1.0)


def lapping_matrix() -> np.ndarray:
    """What the filter does to the four differences across a border, from the nearest pair to the farthest."""
    half = np.arange(REACH) + 0.5
    cosine_iv = np.sqrt(2 / REACH) * np.cos(np.pi * np.outer(half, half) / REACH)
    return (cosine_basis(REACH).T @ np.diag([K["s0"], K["s1"], K["s2"], K["s3"]]) @ cosine_iv)[::-1, ::-1].astype(np.float32, order='C')


def lap_blocks(planes: np.ndarray, matrix: np.ndarray, top: int, left: int, undo: bool = False) -> None:
    """Filter the borders between blocks, in planes whose first sample is at (top, left) in the picture."""
    passes = [(ACROSS, left), (DOWN, top)]
    for axis, start in passes[::-1] if undo else passes:
        lap_evenly(planes, matrix, axis, (-start - REACH) % BLOCK + REACH, BLOCK)


def lap_patches(planes: np.ndarray, matrix: np.ndarray, choices: np.ndarray, undo: bool = False) -> None:
    """Filter the borders inside blocks, coarsest first, so that a patch barely depends on how its neighbours split."""
    directions = ((ACROSS, choices[WIDTH].T), (DOWN, choices[HEIGHT]))
    passes = [(side, *direction) for side in SIDES[-2::-1] for direction in directions]
    for side, axis, lengths in passes[::-1] if undo else passes:
        is_border = np.ascontiguousarray(lengths[side // CELL :: 2 * side // CELL] <= side)
        _filter_borders(planes, matrix, axis, side, 2 * side, is_border)


def lap_evenly(planes: np.ndarray, matrix: np.ndarray, axis: int, first: int, spacing: int) -> None:
    """Filter whole borders: the one before sample `first` along the axis, and one each `spacing` samples on."""
    borders = len(range(first, planes.shape[axis] - REACH + 1, spacing))
    cells = -(-planes.shape[ACROSS + DOWN - axis] // CELL)
    _filter_borders(planes, matrix, axis, first, spacing, np.ones((borders, cells), bool))


@kernel
def _filter_borders(
    planes: np.ndarray, matrix: np.ndarray, axis: int, first: int, spacing: int, is_border: np.ndarray
) -> None:
    count, height, width = planes.shape
    for plane in range(count):
        if axis == DOWN:
            for border in range(len(is_border)):
                for x in range(width):
                    if is_border[border, x >> 3]:
                        _filter_line(planes[plane, first + border * spacing - REACH :, x], matrix)
        else:
            for y in range(height):
                for border in range(len(is_border)):
                    if is_border[border, y >> 3]:
                        _filter_line(planes[plane, y, first + border * spacing - REACH :], matrix)


@inner
def _filter_line(line: np.ndarray, matrix: np.ndarray) -> None:
    old = (line[3] - line[4], line[2] - line[5], line[1] - line[6], line[0] - line[7])
    for pair in range(REACH):
        new = matrix[pair, 0] * old[0] + matrix[pair, 1] * old[1] + matrix[pair, 2] * old[2] + matrix[pair, 3] * old[3]
        change = np.float32(0.5) * (new - old[pair])
        line[3 - pair] += change
        line[4 + pair] -= change
