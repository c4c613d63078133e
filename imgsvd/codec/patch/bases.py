import numpy as np

from imgsvd.codec.cosine import cosine_basis
from imgsvd.codec.patch.geometry import SIDES, by_shape

Bases = dict[int, tuple[np.ndarray, np.ndarray]]
COSINE = {side: (cosine_basis(side).astype(np.float32),) * 2 for side in SIDES}


def project(planes: np.ndarray, patches: np.ndarray, bases: Bases, undo: bool = False) -> None:
    for view, index in by_shape(planes, patches):
        down, across = bases[view.shape[3]][0], bases[view.shape[4]][1]
        view[index] = down.T @ view[index] @ across if undo else down @ view[index] @ across.T
