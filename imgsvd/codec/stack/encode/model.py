"""A model of the patch coder, which says in a moment about what a sample of cosine coefficients would cost.

Each coefficient is taken as Gaussian, with the variance of those around it, since that is what the coder's contexts
see. Under a threshold it is dropped, and all its variance is error. Above, its error is fixed and its bits grow with
the logarithm. Variances are in squared steps, and a cost is bits plus the error at the price of a bit.
"""

from functools import cache

import numpy as np

from imgsvd.codec.patch.encode.trellis import BIT_PRICE

CODED_ERROR = 0.23
_THRESHOLD = 0.6
_SOFT_THRESHOLD = 0.5  # the variance at which a coefficient's sensitivity has halved
_NEIGHBOURS_SHARE = 0.3  # on each side


def local_mean(values: np.ndarray) -> np.ndarray:
    """Each value averaged with its neighbours in frequency, in planes × frequencies down × across × blocks."""
    planes, height, width, blocks = values.shape
    down = _smoother(height) @ values.reshape(planes, height, width * blocks)
    return (_smoother(width) @ down.reshape(planes * height, width, blocks)).reshape(values.shape)


@cache
def _smoother(size: int) -> np.ndarray:
    beside = _NEIGHBOURS_SHARE * (np.eye(size, k=1) + np.eye(size, k=-1))
    return (beside + np.diag(1 - beside.sum(axis=1))).astype(np.float32)


def errors(variances: np.ndarray) -> np.ndarray:
    return np.where(variances < _THRESHOLD, variances, CODED_ERROR)


def plane_costs(variances: np.ndarray) -> np.ndarray:
    """The cost of each plane, along the first axis."""
    variances = variances.reshape(len(variances), int(np.prod(variances.shape[1:])))
    below, above = np.minimum(variances, _THRESHOLD), np.maximum(variances, _THRESHOLD)
    above /= _THRESHOLD
    return np.asarray(below.sum(axis=1) / BIT_PRICE + np.log2(above, out=above).sum(axis=1) / 2, np.float64)


def bits(variances: np.ndarray) -> float:
    return float(plane_costs(variances).sum() - errors(variances).sum(dtype=np.float64) / BIT_PRICE)


def sensitivities(variances: np.ndarray) -> np.ndarray:
    """How much an error in each coefficient counts: in full if it is dropped, and little if it is coded anyway."""
    shifted = variances + _SOFT_THRESHOLD
    return local_mean(np.divide(_SOFT_THRESHOLD, shifted, out=shifted))
