"""Whether a picture that was once a JPEG is better coded without lapping.

JPEG left most cosines of each 8×8 block at zero. Unlapped 8×8 patches meet those zeros again, and lapped ones smear
them. That outweighs what lapping gains if our step is fine beside JPEG's.
"""

import numpy as np

from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.patch.geometry import CELL
from imgsvd.codec.patch.settings import FRACTION

WINDOW = CELL + CELL // 2  # holds a cell of the grid, and one that is half a cell off it
_RADII = np.hypot(*np.indices((CELL, CELL))) / CELL
# The share of the bits that the grid must save to beat lapping, and the share that one window may seem to by chance.
_LEAST_SAVING, _CHANCE = 0.07, 0.7


def cell_energies(windows: np.ndarray) -> np.ndarray:
    """2×N×8×8 squared cosines, on the grid and off it, of N windows of a plane that have a corner on the grid."""
    cosines = cosine_basis(CELL).astype(np.float32)
    energies = np.square(cosines @ np.stack([windows[:, :CELL, :CELL], windows[:, -CELL:, -CELL:]]) @ cosines.T)
    energies[..., 0, 0] = 0
    return energies


def favours_the_grid(energies: np.ndarray, step: float, tilt: int) -> bool:
    """Whether the cells on the grid would take clearly fewer bits than those off it."""
    steps = step * (1 + tilt / FRACTION * _RADII)
    on, off = np.log2(1 + energies / np.square(steps, dtype=np.float32)).sum(axis=(1, 2, 3))
    return bool(on < (1 - _LEAST_SAVING - _CHANCE / max(energies.shape[1], 1) ** 0.5) * off)
