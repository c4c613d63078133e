"""Pixels to planes. The planes are the principal components of the picture's colours."""

import numpy as np

from imgsvd.linalg.svd import sign_rule
from imgsvd.model.picture import peak

# How much the eye minds an error in luma, in red against green and in blue against yellow: fitted like the masking.
_EYE = np.array([[0.3, 0.62, 0.08], [0.27, -0.36, 0.09], [-0.105, -0.24, 0.345]])
# Three faint colours decide where the picture cannot, as when it is flat or gray.
_FAINT = np.array([[1, 1, 1], [0.1, 0, -0.1], [0.01, -0.02, 0.01]]) / 1000
_SOFT_DIFFERENCE = 5  # in levels


def principal_colours(detail: np.ndarray, for_the_eye: bool) -> np.ndarray:
    """The matrix that turns planes into channels, from the SVD of differences between nearby pixels, a row each.

    The differences are in levels of 8 bits.
    """
    if detail.shape[1] == 1:
        return np.ones((1, 1), np.float32)
    metric = _EYE if for_the_eye else np.eye(3)
    weighted = np.einsum("nc,pc->np", np.vstack([detail, _FAINT]), metric)
    # A few strong edges must not outvote the rest, since bits grow only with the logarithm of a difference.
    weighted /= (np.einsum("np,np->n", weighted, weighted)[:, None] + _SOFT_DIFFERENCE**2) ** 0.25
    axes = np.linalg.svd(np.einsum("np,nq->pq", weighted, weighted))[2]
    colours = np.linalg.inv(axes @ metric)
    return (colours * sign_rule(colours.T)).astype(np.float16).astype(np.float32)


def to_planes(colour: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """H×W×C pixels as C×H×W planes, with the middle of the pixels' range at zero."""
    channels = colour.astype(np.float32, order="C").reshape(-1, len(colours))
    channels -= (peak(colour) + 1) // 2
    planes: np.ndarray = np.linalg.inv(colours) @ channels.T
    return planes.reshape(-1, *colour.shape[:2])
