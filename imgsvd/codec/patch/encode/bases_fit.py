"""The picture's own bases: for each patch side, the SVD of the patches' columns and the SVD of their rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from imgsvd.codec.patch.bases import BASES, COSINES
from imgsvd.codec.patch.geometry import COARSENESS, LEFT, SIDES, TALL, TOP, WIDE
from imgsvd.codec.patch.rotation import MOST_PRECISION, Rotation, reflect, slope_step
from imgsvd.codec.patch.settings import COARSENESS_FACTOR

_FAINTEST_LINE = 1.5  # in steps: a line with no larger coefficient is coded as zeros in any basis
# The plain SVD mixes components of nearly equal strength, which gains nothing and blurs the context that the range
# coder leans on: 3% more bytes. So the lines are joined by cosines of the same strengths, with this weight.
_COSINE_PULL = 1.5
_FEWEST_LINES = 2  # for each dimension, to find a basis from
_BITS_A_LINE = 0.15  # what a line wastes in a basis that is off by a radian, for each unit of contrast in strength
# Roughly what it takes to store a row at all, a zero in it, and a level of 1.
_ROW_BITS, _ZERO_BITS, _LEVEL_BITS = 14, 0.5, 6


def line_products(plane: np.ndarray, patches: np.ndarray, step: float) -> list[np.ndarray]:
    """For each basis, LᵀL, where L has the patches' lines in cosine coordinates, the strong ones weighted down.

    The constant's place holds the number of lines instead.
    """
    products = [np.zeros((SIDES[number],) * 2) for _, number in BASES]
    for tall, wide, coefficients in _cosine_patches(plane, patches, step):
        for axis, number, lines in ((0, tall, coefficients.swapaxes(1, 2)), (1, wide, coefficients)):
            lines = lines[..., 1:][np.abs(lines[..., 1:]).max(axis=2) > _FAINTEST_LINE]
            lines /= np.sqrt(np.square(lines).sum(axis=1, keepdims=True) + SIDES[number])
            product = products[BASES.index((axis, number))]
            product[1:, 1:] += lines.T @ lines
            product[0, 0] += len(lines)
    return products


def find_rotations(products: Sequence[np.ndarray], share: float) -> list[Rotation]:
    """The bases for `line_products` summed over this share of the picture; none if no entry seems worth its bits."""
    rotations = [_find_rotation(product[1:, 1:], int(product[0, 0]), share) for product in products]
    return rotations if any(rotation.levels.any() for rotation in rotations) else []


def _find_rotation(product: np.ndarray, lines: int, share: float) -> Rotation:
    size = len(product)
    if lines < _FEWEST_LINES * size:
        return approximate_rotation(np.eye(size), np.zeros((size, size)))
    vectors, strengths = _singular_vectors(product + np.diag(_COSINE_PULL * np.diag(product) + 1e-3 * lines / size**2))
    ratios = strengths[:, None] / strengths
    return approximate_rotation(vectors, _BITS_A_LINE * lines / share * (ratios + 1 / ratios - 2))


def _singular_vectors(product: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vectors, each in the row of the cosine that it is most like, and their squared singular values."""
    _, strengths, vectors = np.linalg.svd(product)
    order, likeness = np.zeros(len(product), int), np.abs(vectors)
    for _ in order:
        vector, cosine = divmod(int(likeness.argmax()), len(product))
        order[cosine] = vector
        likeness[vector], likeness[:, cosine] = -1, -1
    return vectors[order], strengths[order]


def _cosine_patches(plane: np.ndarray, patches: np.ndarray, step: float) -> Iterator[tuple[int, int, np.ndarray]]:
    for tall, wide in np.unique(patches[:, [TALL, WIDE]], axis=0).tolist():
        chosen = patches[(patches[:, TALL] == tall) & (patches[:, WIDE] == wide)]
        windows = np.lib.stride_tricks.sliding_window_view(plane, (SIDES[tall], SIDES[wide]))
        steps = (step * COARSENESS_FACTOR[chosen[:, COARSENESS], None, None]).astype(np.float32)
        down, across = (COSINES[number].astype(np.float32) for number in (tall, wide))
        yield tall, wide, down @ (windows[chosen[:, TOP], chosen[:, LEFT]] / steps) @ across.T


def approximate_rotation(target: np.ndarray, stakes: np.ndarray) -> Rotation:
    """The rotation nearest to `target` that is worth its bits.

    Turning row i toward row j by an angle θ wastes about `stakes[i, j]` × θ² bits in the coefficients.
    """
    size = len(target)
    rotation = Rotation(np.zeros(size - 1, np.int64), np.zeros((size, size), np.int64))
    rows = np.eye(size)
    candidates = np.arange(1, MOST_PRECISION + 1)
    steps = slope_step(candidates)[:, None]
    for index in np.flatnonzero(stakes[:-1].any(axis=1)):
        wanted = rows[index:] @ target[index]
        slopes = np.copysign(1, wanted[0]) * wanted[1:] / (np.linalg.norm(wanted) + abs(wanted[0]) + 1e-12)
        stake = 4 * stakes[index, index + 1 :]  # a slope is half an angle
        dropped = stake * slopes**2
        if dropped.sum() < _ROW_BITS + _LEVEL_BITS:
            continue
        levels = np.rint(slopes / steps)
        costs = stake * (slopes - levels * steps) ** 2 + _LEVEL_BITS + 1.5 * np.log2(np.maximum(np.abs(levels), 1))
        totals = np.minimum(costs, dropped + _ZERO_BITS).sum(axis=1) + _ROW_BITS
        best = int(totals.argmin())
        if totals[best] < dropped.sum():
            rotation.precisions[index] = candidates[best]
            rotation.levels[index, index + 1 :] = np.where(costs[best] < dropped + _ZERO_BITS, levels[best], 0)
            reflect(rows[index:], rotation.levels[index, index + 1 :] * steps[best])
    return rotation
