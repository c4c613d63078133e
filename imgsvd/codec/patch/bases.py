"""The picture's own bases: for each patch side, the SVD of the patches' columns and the SVD of their rows.

They are found and stored as rotations of the cosine basis, to which they are close. The constant vector is left alone.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from imgsvd.codec.adaptive import read_integers, write_integers
from imgsvd.codec.chunks import join_chunks, split_chunks
from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.patch.geometry import BLOCK, COARSENESS, LEFT, SIDES, TALL, TOP, WIDE
from imgsvd.codec.patch.rotation import MOST_PRECISION, Rotation, approximate_rotation, stored_entries
from imgsvd.codec.patch.settings import COARSENESS_FACTOR
from imgsvd.errors import DamagedFileError

# Each basis as its axis (0 down, 1 across) and its side's number, in the order of the file.
_BASES = [(axis, number) for number in range(len(SIDES)) for axis in range(2)]
_COSINES = [cosine_basis(side) for side in SIDES]
_FAINTEST_LINE = 1.5  # in steps: a line with no larger coefficient is coded as zeros in any basis
# The plain SVD mixes components of nearly equal strength, which gains nothing and blurs the context that the range
# coder leans on: 3% more bytes. So the lines are joined by cosines of the same strengths, with this weight.
_COSINE_PULL = 1.5
_FEWEST_LINES = 2  # for each dimension, to find a basis from
_SURE_SAVING = 30  # bits: an entry that saves this many is always stored
_LINES_A_SURE_ENTRY, _MOST_SURE_ENTRIES = 1000, 3
_BITS_A_LINE = 0.15  # what a line wastes in a basis that is off by a radian, for each unit of contrast in strength


def basis_table(rotations: Sequence[Rotation]) -> np.ndarray:
    """Axis × side's number × 64 × 64, with each basis at the top left, a vector a row. No rotations give cosines."""
    table = np.zeros((2, len(SIDES), BLOCK, BLOCK), np.float32)
    for index, (axis, number) in enumerate(_BASES):
        side = SIDES[number]
        table[axis, number, :side, :side] = _COSINES[number]
        if rotations:
            table[axis, number, 1:side, :side] = rotations[index].matrix() @ _COSINES[number][1:]
    return table


def line_products(plane: np.ndarray, patches: np.ndarray, step: float) -> list[np.ndarray]:
    """For each basis, LᵀL, where L has the patches' lines in cosine coordinates, the strong ones weighted down.

    The constant's place holds the number of lines instead.
    """
    products = [np.zeros((SIDES[number],) * 2) for _, number in _BASES]
    for tall, wide, coefficients in _cosine_patches(plane, patches, step):
        for axis, number, lines in ((0, tall, coefficients.swapaxes(1, 2)), (1, wide, coefficients)):
            lines = lines[..., 1:][np.abs(lines[..., 1:]).max(axis=2) > _FAINTEST_LINE]
            lines /= np.sqrt(np.square(lines).sum(axis=1, keepdims=True) + SIDES[number])
            product = products[_BASES.index((axis, number))]
            product[1:, 1:] += lines.T @ lines
            product[0, 0] += len(lines)
    return products


def find_rotations(products: Sequence[np.ndarray], share: float) -> list[Rotation]:
    """The bases for `line_products` summed over this share of the picture; none if it is too small or too flat."""
    rotations = [_find_rotation(product[1:, 1:], int(product[0, 0]), share) for product in products]
    return rotations if any(rotation.levels.any() for rotation in rotations) else []


def _find_rotation(product: np.ndarray, lines: int, share: float) -> Rotation:
    size = len(product)
    if lines < _FEWEST_LINES * size:
        return approximate_rotation(np.eye(size), np.zeros((size, size)))
    vectors, strengths = _singular_vectors(product + np.diag(_COSINE_PULL * np.diag(product) + 1e-3 * lines / size**2))
    ratios = strengths[:, None] / strengths
    stakes = _BITS_A_LINE * lines / share * (ratios + 1 / ratios - 2)
    # In a small photo few entries quite repay their bits. Those that come nearest are stored all the same.
    savings = np.triu(stakes * vectors**2, 1)
    least = max(np.sort(savings, axis=None)[-min(1 + lines // _LINES_A_SURE_ENTRY, _MOST_SURE_ENTRIES)], 1e-4)
    return approximate_rotation(vectors, stakes * np.where(savings >= least, max(1, _SURE_SAVING / least), 1))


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
        down, across = (_COSINES[number].astype(np.float32) for number in (tall, wide))
        yield tall, wide, down @ (windows[chosen[:, TOP], chosen[:, LEFT]] / steps) @ across.T


def write_rotations(rotations: Sequence[Rotation]) -> bytes:
    precisions = np.concatenate([rotation.precisions for rotation in rotations])
    levels = np.concatenate([rotation.levels[stored_entries(rotation.precisions)] for rotation in rotations])
    return join_chunks([write_integers(precisions), write_integers(levels)])


def read_rotations(payload: memoryview) -> list[Rotation]:
    sizes = [SIDES[number] - 1 for _, number in _BASES]
    precision_stream, level_stream = split_chunks(payload, 2)
    precisions = read_integers(precision_stream, sum(sizes) - len(sizes))
    if precisions.min() < 0 or precisions.max() > MOST_PRECISION:
        raise DamagedFileError("its bases are out of range")
    rows = _split(precisions, [size - 1 for size in sizes])
    rotations = [Rotation(own, np.zeros((size, size), np.int64)) for own, size in zip(rows, sizes, strict=True)]
    counts = [int(stored_entries(rotation.precisions).sum()) for rotation in rotations]
    for rotation, levels in zip(rotations, _split(read_integers(level_stream, sum(counts)), counts), strict=True):
        rotation.levels[stored_entries(rotation.precisions)] = levels
    return rotations


def _split(values: np.ndarray, counts: Sequence[int]) -> list[np.ndarray]:
    return np.split(values, np.cumsum(counts)[:-1])
