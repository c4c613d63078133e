"""A model of the patch coder, which says in a moment about what a sample of cosine coefficients would cost.

Each coefficient is taken as Gaussian, with the variance of those around it, since that is what the coder's contexts
see. Under a threshold it is dropped, and all its variance is error. Above, its error is fixed and its bits grow with
the logarithm. Variances are in squared steps, and a cost is bits plus the error at the price of a bit.
"""

from functools import cache

import numpy as np

from imgsvd.codec.patch.encode.trellis import BIT_PRICE

_THRESHOLD = 0.6
_CODED_ERROR = 0.3
SOFTNESS = 0.5  # the variance at which `sensitivities` has halved
SPREAD = 0.3


def local_mean(values: np.ndarray) -> np.ndarray:
    """Each value averaged with its neighbours in frequency, in planes × frequencies down × across × blocks."""
    planes, height, width, blocks = values.shape
    down = _smoother(height) @ values.reshape(planes, height, width * blocks)
    return (_smoother(width) @ down.reshape(planes * height, width, blocks)).reshape(values.shape)


@cache
def _smoother(size: int) -> np.ndarray:
    beside = SPREAD * (np.eye(size, k=1) + np.eye(size, k=-1))
    return (beside + np.diag(1 - beside.sum(axis=1))).astype(np.float32)


def bits(variances: np.ndarray) -> np.ndarray:
    return costs(variances) - errors(variances) / BIT_PRICE


def errors(variances: np.ndarray) -> np.ndarray:
    return np.where(variances < _THRESHOLD, variances, np.float32(_CODED_ERROR))


def costs(variances: np.ndarray) -> np.ndarray:
    dropped = np.minimum(variances, _THRESHOLD) * (1 / BIT_PRICE)
    dropped += np.log2(np.maximum(variances * (1 / _THRESHOLD), 1)) / 2
    return dropped


def sensitivities(variances: np.ndarray) -> np.ndarray:
    """How much an error in each coefficient counts: in full if it is dropped, and little if it is coded anyway."""
    return local_mean(SOFTNESS / (SOFTNESS + variances))
