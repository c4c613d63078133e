"""The bases of the patches: cosines, and the rotations of them that a file may store. The constant is left alone."""

from collections.abc import Sequence

import numpy as np

from imgsvd.codec.chunks import join_chunks, split_chunks
from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.entropy.adaptive import read_integers, write_integers
from imgsvd.codec.patch.geometry import BLOCK, SIDES
from imgsvd.codec.patch.rotation import MOST_PRECISION, Rotation, stored_entries
from imgsvd.errors import DamagedFileError

# Each basis as its axis (0 down, 1 across) and its side's number, in the order of the file.
BASES = [(axis, number) for number in range(len(SIDES)) for axis in range(2)]
COSINES = [cosine_basis(side) for side in SIDES]


def basis_table(rotations: Sequence[Rotation]) -> np.ndarray:
    """Axis × side's number × 64 × 64, with each basis at the top left, a vector a row. No rotations give cosines."""
    table = np.zeros((2, len(SIDES), BLOCK, BLOCK), np.float32)
    for index, (axis, number) in enumerate(BASES):
        side = SIDES[number]
        table[axis, number, :side, :side] = COSINES[number]
        if rotations:
            table[axis, number, 1:side, :side] = rotations[index].matrix() @ COSINES[number][1:]
    return table


def write_rotations(rotations: Sequence[Rotation]) -> bytes:
    precisions = np.concatenate([rotation.precisions for rotation in rotations])
    levels = np.concatenate([rotation.levels[stored_entries(rotation.precisions)] for rotation in rotations])
    return join_chunks([write_integers(precisions), write_integers(levels)])


def read_rotations(payload: memoryview) -> list[Rotation]:
    sizes = [SIDES[number] - 1 for _, number in BASES]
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
